#include "process/keeper/keeper.h"

#include <stdio.h>
#include <unistd.h>

bool host_compiler_find(char path[PATH_MAX]) {
    const char *chosen = getenv(HOST_COMPILER_VARIABLE);
    bool is_named = chosen && *chosen;
    if (!is_named && access("/usr/bin/g++", X_OK) == 0) return false;
    if (!is_named) chosen = "g++";
    const char *folder = strchr(chosen, '/') ? NULL : getenv("PATH");
    while (folder && *folder) {
        const char *end = strchrnul(folder, ':');
        snprintf(path, PATH_MAX, "%.*s/%s", (int)(end - folder), folder, chosen);
        if (*folder == '/' && access(path, X_OK) == 0) return true;
        folder = *end ? end + 1 : end;
    }
    snprintf(path, PATH_MAX, "%s", chosen);
    return is_named;
}
