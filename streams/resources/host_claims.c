/* Keeps a resource's host claims in a list, newest first. Copies and commands each wait only for
 * claims that were there before them, so none can starve and the waits cannot form a cycle. */
#include "streams/resources/host_claims.h"

static bool any_conflicts(const host_claim *first, const byte_access *a)
{
    for (const host_claim *c = first; c; c = c->earlier) {
        if ((c->range.write || a->write) && c->range.begin < a->end && a->begin < c->range.end)
            return true;
    }
    return false;
}

/* Waits for the conflicting claims from a place in the list on, and unlocks the resource. The wait
 * is for a memcpy and never for the device, so it only yields. */
static void await_and_unlock(resource *r, host_claim *const *first, const byte_access *a)
{
    while (any_conflicts(*first, a)) {
        spinlock_release(&r->lock);
        system_yield();
        spinlock_take(&r->lock);
    }
    spinlock_release(&r->lock);
}

bool host_claim_take(resource *r, host_claim *claim)
{
    spinlock_take(&r->lock);
    for (uint32_t i = 0; i < r->tracking.count; i++) {
        if (claims_conflict(&r->tracking.sets[i], &claim->range).stream) {
            spinlock_release(&r->lock);
            return false;
        }
    }
    claim->earlier = r->host_claims;
    r->host_claims = claim;
    await_and_unlock(r, &claim->earlier, &claim->range);
    return true;
}

void host_claim_release(resource *r, host_claim *claim)
{
    spinlock_take(&r->lock);
    host_claim **place = &r->host_claims;
    while (*place != claim)
        place = &(*place)->earlier;
    *place = claim->earlier;
    spinlock_release(&r->lock);
}

void host_claims_await(resource *r, const byte_access *access)
{
    spinlock_take(&r->lock);
    await_and_unlock(r, &r->host_claims, access);
}
