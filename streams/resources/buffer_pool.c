/* Keeps destroyed buffers in bins by size, hands them to new creators, and frees the idle ones.
 *
 * The new owner of a busy buffer inherits its claims. That costs nothing on the stream that made
 * those claims. Any other stream would be ordered after unrelated work, so it gets a busy buffer
 * only when the bin is crowded. */
#include "streams/resources/buffer_pool.h"

#include "streams/core/device.h"
#include "streams/core/entries.h"

#include <stdlib.h>

#define SMALLEST_CAPACITY UINT64_C(256)
/* Large buffers are rounded up to this, because their size class could waste a quarter of the
 * device. */
#define LARGE_GRANULE (2 * MIB)
/* A bin that holds this many bytes, or this many buffers, is crowded and hands out busy buffers. */
#define CROWDED_BYTES (256 * MIB)
#define CROWDED_COUNT 1024
/* How many buffers of one run a creator looks at, where each look may call the driver. */
#define MOST_LOOKS 8
/* How many it looks at for a buffer of its own stream, where a look makes no such call. */
#define MOST_QUICK_LOOKS 64
/* How many it looks at, again with no call, before it allocates. Otherwise a few buffers whose work
 * lasts long, or has failed, would hide all the idle ones behind them. */
#define MOST_LAST_LOOKS CROWDED_COUNT

/* Returns a quarter of the largest power of two below `size`, which is the step between size
 * classes there. */
static uint64_t class_step(uint64_t size)
{
    return UINT64_C(1) << (63 - __builtin_clzll(size - 1) - 2);
}

uint64_t buffer_pool_capacity_for(uint64_t size)
{
    if (size <= SMALLEST_CAPACITY)
        return SMALLEST_CAPACITY;
    uint64_t step = size > MEMORY_DEDICATED_SIZE ? LARGE_GRANULE : class_step(size);
    return (size + step - 1) & ~(step - 1);
}

static buffer_bin *bin_for(buffer_pool *pool, unsigned kind, uint64_t size)
{
    uint64_t last_byte = larger(size, SMALLEST_CAPACITY) - 1;
    int power = 63 - __builtin_clzll(last_byte);
    uint64_t size_class = 4 * (uint64_t)(power - 7) + (last_byte >> (power - 2) & 3);
    return &pool->bins[kind][smaller(size_class, POOL_CLASS_COUNT - 1)];
}

millrace_status buffer_pool_start(device *d)
{
    buffer_pool *pool = d->buffer_pool = calloc(1, sizeof *pool);
    if (!pool)
        return FAIL_HOST_MEMORY("a pool of buffers");
    INVARIANT(uv_mutex_init(&pool->lock) == 0 && uv_mutex_init(&pool->sweep_lock) == 0);
    return MILLRACE_OK;
}

static void change_count(buffer_pool *pool, int change)
{
    uint64_t count = atomic_load_explicit(&pool->count, memory_order_relaxed);
    /* Only a change from zero needs a full fence, so that a maintenance thread which is about to
     * sleep sees it. */
    if (count == 0)
        atomic_store(&pool->count, 1);
    else
        atomic_store_explicit(&pool->count, count + change, memory_order_relaxed);
}

/* Returns what a bin's runs are told apart by. An unusable bin is a single run. */
static uint64_t capacity_of(const resource *b)
{
    return b->kind == RESOURCE_BUFFER ? b->memory.size : 0;
}

/* Returns the link to the first run, from the one at `run` on, of at least this capacity. */
static resource **find_run(resource **run, uint64_t capacity)
{
    while (*run && capacity_of(*run) < capacity)
        run = &(*run)->last_alike->next_retired;
    return run;
}

/* Adds a resource to the end of the run at `run`, or starts a new run there. */
static void join_run(resource **run, resource *b)
{
    resource *first = *run && capacity_of(*run) == capacity_of(b) ? *run : b;
    resource **link = first == b ? run : &first->last_alike->next_retired;
    b->next_retired = *link;
    *link = first->last_alike = b;
}

