/* Makes a test's folder, which goes when the test's process exits. Paths are UTF-8. */
#include "tests/support/folder.h"

#include "runtime/base/files.h"
#include "tests/support/test.h"

#include <stdlib.h>

static char folder[PATH_SIZE];

static void remove_tree(const char *name, void *parent)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "%s%s", (const char *)parent, name);
    if (FILE_CALL(uv_fs_unlink, path) == 0)
        return;
    text_append(path, sizeof path, "/");
    folder_list(path, remove_tree, path);
    FILE_CALL(uv_fs_rmdir, path);
}

static void remove_folder(void)
{
    uv_chdir("/"); /* Windows does not remove a folder in which a process stands. */
    remove_tree(folder, "");
}

void enter_folder(void)
{
    uv_fs_t request;
    ck_assert_int_eq(uv_os_tmpdir(folder, &(size_t){sizeof folder}), 0);
    text_append(folder, sizeof folder, "/millrace-test-XXXXXX");
    ck_assert_int_eq(uv_fs_mkdtemp(NULL, &request, folder, NULL), 0);
    snprintf(folder, sizeof folder, "%s", request.path);
    uv_fs_req_cleanup(&request);
    ck_assert(uv_chdir(folder) == 0 && atexit(remove_folder) == 0);
    for (char name[] = "a"; *name <= 'c'; ++*name)
        ck_assert_int_eq(FILE_CALL(uv_fs_mkdir, name, FOLDER_MODE_PRIVATE), 0);
}

void write_bytes(const char *path, const void *data, size_t size)
{
    FILE *file = file_open_stream(path, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_TRUNC);
    ck_assert(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

void write_text(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
}
