/* Gives libuv's file calls the form of POSIX's, and takes paths apart. Paths are UTF-8 on every
 * system. A call that fails sets errno. The CLI links this file too. */
#ifndef RUNTIME_BASE_FILES_H
#define RUNTIME_BASE_FILES_H

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h> /* the modes of uv_fs_access */
#include <uv.h>

enum {
    PATH_SIZE = 4096,   /* the most bytes of a path with its final zero, which is Linux's limit */
    FILE_POSITION = -1, /* as an offset: wherever the file stands, as a pipe needs */
    FILE_MODE_USUAL = 0666,
    FOLDER_MODE_USUAL = 0777,
    FOLDER_MODE_PRIVATE = 0700
};

/* Calls one of libuv's uv_fs_ functions and waits for it, as in FILE_CALL(uv_fs_rename, from, to).
 * Returns its result, or -1. */
#define FILE_CALL(function, ...)                                                      \
    __extension__({                                                                   \
        uv_fs_t file_request;                                                         \
        file_finish(&file_request, function(NULL, &file_request, __VA_ARGS__, NULL)); \
    })

/* Is the end of FILE_CALL. */
int file_finish(uv_fs_t *request, int result);

/* Takes UV_FS_O_ flags. Returns a descriptor that no new program inherits, or -1. */
int file_open(const char *path, int flags);

/* Does the same for a binary stream that either reads or writes. Returns NULL on failure. */
FILE *file_open_stream(const char *path, int flags);

/* Creates and opens a private file, whose name replaces the six Xs at the end of `path`. */
int file_create_unique(char *path);

/* Writes all `size` bytes. A closed pipe or a limit on file sizes is an error here, not a signal
 * that ends the program. */
bool file_write(int descriptor, int64_t offset, const void *data, uint64_t size);

/* These are stat, lstat and fstat. */
bool file_describe(const char *path, uv_stat_t *facts);
bool file_describe_link(const char *path, uv_stat_t *facts);
bool file_describe_open(int descriptor, uv_stat_t *facts);

static inline bool file_is_regular(const uv_stat_t *facts)
{
    return (facts->st_mode & S_IFMT) == S_IFREG;
}

static inline bool file_is_folder(const uv_stat_t *facts)
{
    return (facts->st_mode & S_IFMT) == S_IFDIR;
}

/* Calls `visit`, unless that is NULL, with each name in a folder. Returns their number, or -1. */
int folder_list(const char *path, void (*visit)(const char *name, void *context), void *context);

/* Gives the absolute path, without links, of a file that exists. */
bool path_resolve(const char *path, char resolved[PATH_SIZE]);

bool path_is_separator(char character);
bool path_is_absolute(const char *path);

/* Returns what follows the last separator, which is "" if the path ends with one. */
const char *path_file_name(const char *path);

#endif