/* Takes the resource after `previous` out of a run, or the run's first if that is NULL. */
static void leave_run(resource **run, resource *previous)
{
    resource *first = *run, *b = previous ? previous->next_retired : first;
    *(previous ? &previous->next_retired : run) = b->next_retired;
    if (b == first->last_alike)
        first->last_alike = previous;
    else if (b == first)
        b->next_retired->last_alike = b->last_alike;
}

void buffer_pool_retire(device *d, resource *b)
{
    buffer_pool *pool = d->buffer_pool;
    buffer_bin *bin =
        bin_for(pool, b->kind == RESOURCE_BUFFER ? b->memory_kind : POOL_UNUSABLE_BINS, b->size);
    b->retired_at = process_now();
    if (b->sharing.wrapped)
        atomic_fetch_add(&pool->wrapped_count, 1);
    uv_mutex_lock(&pool->lock);
    join_run(find_run(&bin->first, capacity_of(b)), b);
    bin->count++;
    change_count(pool, 1);
    atomic_store_explicit(&pool->retirements, pool->retirements + 1, memory_order_relaxed);
    uv_mutex_unlock(&pool->lock);
    wakeup_request(&d->wakeup, MAINTENANCE_CLEANING);
}

static void remove_from_bin(buffer_pool *pool, buffer_bin *bin, resource **run, resource *previous)
{
    leave_run(run, previous);
    bin->count--;
    change_count(pool, -1);
}

/* Which unfinished work a creator is willing to inherit with a buffer. */
typedef enum tolerance {
    TOLERATE_OWN_WORK, /* that of the stream which will use the buffer first */
    TOLERATE_NOTHING,
    TOLERATE_NOTHING_UNASKED, /* Work counts as complete only if that is known already. */
    TOLERATE_SUBMITTED_WORK   /* not an open batch, which may yet fail and would pass that on */
} tolerance;

/* Returns a batch with claims on a retired buffer that the creator will not inherit, or a ticket
 * for no work. No launch can reach a retired buffer's claims, so the pool's lock is enough. */
static ticket find_intolerable_work(const resource *b, tolerance level, const stream *own)
{
    for (uint32_t i = 0; i < b->tracking.count; i++) {
        ticket last = claims_last_ticket(&b->tracking.sets[i]);
        ticket_state state = level == TOLERATE_NOTHING ? ticket_poll(last) : ticket_peek(last);
        bool tolerated = level == TOLERATE_OWN_WORK
                             ? last.stream == own && state != TICKET_FAILED
                             : level == TOLERATE_SUBMITTED_WORK && state == TICKET_SUBMITTED;
        if (state != TICKET_COMPLETE && !tolerated)
            return last;
    }
    return (ticket){0};
}

/* Takes the first buffer that suits out of a run. If an open batch ruled a buffer out, it sets
 * `unsent` to that batch. */
static resource *take_from_run(buffer_pool *pool, buffer_bin *bin, resource **run,
                               const buffer_request *wanted, tolerance level, ticket *unsent)
{
    resource *previous = NULL, *b = *run, *last = b->last_alike;
    int looks = level == TOLERATE_OWN_WORK          ? MOST_QUICK_LOOKS
                : level == TOLERATE_NOTHING_UNASKED ? MOST_LAST_LOOKS
                                                    : MOST_LOOKS;
    for (; previous != last && looks > 0; looks--, previous = b, b = b->next_retired) {
        ticket in_the_way = find_intolerable_work(b, level, wanted->first_user);
        if (!in_the_way.stream) {
            tracking_prune(&b->tracking);
            remove_from_bin(pool, bin, run, previous);
            return b;
        }
        if (level == TOLERATE_SUBMITTED_WORK && ticket_peek(in_the_way) == TICKET_OPEN)
            *unsent = in_the_way;
    }
    return NULL;
}

