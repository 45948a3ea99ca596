/* Runs completion callbacks. Each stream that has been given one gets a thread, which waits for the
 * work and then calls the user or posts to an inbox.
 *
 * A thread pins its device only while it waits for work, and never during a callback, so a callback
 * can close the device. The thread outlives its stream and its device until it has no callback left
 * to run. */
#include "streams/sync/callback_thread.h"

#include "runtime/base/monitor.h"
#include "streams/core/device.h"
#include "streams/sync/inbox.h"

#include <string.h>

/* A sleep in the driver cannot be interrupted, so exit may have to wait this long for one. */
#define SLEEP_NS (100 * MILLISECOND)

typedef struct callback_thread {
    struct callback_thread *next;
    millrace_stream stream;
    device *device;
    uint64_t device_id;
    uv_cond_t wake;
    completion_list waiting; /* Their work has not ended yet. */
    completion_list settled; /* Their work has ended, and they are ready to run. */
    bool dismissed;
} callback_thread;

/* This lock guards every callback_thread, and the variables below it. */
static monitor lock;
static callback_thread *threads;
static bool exiting;

/* Waits for the work of the first waiting completion, and moves that to the settled ones unless
 * time runs out. The caller holds the lock, which this releases meanwhile, and has a pin on the
 * device, which this gives up. */
static void settle_first(callback_thread *self, uint64_t deadline)
{
    completion *n = self->waiting.first;
    monitor_leave(&lock);
    millrace_status status = ticket_sleep(n->last, deadline);
    if (status == MILLRACE_OK)
        status = ticket_synchronize(n->last, 0);
    /* A second pin lasts until the lists are updated, so that closing the device cannot find this
     * completion still waiting and settle it again. */
    handle_retain(&self->device->handle);
    status = device_leave(self->device, status);
    if (status != MILLRACE_OK && status != MILLRACE_NOT_READY) {
        free(n->message);
        n->message = strdup(millrace_last_error());
        n->status = status;
    }
    monitor_enter(&lock);
    if (status != MILLRACE_NOT_READY)
        completion_append(&self->settled, completion_take_first(&self->waiting));
    handle_unpin(&self->device->handle);
}

/* Runs or posts the first settled completion. The caller holds the lock, which this releases
 * meanwhile, and for good in the child of a callback that forks. */
static void deliver_first(callback_thread *self)
{
    completion *n = completion_take_first(&self->settled);
    monitor_leave(&lock);
    if (n->inbox)
        inbox_post(n->inbox, n);
    else
        completion_run(n);
    if (!atomic_load(&process_forked))
        monitor_enter(&lock);
}

static void forget(callback_thread *self)
{
    callback_thread **link = &threads;
    while (*link != self)
        link = &(*link)->next;
    *link = self->next;
    uv_cond_destroy(&self->wake);
    free(self);
    monitor_wake_all(&lock);
}

/* Delivers or settles one completion, and returns false if it has to wait before it can. The
 * caller holds the lock, which this releases meanwhile. */
static bool serve_one(callback_thread *self)
{
    monitor_leave(&lock);
    EXIT_GUARD();
    monitor_enter(&lock);
    if (exiting)
        return false;
    if (self->settled.first)
        deliver_first(self);
    else if (self->waiting.first && handle_pin(&self->device->handle, self->device_id))
        settle_first(self, ticket_deadline(SLEEP_NS));
    else
        return !self->waiting.first;
    return true;
}

static void run(void *argument)
{
    callback_thread *self = argument;
    process_in_callback_thread = true;
    monitor_enter(&lock);
    while (!self->dismissed || self->waiting.first || self->settled.first) {
        bool has_task = self->settled.first || self->waiting.first;
        if (!has_task || !serve_one(self))
            uv_cond_wait(&self->wake, &lock.mutex);
        if (atomic_load(&process_forked))
            return;
    }
    forget(self);
    monitor_leave(&lock);
}

static callback_thread *find(millrace_stream which)
{
    callback_thread *each = threads;
    while (each && each->stream.id != which.id)
        each = each->next;
    return each;
}

