/* Lends side streams, and creates each on first use. */
#include "streams/core/side_streams.h"

#include "streams/core/device.h"
#include "streams/core/failure.h"

/* The most unfinished work that a stream may have when it borrows a side stream. The side stream's
 * queue is blocked until that work ends. The host may be blocked too, because a launch in halves
 * takes two of the stream's slots. */
#define LONGEST_BACKLOG_NS (10 * MILLISECOND)

bool side_stream_suits(const stream *s)
{
    float backlog_ns = 0;
    for (const slot *each = s->slots; each < s->slots + s->slot_count; each++) {
        if (each->serial > atomic_load(&s->progress.completed))
            backlog_ns += each->cost_ns;
    }
    return backlog_ns <= (float)LONGEST_BACKLOG_NS && s->slot_count > 1 && !s->recording &&
           !stream_is_conditional(s) && !stream_has_failed(s);
}

/* Returns whether work on the queue would be in no other stream's way. The default stream usually
 * has queue 0, so there it is enough that it is idle. */
static bool is_free(device *d, uint32_t queue)
{
    registry *r = &d->registry;
    spinlock_take(&r->lock);
    uint32_t users = r->queue_users[queue];
    spinlock_release(&r->lock);
    if (queue != 0 || users != 1)
        return users == 0;
    stream *first = (stream *)handle_find(&stream_table, d->default_stream.id);
    return atomic_load(&first->queue) == 0 && !atomic_load(&first->has_open_work) &&
           ticket_poll(stream_submitted_ticket(first)) == TICKET_COMPLETE;
}

/* Creates the side stream if it does not exist yet. It gets as many slots as a stream can have, so
 * that the launching stream always runs out of slots first. */
static bool make_ready(device *d, side_stream *side, uint32_t queue)
{
    if (side->handle.id)
        return true;
    millrace_stream_desc desc = {
        .label = "side", .wait_policy = d->registry.host_wait_policy, .slot_count = MOST_SLOTS};
    if (registry_add(d, &desc, STREAM_INTERNAL, &side->handle) != MILLRACE_OK)
        return false;
    atomic_store(&((stream *)handle_find(&stream_table, side->handle.id))->queue, queue);
    return true;
}

/* Lends one queue's side stream, unless the queue or the side stream is busy for another stream. */
static side_stream *borrow_on_queue(stream *s, uint32_t queue)
{
    side_stream *side = &s->device->registry.sides[queue];
    if (!is_free(s->device, queue) || atomic_exchange(&side->lent, true))
        return NULL;
    if ((side->served == s || ticket_poll(side->last) == TICKET_COMPLETE) &&
        make_ready(s->device, side, queue)) {
        side->served = s;
        return side;
    }
    atomic_store(&side->lent, false);
    return NULL;
}

side_stream *side_stream_borrow(stream *s)
{
    registry *r = &s->device->registry;
    uint32_t own = atomic_load(&s->queue);
    /* Queues of different priorities take turns on the device, and do not overlap. And another API
     * that shares work with this device may hold a queue up for as long as it likes. */
    if (own >= r->plan.urgent.first || atomic_load(&r->has_exported))
        return NULL;
    /* On NVIDIA's GPUs the barriers of two queues overlap only if one of them is queue 0. */
    if (own != 0)
        return borrow_on_queue(s, 0);
    /* New streams get the lowest queues first, so the highest is the likeliest to stay free. */
    side_stream *side = NULL;
    for (uint32_t queue = r->plan.urgent.first - 1; queue > 0 && !side; queue--)
        side = borrow_on_queue(s, queue);
    return side;
}

ticket side_stream_return(side_stream *side)
{
    /* The stream is found by its entry, because a close may have revoked its handle. */
    ticket last = side->last = stream_flush((stream *)handle_find(&stream_table, side->handle.id));
    ticket_state state = ticket_peek(last);
    if (state != TICKET_SUBMITTED && state != TICKET_COMPLETE) {
        stream_wait_internal(last);
        last = (ticket){0};
    }
    atomic_store(&side->lent, false);
    return last;
}
