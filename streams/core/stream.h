/* Defines a stream, and how a call gets hold of one. A call "enters" the stream, which locks it,
 * and "leaves" it at its end. specs/internals/locks.md has the order of all locks. */
#ifndef STREAMS_CORE_STREAM_H
#define STREAMS_CORE_STREAM_H

#include "runtime/base/list.h"
#include "streams/core/hooks.h"
#include "streams/core/order.h"
#include "streams/core/tracking.h"

#include <uv.h>

enum {
    FAILURE_TEXT_SIZE = 2048
};

typedef enum stream_role {
    STREAM_USER,
    STREAM_DEFAULT,
    STREAM_INTERNAL /* No user has it. It carries host reads and writes, or half of a graph. */
} stream_role;

/* What the maintenance thread remembers about a stream. No other thread uses it. */
typedef struct maintenance_notes {
    uint64_t activity; /* the stream's `activity` at the last round */
    uint64_t cleaning_due;
    uint64_t open_serial; /* the batch that was first seen open at `open_since` */
    uint64_t open_since;
} maintenance_notes;

/* What to put right if a batch never reaches the device. A higher layer's struct begins with it. */
typedef struct batch_undo {
    uint64_t serial;
    /* It runs under the stream's lock, as the failure is cleared. */
    void (*run)(const struct batch_undo *self);
} batch_undo;

struct stream {
    handle handle;
    uv_mutex_t lock;

    /* These are fixed from when the entry joins a device's registry until the device is closed. */
    device *device;
    bool exportable; /* An exportable stream's entry passes only to another such stream. */

    /* The stream's lock guards these. */
    slot *open;            /* the open batch's slot, or NULL if the next batch has none yet */
    slot *slots;           /* NULL while the entry is dormant */
    uint64_t last_barrier; /* the epoch that the latest barrier inside a batch began */
    /* Writes in epochs before this one are already visible to indirect dispatches. */
    uint64_t last_indirect_barrier;
    /* The launcher owns these two. Any thread may test `recording` for NULL without the lock. */
    _Atomic(struct command_list *) recording; /* the graph that is being recorded, or NULL */
    struct binding_storage *bindings;         /* NULL until the first command */
    millrace_arg condition; /* the word of the open conditional section; all zero with none */
    uint32_t slot_count, batch_cap;
    uint64_t reaped; /* the serial of the last batch that has been retired */
    stream_role role;
    order order;
    batch_undo *undo;    /* NULL, or allocated; it is freed with the slots */
    gpu_timeline signal; /* for an exportable stream, the semaphore that the other API signals */
    uint32_t signal_waiters; /* While threads sleep on `signal`, the entry is not reused. */
    millrace_counters_info counters;
    trace_track track;

    /* Any thread may read these. They are written under the lock, except for the last two. */
    _Atomic uint64_t activity; /* grows with every command, which shows that the stream is in use */
    _Atomic uint64_t last_first_run; /* on a CPU, the last batch that had a kernel's first launch */
    _Atomic uint32_t queue;
    _Atomic millrace_wait_policy wait_policy;
    _Atomic uint32_t slots_with_downloads;
    atomic_bool has_open_work;
    atomic_bool submit_requested; /* The next command should submit the open batch. */
    /* From this many commands on, a batch is submitted early if the device needs work. */
    _Atomic uint32_t early_submit_count;

    _Alignas(CACHE_LINE) progress progress;

    /* The registry's lock guards these, but a walk reads `next` without it. */
    _Atomic(stream *) next;
    stream *previous;
    /* Its place in the list of vacant entries, of dormant ones or of spare host streams. */
    list_link unused;
    bool vacant; /* The stream is destroyed, so the entry can be reused after its work. */

    spinlock label_lock;   /* guards the handle's label, which a trace reads without `lock` */
    spinlock failure_lock; /* guards `failure_text` */
    char *failure_text;    /* It is allocated with the slots, and is "" without them. */
    maintenance_notes maintenance;
};

extern handle_table stream_table;

/* Locks a live stream of a device that is not lost. The device stays open while it is locked. */
millrace_status stream_enter(millrace_stream which, stream **result);

/* Does what stream_enter does, but refuses a stream that is recording a graph. `what` names the
 * call that a graph cannot hold, for the message. */
millrace_status stream_enter_unless_recording(millrace_stream which, const char *what,
                                              stream **result);

/* Unlocks the stream and returns `status`. If the device is lost, it returns that instead. */
millrace_status stream_leave(stream *s, millrace_status status);

/* Unlocks the stream but pins its device, which the caller gives up with device_leave. */
device *stream_leave_for_device(stream *s);

/* Copies the label of a stream that need not be locked, even while its entry is being reused. */
void stream_copy_label(stream *s, char label[HANDLE_LABEL_SIZE]);

static inline bool stream_has_failed(const stream *s)
{
    return atomic_load_explicit(&s->progress.failed, memory_order_relaxed) != 0;
}

/* Returns whether a locked stream is in a conditional section. */
static inline bool stream_is_conditional(const stream *s)
{
    return s->condition.buffer.id != 0;
}

/* Refuses what a locked stream's conditional section cannot hold. */
#define FAIL_IN_SECTION(s, what)                                                                  \
    FAIL_INVALID("stream \"%s\" is in a conditional section, which cannot hold %s; end it first", \
                 (s)->handle.label, what)

/* Returns the batch that a locked stream's next command joins. */
static inline ticket stream_open_ticket(stream *s)
{
    return (ticket){s, atomic_load_explicit(&s->progress.submitted, memory_order_relaxed) + 1};
}

/* Returns the ticket of the last batch that the stream has submitted. It needs no lock. */
static inline ticket stream_submitted_ticket(stream *s)
{
    return (ticket){s, atomic_load(&s->progress.submitted)};
}

/* Returns the barrier epoch that a locked stream's next command joins. Every batch ends in a
 * barrier, so the next batch begins a new epoch. */
static inline uint64_t stream_epoch(stream *s)
{
    return larger(s->last_barrier, first_epoch_of(stream_open_ticket(s).serial));
}

/* Returns the batch that covers all of a locked stream's work so far. */
static inline ticket stream_last_ticket(stream *s)
{
    ticket last = stream_open_ticket(s);
    last.serial -= !atomic_load(&s->has_open_work) && !stream_has_failed(s);
    return last;
}

/* Submits the open batch and returns the stream's last ticket. It takes the stream's lock
 * itself. */
ticket stream_flush(stream *s);

/* Waits for a ticket as its stream's own wait does: a failure is returned and then cleared. No lock
 * may be held. */
millrace_status stream_wait_and_clear(ticket last, uint64_t deadline);

/* Waits as stream_wait_and_clear does, for an internal stream and with no deadline. It clears a
 * failure even if the driver had no memory to wait with. No user can wait for such a stream, so its
 * next borrower would otherwise inherit the failure. */
millrace_status stream_wait_internal(ticket last);

#endif
