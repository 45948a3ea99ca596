/* Writes the files of a capture folder. The folder can be replayed at every moment: a resource file
 * is whole before a step names it, one write adds a step together with the end of the batch file,
 * and the manifest is replaced by renaming. */
#include "streams/debug/capture/folder.h"

#include "runtime/base/descriptors.h"
#include "runtime/base/process.h"
#include "runtime/base/text_json.h"
#include "streams/core/hooks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define BATCH_START "{\"version\": 1, \"capture\": \"manifest.json\", \"steps\": ["
#define BATCH_END "\n]}\n"

enum {
    FOLDER_VERSION = 1,
    MOST_STEPS = 1000000, /* This and the next are limits of the batch format. */
    LARGEST_BATCH = 128 << 20,
    MOST_NOTES = 64,
    NOTE_SIZE = 320,
    EXIT_PATIENCE_SECONDS = 2
};

typedef struct notes {
    char texts[MOST_NOTES][NOTE_SIZE];
    size_t count;
} notes;

static atomic_bool has_lost_work;
/* Guards `folder`, and all the capture's records. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    bool tried, exiting;
    int directory, batch;
    folder_mark end; /* where the last step ends */
    size_t open_devices;
    FILE *step;
    char *step_text;
    size_t step_size;
    notes adapters, gaps;
    char stop_cause[NOTE_SIZE];
} folder;

static bool is_running(void)
{
    return atomic_load(&hooks_capture_is_running);
}

static bool write_at(int file, uint64_t offset, const char *data, uint64_t size)
{
    /* A write past the limit on file sizes would kill the program with SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    for (uint64_t done = 0; done < size;) {
        ssize_t count = pwrite(file, data + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return false;
        done += count < 0 ? 0 : (uint64_t)count;
    }
    return true;
}

static int create_file(const char *name)
{
    descriptors_reserve_standard();
    return openat(folder.directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

/* Writes a file under a temporary name and then renames it, so that it is never seen in part. */
static bool put_file(const char *name, const void *data, uint64_t size)
{
    int file = create_file("partial");
    if (file < 0)
        return false;
    bool done = write_at(file, 0, data, size);
    done = close(file) == 0 && done &&
           renameat(folder.directory, "partial", folder.directory, name) == 0;
    int cause = errno;
    if (!done)
        unlinkat(folder.directory, "partial", 0);
    errno = cause;
    return done;
}

static void print_notes(FILE *to, const char *key, const notes *list)
{
    fprintf(to, ",\n  \"%s\": [", key);
    for (size_t i = 0; i < list->count; i++) {
        fputs(i ? ",\n    " : "\n    ", to);
        text_json_print(to, list->texts[i]);
    }
    fputs(list->count ? "\n  ]" : "]", to);
}

static bool write_manifest(void)
{
    char *text = NULL;
    size_t size;
    FILE *to = open_memstream(&text, &size);
    if (!to)
        return false;
    bool complete = is_running() && (folder.exiting || folder.open_devices == 0);
    fprintf(to,
            "{\n  \"format\": \"millrace-capture\",\n  \"version\": %d,\n  \"library\": \"%s\",\n"
            "  \"complete\": %s",
            FOLDER_VERSION, millrace_version(), complete ? "true" : "false");
    if (*folder.stop_cause) {
        fputs(",\n  \"stopped\": ", to);
        text_json_print(to, folder.stop_cause);
    }
    print_notes(to, "adapters", &folder.adapters);
    print_notes(to, "not_captured", &folder.gaps);
    fputs("\n}\n", to);
    bool done = !ferror(to);
    done = fclose(to) == 0 && done && put_file("manifest.json", text, size);
    free(text);
    return done;
}

void folder_fail(const char *cause)
{
    if (!atomic_exchange(&hooks_capture_is_running, false))
        return;
    text_append(folder.stop_cause, sizeof folder.stop_cause, "%s", cause);
    fprintf(stderr, "millrace: the capture has stopped and is not complete: %s\n", cause);
    /* It is better to have no manifest than an old one that says "complete". */
    if (!write_manifest() && (folder.exiting || folder.open_devices == 0))
        unlinkat(folder.directory, "manifest.json", 0);
}

static void update_manifest(void)
{
    if (!is_running() || write_manifest())
        return;
    const char *cause = strerror(errno);
    unlinkat(folder.directory, "manifest.json", 0);
    folder_fail(cause);
}

static bool add_note(notes *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->texts[i], text) == 0)
            return false;
    }
    if (list->count == MOST_NOTES)
        return false;
    char *added = list->texts[list->count++];
    text_append(added, NOTE_SIZE, "%s", list->count < MOST_NOTES ? text : "and more");
    return true;
}

void folder_note_gap(const char *format, ...)
{
    char text[NOTE_SIZE];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    if (add_note(&folder.gaps, text))
        update_manifest();
}

void folder_note_lost_work(void)
{
    atomic_store(&has_lost_work, true);
}

