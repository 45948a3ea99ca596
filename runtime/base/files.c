/* Opens, writes, describes and lists files through libuv. */
#include "runtime/base/files.h"

#include "runtime/base/arithmetic.h"
#include "runtime/base/system/system.h"

#include <string.h>

#define LARGEST_WRITE (1024 * MIB) /* libuv counts one write in 32 bits */

int file_finish(uv_fs_t *request, int result)
{
    uv_fs_req_cleanup(request);
    if (result >= 0)
        return result;
    errno = system_errno(result);
    return -1;
}

int file_open(const char *path, int flags)
{
    system_reserve_standard_streams();
    return FILE_CALL(uv_fs_open, path, flags, FILE_MODE_USUAL);
}

FILE *file_open_stream(const char *path, int flags)
{
    int descriptor = file_open(path, flags);
    if (descriptor < 0)
        return NULL;
    FILE *stream = fdopen(descriptor, flags & UV_FS_O_WRONLY ? "wb" : "rb");
    if (!stream) {
        FILE_CALL(uv_fs_close, descriptor);
        errno = ENOMEM;
    }
    return stream;
}

int file_create_unique(char *path)
{
    uv_fs_t request;
    system_reserve_standard_streams();
    int result = uv_fs_mkstemp(NULL, &request, path, NULL);
    if (result >= 0)
        memcpy(path, request.path, strlen(path));
    return file_finish(&request, result);
}

bool file_write(int descriptor, int64_t offset, const void *data, uint64_t size)
{
    int error = 0;
    system_begin_writing(descriptor);
    for (uint64_t done = 0; done < size && !error;) {
        uv_buf_t rest =
            uv_buf_init((char *)data + done, (unsigned)smaller(size - done, LARGEST_WRITE));
        int written = FILE_CALL(uv_fs_write, descriptor, &rest, 1,
                                offset == FILE_POSITION ? offset : offset + (int64_t)done);
        if (written > 0)
            done += (uint64_t)written;
        else
            error = written == 0 ? EIO : errno;
    }
    system_end_writing(error);
    errno = error;
    return !error;
}

static bool take_facts(uv_fs_t *request, int result, uv_stat_t *facts)
{
    *facts = result == 0 ? request->statbuf : (uv_stat_t){0};
    return file_finish(request, result) == 0;
}

bool file_describe(const char *path, uv_stat_t *facts)
{
    uv_fs_t request;
    return take_facts(&request, uv_fs_stat(NULL, &request, path, NULL), facts);
}

bool file_describe_link(const char *path, uv_stat_t *facts)
{
    uv_fs_t request;
    return take_facts(&request, uv_fs_lstat(NULL, &request, path, NULL), facts);
}

bool file_describe_open(int descriptor, uv_stat_t *facts)
{
    uv_fs_t request;
    return take_facts(&request, uv_fs_fstat(NULL, &request, descriptor, NULL), facts);
}

int folder_list(const char *path, void (*visit)(const char *name, void *context), void *context)
{
    uv_fs_t request;
    int count = uv_fs_scandir(NULL, &request, path, 0, NULL);
    for (uv_dirent_t entry; count > 0 && visit && uv_fs_scandir_next(&request, &entry) == 0;)
        visit(entry.name, context);
    return file_finish(&request, count);
}

bool path_resolve(const char *path, char resolved[PATH_SIZE])
{
    uv_fs_t request;
    int result = uv_fs_realpath(NULL, &request, path, NULL);
    if (result == 0 && snprintf(resolved, PATH_SIZE, "%s", (const char *)request.ptr) >= PATH_SIZE)
        result = UV_ENAMETOOLONG;
    return file_finish(&request, result) == 0;
}

static size_t drive_length(const char *path)
{
    return this_system.has_drive_letters && path[0] && path[1] == ':' ? 2 : 0;
}

bool path_is_separator(char character)
{
    return character && strchr(this_system.path_separators, character);
}

/* On Windows this includes "\a" and "C:a", since no folder can be put before either. */
bool path_is_absolute(const char *path)
{
    return drive_length(path) > 0 || path_is_separator(path[0]);
}

const char *path_file_name(const char *path)
{
    const char *name = path + drive_length(path);
    for (const char *separator; (separator = strpbrk(name, this_system.path_separators));)
        name = separator + 1;
    return name;
}
