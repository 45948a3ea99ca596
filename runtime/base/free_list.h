/* Tracks which bytes of some blocks of memory are free, for the suballocator. Taking a range and
 * giving it back cost the same however many blocks and ranges there are. A list has no lock: its
 * owner serialises the calls. */
#ifndef RUNTIME_BASE_FREE_LIST_H
#define RUNTIME_BASE_FREE_LIST_H

#include "runtime/base/list.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A run of bytes in one block. A block's ranges cover it, and no two free ones touch. */
typedef struct block_range {
    void *block; /* what free_list_add_block was given */
    uint64_t offset, size;
    bool taken;
    struct block_range *before, *after; /* its neighbours in the block, or NULL at the ends */
    list_link link;                     /* in its size class, while it is free */
} block_range;

enum {
    FREE_LIST_STEP_BITS = 3, /* eight size classes for each power of two */
    FREE_LIST_CLASS_COUNT = 32 << FREE_LIST_STEP_BITS
};

/* A zeroed list has no blocks. */
typedef struct free_list {
    linked_list classes[FREE_LIST_CLASS_COUNT];
} free_list;

/* Adds a block of less than 4 GiB whose bytes are all free. Returns its first range, which stays
 * its first for as long as the block is in the list, or NULL if there is no host memory. */
block_range *free_list_add_block(free_list *list, void *block, uint64_t size);

static inline bool free_list_block_is_empty(const block_range *first)
{
    return !first->taken && !first->after;
}

/* Removes an empty block from its list. */
void free_list_remove_block(free_list *list, block_range *first);

/* Returns a free range of at least `size` bytes from the smallest class that has one, or NULL.
 * Ranges in the class of `size` itself may be too small, and at most `most_looks` of them are
 * tried. */
block_range *free_list_find(const free_list *list, uint64_t size, size_t most_looks);

/* Takes the first `size` bytes of a free range, which then has that size. Returns false, with
 * nothing changed, if there is no host memory to describe the rest. */
bool free_list_take(free_list *list, block_range *range, uint64_t size);

/* Gives back a range that was taken. It cannot fail. */
void free_list_give(free_list *list, block_range *range);

#endif
