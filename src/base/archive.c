#include "base/archive.h"

#include "base/array.h"
#include "base/replacement.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <zip.h>

// clang-format off
#define ZIP_FUNCTIONS(X) \
    X(open) X(open_from_source) X(close) X(discard) X(strerror) X(get_num_entries) X(stat_index) \
    X(fopen_index) X(fread) X(fclose) X(file_strerror) X(file_add) X(file_set_mtime) \
    X(file_get_external_attributes) X(file_set_external_attributes) \
    X(source_buffer) X(source_buffer_create) X(source_free) X(source_keep) \
    X(source_open) X(source_read) X(source_close) \
    X(error_init) X(error_init_with_code) X(error_strerror) X(error_fini)
// clang-format on

// An entry's Unix mode is the upper half of its attributes.
enum { MODE_SHIFT = 16, PLAIN_MODE = 0644, EXECUTABLE_MODE = 0755 };

static struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name
#define DECLARE_FUNCTION(name) __typeof__(zip_##name) *name;
    ZIP_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
} libzip;

static bool load_library(Error *error) {
    static const struct {
        const char *name;
        void *slot;
    } wanted[] = {
#define LIST_FUNCTION(name) {"zip_" #name, (void *)&libzip.name},
        ZIP_FUNCTIONS(LIST_FUNCTION)
#undef LIST_FUNCTION
    };
    static bool loaded;
    if (loaded) return true;
    void *library = dlopen("libzip.so.4", RTLD_LAZY | RTLD_LOCAL); // first, since the wheel has this one
    if (!library) library = dlopen("libzip.so.5", RTLD_LAZY | RTLD_LOCAL);
    if (!library) return fail(error, ERROR_UNAVAILABLE, "zip files need libzip (%s); install libzip-dev", dlerror());
    for (size_t i = 0; i < LENGTH_OF(wanted); i++) {
        void *function = dlsym(library, wanted[i].name);
        if (!function) return fail(error, ERROR_UNAVAILABLE, "libzip lacks %s; update it", wanted[i].name);
        memcpy(wanted[i].slot, (const void *)&function, sizeof function);
    }
    loaded = true;
    return true;
}

static void report(zip_error_t *problem, Error *error) {
    bool is_ours = problem->zip_err == ZIP_ER_OPEN || problem->zip_err == ZIP_ER_MEMORY;
    error_set(error, is_ours ? ERROR_SYSTEM : ERROR_INVALID, "%s", libzip.error_strerror(problem));
    libzip.error_fini(problem);
}

Archive *archive_open(const char *path, Error *error) {
    if (!load_library(error)) return NULL;
    int code = 0;
    zip_t *zip = libzip.open(path, ZIP_RDONLY, &code);
    if (zip) return (Archive *)zip;
    zip_error_t problem;
    libzip.error_init_with_code(&problem, code);
    report(&problem, error);
    return NULL;
}

// The archive owns `source`, which holds its bytes.
static zip_t *open_in_memory(const void *bytes, size_t length, int flags, zip_source_t **source, Error *error) {
    if (!load_library(error)) return NULL;
    zip_error_t problem;
    libzip.error_init(&problem);
    *source = libzip.source_buffer_create(bytes, length, 0, &problem);
    zip_t *zip = *source ? libzip.open_from_source(*source, flags, &problem) : NULL;
    if (zip) return zip;
    libzip.source_free(*source);
    report(&problem, error);
    return NULL;
}

Archive *archive_open_bytes(const void *bytes, size_t length, Error *error) {
    zip_source_t *source = NULL;
    return (Archive *)open_in_memory(bytes, length, ZIP_RDONLY, &source, error);
}

void archive_close(Archive *archive) {
    if (archive) libzip.discard((zip_t *)archive);
}

uint64_t archive_count(Archive *archive) {
    return (uint64_t)libzip.get_num_entries((zip_t *)archive, 0);
}

