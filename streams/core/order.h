/* Declares how a stream's next command is put after another stream's batch, and the obstacles that
 * can stand in a command's way. */
#ifndef STREAMS_CORE_ORDER_H
#define STREAMS_CORE_ORDER_H

#include "streams/core/ticket.h"

enum {
    ORDER_MOST_STREAMS = GPU_MOST_WAITS - 1 /* A submission's last wait is an acquire's. */
};

/* The batches on other queues that a stream will wait for, or has waited for. A semaphore wait also
 * holds back all that is submitted to the queue later, so each wait is needed only once, and
 * forgetting one merely repeats it. The stream's lock guards this struct. */
typedef struct order {
    struct order_wait {
        ticket ticket;
        bool pending; /* The next submission must make this wait. */
    } waits[ORDER_MOST_STREAMS];
    /* What the open batch awaits from another API or from the application; all zero for nothing. */
    gpu_point external;
} order;

/* Something that must happen, with fewer locks held, before a command can be tried again. */
typedef struct obstacle {
    enum {
        OBSTACLE_NONE,
        OBSTACLE_OWN_BATCH, /* Submit the stream's own open batch. */
        OBSTACLE_FAILURE,   /* The ticket has failed, so fail this stream too. */
        OBSTACLE_OPEN,      /* Submit the ticket, which is another stream's open batch. */
        OBSTACLE_BUSY_SLOT  /* Wait for the ticket, whose slot the next batch needs. */
    } kind;
    ticket ticket;
} obstacle;

/* Orders the open batch of `s` after `earlier`, which is another stream's batch, or returns the
 * obstacle to that. It neither blocks nor takes a lock. */
obstacle order_after(stream *s, ticket earlier);

/* Gives the semaphore waits of the next submission, and returns how many there are. */
uint32_t order_pending_waits(const order *o, gpu_point waits[GPU_MOST_WAITS]);

/* Notes that the driver has accepted the pending waits. */
void order_mark_submitted(order *o);

#endif
