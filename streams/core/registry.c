/* Keeps the list of a device's streams, assigns them to queues, and waits for all of them.
 *
 * A destroyed stream's entry passes to a later stream, together with its timeline semaphore and its
 * serials. The tickets that buffers and events hold therefore stay valid without a reference
 * count. */
#include "streams/core/registry.h"

#include "streams/core/counters.h"
#include "streams/core/device.h"

#include <stdlib.h>
#include <string.h>

queue_plan registry_plan_queues(uint32_t count)
{
    uint32_t spared = count <= 4 ? 0 : (uint32_t)smaller(count - 4, 2);
    return (queue_plan){.ordinary = {0, count - spared},
                        .urgent = {count - (uint32_t)larger(spared, 1), 1},
                        .host = {count - 1, 1}};
}

static uint32_t take_least_used_queue(registry *r, queue_range range)
{
    spinlock_take(&r->lock);
    uint32_t best = range.first;
    for (uint32_t i = range.first; i < range.first + range.count; i++) {
        if (r->queue_users[i] < r->queue_users[best])
            best = i;
    }
    r->queue_users[best]++;
    spinlock_release(&r->lock);
    return best;
}

static void free_entry(stream *s)
{
    gpu_timeline_destroy(s->device->gpu, &s->progress.timeline);
    gpu_timeline_destroy(s->device->gpu, &s->signal);
    free(s->slots);
    handle_give_back(&s->handle);
}

/* Makes a new entry with its timeline semaphore, and puts it at the head of the list. */
static millrace_status add_entry(device *d, bool exportable, stream **result)
{
    handle *entry;
    TRY(handle_take(&stream_table, &entry));
    stream *s = (stream *)entry;
    memset(&s->device, 0, sizeof *s - offsetof(stream, device));
    s->device = d;
    s->exportable = exportable;
    s->slot_count = DEFAULT_SLOT_COUNT;
    s->slots = calloc(MOST_SLOTS, sizeof *s->slots);
    millrace_status status = s->slots ? MILLRACE_OK : FAIL_HOST_MEMORY("a stream");
    if (status == MILLRACE_OK)
        status = exportable ? gpu_timeline_create_exportable(d->gpu, &s->progress.timeline)
                            : gpu_timeline_create(d->gpu, &s->progress.timeline);
    if (status != MILLRACE_OK) {
        free_entry(s);
        return status;
    }
    spinlock_take(&d->registry.lock);
    s->next = registry_first(d);
    atomic_store(&d->registry.first, s);
    spinlock_release(&d->registry.lock);
    *result = s;
    return MILLRACE_OK;
}

/* Takes a destroyed stream's entry, if all that stream's work is complete and has been
 * delivered. */
static bool try_to_reuse(registry *r, stream *s)
{
    if (atomic_load(&s->handle.id) != 0 || uv_mutex_trylock(&s->lock) != 0)
        return false;
    ticket last = stream_last_ticket(s);
    bool taken = ticket_poll(last) == TICKET_COMPLETE;
    slots_reap_until_download(s);
    taken &= s->reaped == last.serial && s->signal_waiters == 0;
    spinlock_take(&r->lock);
    taken &= s->vacant;
    s->vacant &= !taken;
    spinlock_release(&r->lock);
    uv_mutex_unlock(&s->lock);
    return taken;
}

