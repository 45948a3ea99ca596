/* Tests range maps against a plain array that holds a stamp for every byte. */
#include "runtime/base/range_map.h"

#include "runtime/base/arithmetic.h"
#include "tests/support/heap.h"
#include "tests/support/test.h"

#include <stdlib.h>

enum {
    SPACE = 700,
    MARKS = 4000
};

static stamped_range random_range(unsigned *seed, uint64_t stamp, uint64_t usual_length)
{
    uint64_t begin = (uint64_t)rand_r(seed) % SPACE;
    uint64_t length = 1 + (uint64_t)rand_r(seed) % (rand_r(seed) % 64 ? usual_length : SPACE);
    return (stamped_range){begin, smaller(begin + length, SPACE), stamp};
}

static uint64_t newest_of(const uint64_t *stamps, stamped_range range, uint64_t least)
{
    uint64_t newest = 0;
    for (uint64_t byte = range.begin; byte < range.end; byte++)
        newest = larger(newest, stamps[byte]);
    return newest >= least ? newest : 0;
}

/* Odd repeats are short of memory now and then, and may overstate a stamp. */
TEST_REPEATED(every_range_has_the_newest_stamp_of_its_bytes, 12)
{
    static uint64_t stamps[SPACE];
    unsigned seed = (unsigned)_i;
    bool failing = _i % 2, overstated = false;
    range_map map = {0};
    heap_watch();
    for (uint64_t n = 0, stamp = 1, needed_from = 1; n < MARKS; n++) {
        if (failing)
            heap_fail(n < MARKS / 2, true);
        stamp += rand_r(&seed) % (1 + _i / 2) == 0;
        if (rand_r(&seed) % 300 == 0)
            needed_from += (uint64_t)rand_r(&seed) % (stamp - needed_from + 1);
        stamped_range marked = random_range(&seed, stamp, 1 + (uint64_t)_i);
        range_map_mark(&map, marked, needed_from);
        for (uint64_t byte = marked.begin; byte < marked.end; byte++)
            stamps[byte] = stamp;

        bool right = range_map_newest(&map) == stamp;
        for (int i = 0; i < 20; i++) {
            stamped_range asked = random_range(&seed, 0, 1 + 4 * (uint64_t)i);
            uint64_t least = needed_from + (i % 2) * ((uint64_t)rand_r(&seed) % stamp);
            uint64_t got = range_map_newest_in(&map, asked.begin, asked.end, least);
            uint64_t wanted = newest_of(stamps, asked, least);
            right &= got >= wanted;
            overstated |= got > wanted;
        }
        if (!right)
            ck_abort_msg("a stamp is too low after mark %ju", (uintmax_t)n);
    }
    ck_assert_int_eq(overstated, failing);
    range_map_finish(&map);
    ck_assert_uint_eq(heap_live(), 0);
}
END_TEST

static unsigned depth_of(const range_map *map, range_link at)
{
    if (!at)
        return 0;
    const range_node *n = &map->nodes[at - 1];
    return 1 + (unsigned)larger(depth_of(map, n->child[0]), depth_of(map, n->child[1]));
}

/* Each range lands inside the first one, which takes the most nodes. They come in rising order, in
 * falling order, and scattered. Older ranges have filled the map before them. */
TEST_REPEATED(a_map_is_exact_and_shallow_at_its_limit, 3)
{
    enum {
        COUNT = RANGE_MAP_EXACT_RANGES,
        OLD = 3 * COUNT
    };
    const uint64_t step = (uint64_t[]){1, COUNT - 1, 2531}[_i];
    range_map map = {0};
    for (uint64_t i = 0; i < OLD; i++)
        range_map_mark(&map, (stamped_range){10 * (COUNT + i), 10 * (COUNT + i) + 5, 1}, 1);
    range_map_mark(&map, (stamped_range){0, 10 * (uint64_t)COUNT, 2}, 2);
    for (uint64_t i = 1; i < COUNT; i++) {
        uint64_t at = i * step % COUNT * 10;
        range_map_mark(&map, (stamped_range){at, at + 5, 2 + i}, 2);
    }
    bool exact = true;
    for (uint64_t i = 1; i < COUNT; i++) {
        uint64_t at = i * step % COUNT * 10;
        exact &= range_map_newest_in(&map, at, at + 10, 2) == 2 + i &&
                 range_map_newest_in(&map, at + 5, at + 10, 2) == 2;
    }
    ck_assert(exact);
    ck_assert_uint_le(depth_of(&map, map.root), 40); /* about 3 times the logarithm of 8,191 */
    range_map_finish(&map);
}
END_TEST

/* The ranges are scattered, or lie further out each time on alternate sides. Each is asked for
 * after the next mark, before a later merge can cover it again, and at the end. */
TEST_REPEATED(a_map_past_its_limit_stays_bounded_and_loses_no_range, 2)
{
    enum {
        COUNT = 10 * RANGE_MAP_EXACT_RANGES
    };
    static uint64_t at[COUNT];
    range_map map = {0};
    bool kept = true;
    for (uint64_t i = 0; i < COUNT; i++) {
        at[i] = 2 * (_i == 0 ? i * 7919 % COUNT : i % 2 ? COUNT - i : COUNT + i);
        range_map_mark(&map, (stamped_range){at[i], at[i] + 1, i + 1}, 1);
        kept &= i == 0 || range_map_newest_in(&map, at[i - 1], at[i - 1] + 1, i) > 0;
    }
    for (uint64_t i = 0; i < COUNT; i++)
        kept &= range_map_newest_in(&map, at[i], at[i] + 1, i + 1) > 0;
    ck_assert(kept);
    ck_assert_uint_le(map.capacity * sizeof(range_node), 640 * KIB);
    range_map_finish(&map);
}
END_TEST

TEST(one_range_marked_again_or_extended_takes_no_memory)
{
    range_map map = {0};
    for (uint64_t i = 0; i < 100; i++)
        range_map_mark(&map, (stamped_range){i, i + 1, 1}, 1);
    for (uint64_t stamp = 2; stamp < 100; stamp++)
        range_map_mark(&map, (stamped_range){0, 100, stamp}, 1);
    range_map_mark(&map, (stamped_range){200, 300, 100}, 100);
    ck_assert_ptr_null(map.nodes);
    ck_assert_uint_eq(range_map_newest_in(&map, 0, 201, 100), 100);
}
END_TEST
