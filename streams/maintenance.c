/* Runs the device's maintenance thread. It submits batches that were left open, notices when the
 * device is lost, frees what finished work and destroyed buffers held, and trims idle memory. It
 * only ever tries a stream's lock, and never waits for one. */
#include "streams/maintenance.h"

#include "streams/core/entries.h"
#include "streams/resources/buffer_pool.h"

#include <stdlib.h>

/* A batch that has stopped growing is submitted after two ticks at most, and one that keeps growing
 * once it is OVERDUE_NS old. Both are within a millisecond. */
#define WATCH_TICK_NS (250 * MICROSECOND)
#define OVERDUE_NS (500 * MICROSECOND)
/* How often the thread asks about work that is still running. */
#define CLEANING_TICK_NS (100 * MILLISECOND)
/* A stream that has had no command for this long has its slots cleaned up. */
#define SETTLE_NS (20 * MILLISECOND)
/* Waking the thread costs as much as ten launches, so it keeps watching for this long after the
 * last open batch. */
#define KEEP_WATCHING_NS (5 * MILLISECOND)
/* Memory that has not been used for this long goes back to the driver. */
#define IDLE_NS (1000 * MILLISECOND)
/* A round stops cleaning after this long, so that open batches are still submitted in time. Freeing
 * one stream's command buffers can take a driver 2 ms. */
#define MOST_CLEANING_NS MILLISECOND
#define NEVER UINT64_MAX

/* Only the thread itself uses the members from `now` on. */
typedef struct maintenance {
    device *device;
    uv_thread_t thread;
    bool running;             /* guarded by the device's wakeup lock */
    uint64_t now;             /* when the current round began */
    uint64_t last_watched_at; /* when any stream was last seen with a batch to watch */
    uint64_t sweep_due;       /* when to look at the buffer pool again */
    uint64_t wrapped_due;     /* and when to look for the application's objects there; or 0 */
    uint64_t due;             /* the earliest time at which anything needs cleaning */
    uint64_t cleaning_since;  /* when this round began to clean streams */
    bool freed;               /* this round has freed some memory */
} maintenance;

static atomic_bool parked; /* The process is exiting, and no more rounds are made. */

/* Submits an open batch that has stopped growing (`quiet`) or has been open for too long. If a call
 * holds the stream's lock, it asks that call to submit instead. */
static void submit_if_lingering(maintenance *m, stream *s, bool quiet)
{
    uint64_t serial = stream_open_ticket(s).serial;
    if (s->maintenance.open_serial != serial) {
        s->maintenance.open_serial = serial;
        s->maintenance.open_since = m->now;
    }
    m->last_watched_at = m->now;
    if (!quiet && m->now - s->maintenance.open_since < OVERDUE_NS)
        return;
    if (uv_mutex_trylock(&s->lock) != 0) {
        atomic_store(&s->submit_requested, true);
        return;
    }
    slots_submit(s);
    if (quiet)
        atomic_store(&s->early_submit_count, 1);
    uv_mutex_unlock(&s->lock);
}

/* Retires a quiet stream's complete batches, and frees what it can spare once it has been idle for
 * long enough. Returns when to look at the stream again. */
static uint64_t clean_stream(maintenance *m, stream *s)
{
    if (uv_mutex_trylock(&s->lock) != 0)
        return m->now + CLEANING_TICK_NS;
    /* An open batch counts as unfinished, because submitting it will not bring us back here. */
    bool complete = !atomic_load(&s->has_open_work) &&
                    ticket_poll(stream_submitted_ticket(s)) == TICKET_COMPLETE;
    slots_reap_until_download(s);
    uint64_t due =
        complete ? atomic_load(&s->progress.completed_at) + IDLE_NS : m->now + CLEANING_TICK_NS;
    if (complete)
        atomic_store(&s->early_submit_count, 1);
    if (due <= m->now) {
        slots_trim(s);
        entries_make_dormant_if_unused(s);
        m->freed = true;
        due = NEVER;
    }
    uv_mutex_unlock(&s->lock);
    if (!complete) /* A program that only polls would never learn of a loss otherwise. */
        ticket_check_for_loss(s);
    return due;
}

/* A driver for the CPU compiles a kernel on its own thread when the kernel first runs, and its
 * compiler registers exit handlers as it goes. So ours is renewed on every tick meanwhile. */
static void watch_first_runs(maintenance *m, stream *s)
{
    if (ticket_poll((ticket){s, atomic_load(&s->last_first_run)}) != TICKET_SUBMITTED)
        return;
    if (exit_guard_renew())
        m->last_watched_at = m->now;
}

static bool may_clean(maintenance *m)
{
    uint64_t now = process_now();
    m->cleaning_since = smaller(m->cleaning_since, now);
    return now - m->cleaning_since < MOST_CLEANING_NS;
}

