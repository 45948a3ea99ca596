/* Finds out how far a batch has come, and waits for it. A wait reaches the driver only for a batch
 * that has been submitted, and holds no lock. */
#include "streams/core/ticket.h"

#include "streams/core/device.h"
#include "streams/core/failure.h"

/* How long a wait polls before it sleeps. Sleeping adds 30 microseconds, which is 3% of this. */
#define POLL_NS MILLISECOND
/* A CPU driver needs the core that polling would take, so waits for one poll only briefly. */
#define POLL_ON_CPU_NS (10 * MICROSECOND)
/* A long wait looks this often at whether the device is lost. */
#define SLEEP_NS (100 * MILLISECOND)

ticket_state ticket_peek(ticket t)
{
    if (!t.stream)
        return TICKET_COMPLETE;
    /* These are loaded in the reverse of the order in which failure_clear stores them. A cleared
     * batch never reached the device, and so must never be taken for a submitted or an open one. */
    const progress *p = &t.stream->progress;
    uint64_t failed = atomic_load(&p->failed), submitted = atomic_load(&p->submitted);
    if (t.serial <= atomic_load(&p->completed))
        return TICKET_COMPLETE;
    if (t.serial <= submitted)
        return TICKET_SUBMITTED;
    return t.serial == failed ? TICKET_FAILED : TICKET_OPEN;
}

/* Reads the timeline if `value` is given, and otherwise waits for it to reach the ticket. */
static millrace_status ask_timeline(ticket t, uint64_t *value, uint64_t timeout_ns)
{
    progress *p = &t.stream->progress;
    gpu *on = t.stream->device->gpu;
    millrace_status status = MILLRACE_OK;
    if (!(atomic_fetch_add(&p->timeline_users, 1) & TIMELINE_IS_GONE))
        status = value ? gpu_timeline_read(on, p->timeline, value)
                       : gpu_timeline_wait(on, (gpu_point){p->timeline, t.serial}, timeout_ns);
    atomic_fetch_sub(&p->timeline_users, 1);
    return status;
}

millrace_status ticket_refresh(stream *s)
{
    progress *p = &s->progress;
    uint64_t value = 0;
    millrace_status status = ask_timeline((ticket){s, 0}, &value, 0);
    /* The timeline can be one past `submitted`, while the submitter has yet to store that. Some
     * drivers report a lost device by a value beyond it. */
    if (status == MILLRACE_OK && value > atomic_load(&p->submitted) + 1)
        status = FAIL(MILLRACE_ERROR_DEVICE_LOST, "the driver gave up on its work");
    if (status == MILLRACE_ERROR_DEVICE_LOST)
        failure_lose_device(s->device);
    TRY(status);

    uint64_t seen = atomic_load(&p->completed);
    if (value > seen)
        atomic_store_explicit(&p->completed_at, process_now(), memory_order_relaxed);
    while (value > seen && !atomic_compare_exchange_weak(&p->completed, &seen, value))
        continue;
    return MILLRACE_OK;
}

ticket_state ticket_poll(ticket t)
{
    ticket_state state = ticket_peek(t);
    if (state != TICKET_SUBMITTED || device_is_lost(t.stream->device) ||
        ticket_refresh(t.stream) != MILLRACE_OK)
        return state;
    return ticket_peek(t);
}

void ticket_check_for_loss(stream *s)
{
    if (uv_mutex_trylock(&s->lock) != 0)
        return;
    ticket last = stream_submitted_ticket(s);
    if (ticket_peek(last) == TICKET_SUBMITTED &&
        gpu_check_submission(slots_get(s, last.serial)->commands) == MILLRACE_ERROR_DEVICE_LOST)
        failure_lose_device(s->device);
    uv_mutex_unlock(&s->lock);
}

void ticket_flush(ticket t)
{
    if (ticket_peek(t) != TICKET_OPEN)
        return;
    uv_mutex_lock(&t.stream->lock);
    if (ticket_peek(t) == TICKET_OPEN)
        slots_submit(t.stream);
    uv_mutex_unlock(&t.stream->lock);
}

