/* Stores the cache's entries on disk, one file each, and evicts the least recently used. */
#include "runtime/cache.h"

#include "runtime/base/descriptors.h"
#include "runtime/base/status.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Raise the number whenever the layout of any entry or key changes. */
#define FORMAT "millrace cache1"
#define SUFFIX ".millrace"
#define TEMPORARY ".XXXXXX"

enum {
    KEY_DIGITS = 2 * sizeof(digest),
    NAME_SIZE = KEY_DIGITS + sizeof(SUFFIX TEMPORARY),
    LARGEST_PAYLOAD = CACHE_SHARD_SIZE - sizeof(cache_header),
    /* A file counts as at least this many bytes. That bounds the number of files in a shard, and so
     * the time that a store spends on eviction. */
    LEAST_COUNTED_SIZE = 16 << 10
};

/* Where one entry's file is. */
typedef struct entry_path {
    char folder[PATH_MAX];
    char name[NAME_SIZE];
    char path[PATH_MAX + NAME_SIZE];
} entry_path;

/* Returns false if the cache is turned off, or the environment gives it no usable folder. */
static bool find_folder(char folder[PATH_MAX])
{
    const char *chosen = secure_getenv("MILLRACE_CACHE");
    const char *caches = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");
    if (chosen && chosen[0])
        return strcmp(chosen, "none") != 0 && snprintf(folder, PATH_MAX, "%s", chosen) < PATH_MAX;
    if (caches && caches[0] == '/')
        return snprintf(folder, PATH_MAX, "%s/millrace", caches) < PATH_MAX;
    return home && home[0] == '/' &&
           snprintf(folder, PATH_MAX, "%s/.cache/millrace", home) < PATH_MAX;
}

static bool find_entry_path(const digest *key, entry_path *at)
{
    if (!find_folder(at->folder))
        return false;
    for (size_t i = 0; i < sizeof key->bytes; i++)
        snprintf(at->name + 2 * i, 3, "%02x", key->bytes[i]);
    memcpy(at->name + KEY_DIGITS, SUFFIX, sizeof SUFFIX);
    snprintf(at->path, sizeof at->path, "%s/%s", at->folder, at->name);
    return true;
}

bool cache_is_on(void)
{
    char folder[PATH_MAX];
    return find_folder(folder);
}

hasher cache_start_key(const char *kind)
{
    hasher hash = hash_start();
    hash_text(&hash, FORMAT);
    hash_text(&hash, kind);
    return hash;
}

cache_header cache_header_for(const digest *key, cache_bytes payload)
{
    hasher hash = hash_start();
    hash_bytes(&hash, key, sizeof *key);
    hash_bytes(&hash, payload.data, payload.size);
    return (cache_header){FORMAT, hash_finish(hash)};
}

bool cache_parse_entry(cache_bytes file, const digest *key, cache_bytes *payload)
{
    if (file.size < sizeof(cache_header))
        return false;
    *payload = (cache_bytes){file.data + sizeof(cache_header), file.size - sizeof(cache_header)};
    cache_header expected = cache_header_for(key, *payload);
    return memcmp(file.data, &expected, sizeof expected) == 0;
}

static bool is_own_file(const struct stat *file)
{
    return S_ISREG(file->st_mode) && file->st_uid == geteuid();
}

/* An entry holds code that will be run, and anyone can compute a checksum. So a file is trusted
 * only if no other user can have written it. */
static void *read_entry(int file, const digest *key, cache_bytes *payload)
{
    struct stat found;
    if (fstat(file, &found) != 0 || !is_own_file(&found) || (found.st_mode & (S_IWGRP | S_IWOTH)) ||
        found.st_size > CACHE_SHARD_SIZE)
        return NULL;
    size_t size = (size_t)found.st_size;
    unsigned char *memory = malloc(size + 1);
    if (memory && read(file, memory, size) == found.st_size &&
        cache_parse_entry((cache_bytes){memory, size}, key, payload))
        return memory;
    free(memory);
    return NULL;
}

