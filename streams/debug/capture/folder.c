/* Writes the files of a capture folder. The folder can be replayed at every moment: a resource file
 * is whole before a step names it, one write adds a step together with the end of the batch file,
 * and the manifest is replaced by renaming. */
#include "streams/debug/capture/folder.h"

#include "runtime/base/arithmetic.h"
#include "runtime/base/environment.h"
#include "runtime/base/monitor.h"
#include "runtime/base/process.h"
#include "runtime/base/text_json.h"
#include "streams/core/hooks.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BATCH_START "{\"version\": 1, \"capture\": \"manifest.json\", \"steps\": ["
#define BATCH_END "\n]}\n"
#define EXIT_PATIENCE_NS (2000 * MILLISECOND)

enum {
    FOLDER_VERSION = 1,
    MOST_STEPS = 1000000, /* This and the next are limits of the batch format. */
    LARGEST_BATCH = 128 << 20,
    MOST_NOTES = 64,
    NOTE_SIZE = 320
};

typedef struct notes {
    char texts[MOST_NOTES][NOTE_SIZE];
    size_t count;
} notes;

static atomic_bool has_lost_work;
/* Guards `folder`, and all the capture's records. */
static monitor lock;

static struct {
    bool tried, exiting;
    char path[PATH_SIZE]; /* absolute, because the program may change its working folder */
    int batch;
    folder_mark end; /* where the last step ends */
    size_t open_devices;
    text_buffer step;
    notes adapters, gaps;
    char stop_cause[NOTE_SIZE];
} folder;

static bool is_running(void)
{
    return atomic_load(&hooks_capture_is_running);
}

typedef struct full_path {
    char text[PATH_SIZE + sizeof(resource_path)];
} full_path;

static full_path inside(const char *name)
{
    full_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder.path, name);
    return path;
}

static int create_file(const char *name)
{
    return file_open(inside(name).text, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_EXCL);
}

/* Writes a file under a temporary name and then renames it, so that it is never seen in part. */
static bool put_file(const char *name, const void *data, uint64_t size)
{
    int file = create_file("partial");
    if (file < 0)
        return false;
    bool done = file_write(file, 0, data, size);
    done = FILE_CALL(uv_fs_close, file) == 0 && done &&
           FILE_CALL(uv_fs_rename, inside("partial").text, inside(name).text) == 0;
    int cause = errno;
    if (!done)
        FILE_CALL(uv_fs_unlink, inside("partial").text);
    errno = cause;
    return done;
}

static void print_notes(text_buffer *to, const char *key, const notes *list)
{
    text_print(to, ",\n  \"%s\": [", key);
    for (size_t i = 0; i < list->count; i++) {
        text_put(to, i ? ",\n    " : "\n    ");
        text_json_print(to, list->texts[i]);
    }
    text_put(to, list->count ? "\n  ]" : "]");
}

static bool write_manifest(void)
{
    text_buffer text = {0}, *to = &text;
    bool complete = is_running() && (folder.exiting || folder.open_devices == 0);
    text_print(
        to,
        "{\n  \"format\": \"millrace-capture\",\n  \"version\": %d,\n  \"library\": \"%s\",\n"
        "  \"complete\": %s",
        FOLDER_VERSION, millrace_version(), complete ? "true" : "false");
    if (*folder.stop_cause) {
        text_put(to, ",\n  \"stopped\": ");
        text_json_print(to, folder.stop_cause);
    }
    print_notes(to, "adapters", &folder.adapters);
    print_notes(to, "not_captured", &folder.gaps);
    text_put(to, "\n}\n");
    errno = ENOMEM;
    bool done = !text.failed && put_file("manifest.json", text.data, text.size);
    free(text.data);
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
        FILE_CALL(uv_fs_unlink, inside("manifest.json").text);
}

static void update_manifest(void)
{
    if (!is_running() || write_manifest())
        return;
    const char *cause = strerror(errno);
    FILE_CALL(uv_fs_unlink, inside("manifest.json").text);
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
    monitor_enter(&lock);
}

void folder_unlock(void)
{
    if (atomic_exchange(&has_lost_work, false))
        folder_note_gap("some work failed or was skipped on the device; the replay runs all of it");
    monitor_leave(&lock);
}

resource_path folder_store(const void *data, uint64_t size)
{
    resource_path path = {"resources/"};
    hasher hash = hash_start();
    hash_bytes(&hash, data, size);
    digest sum = hash_finish(hash);
    for (size_t i = 0; i < sizeof sum.bytes; i++)
        text_append(path.text, sizeof path.text, "%02x", sum.bytes[i]);
    if (is_running() && FILE_CALL(uv_fs_access, inside(path.text).text, F_OK) != 0 &&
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
    return file_write(folder.batch, (int64_t)end.size, BATCH_END, strlen(BATCH_END)) &&
           FILE_CALL(uv_fs_ftruncate, folder.batch, (int64_t)(end.size + strlen(BATCH_END))) == 0;
}

void folder_rewind(folder_mark to)
{
    if (is_running() && !end_batch_at(to))
        folder_fail(strerror(errno));
}

text_buffer *folder_begin_step(void)
{
    folder.step.size = 0;
    text_put(&folder.step, folder.end.step_count ? ",\n{" : "\n{");
    return &folder.step;
}

void folder_end_step(void)
{
    text_put(&folder.step, "}" BATCH_END);
    if (!is_running())
        return;
    if (folder.step.failed) {
        folder_fail(strerror(ENOMEM));
    } else if (folder.end.step_count == MOST_STEPS ||
               folder.end.size + folder.step.size > LARGEST_BATCH) {
        folder_fail("a batch file holds at most 1,000,000 steps and 128 MiB");
    } else if (file_write(folder.batch, (int64_t)folder.end.size, folder.step.data,
                          folder.step.size)) {
        folder.end.size += folder.step.size - strlen(BATCH_END);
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
    if (process_has_lost_threads() || !mutex_lock_within(monitor_mutex(&lock), EXIT_PATIENCE_NS))
        return;
    folder.exiting = true;
    update_manifest();
    folder_unlock();
}

static bool is_empty(const char *path)
{
    int count = folder_list(path, NULL, NULL);
    if (count > 0)
        errno = ENOTEMPTY;
    return count == 0;
}

/* Starts the capture in a new or empty folder. If several processes find the same folder empty, the
 * one that creates the batch file gets it. */
static bool claim_folder(const char *path)
{
    if ((FILE_CALL(uv_fs_mkdir, path, FOLDER_MODE_USUAL) != 0 && errno != EEXIST) ||
        !is_empty(path) || !path_resolve(path, folder.path))
        return false;
    folder.batch = create_file("batch.json");
    return folder.batch >= 0 &&
           FILE_CALL(uv_fs_mkdir, inside("resources").text, FOLDER_MODE_USUAL) == 0 &&
           file_write(folder.batch, 0, BATCH_START, strlen(BATCH_START)) &&
           end_batch_at((folder_mark){.size = strlen(BATCH_START)}) &&
           system_at_exit(complete_at_exit);
}

static void start(void)
{
    const environment_value pattern = environment_get_path("MILLRACE_CAPTURE");
    char path[PATH_SIZE];
    folder.tried = true;
    if (!*pattern.text)
        return;
    if (process_expand_path(pattern.text, path, sizeof path) && claim_folder(path))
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