static void visit_stream(maintenance *m, stream *s)
{
    maintenance_notes *notes = &s->maintenance;
    uint64_t activity = atomic_load(&s->activity);
    bool quiet = activity == notes->activity;
    notes->activity = activity;
    if (atomic_load(&s->has_open_work))
        submit_if_lingering(m, s, quiet);
    watch_first_runs(m, s);
    /* A stream that is in use reaps its own slots, and is faster with no rival for its lock. */
    if (!quiet)
        notes->cleaning_due = m->now + SETTLE_NS;
    else if (notes->cleaning_due <= m->now && may_clean(m))
        notes->cleaning_due = clean_stream(m, s);
    m->due = smaller(m->due, notes->cleaning_due);
}

/* Visits every stream and the buffer pool, and returns how attentive the thread must stay. */
static maintenance_level make_round(maintenance *m)
{
    device *d = m->device;
    m->now = process_now();
    m->due = m->cleaning_since = NEVER;
    m->freed = false;
    if (device_is_lost(d))
        return MAINTENANCE_ASLEEP;
    for (stream *s = registry_first(d); s; s = s->next)
        visit_stream(m, s);
    if (!buffer_pool_is_empty(d->buffer_pool) && m->sweep_due <= m->now) {
        uint64_t oldest = buffer_pool_sweep(d, m->now - smaller(m->now, IDLE_NS));
        m->sweep_due = larger(smaller(oldest, m->now) + IDLE_NS, m->now + CLEANING_TICK_NS);
        m->freed = true;
    }
    if (!buffer_pool_is_empty(d->buffer_pool))
        m->due = smaller(m->due, m->sweep_due);
    if (m->wrapped_due <= m->now)
        m->wrapped_due = buffer_pool_sweep_wrapped(d) ? m->now + SETTLE_NS : 0;
    if (m->wrapped_due)
        m->due = smaller(m->due, m->wrapped_due);
    if (m->freed)
        memory_trim(&d->memory);
    entries_trim_heap(&d->registry);
    if (m->now - m->last_watched_at < KEEP_WATCHING_NS)
        return MAINTENANCE_WATCHING;
    return m->due == NEVER ? MAINTENANCE_ASLEEP : MAINTENANCE_CLEANING;
}

static maintenance_level make_round_unless_exiting(maintenance *m)
{
    guarded_thread *call = exit_guard_try_enter();
    if (!call)
        return MAINTENANCE_WATCHING;
    maintenance_level needed = atomic_load(&parked) ? MAINTENANCE_ASLEEP : make_round(m);
    exit_guard_leave(&call);
    return needed;
}

static void sleep_until_next_round(const maintenance *m, wakeup *w)
{
    maintenance_level level = atomic_load(&w->level);
    if (level == MAINTENANCE_ASLEEP)
        uv_cond_wait(&w->raised, &w->lock);
    else if (level == MAINTENANCE_WATCHING || m->due == NEVER)
        system_wait(&w->raised, &w->lock, WATCH_TICK_NS);
    else
        system_wait(&w->raised, &w->lock, m->due - smaller(m->due, m->now));
}

static void run(void *argument)
{
    maintenance *m = argument;
    wakeup *w = &m->device->wakeup;
    maintenance_level needed = MAINTENANCE_ASLEEP;
    uv_mutex_lock(&w->lock);
    while (m->running) {
        /* The level is lowered before a round, not after it. A thread that still saw the higher
         * level, and so sent no signal, has already stored its work where this round finds it. */
        atomic_store(&w->level, needed);
        uv_mutex_unlock(&w->lock);
        needed = make_round_unless_exiting(m);
        uv_mutex_lock(&w->lock);

        atomic_store(&w->level, larger(needed, atomic_load(&w->level)));
        if (m->running)
            sleep_until_next_round(m, w);
    }
    uv_mutex_unlock(&w->lock);
}

millrace_status maintenance_start(device *d)
{
    maintenance *m = d->maintenance = calloc(1, sizeof *m);
    if (!m)
        return FAIL_HOST_MEMORY("the maintenance thread");
    m->device = d;
    uv_mutex_lock(&d->wakeup.lock);
    millrace_status status = process_start_thread(&m->thread, "millrace-maint", run, m);
    m->running = status == MILLRACE_OK;
    uv_mutex_unlock(&d->wakeup.lock);
    return status;
}

void maintenance_park_all(void)
{
    atomic_store(&parked, true);
}

void maintenance_finish(device *d)
{
    maintenance *m = d->maintenance;
    if (m && m->running) {
        uv_mutex_lock(&d->wakeup.lock);
        m->running = false;
        uv_cond_signal(&d->wakeup.raised);
        uv_mutex_unlock(&d->wakeup.lock);
        uv_thread_join(&m->thread);
    }
    free(m);
}