void *cache_load(const digest *key, cache_bytes *payload)
{
    entry_path at;
    if (!find_entry_path(key, &at))
        return NULL;
    int file = open(at.path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return NULL;
    void *memory = read_entry(file, key, payload);
    if (memory)
        futimens(file, NULL); /* eviction takes the modification time as the last use */
    else
        log_line(LOG_INFO, "ignoring %s, which is damaged or not private", at.path);
    close(file);
    return memory;
}

/* Whether `name` is that of an entry, or of a temporary file that a killed process may have
 * left. */
static bool is_our_name(const char *name)
{
    if (strspn(name, "0123456789abcdef") != KEY_DIGITS)
        return false;
    const char *rest = name + KEY_DIGITS;
    return strcmp(rest, SUFFIX) == 0 || (strlen(rest) == strlen(SUFFIX TEMPORARY) &&
                                         strncmp(rest, SUFFIX ".", strlen(SUFFIX ".")) == 0);
}

/* Returns the bytes in the shard of the entry named `newest`. It sets `oldest` to the name of that
 * shard's least recently used other file, or to "" if there is none. */
static uint64_t measure_shard(DIR *folder, const char *newest, char oldest[NAME_SIZE])
{
    uint64_t total = 0;
    time_t oldest_use = 0;
    oldest[0] = '\0';
    rewinddir(folder);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        struct stat file;
        if (name[0] != newest[0] || !is_our_name(name) ||
            fstatat(dirfd(folder), name, &file, AT_SYMLINK_NOFOLLOW) != 0 || !is_own_file(&file))
            continue;
        total += file.st_size > LEAST_COUNTED_SIZE ? (uint64_t)file.st_size : LEAST_COUNTED_SIZE;
        if (strcmp(name, newest) != 0 && (!oldest[0] || file.st_mtime < oldest_use)) {
            oldest_use = file.st_mtime;
            memcpy(oldest, name, strlen(name) + 1);
        }
    }
    return total;
}

static void evict_from_shard(const entry_path *at)
{
    DIR *folder = opendir(at->folder);
    if (!folder)
        return;
    char oldest[NAME_SIZE];
    while (measure_shard(folder, at->name, oldest) > CACHE_SHARD_SIZE && oldest[0]) {
        if (unlinkat(dirfd(folder), oldest, 0) != 0 && errno != ENOENT)
            break;
    }
    closedir(folder);
}

/* Creates the folders that lead to `path`. Errors are ignored, because creating the file will then
 * fail. */
static void make_folders_for(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

/* Writes a temporary file and renames it into place, so that processes need no lock. Nothing is
 * synced: a file that a crash left torn fails its checksum. */
static bool write_entry(const entry_path *at, const cache_header *header, cache_bytes payload)
{
    char temporary[sizeof at->path + sizeof TEMPORARY];
    snprintf(temporary, sizeof temporary, "%s" TEMPORARY, at->path);
    if (access(at->folder, F_OK) != 0)
        make_folders_for(temporary);
    descriptors_reserve_standard();
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return false;
    bool whole = write(file, header, sizeof *header) == sizeof *header &&
                 write(file, payload.data, payload.size) == (ssize_t)payload.size;
    if (close(file) == 0 && whole && rename(temporary, at->path) == 0)
        return true;
    unlink(temporary);
    return false;
}

/* Writing past `ulimit -f` would end the process with SIGXFSZ. */
static bool may_write(size_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

void cache_store(const digest *key, cache_bytes payload)
{
    entry_path at;
    if (payload.size > LARGEST_PAYLOAD || !find_entry_path(key, &at))
        return;
    cache_header header = cache_header_for(key, payload);
    if (may_write(sizeof header + payload.size) && write_entry(&at, &header, payload))
        evict_from_shard(&at);
    else
        log_line(LOG_INFO, "cannot write to the cache in %s", at.folder);
}
