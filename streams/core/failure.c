/* Records and reports the failure of a stream's batch, and the loss of a device.
 *
 * A failed stream skips its later work until a wait has returned the failure. All the skipped work
 * shares the failed batch's ticket, and still publishes claims on its buffers. That is how work on
 * other streams finds out that it depends on a failure. */
#include "streams/core/failure.h"

#include "streams/core/device.h"
#include "streams/core/hooks.h"

#include <inttypes.h>
#include <string.h>

/* Counts launches by their kernel's name, for a message. */
typedef struct tally {
    struct {
        const char *name;
        uint64_t launches;
    } kernels[2 * SLOT_MOST_RUNNABLES]; /* more names than a message has room for */
    size_t count;
} tally;

static void count_launches(tally *t, const runnable_use *uses, uint32_t count, uint64_t times)
{
    for (const runnable_use *use = uses; use < uses + count; use++) {
        const runnable *what = use->what;
        if (what->handle.table->kind == HANDLE_COMPILED_GRAPH) {
            count_launches(t, what->parts, what->part_count, use->launches);
            continue;
        }
        size_t i = 0;
        while (i < t->count && strcmp(t->kernels[i].name, what->handle.label) != 0)
            i++;
        if (i == COUNT_OF(t->kernels))
            continue;
        t->count += i == t->count;
        t->kernels[i].name = what->handle.label;
        t->kernels[i].launches += times * use->launches;
    }
}

/* Lists the batch's kernels in launch order, each name once: "spmv x40, dot x80, norm". */
static void append_kernels(char *text, size_t size, const slot *batch)
{
    tally t = {0};
    count_launches(&t, batch->uses, batch->use_count, 1);
    for (size_t i = 0; i < t.count; i++) {
        text_append(text, size, "%s%s", i > 0 ? ", " : "", t.kernels[i].name);
        if (t.kernels[i].launches > 1)
            text_append(text, size, " x%" PRIu64, t.kernels[i].launches);
    }
    if (t.count == 0)
        text_append(text, size, "transfers or waits, no kernels");
}

/* Drops the open batch, and marks its serial as the stream's failure. */
static void fail_stream(stream *s, const char text[FAILURE_TEXT_SIZE])
{
    log_line(LOG_ERROR, "%s", text);
    spinlock_take(&s->failure_lock);
    memcpy(s->failure_text, text, strlen(text) + 1);
    spinlock_release(&s->failure_lock);
    hook_work_lost();
    slots_drop_open(s);
    atomic_store(&s->progress.failed, stream_open_ticket(s).serial);
}

void failure_defer(stream *s)
{
    char text[FAILURE_TEXT_SIZE] = "";
    text_append(text, sizeof text, "submitting stream \"%s\" failed (%s): ", s->handle.label,
                millrace_last_error());
    append_kernels(text, sizeof text, s->open);
    fail_stream(s, text);
}

void failure_inherit(stream *s, ticket cause)
{
    slots_submit(s);
    if (stream_has_failed(s) || device_is_lost(s->device))
        return;
    char text[FAILURE_TEXT_SIZE] = "";
    spinlock_take(&cause.stream->failure_lock);
    text_append(text, sizeof text, "stream \"%s\" skipped work that depends on a failure: %s",
                s->handle.label, cause.stream->failure_text);
    spinlock_release(&cause.stream->failure_lock);
    fail_stream(s, text);
}

void failure_interrupt(stream *s)
{
    char text[FAILURE_TEXT_SIZE] = "";
    text_append(text, sizeof text, "stream \"%s\" ran only the start of a graph: %s",
                s->handle.label, millrace_last_error());
    slots_submit(s);
    if (!stream_has_failed(s) && !device_is_lost(s->device))
        fail_stream(s, text);
}

void failure_clear(stream *s, uint64_t serial)
{
    if (atomic_load(&s->progress.failed) != serial)
        return;
    if (s->undo && s->undo->serial == serial)
        s->undo->run(s->undo);
    atomic_store(&s->progress.completed, serial);
    atomic_store(&s->progress.submitted, serial);
    atomic_store(&s->progress.failed, 0);
}

millrace_status failure_report(stream *s)
{
    spinlock_take(&s->failure_lock);
    status_set_text("%s", s->failure_text);
    spinlock_release(&s->failure_lock);
    return MILLRACE_ERROR_SUBMIT;
}

void failure_lose_device(device *d)
{
    spinlock_take(&d->loss_lock);
    bool first = !device_is_lost(d);
    if (first) {
        text_append(d->loss_cause, sizeof d->loss_cause, "%s", millrace_last_error());
        atomic_store(&d->lost, true);
        hook_work_lost();
    }
    spinlock_release(&d->loss_lock);
    if (first)
        log_line(LOG_ERROR, "the device is lost: %s", d->loss_cause);
}

/* Appends the kernels of each batch of the stream that has not completed. */
static void append_unfinished(char *text, size_t size, stream *s)
{
    uv_mutex_lock(&s->lock);
    uint64_t last = stream_last_ticket(s).serial - stream_has_failed(s);
    for (uint64_t serial = atomic_load(&s->progress.completed) + 1; serial <= last; serial++) {
        text_append(text, size, "; %s on stream \"%s\": ",
                    slots_get(s, serial)->submitted_at ? "in flight" : "waiting", s->handle.label);
        append_kernels(text, size, slots_get(s, serial));
    }
    uv_mutex_unlock(&s->lock);
}

millrace_status failure_report_loss(device *d)
{
    failure_lose_device(d);
    char text[STATUS_TEXT_SIZE] = "";
    gpu_append_fault(d->gpu, text, sizeof text);
    for (stream *s = registry_first(d); s; s = s->next)
        append_unfinished(text, sizeof text, s);
    return FAIL(MILLRACE_ERROR_DEVICE_LOST, "%s is lost and can only be closed (%s)%s",
                d->adapter->info.name, d->loss_cause, text);
}
