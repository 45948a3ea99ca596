/* Saves a run's files. Each is written, synced and then renamed, which leaves either the old file
 * or the whole new one. Where the file system allows, it has no name until then, so that even
 * SIGKILL leaves nothing behind. */
#include "tools/cli/base/outputs.h"

#include "runtime/base/arithmetic.h"
#include "runtime/base/system/console.h"
#include "runtime/base/system/system.h"
#include "tools/cli/base/input.h"
#include "tools/cli/base/watched.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* Each nameless file stays open, and the usual limit is 1,024. */
    MOST_DESCRIPTORS = 200,
    PERMISSION_BITS = 0777
};

/* Who may touch `running`, and its files' names. */
typedef enum keeper {
    KEPT_BY_NONE,
    KEPT_BY_RUN,
    KEPT_FOR_EXIT
} keeper;

static _Atomic keeper kept_by;
static output_set *running;

static bool fail_to_write(const char *path)
{
    return fail("cannot write %s: %s", path, strerror(errno));
}

static const char *resolve_new_file(arena *memory, const char *path)
{
    const char *folder = path_beside(memory, path, ".");
    char resolved[PATH_SIZE];
    if (!folder || !watched_add(folder))
        return NULL;
    if (!path_resolve(folder, resolved)) {
        failure_record(EXIT_BAD_INPUT, NULL, "cannot write %s: %s", path,
                       errno == ENOENT ? "its folder does not exist" : strerror(errno));
        return NULL;
    }
    return arena_format(memory, "%s/%s", resolved, path_file_name(path));
}

static bool name_temporary(arena *memory, output *file)
{
    const char *folder = path_beside(memory, file->target, "");
    if (!folder)
        return false;
    if (FILE_CALL(uv_fs_access, folder, W_OK | X_OK) != 0)
        return fail("cannot write %s: folder %s: %s", file->path, folder, strerror(errno));
    uint64_t unique;
    if (uv_random(NULL, NULL, &unique, sizeof unique, 0, NULL) != 0)
        unique = uv_hrtime();
    file->temporary =
        arena_format(memory, "%s.millrace-%016llx.tmp", folder, (unsigned long long)unique);
    return file->temporary;
}

static bool find_target(arena *memory, output *file)
{
    uv_stat_t status;
    if (!file_describe(file->path, &status)) {
        if (errno == EINVAL || errno == EISDIR) { /* Windows says so of a device, such as NUL. */
            file->target = file->path;
            return true;
        }
        if (errno != ENOENT)
            return fail_to_write(file->path);
        file->target = resolve_new_file(memory, file->path);
        return file->target && name_temporary(memory, file);
    }
    if (file_is_folder(&status))
        return fail("cannot write %s: it is a folder", file->path);
    if (FILE_CALL(uv_fs_access, file->path, W_OK) != 0)
        return fail_to_write(file->path);
    if (!file_is_regular(&status)) {
        file->target = file->path;
        return true;
    }
    char resolved[PATH_SIZE];
    if (!path_resolve(file->path, resolved))
        return fail_to_write(file->path);
    file->target = arena_format(memory, "%s", resolved);
    return file->target && name_temporary(memory, file);
}

output *outputs_declare(output_set *outputs, arena *memory, const char *path)
{
    output *file = ARENA_NEW(memory, output);
    if (!file)
        return NULL;
    file->path = path;
    if (!find_target(memory, file))
        return NULL;
    output *same = names_find(&outputs->by_target, file->target);
    if (same)
        return same;
    if (!names_add(&outputs->by_target, memory, file->target, file))
        return NULL;
    *(outputs->last ? &outputs->last->next : &outputs->first) = file;
    outputs->last = file;
    return file;
}

bool outputs_include(const output_set *outputs, const char *path)
{
    char resolved[PATH_SIZE];
    if (path_resolve(path, resolved))
        return names_find(&outputs->by_target, resolved);
    arena scratch = {0};
    const char *target = resolve_new_file(&scratch, path);
    bool found = target && names_find(&outputs->by_target, target);
    arena_free(&scratch);
    return found;
}

