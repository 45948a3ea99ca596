/* Notices changes to the files that a run has read, for --watch. A file is known by its path and
 * judged by what stat says of it. So a rename over it, a link that points elsewhere, and a file or
 * folder that comes or goes are all changes like any other. */
#include "tools/cli/base/watched.h"

#include "runtime/base/files.h"
#include "tools/cli/base/names.h"

#include <string.h>

/* Text, so that it can be a table's key. Empty for a file that is not there. */
typedef struct stamp {
    char text[128];
} stamp;

static struct {
    bool active;
    arena memory;
    name_table stamps_by_path;
    name_table own_stamps;
} watched;

static stamp stamp_of(const char *path)
{
    stamp taken = {""};
    uv_stat_t status;
    bool exists = file_describe(path, &status);
    /* The times of a folder or a pipe move with every use. */
    if (exists && !file_is_regular(&status))
        strcpy(taken.text, "no plain file");
    else if (exists)
        snprintf(taken.text, sizeof taken.text, "%jx %jx %jx %lx.%lx %lx.%lx",
                 (uintmax_t)status.st_dev, (uintmax_t)status.st_ino, (uintmax_t)status.st_size,
                 status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                 status.st_ctim.tv_nsec);
    return taken;
}

void watched_end(void)
{
    arena_free(&watched.memory);
    memset(&watched, 0, sizeof watched);
}

void watched_begin(void)
{
    watched_end();
    watched.active = true;
}

bool watched_is_active(void)
{
    return watched.active;
}

bool watched_add(const char *path)
{
    if (!watched.active || names_find(&watched.stamps_by_path, path))
        return true;
    const char *kept = arena_format(&watched.memory, "%s", path);
    stamp *first = ARENA_NEW(&watched.memory, stamp);
    if (!kept || !first)
        return false;
    *first = stamp_of(path);
    return names_add(&watched.stamps_by_path, &watched.memory, kept, first);
}

bool watched_excuse(const char *path)
{
    if (!watched.active)
        return true;
    stamp *own = ARENA_NEW(&watched.memory, stamp);
    if (!own)
        return false;
    *own = stamp_of(path);
    return !*own->text || names_add(&watched.own_stamps, &watched.memory, own->text, own);
}

const char *watched_find_change(void)
{
    const char *changed = NULL;
    for (size_t i = 0; i < watched.stamps_by_path.capacity; i++) {
        const name_entry *file = &watched.stamps_by_path.slots[i];
        if (!file->name)
            continue;
        stamp *last = file->value, now = stamp_of(file->name);
        if (strcmp(now.text, last->text) != 0 && !names_find(&watched.own_stamps, now.text))
            changed = file->name;
        *last = now;
    }
    return changed;
}
