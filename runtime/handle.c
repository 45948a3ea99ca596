/* Allocates the entries of handle tables, and publishes, pins and revokes their handles. */
#include "runtime/handle.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

char *handle_chunks[HANDLE_KIND_COUNT][HANDLE_CHUNK_COUNT];

/* How many entries of each chunk are in use, so that a walk can skip the chunks of objects that
 * have all been destroyed. They are written under their table's lock. */
static _Atomic uint16_t taken_counts[HANDLE_KIND_COUNT][HANDLE_CHUNK_COUNT];

static void count_taken(const handle *entry, int change)
{
    _Atomic uint16_t *count = &taken_counts[entry->table->kind][entry->index >> HANDLE_CHUNK_BITS];
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + change,
                          memory_order_relaxed);
}

const char *handle_kind_name(handle_kind kind)
{
    static const char *const names[HANDLE_KIND_COUNT] = {
        [HANDLE_DEVICE] = "device", [HANDLE_STREAM] = "stream",
        [HANDLE_EVENT] = "event",   [HANDLE_BUFFER] = "buffer",
        [HANDLE_KERNEL] = "kernel", [HANDLE_PREPARED] = "prepared launch",
        [HANDLE_GRAPH] = "graph",   [HANDLE_COMPILED_GRAPH] = "compiled graph",
        [HANDLE_IMAGE] = "image",   [HANDLE_SAMPLER] = "sampler",
        [HANDLE_INBOX] = "inbox",
    };
    return names[kind];
}

/* Puts a new entry on the table's empty free list. A table grows by chunks, which are kept for the
 * life of the process. The caller holds the table's lock. */
static millrace_status add_entry(handle_table *table)
{
    uint32_t index = atomic_load(&table->count);
    if (index == 1U << HANDLE_INDEX_BITS)
        return FAIL(MILLRACE_ERROR_OUT_OF_MEMORY, "all %u %s handles of this process are in use",
                    index, handle_kind_name(table->kind));

    char **chunk = &handle_chunks[table->kind][index >> HANDLE_CHUNK_BITS];
    if (!*chunk) {
        /* calloc, unlike aligned_alloc and memset, leaves the unused entries' pages untouched. */
        char *memory = calloc(1, (table->entry_size << HANDLE_CHUNK_BITS) + CACHE_LINE);
        if (!memory)
            return FAIL_HOST_MEMORY("a table of handles");
        *chunk = memory + (-(uintptr_t)memory & (CACHE_LINE - 1));
    }
    handle *entry = handle_at(table, index);
    entry->table = table;
    entry->index = index;
    if (table->prepare)
        table->prepare(entry);
    table->first_free = entry;
    atomic_store(&table->count, index + 1);
    return MILLRACE_OK;
}

millrace_status handle_take(handle_table *table, handle **entry)
{
    spinlock_take(&table->lock);
    millrace_status status = table->first_free ? MILLRACE_OK : add_entry(table);
    if (status == MILLRACE_OK) {
        *entry = table->first_free;
        table->first_free = (*entry)->next_free;
        count_taken(*entry, 1);
    }
    spinlock_release(&table->lock);
    return status;
}

void handle_give_back(handle *entry)
{
    handle_table *table = entry->table;
    spinlock_take(&table->lock);
    count_taken(entry, -1);
    entry->next_free = table->first_free;
    table->first_free = entry;
    spinlock_release(&table->lock);
}

void handle_set_label(handle *entry, const char *label)
{
    /* The number is formatted by hand, because snprintf would double the cost of creating a
     * buffer. */
    char number[16] = "";
    if (!label || !*label) {
        char *first = number + sizeof number - 1;
        for (uint32_t rest = entry->index + 1; rest > 0; rest /= 10)
            *--first = (char)('0' + rest % 10);
        *--first = '#';
        label = first;
    }
    size_t length = strnlen(label, HANDLE_LABEL_SIZE - 1);
    while (length > 0 && (label[length] & 0xC0) == 0x80)
        length--; /* do not cut a UTF-8 sequence in two */
    memcpy(entry->label, label, length);
    entry->label[length] = '\0';
}