static millrace_status find_or_start(stream *s, millrace_stream which, callback_thread **result)
{
    if (exiting)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED, "the program is exiting, so no callback would run");
    *result = find(which);
    if (*result)
        return MILLRACE_OK;
    callback_thread *made = malloc(sizeof *made);
    if (made)
        *made = (callback_thread){threads, which, s->device, .device_id = s->device->id};
    if (!made || uv_cond_init(&made->wake) != 0) {
        free(made);
        return FAIL_HOST_MEMORY("a stream's callbacks");
    }
    millrace_status status = process_start_thread(NULL, "millrace-notify", run, made);
    if (status != MILLRACE_OK) {
        uv_cond_destroy(&made->wake);
        free(made);
        return status;
    }
    *result = threads = made;
    return MILLRACE_OK;
}

/* Submits the stream's work and hands the completion to the stream's thread. A failed submission is
 * copied into the completion now, because a wait may clear it before the callback runs. */
static millrace_status queue_completion(completion *n)
{
    stream *s;
    callback_thread *to;
    TRY(stream_enter_unless_recording(n->stream, "a completion callback", &s));
    if (stream_is_conditional(s)) {
        millrace_status refused = FAIL_IN_SECTION(s, "a completion callback");
        stream_leave(s, refused);
        return refused;
    }
    slots_submit(s);
    if (device_is_lost(s->device)) {
        stream_leave(s, MILLRACE_ERROR_DEVICE_LOST);
        return MILLRACE_ERROR_DEVICE_LOST;
    }
    n->last = stream_submitted_ticket(s);
    if (stream_has_failed(s)) {
        n->status = MILLRACE_ERROR_SUBMIT;
        n->message = strdup(s->failure_text);
    }
    monitor_enter(&lock);
    millrace_status status = find_or_start(s, n->stream, &to);
    if (status == MILLRACE_OK) {
        completion_append(&to->waiting, n);
        uv_cond_signal(&to->wake);
    }
    monitor_leave(&lock);
    /* This is not stream_leave, because a loss of the device is now for the callback to report. */
    uv_mutex_unlock(&s->lock);
    return status;
}

static millrace_status notify(completion wanted)
{
    completion *n = malloc(sizeof *n);
    if (!n)
        return FAIL_HOST_MEMORY("a completion callback");
    *n = wanted;
    millrace_status status = queue_completion(n);
    if (status != MILLRACE_OK)
        completion_free(n);
    return status;
}

millrace_status millrace_stream_notify(millrace_stream which, millrace_completion_callback callback,
                                       void *context)
{
    HOOK_CALL();
    if (!callback)
        return FAIL_NULL(callback);
    return notify((completion){.stream = which, .callback = callback, .context = context});
}

millrace_status millrace_stream_notify_inbox(millrace_stream which, millrace_inbox to,
                                             millrace_completion_callback callback, void *context)
{
    HOOK_CALL();
    inbox *box;
    if (!callback)
        return FAIL_NULL(callback);
    TRY(inbox_reserve(to, &box));
    millrace_status status = notify(
        (completion){.stream = which, .callback = callback, .context = context, .inbox = box});
    if (status != MILLRACE_OK)
        inbox_cancel(box);
    return status;
}

/* Tells a thread to end once it has no callback left to run. */
static void dismiss(callback_thread *which)
{
    which->dismissed = true;
    uv_cond_signal(&which->wake);
}

void callback_thread_dismiss(millrace_stream which)
{
    monitor_enter(&lock);
    callback_thread *found = find(which);
    if (found)
        dismiss(found);
    monitor_leave(&lock);
}

void callback_thread_settle_all(device *d)
{
    monitor_enter(&lock);
    /* A thread does not end while it has a completion waiting, so `each` stays valid while
     * settle_first releases the lock. */
    for (callback_thread *each = threads; each; each = each->next) {
        if (each->device_id != d->id)
            continue;
        while (each->waiting.first) {
            handle_retain(&d->handle);
            settle_first(each, MILLRACE_FOREVER);
        }
        dismiss(each);
    }
    monitor_leave(&lock);
}

static bool has_thread(uint64_t device_id)
{
    callback_thread *each = threads;
    while (each && each->device_id != device_id)
        each = each->next;
    return each != NULL;
}

void callback_thread_await_all(uint64_t device_id)
{
    monitor_enter(&lock);
    while (!process_in_callback_thread && !exiting && has_thread(device_id)) {
        exit_guard_release();
        monitor_wait(&lock);
    }
    monitor_leave(&lock);
}

void callback_thread_park_all(void)
{
    monitor_enter(&lock);
    exiting = true;
    monitor_wake_all(&lock);
    monitor_leave(&lock);
}