millrace_status registry_add(device *d, const millrace_stream_desc *desc, stream_role role,
                             millrace_stream *result)
{
    registry *r = &d->registry;
    bool exportable = desc->flags & MILLRACE_STREAM_EXPORTABLE;
    gpu_timeline signal = {0};
    if (exportable && !d->adapter->features.has[FEATURE_externalSemaphoreFd])
        return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                    "a stream cannot be exportable: this device lacks externalSemaphoreFd");
    if (exportable)
        TRY(gpu_timeline_create_exportable(d->gpu, &signal));
    stream *s = registry_first(d);
    while (s && !(s->exportable == exportable && try_to_reuse(r, s)))
        s = s->next;
    millrace_status status = s ? MILLRACE_OK : add_entry(d, exportable, &s);
    if (status != MILLRACE_OK) {
        gpu_timeline_destroy(d->gpu, &signal);
        return status;
    }

    uv_mutex_lock(&s->lock);
    gpu_timeline_destroy(d->gpu, &s->signal);
    s->signal = signal;
    slots_drop_open(s);
    counters_add(&s->past_counters, &s->counters);
    s->counters = (millrace_counters_info){0};
    s->track = (trace_track){0};
    s->role = role;
    s->slot_count = desc->slot_count ? desc->slot_count : DEFAULT_SLOT_COUNT;
    s->batch_cap = desc->batch_cap ? desc->batch_cap : PACING_BATCH_CAP;
    atomic_store(&s->wait_policy, desc->wait_policy);
    s->order = (order){0}; /* The old waits were made on another queue. */
    atomic_store(&s->early_submit_count, 1);
    queue_range queues = desc->priority ? r->plan.urgent : r->plan.ordinary;
    atomic_store(&s->queue,
                 role == STREAM_HOST ? r->plan.host.first : take_least_used_queue(r, queues));
    spinlock_take(&s->label_lock);
    handle_set_label(&s->handle, desc->label);
    spinlock_release(&s->label_lock);
    result->id = handle_publish(&s->handle, d->id);
    uv_mutex_unlock(&s->lock);
    return MILLRACE_OK;
}

void registry_vacate(stream *s)
{
    registry *r = &s->device->registry;
    spinlock_take(&r->lock);
    r->queue_users[atomic_load(&s->queue)]--;
    s->vacant = true;
    spinlock_release(&r->lock);
}

millrace_status registry_borrow_host(device *d, millrace_stream *result)
{
    registry *r = &d->registry;
    spinlock_take(&r->lock);
    stream *s = r->spare_hosts;
    if (s)
        r->spare_hosts = s->next_spare;
    spinlock_release(&r->lock);
    if (!s) {
        millrace_stream_desc desc = {.label = "host", .wait_policy = r->host_wait_policy};
        return registry_add(d, &desc, STREAM_HOST, result);
    }
    result->id = atomic_load(&s->handle.id);
    return result->id ? MILLRACE_OK : FAIL_STALE(&device_table);
}

void registry_return_host(device *d, millrace_stream borrowed)
{
    stream *s = (stream *)handle_find(&stream_table, borrowed.id);
    spinlock_take(&d->registry.lock);
    s->next_spare = d->registry.spare_hosts;
    d->registry.spare_hosts = s;
    spinlock_release(&d->registry.lock);
}

static millrace_status synchronize_stream(stream *s, bool may_clear)
{
    /* The ticket is taken before the handle is read. If the ticket has failed, the entry cannot
     * pass to a new stream in between, so a zero handle means that the failure is a destroyed
     * stream's. */
    ticket last = stream_flush(s);
    if (may_clear && atomic_load(&s->handle.id) == 0)
        return stream_wait_and_clear(last, MILLRACE_FOREVER);
    return ticket_synchronize(last, MILLRACE_FOREVER);
}

millrace_status registry_synchronize(device *d)
{
    for (stream *s = registry_first(d); s; s = s->next)
        stream_flush(s);

    millrace_status first = MILLRACE_OK;
    char text[STATUS_TEXT_SIZE] = "";
    for (stream *s = registry_first(d); s; s = s->next) {
        millrace_status status =
            synchronize_stream(s, first == MILLRACE_OK || first == MILLRACE_ERROR_SUBMIT);
        if (status == MILLRACE_ERROR_DEVICE_LOST)
            return status;
        if (status != MILLRACE_OK && (first == MILLRACE_OK || first == status))
            text_append(text, sizeof text, "%s%s", *text ? "; " : "", millrace_last_error());
        if (first == MILLRACE_OK)
            first = status;
    }
    return first == MILLRACE_OK ? first : FAIL(first, "%s", text);
}

bool registry_revoke_all(device *d)
{
    bool found = false;
    for (stream *s = registry_first(d); s; s = s->next) {
        uv_mutex_lock(&s->lock);
        if (handle_revoke(&s->handle, atomic_load(&s->handle.id))) {
            found = true;
            if (s->role == STREAM_USER)
                device_report_leak(d, &s->handle);
        }
        uv_mutex_unlock(&s->lock);
    }
    return found;
}

void registry_finish(device *d)
{
    for (stream *s = registry_first(d), *next; s; s = next) {
        next = s->next;
        slots_finish(s);
        free_entry(s);
    }
}
