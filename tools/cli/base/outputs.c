/* Write, sync, then rename: the order that leaves either the old file or the whole new one. */
#include "tools/cli/base/outputs.h"

#include "tools/cli/base/input.h"
#include "tools/cli/base/watched.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

static output_set *_Atomic running;

static bool fail_to_write(const char *path)
{
    return fail("cannot write %s: %s", path, strerror(errno));
}

static const char *resolve_new_file(arena *memory, const char *path)
{
    const char *folder = path_beside(memory, path, ".");
    char resolved[PATH_MAX];
    if (!folder || !watched_add(folder))
        return NULL;
    if (!realpath(folder, resolved)) {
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
    if (access(folder, W_OK | X_OK) != 0)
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
    struct stat status;
    if (stat(file->path, &status) != 0) {
        if (errno != ENOENT)
            return fail_to_write(file->path);
        file->target = resolve_new_file(memory, file->path);
        return file->target && name_temporary(memory, file);
    }
    if (S_ISDIR(status.st_mode))
        return fail("cannot write %s: it is a folder", file->path);
    if (access(file->path, W_OK) != 0)
        return fail_to_write(file->path);
    if (!S_ISREG(status.st_mode)) {
        file->target = file->path;
        return true;
    }
    char resolved[PATH_MAX];
    if (!realpath(file->path, resolved))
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
    char resolved[PATH_MAX];
    if (realpath(path, resolved))
        return names_find(&outputs->by_target, resolved);
    arena scratch = {0};
    const char *target = resolve_new_file(&scratch, path);
    bool found = target && names_find(&outputs->by_target, target);
    arena_free(&scratch);
    return found;
}

static void discard(output *file)
{
    if (file->staged)
        unlink(file->temporary);
    file->staged = false;
}

static void discard_all(output_set *outputs)
{
    for (output *file = outputs ? outputs->first : NULL; file; file = file->next)
        discard(file);
}

void outputs_abandon(void)
{
    discard_all(running);
}

static void discard_and_die(int signal_number)
{
    outputs_abandon();
    raise(signal_number); /* SA_RESETHAND has restored the default */
}

void outputs_begin(output_set *outputs)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    running = outputs;
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) != 0 || action.sa_handler != SIG_DFL)
            continue;
        action.sa_handler = discard_and_die;
        action.sa_flags = SA_RESETHAND;
        sigaction(endings[i], &action, NULL);
    }
}

void outputs_end(output_set *outputs)
{
    discard_all(outputs);
    running = NULL;
}

static FILE *create_temporary(output *file)
{
    discard(file);
    file->staged = true;
    FILE *stream = fopen(file->temporary, "wbx");
    struct stat older;
    if (stream && stat(file->target, &older) == 0)
        fchmod(fileno(stream), older.st_mode & ACCESSPERMS); /* some file systems have no modes */
    return stream;
}

FILE *output_open(output *file)
{
    FILE *stream = file->temporary ? create_temporary(file) : fopen(file->target, "wb");
    if (!stream)
        fail_to_write(file->path);
    return stream;
}

bool output_close(output *file, FILE *stream)
{
    bool written = fflush(stream) == 0 && !ferror(stream) &&
                   (!file->temporary || fsync(fileno(stream)) == 0 || errno == EINVAL);
    if (!written)
        fail_to_write(file->path);
    if (fclose(stream) != 0 && written)
        return fail_to_write(file->path);
    return written;
}

bool output_commit(output *file)
{
    if (rename(file->temporary, file->target) != 0)
        return fail_to_write(file->path);
    file->staged = false;
    return watched_excuse(file->target);
}
