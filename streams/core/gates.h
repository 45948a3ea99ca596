/* Defines the gates of one command buffer, which is a batch's or a compiled graph's.
 *
 * A gate is the point at which the device looks at the word of a conditional section. It stays open
 * until a command writes that word, and the conditional commands until then all pass through it.
 * launcher/gating.h records gates. This file only keeps track of them and owns their memory. */
#ifndef STREAMS_CORE_GATES_H
#define STREAMS_CORE_GATES_H

#include "runtime/memory_pool.h"
#include "streams/core/tracking.h"

typedef struct device device;

enum {
    /* The bytes of one gate's grids: a word for each thread of launcher/gate.comp. */
    GATE_SIZE = 512,
    GATE_MOST_GRIDS = GATE_SIZE / sizeof(millrace_grid),
    /* With more words than this in use at once, gates are closed early and opened again. */
    GATES_MOST_OPEN = 8
};

/* The memory of a gate that is a kernel. The host adds grids to `table` until the command buffer is
 * complete. The kernel copies them from `source` to `target`, or writes zeros there. */
typedef struct gate_memory {
    millrace_grid *table; /* the mapping of `source` */
    gpu_descriptor source, target;
} gate_memory;

typedef struct gate {
    byte_access word;
    gate_memory memory; /* all zero if the device tests the word by itself */
    uint32_t grid_count;
} gate;

/* Whatever guards the command buffer guards this struct. */
typedef struct gates {
    gate open[GATES_MOST_OPEN]; /* oldest first */
    uint32_t open_count;
    struct gate_page *pages;
    size_t page_count, taken_count; /* `taken_count` counts the gates that have memory */
} gates;

/* Creates `*set` if it is NULL. With `with_memory`, it makes room for one gates_take_memory. */
millrace_status gates_reserve(device *d, gates **set, bool with_memory);

gate_memory gates_take_memory(gates *set);

/* Returns the open gate for a word, or NULL. */
gate *gates_find(gates *set, const byte_access *word);

/* Opens a gate, in place of any that the word had. */
gate *gates_open(gates *set, const byte_access *word, gate_memory memory);

/* Closes the gates whose words overlap these bytes. */
void gates_close(gates *set, const byte_access *written);

/* Empties the set for the next batch, and keeps its memory. It may be NULL. */
void gates_reset(gates *set);

/* Frees a set that the device has finished with, and sets it to NULL. It may be NULL already. */
void gates_free(device *d, gates **set);

#endif