bool archive_entry(Archive *archive, uint64_t index, ArchiveEntry *entry, Error *error) {
    zip_t *zip = (zip_t *)archive;
    zip_stat_t status;
    zip_uint8_t system = 0;
    zip_uint32_t attributes = 0;
    if (libzip.stat_index(zip, index, 0, &status) != 0 ||
        libzip.file_get_external_attributes(zip, index, 0, &system, &attributes) != 0)
        return fail(error, ERROR_INVALID, "%s", libzip.strerror(zip));
    *entry = (ArchiveEntry){.name = status.name, .size = status.size, .is_link = S_ISLNK(attributes >> MODE_SHIFT)};
    return true;
}

static bool read_all(zip_file_t *file, uint64_t limit, Text *contents, Error *error) {
    char chunk[32 * 1024];
    for (uint64_t total = 0;;) {
        zip_int64_t count = libzip.fread(file, chunk, sizeof chunk);
        if (count < 0) return fail(error, ERROR_INVALID, "%s", libzip.file_strerror(file));
        if (count == 0) return true;
        total += (uint64_t)count;
        if (total > limit) return fail(error, ERROR_LIMIT, "it unpacks to more than %s", size_text(limit).chars);
        text_append_bytes(contents, chunk, (size_t)count);
        if (contents->failed) return fail_out_of_memory(error);
    }
}

bool archive_read(Archive *archive, uint64_t index, uint64_t limit, Text *contents, Error *error) {
    zip_file_t *file = libzip.fopen_index((zip_t *)archive, index, 0);
    if (!file) return fail(error, ERROR_INVALID, "%s", libzip.strerror((zip_t *)archive));
    bool ok = read_all(file, limit, contents, error);
    libzip.fclose(file);
    return ok;
}

// Zips hold local times.
static time_t fixed_time(void) {
    enum { YEAR_2000 = 100 };
    return mktime(&(struct tm){.tm_year = YEAR_2000, .tm_mday = 1, .tm_isdst = -1});
}

static bool add_file(zip_t *zip, const ArchiveFile *file) {
    zip_source_t *source = libzip.source_buffer(zip, file->bytes, file->length, 0);
    zip_int64_t index = source ? libzip.file_add(zip, file->name, source, ZIP_FL_ENC_GUESS) : -1;
    if (index < 0) {
        libzip.source_free(source);
        return false;
    }
    zip_uint32_t mode = S_IFREG | (file->is_executable ? EXECUTABLE_MODE : PLAIN_MODE);
    return libzip.file_set_external_attributes(zip, (uint64_t)index, 0, ZIP_OPSYS_UNIX, mode << MODE_SHIFT) == 0 &&
           libzip.file_set_mtime(zip, (uint64_t)index, fixed_time(), 0) == 0;
}

static bool save(zip_source_t *source, const char *path, Error *error) {
    if (libzip.source_open(source) != 0) return fail_out_of_memory(error);
    Replacement replacement = {0};
    bool ok = replacement_begin(&replacement, path, error);
    for (zip_int64_t count = 1; ok && count > 0;) {
        char chunk[32 * 1024];
        count = libzip.source_read(source, chunk, sizeof chunk);
        ok = count < 0 ? fail_out_of_memory(error) : replacement_write(&replacement, chunk, (size_t)count, error);
    }
    ok = ok && replacement_commit(&replacement, error);
    replacement_end(&replacement);
    libzip.source_close(source);
    return ok;
}

// It is packed in memory, since a kill would leave libzip's own temporary file behind.
bool archive_write(const char *path, const ArchiveFile *files, size_t count, Error *error) {
    zip_source_t *source = NULL;
    zip_t *zip = open_in_memory(NULL, 0, ZIP_TRUNCATE, &source, error);
    if (!zip) return false;
    libzip.source_keep(source);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = add_file(zip, &files[i]);
    if (ok && libzip.close(zip) == 0) {
        ok = save(source, path, error);
    } else {
        ok = fail(error, ERROR_SYSTEM, "cannot write '%s': %s", path, libzip.strerror(zip));
        libzip.discard(zip);
    }
    libzip.source_free(source);
    return ok;
}
