/* Makes the host wait for the batches whose claims conflict with a range of a resource. */
#include "streams/resources/host_wait.h"

#include "streams/core/hooks.h"

/* Steps through the streams that have a conflicting claim, and gives the newest such batch of each.
 * Start with a zeroed ticket. Going by the streams' addresses visits each once, however much work
 * other threads keep adding. */
static bool next_conflict(resource *r, const byte_access *range, ticket *at)
{
    ticket next = {0};
    spinlock_take(&r->lock);
    for (uint32_t i = 0; i < r->tracking.count; i++) {
        const claim_set *set = &r->tracking.sets[i];
        uintptr_t address = (uintptr_t)set->stream;
        if (address <= (uintptr_t)at->stream || (next.stream && address > (uintptr_t)next.stream))
            continue;
        /* Complete batches count too, because waiting for one delivers its downloads. */
        uint64_t epoch = claims_conflict_since(set, range, 1);
        next = epoch ? epoch_ticket(set->stream, epoch) : next;
    }
    spinlock_release(&r->lock);
    *at = next;
    return next.stream != NULL;
}

millrace_status host_wait(resource *r, const byte_access *range, uint64_t deadline)
{
    hook_waiting_on(&r->handle);
    for (ticket t = {0}; next_conflict(r, range, &t);)
        ticket_prepare_to_wait(t);
    millrace_status failure = MILLRACE_OK;
    for (ticket t = {0}; next_conflict(r, range, &t);) {
        /* After one stream's failure, the other streams' work on these bytes must still be waited
         * for. */
        millrace_status status = ticket_synchronize(t, deadline);
        if (status == MILLRACE_ERROR_SUBMIT)
            failure = status;
        else
            TRY(status);
    }
    return failure;
}
