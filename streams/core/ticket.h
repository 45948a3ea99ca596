/* Defines a ticket, which names one batch of one stream. A ticket stays valid for the life of the
 * device, because a destroyed stream's entry and serials pass on to a later stream. */
#ifndef STREAMS_CORE_TICKET_H
#define STREAMS_CORE_TICKET_H

#include "runtime/vulkan/backend.h"

#include <stdatomic.h>

typedef struct stream stream;

typedef struct ticket {
    stream *stream;  /* NULL stands for no work, which counts as complete. */
    uint64_t serial; /* counts from 1, and is the value that the batch signals on the timeline */
} ticket;

typedef enum ticket_state {
    TICKET_OPEN,
    TICKET_SUBMITTED,
    TICKET_COMPLETE,
    TICKET_FAILED
} ticket_state;

/* How far a stream has come, as serials. Any thread may read it without a lock. */
typedef struct progress {
    _Atomic uint64_t submitted;
    _Atomic uint64_t completed;    /* as far as any thread has seen */
    _Atomic uint64_t completed_at; /* the time at which that was seen */
    /* 0, or submitted + 1. All the work that a failed stream skips has this serial. */
    _Atomic uint64_t failed;
    /* A dormant entry gives its semaphore up, unless it is in use. This counts the threads that are
     * reading it or waiting for it, and has the two flags below. */
    _Atomic uint32_t timeline_users;
    gpu_timeline timeline;
} progress;

enum {
    TIMELINE_IS_KEPT = 1 << 29, /* It must stay: another queue or API may wait for it. */
    TIMELINE_IS_GONE = 1 << 30  /* It must not be used: the entry is dormant. */
};

/* Returns what is already known of the batch, without asking the device. */
ticket_state ticket_peek(ticket t);

/* Reads the stream's timeline semaphore, and updates its progress. */
millrace_status ticket_refresh(stream *s);

/* Returns the batch's state after asking the device. If asking fails, the batch still counts as
 * submitted. */
ticket_state ticket_poll(ticket t);

/* The remaining functions are called with the device pinned and no lock held. */

/* Marks the device as lost if the fence of the stream's last unfinished batch says so, which its
 * timeline may not. It does nothing while another thread holds the stream's lock. */
void ticket_check_for_loss(stream *s);

/* Submits the batch if it is still open. */
void ticket_flush(ticket t);

/* Does the same before the user waits for the batch, and opens the stream's next slot, so that
 * resetting it overlaps with the device's work. */
void ticket_prepare_to_wait(ticket t);

/* Returns the time, on the clock of process_now, at which a wait that starts now ends. A timeout of
 * 0 gives 0, and MILLRACE_FOREVER stays as it is. */
uint64_t ticket_deadline(uint64_t timeout_ns);

/* Submits the batch if it is open, and waits for it, polling at first and then asleep. For a failed
 * batch it waits for the work before it, and then returns the failure without clearing it. */
millrace_status ticket_wait(ticket t, uint64_t deadline);

/* Waits for a submitted batch without polling, whatever the stream's wait policy is. */
millrace_status ticket_sleep(ticket t, uint64_t deadline);

/* Waits as ticket_wait does, on behalf of the user. It then delivers the complete downloads of
 * every stream, and lets this stream's batches start small again. */
millrace_status ticket_synchronize(ticket t, uint64_t deadline);

#endif
