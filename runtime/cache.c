/* Stores the cache's entries on disk, one file each, and evicts the least recently used. */
#include "runtime/cache.h"

#include "runtime/base/arithmetic.h"
#include "runtime/base/environment.h"
#include "runtime/base/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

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
    char folder[PATH_SIZE];
    char name[NAME_SIZE];
    char path[PATH_SIZE + NAME_SIZE];
} entry_path;

/* Returns false if the cache is turned off, or the environment gives it no usable folder. */
static bool find_folder(char folder[PATH_SIZE])
{
    const environment_value chosen = environment_get_path("MILLRACE_CACHE");
    if (*chosen.text)
        return strcmp(chosen.text, "none") != 0 &&
               snprintf(folder, PATH_SIZE, "%s", chosen.text) < PATH_SIZE;
    const environment_value caches = environment_get_path("XDG_CACHE_HOME");
    if (path_is_absolute(caches.text))
        return snprintf(folder, PATH_SIZE, "%s/millrace", caches.text) < PATH_SIZE;
    const environment_value home = environment_get_path(this_system.cache_variable);
    return path_is_absolute(home.text) && snprintf(folder, PATH_SIZE, "%s%s/millrace", home.text,
                                                   this_system.cache_subfolder) < PATH_SIZE;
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
    char folder[PATH_SIZE];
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

/* An entry holds code that will be run, and anyone can compute a checksum. So a file is trusted
 * only if no other user can have written it. */
static void *read_entry(int file, const digest *key, cache_bytes *payload)
{
    uv_stat_t found;
    if (!file_describe_open(file, &found) || !file_is_regular(&found) ||
        system_trust_file(&found) != FILE_IS_PRIVATE || found.st_size > CACHE_SHARD_SIZE)
        return NULL;
    size_t size = (size_t)found.st_size;
    unsigned char *memory = malloc(size + 1);
    uv_buf_t whole = uv_buf_init((char *)memory, (unsigned)size);
    if (memory && FILE_CALL(uv_fs_read, file, &whole, 1, 0) == (int)size &&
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
    int file = file_open(at.path, UV_FS_O_RDONLY | UV_FS_O_NOFOLLOW | UV_FS_O_NONBLOCK);
    if (file < 0)
        return NULL;
    void *memory = read_entry(file, key, payload);
    double now = (double)time(NULL);
    if (memory) /* Eviction takes the modification time as the last use. */
        FILE_CALL(uv_fs_utime, at.path, now, now);
    else
        log_line(LOG_INFO, "ignoring %s, which is damaged or not private", at.path);
    FILE_CALL(uv_fs_close, file);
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

/* What a walk over the folder learns of the shard that holds the `newest` entry. */
typedef struct shard {
    const entry_path *newest;
    uint64_t size;
    char oldest[PATH_SIZE + NAME_SIZE]; /* its least recently used other file, or "" */
    int64_t oldest_use;
} shard;

static void measure_file(const char *name, void *context)
{
    shard *s = context;
    if (name[0] != s->newest->name[0] || !is_our_name(name))
        return;
    char path[sizeof s->oldest];
    snprintf(path, sizeof path, "%s/%s", s->newest->folder, name);
    uv_stat_t file;
    if (!file_describe_link(path, &file) || !file_is_regular(&file) ||
        system_trust_file(&file) == FILE_IS_FOREIGN)
        return;
    s->size += larger(file.st_size, LEAST_COUNTED_SIZE);
    if (strcmp(name, s->newest->name) != 0 &&
        (!s->oldest[0] || file.st_mtim.tv_sec < s->oldest_use)) {
        s->oldest_use = file.st_mtim.tv_sec;
        memcpy(s->oldest, path, strlen(path) + 1);
    }
}

static void evict_from_shard(const entry_path *at)
{
    for (bool goes_on = true; goes_on;) {
        shard s = {.newest = at};
        folder_list(at->folder, measure_file, &s);
        goes_on = s.size > CACHE_SHARD_SIZE && s.oldest[0] &&
                  (FILE_CALL(uv_fs_unlink, s.oldest) == 0 || errno == ENOENT);
    }
}

/* Creates the folders that lead to `path`. Errors are ignored, because creating the file will then
 * fail. */
static void make_folders_for(char *path)
{
    for (char *end = path; (end = strpbrk(end + 1, this_system.path_separators));) {
        char separator = *end;
        *end = '\0';
        FILE_CALL(uv_fs_mkdir, path, FOLDER_MODE_PRIVATE);
        *end = separator;
    }
}

/* Writes a temporary file and renames it into place, so that processes need no lock. Nothing is
 * synced: a file that a crash left torn fails its checksum. */
static bool write_entry(const entry_path *at, const cache_header *header, cache_bytes payload)
{
    char temporary[sizeof at->path + sizeof TEMPORARY];
    snprintf(temporary, sizeof temporary, "%s" TEMPORARY, at->path);
    if (FILE_CALL(uv_fs_access, at->folder, F_OK) != 0)
        make_folders_for(temporary);
    int file = file_create_unique(temporary);
    if (file < 0)
        return false;
    bool whole = file_write(file, 0, header, sizeof *header) &&
                 file_write(file, sizeof *header, payload.data, payload.size);
    if (FILE_CALL(uv_fs_close, file) == 0 && whole &&
        FILE_CALL(uv_fs_rename, temporary, at->path) == 0)
        return true;
    FILE_CALL(uv_fs_unlink, temporary);
    return false;
}

void cache_store(const digest *key, cache_bytes payload)
{
    entry_path at;
    if (payload.size > LARGEST_PAYLOAD || !find_entry_path(key, &at))
        return;
    cache_header header = cache_header_for(key, payload);
    if (write_entry(&at, &header, payload))
        evict_from_shard(&at);
    else
        log_line(LOG_INFO, "cannot write to the cache in %s", at.folder);
}