void folder_lock(void)
{
    pthread_mutex_lock(&lock);
}

void folder_unlock(void)
{
    if (atomic_exchange(&has_lost_work, false))
        folder_note_gap("some work failed or was skipped on the device; the replay runs all of it");
    pthread_mutex_unlock(&lock);
}

resource_path folder_store(const void *data, uint64_t size)
{
    resource_path path = {"resources/"};
    hasher hash = hash_start();
    hash_bytes(&hash, data, size);
    digest sum = hash_finish(hash);
    for (size_t i = 0; i < sizeof sum.bytes; i++)
        text_append(path.text, sizeof path.text, "%02x", sum.bytes[i]);
    if (is_running() && faccessat(folder.directory, path.text, F_OK, 0) != 0 &&
        !put_file(path.text, data, size))
        folder_fail(strerror(errno));
    return path;
}

folder_mark folder_position(void)
{
    return folder.end;
}

static bool end_batch_at(folder_mark end)
{
    folder.end = end;
    return write_at(folder.batch, end.size, BATCH_END, strlen(BATCH_END)) &&
           ftruncate(folder.batch, (off_t)(end.size + strlen(BATCH_END))) == 0;
}

void folder_rewind(folder_mark to)
{
    if (is_running() && !end_batch_at(to))
        folder_fail(strerror(errno));
}

FILE *folder_begin_step(void)
{
    rewind(folder.step);
    fputs(folder.end.step_count ? ",\n{" : "\n{", folder.step);
    return folder.step;
}

void folder_end_step(void)
{
    fputs("}" BATCH_END, folder.step);
    if (!is_running())
        return;
    if (fflush(folder.step) != 0 || ferror(folder.step)) {
        folder_fail(strerror(ENOMEM));
    } else if (folder.end.step_count == MOST_STEPS ||
               folder.end.size + folder.step_size > LARGEST_BATCH) {
        folder_fail("a batch file holds at most 1,000,000 steps and 128 MiB");
    } else if (write_at(folder.batch, folder.end.size, folder.step_text, folder.step_size)) {
        folder.end.size += folder.step_size - strlen(BATCH_END);
        folder.end.step_count++;
    } else {
        const char *cause = strerror(errno);
        end_batch_at(folder.end);
        folder_fail(cause);
    }
}

/* Marks the capture complete. Capturing still goes on, for the exit handlers that run after this
 * one. If another thread keeps the lock, it is waiting for work that does not end, and the capture
 * stays incomplete. */
static void complete_at_exit(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += EXIT_PATIENCE_SECONDS;
    if (atomic_load(&process_forked) || pthread_mutex_timedlock(&lock, &deadline) != 0)
        return;
    folder.exiting = true;
    update_manifest();
    folder_unlock();
}

static bool is_empty(const char *path)
{
    DIR *listing = opendir(path);
    if (!listing)
        return false;
    const struct dirent *entry = readdir(listing);
    while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0))
        entry = readdir(listing);
    bool empty = !entry;
    closedir(listing);
    errno = ENOTEMPTY;
    return empty;
}

/* Starts the capture in a new or empty folder. If several processes find the same folder empty, the
 * one that creates the batch file gets it. */
static bool claim_folder(const char *path)
{
    if ((mkdir(path, 0777) != 0 && errno != EEXIST) || !is_empty(path))
        return false;
    descriptors_reserve_standard();
    folder.directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder.batch = folder.directory < 0 ? -1 : create_file("batch.json");
    if (folder.batch < 0)
        return false;
    folder.step = open_memstream(&folder.step_text, &folder.step_size);
    return folder.step && mkdirat(folder.directory, "resources", 0777) == 0 &&
           write_at(folder.batch, 0, BATCH_START, strlen(BATCH_START)) &&
           end_batch_at((folder_mark){.size = strlen(BATCH_START)}) &&
           atexit(complete_at_exit) == 0;
}

static void start(void)
{
    const char *pattern = secure_getenv("MILLRACE_CAPTURE");
    char path[PATH_MAX];
    folder.tried = true;
    if (!pattern || !*pattern)
        return;
    if (process_expand_path(pattern, path, sizeof path) && claim_folder(path))
        atomic_store(&hooks_capture_is_running, true);
    else
        fprintf(stderr,
                "millrace: nothing is captured: %s: %s; MILLRACE_CAPTURE names a new or empty "
                "folder\n",
                path, strerror(errno));
}

void folder_device_opened(const millrace_adapter_info *info)
{
    folder_lock();
    if (!folder.tried)
        start();
    folder.open_devices++;
    if (is_running()) {
        char text[NOTE_SIZE] = "";
        text_append(text, sizeof text, "%s (%s)", info->name, info->driver);
        add_note(&folder.adapters, text);
        update_manifest();
    }
    folder_unlock();
}

void folder_device_closed(void)
{
    folder_lock();
    if (--folder.open_devices == 0)
        update_manifest();
    folder_unlock();
}
