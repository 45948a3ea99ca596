/* Saves a run's files. Each is written, synced and then renamed, which leaves either the old file
 * or the whole new one. Where the file system allows, it has no name until then, so that even
 * SIGKILL leaves nothing behind. */
#include "tools/cli/base/outputs.h"

#include "tools/cli/base/input.h"
#include "tools/cli/base/watched.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

enum {
    /* Each nameless file stays open, and the usual limit is 1,024. */
    MOST_DESCRIPTORS = 200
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

/* Signals are held off meanwhile, as a handler on this thread would wait for itself. */
static sigset_t keep_files(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    keeper none = KEPT_BY_NONE;
    if (atomic_compare_exchange_strong(&kept_by, &none, KEPT_BY_RUN))
        return before;
    for (;;)
        sigsuspend(&before); /* another thread is ending the process */
}

static void release_files(const sigset_t *before)
{
    kept_by = KEPT_BY_NONE;
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

static void discard(output *file)
{
    if (file->nameless)
        close(file->nameless);
    else if (file->staged)
        unlink(file->temporary);
    file->nameless = 0;
    file->staged = false;
}

void outputs_abandon(void)
{
    for (keeper seen = KEPT_BY_NONE;
         !atomic_compare_exchange_strong(&kept_by, &seen, KEPT_FOR_EXIT) && seen == KEPT_BY_RUN;
         seen = KEPT_BY_NONE)
        poll(NULL, 0, 1);
    for (output *file = running ? running->first : NULL; file; file = file->next) {
        if (file->staged && !file->nameless)
            unlink(file->temporary);
    }
}

void outputs_begin(output_set *outputs)
{
    sigset_t before = keep_files();
    running = outputs;
    release_files(&before);
}

void outputs_end(output_set *outputs)
{
    sigset_t before = keep_files();
    for (output *file = outputs->first; file; file = file->next)
        discard(file);
    running = NULL;
    release_files(&before);
}

typedef struct descriptor_path {
    char text[32];
} descriptor_path;

/* Only through this path can an ordinary user give a nameless file a name. */
static descriptor_path path_of_descriptor(int descriptor)
{
    descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

static FILE *create_nameless(output *file)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", (int)(path_file_name(file->target) - file->target),
             file->target);
    int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
    if (descriptor < 0)
        return NULL;
    int kept = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    bool usable =
        kept >= 0 && kept < MOST_DESCRIPTORS && access(path_of_descriptor(kept).text, F_OK) == 0;
    FILE *stream = usable ? fdopen(descriptor, "wb") : NULL;
    if (stream) {
        file->nameless = kept;
        return stream;
    }
    if (kept >= 0)
        close(kept);
    close(descriptor);
    return NULL;
}

static FILE *create_temporary(output *file)
{
    sigset_t before = keep_files();
    discard(file);
    FILE *stream = create_nameless(file);
    if (!stream)
        stream = fopen(file->temporary, "wbx");
    file->staged = stream;
    release_files(&before);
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

static bool give_name(output *file)
{
    if (linkat(AT_FDCWD, path_of_descriptor(file->nameless).text, AT_FDCWD, file->temporary,
               AT_SYMLINK_FOLLOW) != 0)
        return fail_to_write(file->path);
    close(file->nameless);
    file->nameless = 0;
    return true;
}

static bool put_in_place(output *file)
{
    if (rename(file->temporary, file->target) != 0)
        return fail_to_write(file->path);
    file->staged = false;
    file->saved = true;
    return watched_excuse(file->target);
}

/* A name may need room on the disk, so all have theirs before any target is replaced. */
bool outputs_commit(output_set *outputs)
{
    sigset_t before = keep_files();
    bool done = true;
    for (output *file = outputs->first; done && file; file = file->next)
        done = !file->nameless || give_name(file);
    for (output *file = outputs->first; done && file; file = file->next)
        done = !file->staged || put_in_place(file);
    release_files(&before);
    return done;
}
