// Reading whole files, and making folders. Errors name the path and the system's reason.
#pragma once

#include "base/error.h"
#include "base/text.h"

// Appends the file to `contents`. One of more than `limit` bytes is refused, and so are folders and devices. A pipe or
// a terminal is read to its end. Errors start with "cannot read 'PATH': ".
bool file_read(const char *path, size_t limit, Text *contents, Error *error);

// Makes missing parents too.
bool folder_make(const char *path, Error *error);

// Makes a private folder under $TMPDIR, and appends its path to `path`.
bool folder_make_scratch(Text *path, Error *error);

// Removes what it can, and follows no links.
void folder_remove(const char *path);

// The real path of lunawarp's program, which children run. NULL if it has no resource folder.
const char *own_program(void);

// For a process that is not that program. Call it before anything else. False if `path` has no resource folder.
bool own_program_set(const char *path);

// The folder that holds lunawarp's own lua/ and kernels/, found from where the program is; NULL if it is missing.
const char *resource_folder(void);
// In there, the wheel has the libraries, of C and of Lua, that other installations take from the system.
#define BUNDLED_FOLDER "libraries"
