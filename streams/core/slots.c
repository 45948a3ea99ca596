/* Takes a stream's slots through their states. A slot is idle, then open while commands are
 * recorded into it, then in flight once it is submitted. Reaping makes it idle again. */
#include "streams/core/slots.h"

#include "streams/core/device.h"
#include "streams/core/failure.h"
#include "streams/core/gates.h"

#include <stdlib.h>

slot *slots_get(const stream *s, uint64_t serial)
{
    return &s->slots[serial % s->slot_count];
}

/* Releases all that the slot's batch kept alive, and makes the slot idle. */
static void retire(stream *s, slot *done)
{
    for (uint32_t i = 0; i < done->use_count; i++)
        handle_unpin(&done->uses[i].what->handle);
    if (done->staging.delivery_count > 0) {
        atomic_fetch_sub(&s->slots_with_downloads, 1);
        atomic_fetch_sub(&s->device->slots_with_downloads, 1);
        /* The maintenance thread leaves a slot with undelivered downloads alone, and may have gone
         * to sleep since. It can free the staging memory now. */
        atomic_fetch_add(&s->activity, 1);
        wakeup_request(&s->device->wakeup, MAINTENANCE_CLEANING);
    }
    if (done->callback.owner)
        handle_unpin(done->callback.owner);
    done->callback = (slot_callback){0};
    done->writes_for_host = false;
    staging_reset(&done->staging);
    gates_reset(done->gates);
    done->state = SLOT_IDLE;
    done->command_count = done->use_count = done->note_count = 0;
    done->cost_ns = 0;
    done->submitted_at = 0;
}

uint64_t slots_seen_complete_at(const stream *s, const slot *done)
{
    uint64_t seen_at = atomic_load_explicit(&s->progress.completed_at, memory_order_relaxed);
    /* The stored time can be too early, if a thread that saw an earlier batch end stored its time
     * last. */
    return seen_at > done->submitted_at ? seen_at : process_now();
}

/* Stores how long the batch's kernels took, from which later batches are sized. */
static void measure(const stream *s, const slot *done)
{
    uint64_t elapsed = slots_seen_complete_at(s, done) - done->submitted_at;
    for (const runnable_use *use = done->uses; use < done->uses + done->use_count; use++) {
        if (use->launches == 0)
            continue;
        pace measured = pacing_measure(elapsed, use->launches, use->groups);
        if (use->may_skip)
            measured = pacing_doubt(atomic_load_explicit(&use->what->pace, memory_order_relaxed),
                                    measured);
        atomic_store_explicit(&use->what->pace, measured, memory_order_relaxed);
    }
}

/* Retires the complete batches in order. It stops at a batch that has downloads and whose serial is
 * past `deliver_until`. */
static millrace_status reap(stream *s, uint64_t deliver_until)
{
    for (; s->reaped < atomic_load(&s->progress.completed); s->reaped++) {
        slot *done = slots_get(s, s->reaped + 1);
        if (done->state != SLOT_IN_FLIGHT || done->serial != s->reaped + 1)
            continue; /* This batch failed and has been cleared, so it never held a slot. */
        if (done->staging.delivery_count > 0) {
            if (done->serial > deliver_until)
                break;
            TRY(staging_deliver(s->device, &done->staging));
        }
        if (done->callback.on_complete)
            TRY(done->callback.on_complete(s, done));
        hook_completed(s, done);
        measure(s, done);
        retire(s, done);
    }
    return MILLRACE_OK;
}

millrace_status slots_reap(stream *s)
{
    return reap(s, UINT64_MAX);
}

void slots_reap_until_download(stream *s)
{
    reap(s, 0);
}

