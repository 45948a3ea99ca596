/* Defines a range map, which gives each byte of an address space the stamp that it was last marked
 * with. Stamps count from 1 and never decrease. Marking a range, and finding the newest stamp in
 * one, take time in proportion to the logarithm of the number of ranges. */
#ifndef RUNTIME_BASE_RANGE_MAP_H
#define RUNTIME_BASE_RANGE_MAP_H

#include <stdint.h>

enum {
    /* A map is exact while it needs no more than this many of the ranges that were marked. */
    RANGE_MAP_EXACT_RANGES = 4096
};

/* The range is not empty. */
typedef struct stamped_range {
    uint64_t begin, end, stamp;
} stamped_range;

typedef uint16_t range_link; /* a node's index plus 1, or 0 for no node */

typedef struct range_node {
    stamped_range range;
    uint64_t newest;     /* the highest stamp in this node's subtree */
    range_link child[2]; /* the lower bytes, and the higher */
    uint32_t priority;
} range_node;

/* Zeroed memory is an empty map, and a map may be moved. */
typedef struct range_map {
    /* The range that was marked last lies over those in the tree, and joins them when another takes
     * its place. So marking the same bytes again, or the next ones, touches no node. */
    stamped_range latest;
    range_node *nodes;
    uint32_t random;
    range_link root, first_free;
    uint16_t count;    /* of the nodes in the tree */
    uint16_t used;     /* The nodes past this many are neither in the tree nor in the free list. */
    uint16_t capacity; /* of `nodes` */
} range_map;

void range_map_finish(range_map *map);

/* Forgets all the ranges, and keeps the memory for later ones. */
void range_map_clear(range_map *map);

/* Stamps a range. The map may forget the ranges whose stamps are below `needed_from`, which is not
 * 0.
 *
 * This cannot fail. A map that is past its limit or out of memory merges all its ranges into one,
 * with the new stamp. So it may come to overstate a byte's stamp, but never understates it. */
void range_map_mark(range_map *map, stamped_range range, uint64_t needed_from);

/* Returns the newest stamp on any byte from `begin` to before `end`. Returns 0 if there is none, or
 * if it is below `least`, which is not 0. */
uint64_t range_map_newest_in(const range_map *map, uint64_t begin, uint64_t end, uint64_t least);

/* Returns the newest stamp in the whole map, or 0. */
static inline uint64_t range_map_newest(const range_map *map)
{
    return map->latest.stamp;
}

#endif
