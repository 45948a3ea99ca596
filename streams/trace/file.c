/* Writes the trace file. Events go out whole and soon, through one buffer of fixed size, so that a
 * viewer can read what a hung or killed program leaves behind. It does not use stdio, whose buffer
 * a forked child would write a second time. */
#include "streams/trace/file.h"

#include "runtime/base/descriptors.h"
#include "runtime/base/process.h"
#include "runtime/base/text_json.h"
#include "streams/trace/listeners.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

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

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards `file` */
static struct {
    bool is_open, has_events, is_regular, has_thread;
    int descriptor;
    uint64_t opened_at; /* the trace's time 0, which also tells this file from earlier ones */
    uint64_t track_count;
    int write_error;
    millrace_status loss;
    const char *loss_reason;
    size_t used;
    char path[PATH_MAX];
    char buffer[BUFFER_SIZE];
} file;

/* Writes out the buffer. SIGPIPE and SIGXFSZ are blocked meanwhile, so that a closed pipe or a
 * limit on file sizes is an error and does not end the program. */
static void write_buffer(void)
{
    sigset_t fatal, before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    for (size_t done = 0; done < file.used && !file.write_error;) {
        ssize_t written = write(file.descriptor, file.buffer + done, file.used - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            file.write_error = written == 0 ? EIO : errno;
    }
    if (file.write_error == EPIPE || file.write_error == EFBIG)
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    file.used = 0;
}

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
    if (file.is_regular || !file.is_open)
        put(ENDING);
    write_buffer();
    if (file.is_regular && !file.write_error &&
        lseek(file.descriptor, -(off_t)strlen(ENDING), SEEK_CUR) < 0)
        file.write_error = errno;
}

/* Flushes regularly. That takes a thread, because a program that hangs makes no further call that
 * could do it. */
static void *flush_while_open(void *unused)
{
    for (bool goes_on = true; goes_on;) {
        uv_sleep(LINGER_MS);
        pthread_mutex_lock(&lock);
        goes_on = file.has_thread = file.is_open;
        if (goes_on && file.used > 0)
            flush();
        pthread_mutex_unlock(&lock);
    }
    return unused;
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
    char thread[16] = "";
    if (!place->name)
        pthread_getname_np(pthread_self(), thread, sizeof thread);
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
    pthread_mutex_lock(&lock);
    if (file.is_open && !file.write_error && event->start >= file.opened_at) {
        if (place->track->named_in != file.opened_at)
            name_track(place);
        put_event(place, event);
        if (file.used > BUFFER_SIZE - LONGEST_EVENT)
            flush();
    }
    pthread_mutex_unlock(&lock);
}

void trace_file_note_loss(millrace_status status, const char *reason)
{
    pthread_mutex_lock(&lock);
    file.loss = status;
    file.loss_reason = reason;
    pthread_mutex_unlock(&lock);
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
        pthread_t thread;
        TRY(process_start_thread(&thread, "millrace-trace", flush_while_open, NULL));
        pthread_detach(thread);
        file.has_thread = true;
    }
    struct stat facts;
    descriptors_reserve_standard();
    file.descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (file.descriptor < 0)
        return fail_to_write(path, errno);
    snprintf(file.path, sizeof file.path, "%s", path);
    file.is_open = true;
    file.is_regular = fstat(file.descriptor, &facts) == 0 && S_ISREG(facts.st_mode);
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
    if (close(file.descriptor) != 0 && !file.write_error)
        file.write_error = errno;
    if (file.write_error)
        return fail_to_write(file.path, file.write_error);
    if (file.loss != MILLRACE_OK)
        return FAIL(file.loss, "the trace \"%s\" lacks events: %s", file.path, file.loss_reason);
    return MILLRACE_OK;
}

millrace_status trace_file_open(const char *path)
{
    pthread_mutex_lock(&lock);
    millrace_status status = open_locked(path);
    pthread_mutex_unlock(&lock);
    return status;
}

millrace_status trace_file_close(void)
{
    pthread_mutex_lock(&lock);
    millrace_status status = close_locked();
    pthread_mutex_unlock(&lock);
    return status;
}
