/* The suballocator's free list, against a map of every byte. */
#include "runtime/base/free_list.h"
#include "tests/support/test.h"

#include <stdlib.h>

enum {
    BLOCKS = 3,
    SIZE = 300,
    PIECES = 60
};

/* Returns the length of the shortest gap of at least `size` bytes, or 0 if there is none. */
static uint64_t best_fit(bool used[BLOCKS][SIZE], uint64_t size)
{
    uint64_t best = 0;
    for (int block = 0; block < BLOCKS; block++) {
        for (uint64_t at = 0, run = 0; at < SIZE; at++) {
            run = used[block][at] ? 0 : run + 1;
            bool ends = at + 1 == SIZE || used[block][at + 1];
            if (ends && run >= size && (best == 0 || run < best))
                best = run;
        }
    }
    return best;
}

static void mark(const block_range *piece, bool taken)
{
    bool *bytes = (bool *)piece->block + piece->offset;
    ck_assert_uint_le(piece->offset + piece->size, SIZE);
    ck_assert_ptr_null(memchr(bytes, taken, piece->size));
    memset(bytes, taken, piece->size);
}

static void give(free_list *list, block_range **piece)
{
    mark(*piece, false);
    free_list_give(list, *piece);
    *piece = NULL;
}

TEST(pieces_come_from_about_the_smallest_gap_that_fits_and_gaps_merge)
{
    bool used[BLOCKS][SIZE] = {0};
    block_range *pieces[PIECES] = {0}, *firsts[BLOCKS];
    unsigned seed = 1;
    free_list list = {0};
    for (int block = 0; block < BLOCKS; block++)
        firsts[block] = free_list_add_block(&list, used[block], SIZE);
    for (int step = 0; step < 5000; step++) {
        block_range **piece = &pieces[rand_r(&seed) % PIECES];
        if (*piece) {
            give(&list, piece);
            continue;
        }
        uint64_t size = 1 + rand_r(&seed) % 70, best = best_fit(used, size);
        *piece = free_list_find(&list, size, SIZE_MAX);
        ck_assert_int_eq(*piece != NULL, best != 0);
        if (*piece) {
            ck_assert_uint_le((*piece)->size, best + best / 8);
            ck_assert(free_list_take(&list, *piece, size) && (*piece)->size == size);
            mark(*piece, true);
        }
    }
    for (int i = 0; i < PIECES; i++) {
        if (pieces[i])
            give(&list, &pieces[i]);
    }
    for (int block = 0; block < BLOCKS; block++) {
        ck_assert(free_list_block_is_empty(firsts[block]) && firsts[block]->size == SIZE);
        free_list_remove_block(&list, firsts[block]);
    }
    ck_assert_ptr_null(free_list_find(&list, 1, SIZE_MAX));
}
END_TEST