/* Returns the link to the first run, from the one at `run` on, whose capacity suits a request. It
 * returns NULL if there is none. */
static resource **find_suitable_run(resource **run, const buffer_request *wanted)
{
    run = find_run(run, wanted->size);
    return *run && capacity_of(*run) - wanted->size <= larger(wanted->slack, SMALLEST_CAPACITY)
               ? run
               : NULL;
}

/* Takes a buffer that suits out of a bin, with as small a capacity as it can. */
static resource *take_suitable(buffer_pool *pool, buffer_bin *bin, const buffer_request *wanted,
                               tolerance level, ticket *unsent)
{
    for (resource **run = &bin->first; (run = find_suitable_run(run, wanted));
         run = &(*run)->last_alike->next_retired) {
        resource *b = take_from_run(pool, bin, run, wanted, level, unsent);
        if (b)
            return b;
    }
    return NULL;
}

resource *buffer_pool_reuse(buffer_pool *pool, const buffer_request *wanted)
{
    buffer_bin *bin = bin_for(pool, wanted->kind, wanted->size);
    resource *b = NULL;
    ticket unsent = {0};
    uv_mutex_lock(&pool->lock);
    if (wanted->first_user && !wanted->must_be_idle)
        b = take_suitable(pool, bin, wanted, TOLERATE_OWN_WORK, &unsent);
    if (!b)
        b = take_suitable(pool, bin, wanted, TOLERATE_NOTHING, &unsent);
    bool crowded = bin->count >= CROWDED_COUNT || bin->count * wanted->size >= CROWDED_BYTES;
    if (!b && crowded && !wanted->must_be_idle)
        b = take_suitable(pool, bin, wanted, TOLERATE_SUBMITTED_WORK, &unsent);
    if (!b && !unsent.stream)
        b = take_suitable(pool, bin, wanted, TOLERATE_NOTHING_UNASKED, &unsent);
    uv_mutex_unlock(&pool->lock);
    if (b || !unsent.stream)
        return b;

    /* Submitting the open batch makes its buffers reusable. Otherwise a loop would allocate a
     * buffer for each launch of a long batch. */
    ticket_flush(unsent);
    uv_mutex_lock(&pool->lock);
    b = take_suitable(pool, bin, wanted, TOLERATE_SUBMITTED_WORK, &unsent);
    uv_mutex_unlock(&pool->lock);
    return b;
}

/* What a sweep looks for, and what it has found so far. */
typedef struct sweep {
    uint64_t retired_before;
    bool busy_too;
    resource *chosen; /* linked by `next_retired` */
    uint64_t oldest;  /* when the oldest of the resources that stay was retired */
} sweep;

/* Takes what the sweep looks for out of one run, and returns the link to the next run. */
static resource **sweep_run(buffer_pool *pool, buffer_bin *bin, resource **run, sweep *w)
{
    resource *previous = NULL, *b = *run, *end = b->last_alike->next_retired;
    for (resource *next; b != end && b->retired_at < w->retired_before; b = next) {
        next = b->next_retired;
        if (!w->busy_too && find_intolerable_work(b, TOLERATE_NOTHING, NULL).stream) {
            previous = b;
            continue;
        }
        remove_from_bin(pool, bin, run, previous);
        b->next_retired = w->chosen;
        w->chosen = b;
    }
    if (*run == end)
        return run;
    w->oldest = smaller(w->oldest, (*run)->retired_at);
    return &(*run)->last_alike->next_retired;
}

/* Frees the resources, in the bins from `first_kind` on, that were retired before a time and are
 * idle, or even busy with `busy_too`. Returns when the oldest of those that stay was retired. */
