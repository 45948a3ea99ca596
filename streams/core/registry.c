/* Creates a device's streams, assigns them to queues, and waits for all of them. */
#include "streams/core/registry.h"

#include "streams/core/counters.h"
#include "streams/core/device.h"
#include "streams/core/entries.h"

queue_plan registry_plan_queues(uint32_t count)
{
    uint32_t spared = count <= 4 ? 0 : (uint32_t)smaller(count - 4, 2);
    return (queue_plan){.ordinary = {0, count - spared},
                        .urgent = {count - (uint32_t)larger(spared, 1), 1},
                        .host = {count - 1, 1}};
}

void registry_init(registry *r, uint32_t queue_count)
{
    r->plan = registry_plan_queues(queue_count);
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

millrace_status registry_add(device *d, const millrace_stream_desc *desc, stream_role role,
                             millrace_stream *result)
{
    registry *r = &d->registry;
    bool exportable = desc->flags & MILLRACE_STREAM_EXPORTABLE;
    gpu_timeline signal = {0};
    if (exportable && !d->adapter->features.has[FEATURE_externalSemaphoreFd])
        return FAIL(MILLRACE_ERROR_UNSUPPORTED, "a stream cannot be exportable: this device lacks "
                                                "externalSemaphoreFd, which exists only on Linux");
    if (exportable) {
        TRY(gpu_timeline_create_exportable(d->gpu, &signal));
        atomic_store(&r->has_exported, true);
    }
    stream *s;
    millrace_status status = entries_take(d, exportable, &s);
    if (status != MILLRACE_OK) {
        gpu_timeline_destroy(d->gpu, &signal);
        return status;
    }

    gpu_timeline_destroy(d->gpu, &s->signal);
    s->signal = signal;
    slots_drop_open(s);
    s->track = (trace_track){0};
    s->role = role;
    s->slot_count = desc->slot_count ? desc->slot_count : DEFAULT_SLOT_COUNT;
    s->batch_cap = desc->batch_cap ? desc->batch_cap : PACING_BATCH_CAP;
    atomic_store(&s->wait_policy, desc->wait_policy);
    s->order = (order){0}; /* The old waits were made on another queue. */
    atomic_store(&s->early_submit_count, 1);
    queue_range queues = desc->priority ? r->plan.urgent : r->plan.ordinary;
    atomic_store(&s->queue,
                 role == STREAM_INTERNAL ? r->plan.host.first : take_least_used_queue(r, queues));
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
    list_append(&r->vacant[s->exportable], &s->unused);
    counters_add(&r->past_counters, &s->counters);
    r->change_count++;
    spinlock_release(&r->lock);
    s->counters = (millrace_counters_info){0};
    atomic_fetch_add(&s->activity, 1);
    wakeup_request(&s->device->wakeup, MAINTENANCE_CLEANING);
}

millrace_counters_info registry_sum_counters(device *d)
{
    registry *r = &d->registry;
    millrace_counters_info sum = {0};
    /* The walk is repeated if it may have counted a stream twice, or not at all. */
    for (uint64_t seen = UINT64_MAX;;) {
        spinlock_take(&r->lock);
        bool settled = seen == r->change_count;
        seen = r->change_count;
        if (!settled)
            sum = r->past_counters;
        spinlock_release(&r->lock);
        if (settled)
            return sum;
        for (stream *s = registry_first(d); s; s = s->next) {
            uv_mutex_lock(&s->lock);
            counters_add(&sum, &s->counters);
            uv_mutex_unlock(&s->lock);
        }
    }
}

millrace_status registry_borrow_host(device *d, millrace_stream *result)
{
    registry *r = &d->registry;
    spinlock_take(&r->lock);
    stream *s = LIST_ITEM(r->spare_hosts.last, stream, unused);
    if (s)
        list_remove(&r->spare_hosts, &s->unused);
    spinlock_release(&r->lock);
    if (!s) {
        millrace_stream_desc desc = {.label = "host", .wait_policy = r->host_wait_policy};
        return registry_add(d, &desc, STREAM_INTERNAL, result);
    }
    result->id = atomic_load(&s->handle.id);
    return result->id ? MILLRACE_OK : FAIL_STALE(&device_table);
}

void registry_return_host(device *d, millrace_stream borrowed)
{
    stream *s = (stream *)handle_find(&stream_table, borrowed.id);
    spinlock_take(&d->registry.lock);
    list_append(&d->registry.spare_hosts, &s->unused);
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
