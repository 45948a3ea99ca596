/* Ends the process when --timeout runs out, and says what the device was doing. A thread keeps the
 * time, since the run's own thread may be stuck anywhere. It leaves by _Exit: closing the device,
 * like the driver's exit handlers, would wait for the kernel. */
#include "tools/cli/run/time_limit.h"

#include "runtime/base/system/system.h"
#include "tools/cli/base/outputs.h"
#include "tools/cli/base/standard_output.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#define MOST_SECONDS 1e9

enum {
    /* For the last words, which a stuck driver or a full pipe could hold up too. */
    GRACE_MS = 5000
};

static struct {
    bool active; /* only the run's thread looks at this */
    double seconds;
    report *json;
    _Atomic uint64_t device;
    uv_thread_t thread;
    uv_mutex_t lock;
    uv_cond_t stopped;
    bool stopping; /* guarded by the lock */
} limit;

typedef struct last_words {
    char text[4096];
    size_t length;
    char stream[128]; /* of the latest item, like the next */
    uint64_t batch;
} last_words;

PRINTF_LIKE(2) static void say(last_words *words, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(words->text + words->length, sizeof words->text - words->length, format, values);
    va_end(values);
    words->length = strlen(words->text);
}

static void name_pending(const millrace_item *item, void *context)
{
    last_words *words = context;
    if (item->state == MILLRACE_ITEM_LIVE)
        return;
    if (item->batch == words->batch && strcmp(item->stream, words->stream) == 0)
        say(words, ", ");
    else
        say(words, "; %s on stream \"%s\": ",
            item->state == MILLRACE_ITEM_IN_FLIGHT ? "in flight" : "waiting", item->stream);
    words->batch = item->batch;
    snprintf(words->stream, sizeof words->stream, "%s", item->stream);
    if (*item->label)
        say(words, "kernel \"%s\"", item->label);
    else
        say(words, "%s", item->kind);
    if (item->count > 1)
        say(words, " x%" PRIu64, item->count);
}

static void leave_after_grace(void *unused)
{
    (void)unused;
    uv_sleep(GRACE_MS);
    _Exit(EXIT_DEVICE);
}

static void end_process(void)
{
    /* What follows may block, so a second thread ends the process after GRACE_MS regardless. */
    uv_thread_t last_resort;
    uv_thread_create(&last_resort, leave_after_grace, NULL);
    outputs_abandon();

    last_words words = {0};
    say(&words, "the run did not end within --timeout %g", limit.seconds);
    millrace_device device = {limit.device};
    if (!device.id)
        say(&words, "; no device was open");
    else if (millrace_device_list(device, name_pending, &words) != MILLRACE_OK)
        say(&words, "; %s", millrace_last_error());
    else if (words.batch == 0)
        say(&words, "; the device had no work at that moment");
    tell_user_at_once(words.text);

    flockfile(stdout); /* for good: the run's thread must print nothing after this */
    if (limit.json)
        report_end(limit.json, EXIT_DEVICE, words.text);
    standard_output_release();
    _Exit(EXIT_DEVICE);
}

static void keep_time(void *unused)
{
    (void)unused;
    uint64_t now = uv_hrtime(), end = now + (uint64_t)(limit.seconds * 1e9);
    uv_mutex_lock(&limit.lock);
    for (; !limit.stopping && now < end; now = uv_hrtime())
        system_wait(&limit.stopped, &limit.lock, end - now);
    if (!limit.stopping)
        end_process();
    uv_mutex_unlock(&limit.lock);
}

bool time_limit_read(const options *given, double *seconds)
{
    const char *text = given->given[OPTION_TIMEOUT].values[0];
    char *end = NULL;
    *seconds = text ? strtod(text, &end) : 0;
    return !text || (!*end && *seconds > 0 && *seconds <= MOST_SECONDS) ||
           fail("--timeout needs a number of seconds above 0 and up to %.0f, not \"%s\"",
                MOST_SECONDS, text);
}

bool time_limit_start(double seconds, report *json)
{
    if (seconds == 0)
        return true;
    limit.seconds = seconds;
    limit.json = json;
    limit.stopping = false;
    if (uv_mutex_init(&limit.lock) == 0) {
        if (uv_cond_init(&limit.stopped) == 0) {
            limit.active = uv_thread_create(&limit.thread, keep_time, NULL) == 0;
            if (limit.active)
                return true;
            uv_cond_destroy(&limit.stopped);
        }
        uv_mutex_destroy(&limit.lock);
    }
    return fail("cannot start the thread that keeps the time for --timeout");
}

void time_limit_watch(millrace_device device)
{
    limit.device = device.id;
}

void time_limit_stop(void)
{
    if (!limit.active)
        return;
    uv_mutex_lock(&limit.lock);
    limit.stopping = true;
    uv_cond_signal(&limit.stopped);
    uv_mutex_unlock(&limit.lock);
    uv_thread_join(&limit.thread);
    uv_cond_destroy(&limit.stopped);
    uv_mutex_destroy(&limit.lock);
    limit.active = false;
}