static uint64_t free_retired(buffer_pool *pool, int first_kind, uint64_t retired_before,
                             bool busy_too)
{
    sweep w = {retired_before, busy_too, .oldest = UINT64_MAX};
    uv_mutex_lock(&pool->lock);
    for (int kind = first_kind; kind < POOL_KIND_COUNT; kind++) {
        for (int size_class = 0; size_class < POOL_CLASS_COUNT; size_class++) {
            buffer_bin *bin = &pool->bins[kind][size_class];
            for (resource **run = &bin->first; *run;)
                run = sweep_run(pool, bin, run, &w);
        }
    }
    uv_mutex_unlock(&pool->lock);

    for (resource *b = w.chosen, *next; b; b = next) {
        next = b->next_retired;
        bool wrapped = b->sharing.wrapped;
        resource_free(b);
        if (wrapped)
            atomic_fetch_sub(&pool->wrapped_count, 1);
    }
    return w.oldest;
}

uint64_t buffer_pool_sweep(device *d, uint64_t retired_before)
{
    uv_mutex_lock(&d->buffer_pool->sweep_lock);
    uint64_t oldest = free_retired(d->buffer_pool, 0, retired_before, false);
    uv_mutex_unlock(&d->buffer_pool->sweep_lock);
    return oldest;
}

void buffer_pool_sweep_images(device *d)
{
    uv_mutex_lock(&d->buffer_pool->sweep_lock);
    free_retired(d->buffer_pool, POOL_UNUSABLE_BINS, UINT64_MAX, false);
    uv_mutex_unlock(&d->buffer_pool->sweep_lock);
}

bool buffer_pool_sweep_wrapped(device *d)
{
    if (atomic_load(&d->buffer_pool->wrapped_count) == 0)
        return false;
    buffer_pool_sweep_images(d);
    return atomic_load(&d->buffer_pool->wrapped_count) > 0;
}

void buffer_pool_finish(device *d)
{
    buffer_pool *pool = d->buffer_pool;
    if (!pool)
        return;
    free_retired(pool, 0, UINT64_MAX, true);
    uv_mutex_destroy(&pool->lock);
    uv_mutex_destroy(&pool->sweep_lock);
    free(pool);
}

/* Returns the newest batch of `s` that has a claim on any retired buffer. */
static ticket last_retired_work(buffer_pool *pool, stream *s)
{
    ticket last = {s, 0};
    uv_mutex_lock(&pool->lock);
    for (int kind = 0; kind < POOL_KIND_COUNT; kind++) {
        for (int size_class = 0; size_class < POOL_CLASS_COUNT; size_class++) {
            for (const resource *b = pool->bins[kind][size_class].first; b; b = b->next_retired) {
                for (uint32_t i = 0; i < b->tracking.count; i++) {
                    ticket t = claims_last_ticket(&b->tracking.sets[i]);
                    last.serial = t.stream == s ? larger(last.serial, t.serial) : last.serial;
                }
            }
        }
    }
    uv_mutex_unlock(&pool->lock);
    return last;
}

millrace_status buffer_pool_reclaim(device *d)
{
    /* The idle resources go first, so that only busy ones are searched for each stream's work. */
    buffer_pool_sweep(d, UINT64_MAX);
    for (stream *s = registry_first(d); s; s = s->next) {
        /* A stream's failure is left for its owner's wait, and that work's buffers stay for now. */
        millrace_status status =
            ticket_wait(last_retired_work(d->buffer_pool, s), MILLRACE_FOREVER);
        if (status != MILLRACE_ERROR_SUBMIT)
            TRY(status);
        /* Work that was waited for only through another stream is not yet known to be complete. */
        ticket_poll(stream_submitted_ticket(s));
        uv_mutex_lock(&s->lock);
        slots_reap_until_download(s);
        slots_trim(s);
        entries_make_dormant_if_unused(s);
        uv_mutex_unlock(&s->lock);
    }
    buffer_pool_sweep(d, UINT64_MAX);
    memory_trim(&d->memory);
    entries_trim_heap(&d->registry);
    return MILLRACE_OK;
}