millrace_status slots_open(stream *s, ticket *busy)
{
    uint64_t serial = stream_open_ticket(s).serial;
    slot *next = slots_get(s, serial);
    if (next->state == SLOT_IN_FLIGHT)
        TRY(ticket_refresh(s));
    /* Only the slot that is needed now has its downloads delivered. Later downloads can be copied
     * while the device works on this batch. */
    TRY(reap(s, next->state == SLOT_IN_FLIGHT ? next->serial : 0));
    if (next->state == SLOT_IN_FLIGHT) {
        *busy = (ticket){s, next->serial};
        return MILLRACE_OK;
    }
    if (!next->commands)
        TRY(gpu_commands_create(s->device->gpu, &next->commands));
    TRY(gpu_commands_begin(next->commands));
    gpu_name_commands(next->commands, s->handle.label);
    next->state = SLOT_OPEN;
    next->serial = serial;
    s->open = next;
    return MILLRACE_OK;
}

void slots_open_ahead(stream *s)
{
    ticket busy;
    /* Any other failure will come again at the next launch, which can return it. */
    if (!s->open && !stream_has_failed(s) && slots_open(s, &busy) == MILLRACE_ERROR_DEVICE_LOST)
        failure_lose_device(s->device);
}

void slots_mark_work(stream *s)
{
    if (!atomic_load_explicit(&s->has_open_work, memory_order_relaxed))
        atomic_store(&s->has_open_work, true);
}

/* Leaves the stream with no open batch. */
static void close_batch(stream *s)
{
    s->open = NULL;
    s->order.external = (gpu_point){0};
    atomic_store_explicit(&s->has_open_work, false, memory_order_relaxed);
    atomic_store_explicit(&s->submit_requested, false, memory_order_relaxed);
}

void slots_drop_open(stream *s)
{
    if (s->open)
        retire(s, s->open);
    close_batch(s);
}

/* Has the maintenance thread watch a submitted batch for which the driver may have to compile. */
static void note_first_runs(stream *s, const slot *sent)
{
    for (const runnable_use *use = sent->uses; use < sent->uses + sent->use_count; use++) {
        if (!atomic_exchange(&use->what->was_submitted, true)) {
            atomic_store(&s->last_first_run, sent->serial);
            wakeup_request(&s->device->wakeup, MAINTENANCE_WATCHING);
        }
    }
}

void slots_submit(stream *s)
{
    if (!atomic_load_explicit(&s->has_open_work, memory_order_relaxed) || device_is_lost(s->device))
        return;
    slot *open = s->open;
    gpu_point done = {s->progress.timeline, stream_open_ticket(s).serial};
    gpu_point waits[GPU_MOST_WAITS];
    uint32_t wait_count = order_pending_waits(&s->order, waits);

    hook_submitting(s, open);
    gpu_barrier(open->commands, open->writes_for_host ? GPU_BARRIER_HOST : 0);
    open->submitted_at = process_now();
    millrace_status status =
        gpu_submit(open->commands, atomic_load(&s->queue), waits, wait_count, done);
    if (status == MILLRACE_ERROR_DEVICE_LOST) {
        failure_lose_device(s->device);
    } else if (status != MILLRACE_OK) {
        failure_defer(s);
    } else {
        order_mark_submitted(&s->order);
        s->counters.batches++;
        open->state = SLOT_IN_FLIGHT;
        atomic_store(&s->progress.submitted, done.value);
        close_batch(s);
        if (s->device->adapter->info.kind == MILLRACE_ADAPTER_CPU)
            note_first_runs(s, open);
    }
    wakeup_request(&s->device->wakeup, MAINTENANCE_CLEANING);
}

void slots_cancel_downloads(stream *s)
{
    for (slot *each = s->slots; each < s->slots + MOST_SLOTS; each++) {
        for (size_t i = 0; i < each->staging.delivery_count; i++)
            each->staging.deliveries[i].layout = (pitched_layout){0};
    }
}

void slots_trim(stream *s)
{
    for (slot *each = s->slots; each && each < s->slots + MOST_SLOTS; each++) {
        if (each->command_count > 0)
            continue;
        staging_free(s->device, &each->staging);
        gates_free(s->device, &each->gates);
    }
}

void slots_finish(stream *s)
{
    free(s->undo);
    s->undo = NULL;
    for (slot *each = s->slots; each < s->slots + MOST_SLOTS; each++) {
        gpu_commands_destroy(each->commands);
        retire(s, each);
        free(each->notes);
        staging_free(s->device, &each->staging);
        gates_free(s->device, &each->gates);
    }
}