uint64_t handle_next_id(const handle *entry)
{
    uint64_t place = (uint64_t)entry->table->kind << HANDLE_INDEX_BITS | entry->index;
    uint64_t generation = (entry->generation + 1) & ((UINT64_C(1) << HANDLE_GENERATION_BITS) - 1);
    return place << HANDLE_GENERATION_BITS | generation;
}

uint64_t handle_publish(handle *entry, uint64_t owner)
{
    uint64_t id = handle_next_id(entry);
    entry->generation++;
    atomic_store_explicit(&entry->owner, owner, memory_order_release);
    atomic_store_explicit(&entry->pins, 1, memory_order_release);
    atomic_store_explicit(&entry->id, id, memory_order_release);
    return id;
}

bool handle_revoke(handle *entry, uint64_t id)
{
    return id != 0 && atomic_compare_exchange_strong(&entry->id, &id, 0);
}

void handle_set_unknown_text(const handle_table *table, uint64_t id)
{
    const char *name = handle_kind_name(table->kind);
    uint64_t kind = id >> (HANDLE_GENERATION_BITS + HANDLE_INDEX_BITS);
    if (id == 0)
        status_set_text("the %s handle is zero", name);
    else if (kind != table->kind && kind >= HANDLE_DEVICE && kind < HANDLE_KIND_COUNT)
        status_set_text("the %s handle holds the id of a %s", name, handle_kind_name(kind));
    else
        status_set_text("the %s handle (0x%" PRIx64 ") is not one that Millrace gave out", name,
                        id);
}

void handle_set_stale_text(const handle_table *table)
{
    if (table->kind == HANDLE_DEVICE)
        status_set_text("the device has been closed");
    else if (table->kind == HANDLE_INBOX)
        status_set_text("the inbox has been destroyed");
    else
        status_set_text("the %s has been destroyed, or its device closed",
                        handle_kind_name(table->kind));
}

millrace_status handle_look_up(const handle_table *table, uint64_t id, handle **entry,
                               uint64_t *owner)
{
    TRY(process_check());
    *entry = handle_find(table, id);
    if (!*entry)
        return FAIL_UNKNOWN(table, id);
    /* The owner is read before the id is checked: if the id still matches, the owner belonged to
     * this handle and not to a later use of the entry. */
    *owner = atomic_load(&(*entry)->owner);
    return handle_is(*entry, id) ? MILLRACE_OK : FAIL_STALE(table);
}

bool handle_pin(handle *entry, uint64_t id)
{
    uint32_t pins = atomic_load(&entry->pins);
    do {
        if (pins == 0 || id == 0 || !handle_is(entry, id))
            return false;
    } while (!atomic_compare_exchange_weak(&entry->pins, &pins, pins + 1));
    /* The handle may have been revoked, and the entry even reused, since the check above. */
    if (handle_is(entry, id))
        return true;
    handle_unpin(entry);
    return false;
}

void handle_retain(handle *entry)
{
    INVARIANT(atomic_fetch_add(&entry->pins, 1) > 0);
}

void handle_unpin(handle *entry)
{
    if (atomic_fetch_sub(&entry->pins, 1) != 1)
        return;
    if (entry->table->release)
        entry->table->release(entry);
    handle_give_back(entry);
}

handle *handle_next(const handle_table *table, uint64_t owner, const handle *previous)
{
    for (uint32_t i = previous ? previous->index + 1 : 0; i < atomic_load(&table->count); i++) {
        if (atomic_load(&taken_counts[table->kind][i >> HANDLE_CHUNK_BITS]) == 0) {
            i |= (1U << HANDLE_CHUNK_BITS) - 1;
            continue;
        }
        handle *entry = handle_at(table, i);
        if (atomic_load(&entry->id) != 0 && atomic_load(&entry->owner) == owner)
            return entry;
    }
    return NULL;
}
