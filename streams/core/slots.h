/* Defines a stream's slots. A slot is a command buffer with a fence, and holds one batch. The host
 * records into one slot while the device runs the others. Batch n uses slot n modulo their count.
 * Every function here is called under the stream's lock. */
#ifndef STREAMS_CORE_SLOTS_H
#define STREAMS_CORE_SLOTS_H

#include "runtime/handle.h"
#include "streams/core/pacing.h"
#include "streams/core/staging.h"
#include "streams/core/ticket.h"

/* A kernel or a compiled graph: something that a batch keeps alive while it runs, and whose speed
 * it measures. */
typedef struct runnable {
    handle handle;
    _Atomic pace pace;
    atomic_bool was_submitted; /* It is set only if the adapter is a CPU. */
    bool writes_by_address;    /* It may write to buffers that are not among its arguments. */
    bool has_sections;         /* It is a compiled graph with conditional commands. */
    uint32_t part_count;       /* for a compiled graph, the number of `parts` */
    const struct runnable_use *parts; /* a compiled graph's kernels, for messages */
} runnable;

/* How often one batch launches one runnable. The batch pins the runnable only once, so launches of
 * a kernel that many threads share write to no shared memory. */
typedef struct runnable_use {
    runnable *what;
    pace pace;
    uint32_t launches;
    float groups;
    bool may_skip; /* Some of the work of these launches is conditional. */
} runnable_use;

typedef enum slot_state {
    SLOT_IDLE,
    SLOT_OPEN,
    SLOT_IN_FLIGHT
} slot_state;

enum {
    /* A batch ends when it has this many, because each launch searches the list of them. */
    SLOT_MOST_RUNNABLES = 64,
    DEFAULT_SLOT_COUNT = 2,
    MOST_SLOTS = 8
};

typedef struct slot slot;

/* Lets an object learn that a batch is complete, as a timed event does to read its timestamp. */
typedef struct slot_callback {
    /* Runs under the stream's lock. If it fails, the slot stays in flight and it runs again. */
    millrace_status (*on_complete)(stream *s, const slot *done);
    handle *owner;      /* pinned until the slot is retired */
    uint32_t timestamp; /* the index of the owner's timestamp in the batch */
} slot_callback;

/* A command buffer, and all that must last until its batch is complete. */
struct slot {
    slot_state state;
    uint32_t command_count;
    uint32_t use_count;
    float cost_ns;        /* how long its commands are expected to take */
    bool writes_for_host; /* its last barrier must make writes visible to the host */
    gpu_commands *commands;
    slot_callback callback; /* all zero if there is none */
    uint64_t serial;
    uint64_t submitted_at; /* 0 until the batch is submitted */
    staging staging;
    struct gates *gates; /* NULL until the slot has had a conditional command */

    /* A trace or a profile keeps its notes on the batch here; see hooks.h. */
    struct trace_note *notes;
    uint32_t note_count, note_capacity;
    uint32_t last_timestamp;

    runnable_use uses[SLOT_MOST_RUNNABLES]; /* in the order of their first launch */
};

/* Returns the slot that the batch with this serial uses. */
slot *slots_get(const stream *s, uint64_t serial);

/* Returns the time at which the host saw that a batch was complete. */
uint64_t slots_seen_complete_at(const stream *s, const slot *done);

/* Opens the next batch's slot as s->open. If that slot is still in flight, s->open stays NULL and
 * `busy` is set to the batch to wait for. */
millrace_status slots_open(stream *s, ticket *busy);

/* Opens the next slot before it is needed. A wait calls this, so that resetting the command buffer
 * overlaps with the device's work. */
void slots_open_ahead(stream *s);

/* Notes that the open batch has something to submit. */
void slots_mark_work(stream *s);

/* Submits the open batch, if it has work. A failure is kept for the stream's next wait. */
void slots_submit(stream *s);

/* Discards the open batch without submitting it. */
void slots_drop_open(stream *s);

/* Retires the batches that are known to be complete, and delivers their downloads. */
millrace_status slots_reap(stream *s);

/* Retires complete batches up to the first that has downloads. The library's own threads use this,
 * because the targets of downloads can be gone once `main` has returned. */
void slots_reap_until_download(stream *s);

/* Makes sure that the downloads which are still to be delivered write nothing. */
void slots_cancel_downloads(stream *s);

/* Frees the staging memory and the gates of slots that have no work. */
void slots_trim(stream *s);

/* Frees all the slots, whatever their state. The device must be idle or lost. */
void slots_finish(stream *s);

#endif
