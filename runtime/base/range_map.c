/* Implements a range map as a treap of ranges that do not overlap. A treap is a search tree that
 * random priorities keep balanced: no node has a higher priority than its parent. */
#include "runtime/base/range_map.h"

#include "runtime/base/arithmetic.h"
#include "runtime/base/status.h"

#include <stdbool.h>
#include <stdlib.h>

enum {
    /* A range that lands inside an older one cuts that in two, and so adds two nodes. */
    NODES_PER_MARK = 2,
    FIRST_CAPACITY = 16,
    /* A map grows in few, large steps, so that a program's later launches seldom allocate. */
    GROWTH = 4,
    /* Half of the nodes stay spare, which spreads the cost of a sweep over as many marks. */
    MOST_NODES = 2 * NODES_PER_MARK * RANGE_MAP_EXACT_RANGES
};

_Static_assert(MOST_NODES <= UINT16_MAX, "a range_link must be able to name every node");

static range_node *node_at(range_map *map, range_link at)
{
    return &map->nodes[at - 1];
}

void range_map_finish(range_map *map)
{
    free(map->nodes);
}

void range_map_clear(range_map *map)
{
    map->latest = (stamped_range){0};
    map->root = map->first_free = map->count = map->used = 0;
}

/* ---- Searching ------------------------------------------------------------------------------ */

/* Raises `newest` to the stamps of a subtree's nodes that overlap the range. The subtree is the
 * child on `side` of a node that overlaps it, so only the range's end on that side can cut it. */
static uint64_t newest_beside(const range_node *nodes, range_link at, uint64_t begin, uint64_t end,
                              int side, uint64_t newest)
{
    while (at && nodes[at - 1].newest > newest) {
        const range_node *n = &nodes[at - 1];
        bool overlaps = begin < n->range.end && n->range.begin < end;
        if (overlaps) {
            range_link inner = n->child[!side];
            newest = larger(newest, larger(n->range.stamp, inner ? nodes[inner - 1].newest : 0));
        }
        at = n->child[overlaps ? side : !side];
    }
    return newest;
}

uint64_t range_map_newest_in(const range_map *map, uint64_t begin, uint64_t end, uint64_t least)
{
    if (map->latest.stamp < least)
        return 0;
    if (larger(begin, map->latest.begin) < smaller(end, map->latest.end))
        return map->latest.stamp;
    const range_node *nodes = map->nodes;
    for (range_link at = map->root; at && nodes[at - 1].newest >= least;) {
        const range_node *n = &nodes[at - 1];
        /* One test for both ends keeps the branch predictable, as the next child needs none. */
        if (larger(begin, n->range.begin) >= smaller(end, n->range.end)) {
            at = n->child[begin > n->range.begin];
            continue;
        }
        uint64_t newest = larger(n->range.stamp, least - 1);
        if (begin < n->range.begin)
            newest = newest_beside(nodes, n->child[0], begin, end, 0, newest);
        if (end > n->range.end)
            newest = newest_beside(nodes, n->child[1], begin, end, 1, newest);
        return newest >= least ? newest : 0;
    }
    return 0;
}

/* ---- Changing the tree. Each function returns the root of the subtree that it was given. ----- */

static range_link add_node(range_map *map, const stamped_range *range)
{
    range_link at = map->first_free;
    if (at)
        map->first_free = node_at(map, at)->child[0];
    else
        at = ++map->used;
    map->count++;
    /* A linear congruential generator, whose high bits decide the comparisons. */
    map->random = map->random * 1664525 + 1013904223;
    *node_at(map, at) = (range_node){*range, range->stamp, .priority = map->random};
    return at;
}

static void free_node(range_map *map, range_link at)
{
    node_at(map, at)->child[0] = map->first_free;
    map->first_free = at;
    map->count--;
}

/* Gives a node a new child, and works out its `newest` again. */
static range_link set_child(range_map *map, range_link at, int side, range_link child)
{
    range_node *n = node_at(map, at);
    n->child[side] = child;
    n->newest = n->range.stamp;
    for (int i = 0; i < 2; i++)
        n->newest = n->child[i] ? larger(n->newest, node_at(map, n->child[i])->newest) : n->newest;
    return at;
}

/* Joins two trees, of which `low` has the lower bytes. */
static range_link join(range_map *map, range_link low, range_link high)
{
    if (!low || !high)
        return low ? low : high;
    if (node_at(map, low)->priority > node_at(map, high)->priority)
        return set_child(map, low, 1, join(map, node_at(map, low)->child[1], high));
    return set_child(map, high, 0, join(map, low, node_at(map, high)->child[0]));
}

/* Frees the nodes whose stamps are below `least`. */
static range_link sweep(range_map *map, range_link at, uint64_t least)
{
    if (!at)
        return 0;
    range_node *n = node_at(map, at);
    range_link low = sweep(map, n->child[0], least), high = sweep(map, n->child[1], least);
    if (n->range.stamp < least) {
        free_node(map, at);
        return join(map, low, high);
    }
    n->child[0] = low;
    return set_child(map, at, 1, high);
}

