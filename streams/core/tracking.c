/* Adds and forgets the claims on a resource.
 *
 * A stream replaces only its own claims. Another stream's claim stays until its work is complete,
 * even if newer work has been ordered after it, because that newer work may yet fail and would then
 * order nothing. */
#include "streams/core/tracking.h"

#include "streams/core/stream.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(PACING_LARGEST_CAP < 1 << EPOCH_BARRIER_BITS,
               "every command of a batch may need a barrier");

void tracking_init(tracking *t)
{
    *t = (tracking){.sets = t->few, .capacity = TRACKING_INLINE_SETS};
}

void tracking_finish(tracking *t)
{
    for (claim_set *set = t->sets; set < t->sets + t->capacity; set++) {
        range_map_finish(&set->reads);
        range_map_finish(&set->writes);
    }
    if (t->sets != t->few)
        free(t->sets);
}

void tracking_prune(tracking *t)
{
    for (uint32_t i = t->count; i-- > 0;) {
        if (ticket_peek(claims_last_ticket(&t->sets[i])) != TICKET_COMPLETE)
            continue;
        claim_set done = t->sets[i];
        t->sets[i] = t->sets[--t->count];
        t->sets[t->count] = done;
    }
}

/* Returns the index of a stream's set, or the count if it has none. */
static uint32_t find_set(const tracking *t, const stream *s)
{
    uint32_t i = 0;
    while (i < t->count && t->sets[i].stream != s)
        i++;
    return i;
}

millrace_status tracking_reserve(tracking *t, const stream *s)
{
    /* A command asks every set, so those of streams that have finished must not pile up. */
    if (t->count > 1)
        tracking_prune(t);
    if (t->count < t->capacity || find_set(t, s) < t->count)
        return MILLRACE_OK;
    INVARIANT(t->capacity > 0);
    claim_set *sets = calloc(2 * (size_t)t->capacity, sizeof *sets);
    if (!sets)
        return FAIL_HOST_MEMORY("a buffer's list of streams");
    memcpy(sets, t->sets, t->capacity * sizeof *sets);
    if (t->sets != t->few)
        free(t->sets);
    t->sets = sets;
    t->capacity *= 2;
    return MILLRACE_OK;
}

static uint64_t first_unfinished_epoch(const stream *s)
{
    return first_epoch_of(atomic_load(&s->progress.completed) + 1);
}

void tracking_publish(const byte_access *a, stream *s)
{
    tracking *t = a->on;
    claim_set *set = &t->sets[find_set(t, s)];
    if (set == t->sets + t->count) {
        INVARIANT(t->count < t->capacity);
        t->count++;
        set->stream = s;
        range_map_clear(&set->reads);
        range_map_clear(&set->writes);
    }
    range_map_mark(a->write ? &set->writes : &set->reads,
                   (stamped_range){a->begin, a->end, stream_epoch(s)}, first_unfinished_epoch(s));
}

ticket claims_conflict(const claim_set *set, const byte_access *a)
{
    return epoch_ticket(set->stream,
                        claims_conflict_since(set, a, first_unfinished_epoch(set->stream)));
}
