/* Writes the trace file. Events go out whole and soon, through one buffer of fixed size, so that a
 * viewer can read what a hung or killed program leaves behind. It does not use stdio, whose buffer
 * a forked child would write a second time. */
#include "streams/trace/file.h"

#include "runtime/base/files.h"
#include "runtime/base/monitor.h"
#include "runtime/base/process.h"
#include "runtime/base/text_json.h"
#include "streams/trace/listeners.h"

#include <stdio.h>
#include <string.h>

#define ENDING "\n]\n"

enum {
    /* The longest that an event stays in the buffer: less than anyone takes to notice a hang. */
    LINGER_MS = 50,
    BUFFER_SIZE = 1 << 16,
    /* Room for an adapter's name of 256 bytes, even if each needs a six-byte escape. */
    LONGEST_STRING = 256 * 6 + 3,
    /* An event's strings and its track's names, and a generous amount for all the rest. */
    LONGEST_EVENT = (TRACE_MOST_DETAILS + 3) * LONGEST_STRING + 1024
};

static monitor lock; /* guards `file` */
static struct {
    bool is_open, has_events, has_thread;
    int descriptor;
    int64_t end;        /* where the next event goes, or FILE_POSITION if it is no regular file */
    uint64_t opened_at; /* the trace's time 0, which also tells this file from earlier ones */
    uint64_t track_count;
    int write_error;
    millrace_status loss;
    const char *loss_reason;
    size_t used;
    char path[PATH_SIZE];
    char buffer[BUFFER_SIZE];
} file;

static void put_bytes(const void *bytes, size_t size)
{
    INVARIANT(size <= BUFFER_SIZE - file.used);
    memcpy(file.buffer + file.used, bytes, size);
    file.used += size;
}

static void put(const char *literal)
{
    put_bytes(literal, strlen(literal));
}

/* A regular file is a complete JSON list after every flush, and the next flush overwrites the
 * list's ending. */
static void flush(void)
{
    int64_t offset = file.end;
    if (offset != FILE_POSITION)
        file.end += (int64_t)file.used;
    if (offset != FILE_POSITION || !file.is_open)
        put(ENDING);
    if (!file.write_error && !file_write(file.descriptor, offset, file.buffer, file.used))
        file.write_error = errno;
    file.used = 0;
}

/* Flushes regularly. That takes a thread, because a program that hangs makes no further call that
 * could do it. */
static void flush_while_open(void *unused)
{
    (void)unused;
    for (bool goes_on = true; goes_on;) {
        uv_sleep(LINGER_MS);
        monitor_enter(&lock);
        goes_on = file.has_thread = file.is_open;
        if (goes_on && file.used > 0)
            flush();
        monitor_leave(&lock);
    }
}

/* Writes `value` divided by 10 to the power of `decimals`, with a decimal point whatever the
 * locale. */
static void put_number(const char *before, uint64_t value, int decimals)
{
    char digits[24], *first = digits + sizeof digits;
    for (int place = 0; value > 0 || place <= decimals; place++, value /= 10) {
        if (place == decimals && decimals > 0)
            *--first = '.';
        *--first = (char)('0' + value % 10);
    }
    put(before);
    put_bytes(first, (size_t)(digits + sizeof digits - first));
}

static void put_text(const char *before, const char *text)
{
    put(before);
    INVARIANT(LONGEST_STRING <= BUFFER_SIZE - file.used);
    file.used += text_json_quote(file.buffer + file.used, LONGEST_STRING, text);
}

static void begin_event(const trace_place *place, const char *phase, const char *name)
{
    put_text(file.has_events ? ",\n{\"ph\":" : "\n{\"ph\":", phase);
    file.has_events = true;
    put_text(",\"name\":", name);
    put_number(",\"pid\":", place->process, 0);
    put_number(",\"tid\":", place->track->number, 0);
}

static void put_name(const trace_place *place, const char *of, const char *name)
{
    begin_event(place, "M", of);
    put_text(",\"args\":{\"name\":", name);
    put("}}");
}

