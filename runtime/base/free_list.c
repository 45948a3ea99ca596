/* Keeps free ranges in lists by size class (segregated fit). Each range also links to its
 * neighbours in its block, so one that is given back merges with them without a search. */
#include "runtime/base/free_list.h"

#include "runtime/base/status.h"

#include <stdlib.h>

static size_t class_of(uint64_t size)
{
    const uint64_t steps = 1 << FREE_LIST_STEP_BITS;
    if (size < steps)
        return size;
    int shift = 63 - __builtin_clzll(size) - FREE_LIST_STEP_BITS;
    return (size_t)shift * steps + (size >> shift);
}

static void link_to_class(free_list *list, block_range *range)
{
    list_prepend(&list->classes[class_of(range->size)], &range->link);
}

static void unlink_from_class(free_list *list, block_range *range)
{
    list_remove(&list->classes[class_of(range->size)], &range->link);
}

block_range *free_list_add_block(free_list *list, void *block, uint64_t size)
{
    INVARIANT(class_of(size) < FREE_LIST_CLASS_COUNT);
    block_range *whole = malloc(sizeof *whole);
    if (whole) {
        *whole = (block_range){.block = block, .size = size};
        link_to_class(list, whole);
    }
    return whole;
}

void free_list_remove_block(free_list *list, block_range *first)
{
    unlink_from_class(list, first);
    free(first);
}

block_range *free_list_find(const free_list *list, uint64_t size, size_t most_looks)
{
    size_t size_class = class_of(size);
    list_link *link = list->classes[size_class].first;
    for (; link && most_looks > 0; most_looks--, link = link->next) {
        block_range *range = LIST_ITEM(link, block_range, link);
        if (range->size >= size)
            return range;
    }
    while (++size_class < FREE_LIST_CLASS_COUNT) {
        if (list->classes[size_class].first)
            return LIST_ITEM(list->classes[size_class].first, block_range, link);
    }
    return NULL;
}

bool free_list_take(free_list *list, block_range *range, uint64_t size)
{
    block_range *rest = size < range->size ? malloc(sizeof *rest) : NULL;
    if (size < range->size && !rest)
        return false;
    unlink_from_class(list, range);
    if (rest) {
        *rest = (block_range){range->block, range->offset + size, range->size - size,
                              .before = range, .after = range->after};
        if (rest->after)
            rest->after->before = rest;
        range->after = rest;
        range->size = size;
        link_to_class(list, rest);
    }
    range->taken = true;
    return true;
}

/* Makes a range swallow the one after it. Neither is in a size class. */
static void merge_with_next(block_range *range)
{
    block_range *next = range->after;
    range->size += next->size;
    range->after = next->after;
    if (range->after)
        range->after->before = range;
    free(next);
}

void free_list_give(free_list *list, block_range *range)
{
    range->taken = false;
    if (range->after && !range->after->taken) {
        unlink_from_class(list, range->after);
        merge_with_next(range);
    }
    if (range->before && !range->before->taken) {
        range = range->before;
        unlink_from_class(list, range);
        merge_with_next(range);
    }
    link_to_class(list, range);
}