/* Signals are held off meanwhile, as a handler on this thread would wait for itself. */
static void keep_files(void)
{
    system_hold_signals();
    keeper none = KEPT_BY_NONE;
    if (atomic_compare_exchange_strong(&kept_by, &none, KEPT_BY_RUN))
        return;
    system_release_signals();
    for (;;)
        system_sleep(1000 * MILLISECOND); /* Another thread is ending the process. */
}

static void release_files(void)
{
    kept_by = KEPT_BY_NONE;
    system_release_signals();
}

static void discard(output *file)
{
    if (file->nameless)
        close(file->nameless);
    else if (file->staged)
        FILE_CALL(uv_fs_unlink, file->temporary);
    file->nameless = 0;
    file->staged = false;
}

void outputs_abandon(void)
{
    for (keeper seen = KEPT_BY_NONE;
         !atomic_compare_exchange_strong(&kept_by, &seen, KEPT_FOR_EXIT) && seen == KEPT_BY_RUN;
         seen = KEPT_BY_NONE)
        system_sleep(MILLISECOND);
    for (output *file = running ? running->first : NULL; file; file = file->next) {
        if (file->staged && !file->nameless)
            FILE_CALL(uv_fs_unlink, file->temporary);
    }
}

void outputs_begin(output_set *outputs)
{
    keep_files();
    running = outputs;
    release_files();
}

void outputs_end(output_set *outputs)
{
    keep_files();
    for (output *file = outputs->first; file; file = file->next)
        discard(file);
    running = NULL;
    release_files();
}

/* Returns a stream on a second descriptor, because closing the last one removes the file. */
static FILE *create_nameless(output *file)
{
    char folder[PATH_SIZE];
    snprintf(folder, sizeof folder, "%.*s", (int)(path_file_name(file->target) - file->target),
             file->target);
    int kept = console_create_nameless_file(folder);
    if (kept < 0)
        return NULL;
    int descriptor = kept < MOST_DESCRIPTORS ? dup(kept) : -1;
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (stream) {
        file->nameless = kept;
        return stream;
    }
    if (descriptor >= 0)
        close(descriptor);
    close(kept);
    return NULL;
}

static FILE *create_temporary(output *file)
{
    keep_files();
    discard(file);
    FILE *stream = create_nameless(file);
    if (!stream)
        stream = file_open_stream(file->temporary, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_EXCL);
    file->staged = stream;
    release_files();
    uv_stat_t older;
    if (stream && file_describe(file->target, &older)) /* Some file systems have no modes. */
        FILE_CALL(uv_fs_fchmod, fileno(stream), (int)(older.st_mode & PERMISSION_BITS));
    return stream;
}

FILE *output_open(output *file)
{
    FILE *stream =
        file->temporary
            ? create_temporary(file)
            : file_open_stream(file->target, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_TRUNC);
    if (!stream)
        fail_to_write(file->path);
    return stream;
}

bool output_close(output *file, FILE *stream)
{
    bool written =
        fflush(stream) == 0 && !ferror(stream) &&
        (!file->temporary || FILE_CALL(uv_fs_fsync, fileno(stream)) == 0 || errno == EINVAL);
    if (!written)
        fail_to_write(file->path);
    if (fclose(stream) != 0 && written)
        return fail_to_write(file->path);
    return written;
}

static bool give_name(output *file)
{
    if (!console_name_file(file->nameless, file->temporary))
        return fail_to_write(file->path);
    close(file->nameless);
    file->nameless = 0;
    return true;
}

static bool put_in_place(output *file)
{
    if (FILE_CALL(uv_fs_rename, file->temporary, file->target) != 0)
        return fail_to_write(file->path);
    file->staged = false;
    file->saved = true;
    return watched_excuse(file->target);
}

/* A name may need room on the disk, so all have theirs before any target is replaced. */
bool outputs_commit(output_set *outputs)
{
    keep_files();
    bool done = true;
    for (output *file = outputs->first; done && file; file = file->next)
        done = !file->nameless || give_name(file);
    for (output *file = outputs->first; done && file; file = file->next)
        done = !file->staged || put_in_place(file);
    release_files();
    return done;
}