static void name_track(const trace_place *place)
{
    char thread[64] = "";
    if (!place->name)
        system_get_thread_name(thread, sizeof thread);
    place->track->number = ++file.track_count;
    place->track->named_in = file.opened_at;
    put_name(place, "process_name", place->process_name);
    put_name(place, "thread_name", place->name ? place->name : thread);
}

static void put_event(const trace_place *place, const trace_event *event)
{
    begin_event(place, event->end ? "X" : "i", event->name);
    put_text(",\"cat\":", event->category);
    put_number(",\"ts\":", event->start - file.opened_at, 3);
    if (event->end)
        put_number(",\"dur\":", event->end - event->start, 3);
    put(",\"args\":{");
    const char *separator = "";
    for (const trace_detail *d = event->details; d < event->details + TRACE_MOST_DETAILS; d++) {
        if (d->text ? !*d->text : !d->number)
            continue;
        put_text(separator, d->key);
        if (d->text)
            put_text(":", d->text);
        else
            put_number(":", d->number, 0);
        separator = ",";
    }
    put("}}");
}

void trace_file_write(const trace_place *place, const trace_event *event)
{
    if (!(atomic_load(&trace_listeners) & TRACE_TO_FILE))
        return;
    monitor_enter(&lock);
    if (file.is_open && !file.write_error && event->start >= file.opened_at) {
        if (place->track->named_in != file.opened_at)
            name_track(place);
        put_event(place, event);
        if (file.used > BUFFER_SIZE - LONGEST_EVENT)
            flush();
    }
    monitor_leave(&lock);
}

void trace_file_note_loss(millrace_status status, const char *reason)
{
    monitor_enter(&lock);
    file.loss = status;
    file.loss_reason = reason;
    monitor_leave(&lock);
}

static millrace_status fail_to_write(const char *path, int error)
{
    return FAIL(MILLRACE_ERROR_IO, "cannot write the trace \"%s\": %s", path, strerror(error));
}

static millrace_status open_locked(const char *path)
{
    if (file.is_open)
        return FAIL_INVALID("a trace to \"%s\" is running; end it first", file.path);
    if (!file.has_thread) {
        TRY(process_start_thread(NULL, "millrace-trace", flush_while_open, NULL));
        file.has_thread = true;
    }
    uv_stat_t facts;
    file.descriptor = file_open(path, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_TRUNC);
    if (file.descriptor < 0)
        return fail_to_write(path, errno);
    snprintf(file.path, sizeof file.path, "%s", path);
    file.is_open = true;
    file.end =
        file_describe_open(file.descriptor, &facts) && file_is_regular(&facts) ? 0 : FILE_POSITION;
    file.has_events = false;
    file.opened_at = process_now();
    file.track_count = file.used = 0;
    file.write_error = 0;
    file.loss = MILLRACE_OK;
    put("[");
    flush();
    atomic_fetch_or(&trace_listeners, TRACE_TO_FILE);
    return MILLRACE_OK;
}

static millrace_status close_locked(void)
{
    if (!file.is_open)
        return FAIL_INVALID("no trace is running");
    atomic_fetch_and(&trace_listeners, ~(unsigned)TRACE_TO_FILE);
    file.is_open = false;
    flush();
    if (FILE_CALL(uv_fs_close, file.descriptor) != 0 && !file.write_error)
        file.write_error = errno;
    if (file.write_error)
        return fail_to_write(file.path, file.write_error);
    if (file.loss != MILLRACE_OK)
        return FAIL(file.loss, "the trace \"%s\" lacks events: %s", file.path, file.loss_reason);
    return MILLRACE_OK;
}

millrace_status trace_file_open(const char *path)
{
    monitor_enter(&lock);
    millrace_status status = open_locked(path);
    monitor_leave(&lock);
    return status;
}

millrace_status trace_file_close(void)
{
    monitor_enter(&lock);
    millrace_status status = close_locked();
    monitor_leave(&lock);
    return status;
}