static bool covers(const stamped_range *outer, const stamped_range *inner)
{
    return outer->begin <= inner->begin && inner->end <= outer->end;
}

/* Shortens a node's range so that it ends before, or begins after, a newer range that does not
 * cover it. Returns the side of the node on which the newer range lies. */
static int give_way(stamped_range *old, const stamped_range *range)
{
    bool above = range->begin > old->begin;
    old->end = above ? smaller(old->end, range->begin) : old->end;
    old->begin = above ? old->begin : larger(old->begin, range->end);
    return above;
}

/* Removes a range's bytes from the child on `side` of the node that now has that range. */
static range_link cut(range_map *map, range_link at, const stamped_range *range, int side)
{
    if (!at)
        return 0;
    range_node *n = node_at(map, at);
    if (!covers(range, &n->range)) {
        give_way(&n->range, range);
        return set_child(map, at, !side, cut(map, n->child[!side], range, side));
    }
    range_link outer = n->child[side];
    sweep(map, n->child[!side], UINT64_MAX);
    free_node(map, at);
    return cut(map, outer, range, side);
}

/* Returns whether one node can stand for an old range and a new one. */
static bool can_share_node(const stamped_range *old, const stamped_range *range)
{
    return covers(range, old) ||
           (old->stamp == range->stamp && range->begin <= old->end && old->begin <= range->end);
}

/* Returns the range that spans an old range and a new one, with the new one's stamp. */
static stamped_range span(const stamped_range *old, const stamped_range *range)
{
    return (stamped_range){smaller(old->begin, range->begin), larger(old->end, range->end),
                           range->stamp};
}

static range_link share_node(range_map *map, range_link at, const stamped_range *range)
{
    range_node *n = node_at(map, at);
    stamped_range old = n->range;
    n->range = span(&old, range);
    n->newest = larger(n->newest, range->stamp);
    if (range->begin < old.begin)
        n->child[0] = cut(map, n->child[0], &n->range, 0);
    if (range->end > old.end)
        n->child[1] = cut(map, n->child[1], &n->range, 1);
    return at;
}

static range_link insert(range_map *map, range_link at, const stamped_range *range)
{
    if (!at)
        return add_node(map, range);
    range_node *n = node_at(map, at);
    if (can_share_node(&n->range, range))
        return share_node(map, at, range);

    stamped_range rest = {range->end, n->range.end, n->range.stamp};
    int side = give_way(&n->range, range);
    n->newest = larger(n->newest, range->stamp);
    range_link child = n->child[side] = insert(map, n->child[side], range);
    range_node *below = node_at(map, child);
    if (below->priority > n->priority)
        at = set_child(map, child, !side, set_child(map, at, side, below->child[!side]));
    /* If the range lay inside the node's, the bytes above it need a node of their own. */
    return side && rest.begin < rest.end ? insert(map, at, &rest) : at;
}

/* ---- Making room ---------------------------------------------------------------------------- */

static bool grow(range_map *map)
{
    uint32_t capacity = map->nodes ? GROWTH * map->capacity : FIRST_CAPACITY;
    range_node *nodes =
        capacity <= MOST_NODES ? realloc(map->nodes, capacity * sizeof *nodes) : NULL;
    if (!nodes)
        return false;
    map->nodes = nodes;
    map->capacity = (uint16_t)capacity;
    return true;
}

/* Returns the lowest or the highest range of a tree that is not empty. */
static const stamped_range *outermost(range_map *map, int side)
{
    range_node *n = node_at(map, map->root);
    while (n->child[side])
        n = node_at(map, n->child[side]);
    return &n->range;
}

/* Returns whether a range can be inserted. */
static bool make_room(range_map *map, uint64_t needed_from)
{
    if (map->count + NODES_PER_MARK <= map->capacity)
        return true;
    INVARIANT(map->nodes || (!map->root && !map->first_free));
    map->root = sweep(map, map->root, needed_from);
    return (map->nodes && map->count <= map->capacity / 2) || grow(map);
}

/* Empties the map, and returns a range that spans all that it held. */
static stamped_range collapse(range_map *map)
{
    stamped_range all = map->latest;
    for (int side = 0; map->root && side < 2; side++)
        all = span(outermost(map, side), &all);
    range_map_clear(map);
    return all;
}

void range_map_mark(range_map *map, stamped_range range, uint64_t needed_from)
{
    stamped_range old = map->latest;
    if (old.stamp < needed_from) {
        range_map_clear(map);
    } else if (can_share_node(&old, &range)) {
        range = span(&old, &range);
    } else if (make_room(map, needed_from)) {
        map->root = insert(map, map->root, &old);
    } else {
        old = collapse(map);
        range = span(&old, &range);
    }
    map->latest = range;
}
