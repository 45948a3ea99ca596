/* Writes the library's log, to standard error or to the user's callback.
 *
 * A line may be logged under any lock, or from inside the driver, where the user's code must not
 * run. So lines for the callback wait in a queue, and a thread of the log's own delivers them. */
#include "runtime/base/process.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    /* This holds over 100,000 lines. Later ones are dropped, because a callback that is stuck must
     * not cost the program all its memory. */
    MOST_QUEUED_BYTES = 16 << 20,
    /* How long an exiting process waits for queued lines. A stuck callback must not hang it. */
    EXIT_TIMEOUT_S = 1
};

typedef struct listener {
    millrace_log_callback callback;
    void *context;
} listener;

typedef struct line {
    struct line *next;
    listener to; /* the callback that was set when the line was logged */
    size_t size;
    size_t dropped_after; /* how many later lines were dropped because the queue was full */
    millrace_log_message message;
    char strings[]; /* holds the kernel's name and the text that `message` points to */
} line;

static _Atomic uint32_t wanted_level; /* the callback's millrace_log_level; 0 without a callback */
static _Thread_local bool is_log_thread;

/* This lock guards all the variables that follow it. It is never held during a callback. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static listener current;
static line *first, *last;
static size_t queued_bytes;
static uint64_t queued_count, delivered_count;
static bool has_thread, exiting;

static void deliver(const line *next)
{
    next->to.callback(&next->message, next->to.context);
    if (next->dropped_after == 0)
        return;
    char text[80];
    snprintf(text, sizeof text, "%zu lines of the log were dropped for lack of room",
             next->dropped_after);
    next->to.callback(&(millrace_log_message){.level = MILLRACE_LOG_WARN, .text = text},
                      next->to.context);
}

static void *deliver_lines(void *unused)
{
    is_log_thread = process_in_callback_thread = true;
    pthread_mutex_lock(&lock);
    while (!exiting) {
        line *next = first;
        if (!next) {
            pthread_cond_wait(&changed, &lock);
            continue;
        }
        first = next->next;
        last = first ? last : NULL;
        queued_bytes -= next->size;
        pthread_mutex_unlock(&lock);
        deliver(next);
        free(next);
        pthread_mutex_lock(&lock);
        delivered_count++;
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

/* Queues the first `length` bytes of a message for the callback, or counts it as dropped. Returns
 * false if the callback will not hear of it: there is none, or there is no memory for the line and
 * no earlier line to carry the count. */
static bool enqueue(millrace_log_message message, size_t length)
{
    if (atomic_load(&wanted_level) == 0 || atomic_load(&process_forked))
        return false;
    size_t name_size = message.kernel ? strlen(message.kernel) + 1 : 0;
    size_t size = sizeof(line) + name_size + length + 1;
    pthread_mutex_lock(&lock);
    bool taken = current.callback && !exiting;
    line *made = taken && queued_bytes < MOST_QUEUED_BYTES ? calloc(1, size) : NULL;
    if (made) {
        *made = (line){.to = current, .size = size, .message = message};
        made->message.text = memcpy(made->strings + name_size, message.text, length);
        if (message.kernel)
            made->message.kernel = memcpy(made->strings, message.kernel, name_size);
        *(last ? &last->next : &first) = made;
        last = made;
        queued_bytes += size;
        queued_count++;
        pthread_cond_broadcast(&changed);
    } else if (taken && last) {
        last->dropped_after++;
    } else {
        taken = false;
    }
    pthread_mutex_unlock(&lock);
    return taken;
}

/* Waits until every line queued so far has been delivered, or until `deadline` unless that is NULL.
 * The caller holds the lock. The log's own thread returns at once, since it would wait for
 * itself. */
static void await_delivery(const struct timespec *deadline)
{
    for (uint64_t count = queued_count; delivered_count < count && !exiting && !is_log_thread;) {
        if (!deadline)
            pthread_cond_wait(&changed, &lock);
        else if (pthread_cond_timedwait(&changed, &lock, deadline) != 0)
            return;
    }
}

static void finish_at_exit(void)
{
    if (atomic_load(&process_forked))
        return;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += EXIT_TIMEOUT_S;
    pthread_mutex_lock(&lock);
    await_delivery(&deadline);
    exiting = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static millrace_status start_thread(void)
{
    pthread_t thread;
    process_watch_forks();
    if (atexit(finish_at_exit) != 0)
        return FAIL_HOST_MEMORY("the log's exit handler");
    TRY(process_start_thread(&thread, "millrace-log", deliver_lines, NULL));
    pthread_detach(thread);
    has_thread = true;
    return MILLRACE_OK;
}

millrace_status millrace_log_set_callback(uint32_t level, millrace_log_callback callback,
                                          void *context)
{
    TRY(process_check());
    if (callback && (level < MILLRACE_LOG_ERROR || level > MILLRACE_LOG_DEBUG))
        return FAIL_INVALID("`level` is %u, which is no millrace_log_level", level);
    pthread_mutex_lock(&lock);
    millrace_status status = callback && !has_thread ? start_thread() : MILLRACE_OK;
    if (status == MILLRACE_OK) {
        current = (listener){callback, context};
        atomic_store(&wanted_level, callback ? level : 0);
        await_delivery(NULL);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

millrace_status millrace_log_flush(void)
{
    TRY(process_check());
    pthread_mutex_lock(&lock);
    await_delivery(NULL);
    pthread_mutex_unlock(&lock);
    return MILLRACE_OK;
}

void log_line(log_level level, const char *format, ...)
{
    static const char *const names[] = {
        [LOG_ERROR] = "error", [LOG_WARN] = "warn", [LOG_INFO] = "info", [LOG_DEBUG] = "debug"};
    const char *wanted = getenv("MILLRACE_LOG");
    bool for_stderr = false, for_callback = level <= atomic_load(&wanted_level);
    for (size_t i = level; wanted && i < COUNT_OF(names); i++)
        for_stderr |= strcmp(wanted, names[i]) == 0;
    if (!for_stderr && !for_callback)
        return;

    char text[STATUS_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (for_stderr)
        fprintf(stderr, "millrace: %s: %s\n", names[level], text);
    if (for_callback)
        enqueue((millrace_log_message){.level = level, .text = text}, strlen(text));
}

void log_requested(log_level level, millrace_log_source source, const char *text)
{
    static const char *const prefixes[] = {[MILLRACE_SOURCE_LIBRARY] = "",
                                           [MILLRACE_SOURCE_LEAK] = "leak: ",
                                           [MILLRACE_SOURCE_VALIDATION] = "validation: "};
    INVARIANT(source < COUNT_OF(prefixes));
    if (!enqueue((millrace_log_message){level, source, text, NULL}, strlen(text)))
        fprintf(stderr, "millrace: %s%s\n", prefixes[source], text);
}

void log_kernel_output(const char *kernel, const char *text)
{
    do {
        size_t length = strcspn(text, "\n");
        if (!enqueue((millrace_log_message){LOG_INFO, MILLRACE_SOURCE_KERNEL, text, kernel},
                     length))
            fprintf(stderr, "%s: %.*s\n", kernel, (int)length, text);
        text += length + (text[length] == '\n');
    } while (*text);
}
