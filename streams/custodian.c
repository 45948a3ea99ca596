/* It lowers its level before a round, not after: whoever then saw the higher level, and so did not
 * wake it, had already made their reason visible to that round. */
#include "streams/custodian.h"

#include "streams/device.h"

/* A batch that has stopped growing goes after two ticks at most, and one that keeps growing once
 * it is OVERDUE_NS old: both within a millisecond. */
#define WATCH_TICK_NS (250 * MICROSECOND)
#define OVERDUE_NS (500 * MICROSECOND)
#define DOZE_TICK_NS (100 * MILLISECOND)
/* Waking it costs a launch about as much as ten launches, so it keeps watch for a while. */
#define KEEP_WATCHING_NS (5 * MILLISECOND)
/* Memory that has not been used for this long goes back to the driver. */
#define IDLE_NS (1000 * MILLISECOND)

typedef struct patrol {
    device *device;
    uint64_t now;
    uint64_t last_open_at, swept_at;
    bool freed; /* some memory, in this round */
} patrol;

static void submit_if_lingering(patrol *p, stream *s, bool quiet)
{
    uint64_t serial = stream_open_ticket(s).serial;
    if (s->watch.open_serial != serial) {
        s->watch.open_serial = serial;
        s->watch.open_since = p->now;
    }
    p->last_open_at = p->now;
    if (!quiet && p->now - s->watch.open_since < OVERDUE_NS)
        return;
    if (uv_mutex_trylock(&s->lock) != 0) {
        atomic_store(&s->overdue, true);
        return;
    }
    slots_submit(s);
    if (quiet)
        atomic_store(&s->early_count, 1);
    uv_mutex_unlock(&s->lock);
}

/* Returns whether there will be more to do. */
static bool tidy_stream(patrol *p, stream *s)
{
    if (uv_mutex_trylock(&s->lock) != 0)
        return true;
    ticket last = {s, atomic_load(&s->progress.submitted)};
    bool complete = ticket_poll(last) == TICKET_COMPLETE;
    INVARIANT(slots_reap(s, false) == MILLRACE_OK);
    if (!complete)
        s->watch.active_at = p->now;
    else
        atomic_store(&s->early_count, 1);
    if (p->now - s->watch.active_at >= IDLE_NS) {
        slots_trim(s);
        s->watch.trimmed = p->freed = true;
    }
    uv_mutex_unlock(&s->lock);
    return !s->watch.trimmed;
}

static bool visit_stream(patrol *p, stream *s)
{
    stream_watch *watch = &s->watch;
    uint64_t activity = atomic_load(&s->activity);
    bool quiet = activity == watch->activity;
    if (!quiet) {
        watch->activity = activity;
        watch->active_at = p->now;
        watch->trimmed = false;
    }
    if (atomic_load(&s->has_open_work))
        submit_if_lingering(p, s, quiet);
    if (watch->trimmed)
        return false;
    /* A stream in use reaps its own slots, and is better off without a rival for its lock. */
    return p->now - watch->active_at < KEEP_WATCHING_NS || tidy_stream(p, s);
}

static custodian_level make_round(patrol *p)
{
    device *d = p->device;
    if (device_is_lost(d))
        return CUSTODIAN_ASLEEP;
    p->now = process_now();
    p->freed = false;
    bool more = false;
    for (stream *s = registry_first(d); s; s = s->next)
        more |= visit_stream(p, s);
    if (p->now - p->swept_at >= DOZE_TICK_NS && p->now > IDLE_NS) {
        p->swept_at = p->now;
        p->freed |= ledger_sweep(d, p->now - IDLE_NS);
    }
    if (p->freed)
        memory_trim(&d->memory);
    if (p->now - p->last_open_at < KEEP_WATCHING_NS)
        return CUSTODIAN_WATCHING;
    return more || !ledger_is_empty(&d->ledger) ? CUSTODIAN_DOZING : CUSTODIAN_ASLEEP;
}

static void *run(void *argument)
{
    patrol p = {.device = argument};
    custodian *c = &p.device->custodian;
    custodian_level needed = CUSTODIAN_ASLEEP;
    uv_mutex_lock(&c->lock);
    while (c->running) {

        atomic_store(&c->level, needed);
        uv_mutex_unlock(&c->lock);
        needed = make_round(&p);
        uv_mutex_lock(&c->lock);

        custodian_level level = larger(needed, atomic_load(&c->level));
        atomic_store(&c->level, level);
        if (!c->running)
            break;
        if (level == CUSTODIAN_ASLEEP)
            uv_cond_wait(&c->wake, &c->lock);
        else
            uv_cond_timedwait(&c->wake, &c->lock,
                              level == CUSTODIAN_WATCHING ? WATCH_TICK_NS : DOZE_TICK_NS);
    }
    uv_mutex_unlock(&c->lock);
    return NULL;
}

void custodian_init(custodian *c)
{
    INVARIANT(uv_mutex_init(&c->lock) == 0 && uv_cond_init(&c->wake) == 0);
}

millrace_status custodian_start(device *d)
{
    custodian *c = &d->custodian;
    uv_mutex_lock(&c->lock);
    millrace_status status = process_start_thread(&c->thread, "millrace-keeper", run, d);
    c->running = status == MILLRACE_OK;
    uv_mutex_unlock(&c->lock);
    return status;
}

void custodian_raise(custodian *c, custodian_level level)
{
    uv_mutex_lock(&c->lock);
    if (atomic_load(&c->level) < level) {
        atomic_store(&c->level, level);
        uv_cond_signal(&c->wake);
    }
    uv_mutex_unlock(&c->lock);
}

void custodian_stop(custodian *c)
{
    uv_mutex_lock(&c->lock);
    bool was_running = c->running;
    c->running = false;
    uv_cond_signal(&c->wake);
    uv_mutex_unlock(&c->lock);
    if (was_running)
        pthread_join(c->thread, NULL);
}

void custodian_finish(custodian *c)
{
    uv_cond_destroy(&c->wake);
    uv_mutex_destroy(&c->lock);
}
