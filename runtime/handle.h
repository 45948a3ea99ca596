/* Maps the public API's handles to objects, and detects stale handles.
 *
 * A handle's id packs a kind, an index into that kind's table, and a generation, which counts the
 * uses of that entry. Entries never move and are never freed. So an entry can be found, and locked,
 * before it is known whether the handle is stale.
 *
 * Two words are used throughout the library:
 * - To revoke a handle is to make its id stale, so that no later call finds the object. Calls and
 *   work that already have the object go on using it.
 * - A pin is a counted reference to an entry. Dropping the last pin releases the object and lets
 *   the entry be reused.
 *
 * An object is kept alive during a call in one of two ways. Streams, buffers and images have a
 * lock, and are checked with handle_is under it. Other objects are pinned. */
#ifndef RUNTIME_HANDLE_H
#define RUNTIME_HANDLE_H

#include "runtime/base/arithmetic.h"
#include "runtime/base/spinlock.h"

typedef enum handle_kind {
    HANDLE_DEVICE = 1,
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_BUFFER,
    HANDLE_KERNEL,
    HANDLE_PREPARED,
    HANDLE_GRAPH,
    HANDLE_COMPILED_GRAPH,
    HANDLE_IMAGE,
    HANDLE_SAMPLER,
    HANDLE_INBOX,
    HANDLE_KIND_COUNT
} handle_kind;

enum {
    HANDLE_LABEL_SIZE = 96,
    HANDLE_CHUNK_BITS = 10, /* a table grows by 1,024 entries at a time */
    HANDLE_INDEX_BITS = 24, /* 16 million live objects of each kind */
    HANDLE_CHUNK_COUNT = 1 << (HANDLE_INDEX_BITS - HANDLE_CHUNK_BITS),
    HANDLE_GENERATION_BITS = 36 /* what is left of 64 bits beside the index and 4 for the kind */
};

/* The first member of every object, and so the start of its entry in a table. */
typedef struct handle {
    struct handle_table *table;
    struct handle *next_free; /* guarded by the table's lock */
    uint64_t generation;
    char label[HANDLE_LABEL_SIZE];
    uint32_t index;
    _Atomic uint32_t pins;
    /* These come last, to share a cache line with the object's own members, which a launch reads
     * next. */
    _Atomic uint64_t owner; /* the id of the object's device; 0 if it belongs to none */
    _Atomic uint64_t id;    /* 0 while no handle names the entry */
} handle;

/* The entries of one kind of object, for the whole process. */
typedef struct handle_table {
    handle_kind kind;
    size_t entry_size;            /* HANDLE_ENTRY_SIZE of the object's type */
    void (*prepare)(void *entry); /* optional: runs once for each new entry, under `lock` */
    void (*release)(void *entry); /* optional: runs when an object's last pin is dropped */
    _Atomic uint32_t count;       /* of entries, free ones included; it only grows */
    spinlock lock;                /* guards the free list and the table's growth */
    handle *first_free;
} handle_table;

/* An entry takes whole cache lines, so that threads at work on neighbouring entries do not slow
 * each other. */
#define HANDLE_ENTRY_SIZE(type) ((sizeof(type) + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE)

/* The tables' memory, by kind and chunk. It is declared here so that handle_at can be inline. */
extern char *handle_chunks[HANDLE_KIND_COUNT][HANDLE_CHUNK_COUNT];

/* Returns what messages call a kind of object, such as "prepared launch". */
const char *handle_kind_name(handle_kind kind);

/* Takes a free entry, which no handle names yet. The object's members after the `handle` still hold
 * what the entry's last user left there. */
millrace_status handle_take(handle_table *table, handle **entry);

/* Puts an entry that no handle names back on its table's free list, without calling `release`. */
void handle_give_back(handle *entry);

/* Copies `label` into the entry, cut to fit. For NULL or "", the label is the entry's number, such
 * as "#3". */
void handle_set_label(handle *entry, const char *label);

/* Returns the id that handle_publish will give the entry. */
uint64_t handle_next_id(const handle *entry);

/* Gives the entry a new id, by which other threads can find it from now on, and returns that id.
 * The entry starts with one pin, which stands for the handle. Whoever revokes the handle drops that
 * pin, unless the object is of a kind that is kept alive by a lock. */
uint64_t handle_publish(handle *entry, uint64_t owner);

/* Makes the handle `id` stale. Returns false if it already was, so of several threads that destroy
 * one object at once, exactly one gets true. It drops no pin. */
bool handle_revoke(handle *entry, uint64_t id);

/* Sets the last error for an id that never named an object of this table. */
void handle_set_unknown_text(const handle_table *table, uint64_t id);

/* Sets the last error for an id whose object has been destroyed. */
void handle_set_stale_text(const handle_table *table);
#define FAIL_UNKNOWN(table, id) \
    (handle_set_unknown_text(table, id), MILLRACE_ERROR_INVALID_ARGUMENT)
#define FAIL_STALE(table) (handle_set_stale_text(table), MILLRACE_ERROR_DESTROYED)

/* Returns the entry at `index`, whose chunk must exist. */
static inline handle *handle_at(const handle_table *table, uint32_t index)
{
    char *chunk = handle_chunks[table->kind][index >> HANDLE_CHUNK_BITS];
    return (handle *)(chunk + (index & ((1U << HANDLE_CHUNK_BITS) - 1)) * table->entry_size);
}

/* Returns the entry that `id` names or once named, or NULL if the table has no such entry. */
static inline handle *handle_find(const handle_table *table, uint64_t id)
{
    uint32_t index = (id >> HANDLE_GENERATION_BITS) & ((1U << HANDLE_INDEX_BITS) - 1);
    if (id >> (HANDLE_GENERATION_BITS + HANDLE_INDEX_BITS) != table->kind ||
        index >= atomic_load_explicit(&table->count, memory_order_acquire))
        return NULL;
    return handle_at(table, index);
}

/* Whether `id` is the entry's handle at this moment. */
static inline bool handle_is(const handle *entry, uint64_t id)
{
    return atomic_load_explicit(&entry->id, memory_order_acquire) == id;
}

/* Finds the entry of a handle that is alive at this moment, and gives the id of its device. It
 * takes no pin, so the handle may be stale by the time that it returns. */
millrace_status handle_look_up(const handle_table *table, uint64_t id, handle **entry,
                               uint64_t *owner);

/* Adds a pin to the object that `id` names. Returns false, with no pin added, if `id` is stale. It
 * may then run the table's `release`, as handle_unpin does. */
bool handle_pin(handle *entry, uint64_t id);

/* Adds a pin to an entry that is known to have one, whether or not its handle is stale. */
void handle_retain(handle *entry);

/* Drops a pin. Dropping the last one runs the table's `release` and gives the entry back. */
void handle_unpin(handle *entry);

/* Returns the next live entry after `previous` whose device has the id `owner`, or NULL at the end.
 * Start with a NULL `previous`. Devices themselves have an `owner` of 0. */
handle *handle_next(const handle_table *table, uint64_t owner, const handle *previous);

#endif