void ticket_prepare_to_wait(ticket t)
{
    ticket_flush(t);
    /* A stream that another thread is using opens its slots itself. */
    if (ticket_peek(t) != TICKET_SUBMITTED || uv_mutex_trylock(&t.stream->lock) != 0)
        return;
    /* Asking again under the lock rules out an entry that has become dormant. */
    if (ticket_peek(t) == TICKET_SUBMITTED)
        slots_open_ahead(t.stream);
    uv_mutex_unlock(&t.stream->lock);
}

uint64_t ticket_deadline(uint64_t timeout_ns)
{
    if (timeout_ns == 0 || timeout_ns == MILLRACE_FOREVER)
        return timeout_ns;
    uint64_t now = process_now();
    return now + smaller(timeout_ns, MILLRACE_FOREVER - now);
}

static uint64_t end_of_polling(const stream *s, uint64_t now)
{
    millrace_wait_policy policy = atomic_load_explicit(&s->wait_policy, memory_order_relaxed);
    if (policy != MILLRACE_WAIT_POLL_THEN_SLEEP)
        return policy == MILLRACE_WAIT_POLL ? MILLRACE_FOREVER : 0;
    return now + (s->device->adapter->info.kind == MILLRACE_ADAPTER_CPU ? POLL_ON_CPU_NS : POLL_NS);
}

static millrace_status poll_then_sleep(ticket t, bool may_poll, uint64_t deadline)
{
    device *d = t.stream->device;
    uint64_t now = process_now(), poll_until = may_poll ? end_of_polling(t.stream, now) : 0;
    for (uint64_t checked_at = now;; now = process_now()) {
        exit_guard_yield();
        if (now - checked_at >= SLEEP_NS) {
            ticket_check_for_loss(t.stream);
            checked_at = now;
        }
        if (device_is_lost(d))
            return MILLRACE_ERROR_DEVICE_LOST;
        TRY(ticket_refresh(t.stream));
        if (ticket_peek(t) == TICKET_COMPLETE)
            return MILLRACE_OK;
        if (now >= deadline)
            return MILLRACE_NOT_READY;
        if (now < poll_until) {
            process_relax();
            continue;
        }
        millrace_status status = ask_timeline(t, NULL, smaller(deadline - now, SLEEP_NS));
        if (status != MILLRACE_NOT_READY)
            TRY(status);
    }
}

static millrace_status wait_for_submitted(ticket t, uint64_t deadline)
{
    return poll_then_sleep(t, true, deadline);
}

millrace_status ticket_sleep(ticket t, uint64_t deadline)
{
    return poll_then_sleep(t, false, deadline);
}

static millrace_status wait_observed(ticket t, uint64_t deadline)
{
    HOOK_WAIT(t);
    return wait_for_submitted(t, deadline);
}

millrace_status ticket_wait(ticket t, uint64_t deadline)
{
    ticket_flush(t);
    switch (ticket_peek(t)) {
    case TICKET_COMPLETE:
        return MILLRACE_OK;
    case TICKET_SUBMITTED:
        return deadline ? wait_observed(t, deadline) : wait_for_submitted(t, deadline);
    case TICKET_FAILED:
        t.serial--;
        if (ticket_peek(t) != TICKET_COMPLETE)
            TRY(wait_for_submitted(t, deadline));
        return failure_report(t.stream);
    default: /* Only a lost device leaves a batch open after it has been flushed. */
        return MILLRACE_ERROR_DEVICE_LOST;
    }
}

millrace_status ticket_synchronize(ticket t, uint64_t deadline)
{
    millrace_status status = ticket_wait(t, deadline);
    if (t.stream && (status == MILLRACE_OK || status == MILLRACE_ERROR_SUBMIT)) {
        _Atomic uint32_t *early = &t.stream->early_submit_count;
        uint32_t reached = atomic_load_explicit(early, memory_order_relaxed);
        atomic_store_explicit(early, pacing_early_count_after_wait(reached), memory_order_relaxed);
        TRY(staging_deliver_all(t.stream->device));
    }
    return status;
}
