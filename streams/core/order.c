/* Orders a stream's open batch after another stream's batch. If both streams use one queue, the
 * barrier that ends every batch is enough. Between queues it takes a timeline semaphore wait. A
 * batch only ever waits for work that has been submitted, so the waits cannot form a cycle. */
#include "streams/core/order.h"

#include "streams/core/stream.h"

/* Returns the entry for the other stream if there is one, or else an entry that can be overwritten.
 * Returns NULL if every entry is needed for the next submission. */
static struct order_wait *entry_for(order *o, const stream *other)
{
    struct order_wait *spare = NULL;
    for (struct order_wait *wait = o->waits; wait < o->waits + ORDER_MOST_STREAMS; wait++) {
        if (wait->ticket.stream == other)
            return wait;
        if (!wait->pending && (!spare || ticket_peek(wait->ticket) == TICKET_COMPLETE))
            spare = wait;
    }
    return spare;
}

obstacle order_after(stream *s, ticket earlier)
{
    const obstacle none = {.kind = OBSTACLE_NONE};
    switch (ticket_peek(earlier)) {
    case TICKET_COMPLETE:
        return none;
    case TICKET_OPEN:
        return (obstacle){OBSTACLE_OPEN, earlier};
    case TICKET_FAILED:
        return (obstacle){OBSTACLE_FAILURE, earlier};
    case TICKET_SUBMITTED:
        break;
    }
    if (atomic_load(&earlier.stream->queue) == atomic_load(&s->queue))
        return none;

    struct order_wait *wait = entry_for(&s->order, earlier.stream);
    if (wait && wait->ticket.stream == earlier.stream && wait->ticket.serial >= earlier.serial)
        return none;
    if (ticket_poll(earlier) == TICKET_COMPLETE)
        return none;
    /* A semaphore wait holds back its whole batch, so the commands that are already in the batch
     * are submitted first. */
    if (!wait || s->open->command_count > 0)
        return (obstacle){.kind = OBSTACLE_OWN_BATCH};
    /* The other entry may have become dormant by now, but only if its work is complete. */
    atomic_fetch_or(&earlier.stream->progress.timeline_users, TIMELINE_IS_KEPT);
    if (ticket_peek(earlier) != TICKET_COMPLETE)
        *wait = (struct order_wait){earlier, true};
    return none;
}

uint32_t order_pending_waits(const order *o, gpu_point waits[GPU_MOST_WAITS])
{
    uint32_t count = 0;
    for (const struct order_wait *wait = o->waits; wait < o->waits + ORDER_MOST_STREAMS; wait++) {
        if (wait->pending)
            waits[count++] =
                (gpu_point){wait->ticket.stream->progress.timeline, wait->ticket.serial};
    }
    if (o->external.timeline.native)
        waits[count++] = o->external;
    return count;
}

void order_mark_submitted(order *o)
{
    for (int i = 0; i < ORDER_MOST_STREAMS; i++)
        o->waits[i].pending = false;
}
