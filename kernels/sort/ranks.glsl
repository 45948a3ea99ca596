// Ranks the keys of a tile by one digit. A key's rank is its index once the tile is stably sorted
// by that digit.
//
// The threads are grouped into warps. A warp is a subgroup, or without SUBGROUPS 32 threads that
// cooperate through shared memory. Each warp has a contiguous stretch of the tile, and goes through
// it in rounds of one key for each thread. A key's rank is the number of keys with smaller digits,
// plus the number with the same digit in earlier warps, earlier rounds and earlier lanes.
//
// The quick way to count a warp's keys is an atomic addition for each. That gives the right ranks
// if the lanes' additions to one counter happen in the order of the lanes. GPUs do it so, but
// Vulkan does not promise it. So the ranks are checked, and if any is wrong, the tile is ranked
// again by comparing the lanes' digits.
#define NUMBER uint
#include "../scan/workgroup_sums.glsl"

#if defined(SUBGROUPS)
const uint WARP_SIZE = LANES;
#define WARP SUBGROUP
#define WARP_LANE LANE
#define warp_barrier subgroupBarrier
#else
const uint WARP_SIZE = 32; // so that a mask of its lanes is one word
#define WARP (THREAD / WARP_SIZE)
#define WARP_LANE (THREAD % WARP_SIZE)
#define warp_barrier barrier
#endif

layout(constant_id = 7) const bool TRIES_ADDING = false;

const uint WARPS = (THREADS + WARP_SIZE - 1) / WARP_SIZE, TILE = THREADS * ITEMS;

// Each thread sums the warps' counts for this many digits, which are called its own.
const uint OWN_DIGITS = (DIGITS + THREADS - 1) / THREADS;

shared uint warp_counts[WARPS * DIGITS]; // for each warp, how many of its keys have each digit
shared uint staged[TILE + 1];            // a word for each key, and one that ends them

// Returns where this thread's key number `item` lies in the tile.
uint index_in_tile(uint item)
{
    return (WARP * ITEMS + item) * WARP_SIZE + WARP_LANE;
}

// Tells whether this thread's item is among the tile's `count` keys. Where `count` is the constant
// TILE, the first test lets the compiler drop the check.
bool has_key(uint item, uint count)
{
    return count == TILE || index_in_tile(item) < count;
}

// Counts the warp's threads that have the same digit as this one: x is how many of them come
// before it, and y is how many there are in all.
#if defined(SUBGROUPS)
uvec2 count_equals(uint digit)
{
    uvec4 equals = uvec4(~0u);
    [[unroll]] for (uint bit = 0; bit < DIGIT_BITS; bit++) {
        bool is_set = (digit & 1u << bit) != 0;
        uvec4 votes = subgroupBallot(is_set);
        equals &= is_set ? votes : ~votes;
    }
    if (LANES == 32)
        return uvec2(bitCount(equals.x & gl_SubgroupLtMask.x), bitCount(equals.x));
    return uvec2(subgroupBallotExclusiveBitCount(equals), subgroupBallotBitCount(equals));
}
#else
shared uint lane_masks[WARPS * DIGITS];

uvec2 count_equals(uint digit)
{
    uint at = WARP * DIGITS + digit;
    atomicExchange(lane_masks[at], 0);
    barrier();
    atomicOr(lane_masks[at], 1u << WARP_LANE);
    barrier();
    return uvec2(bitCount(lane_masks[at] & (1u << WARP_LANE) - 1), bitCount(lane_masks[at]));
}
#endif

// For each of this thread's own digits: where its keys start in the sorted tile, and how many there
// are.
uint own_starts[OWN_DIGITS], own_counts[OWN_DIGITS];

// With small subgroups, a thread has so many counts that an unrolled loop would spill registers.
#define EACH_WARP(statements)                                          \
    if (WARPS * OWN_DIGITS <= 8) {                                     \
        [[unroll]] for (uint warp = 0; warp < WARPS; warp++) {         \
            statements;                                                \
        }                                                              \
    } else {                                                           \
        [[dont_unroll]] for (uint warp = 0; warp < WARPS; warp++) {    \
            statements;                                                \
        }                                                              \
    }

// Replaces each warp's count of each digit with the rank of the warp's first key of that digit.
void scan_warp_counts()
{
    uint first = THREAD * OWN_DIGITS, sum = 0, subgroup_total, total;
    [[unroll]] for (uint i = 0; i < OWN_DIGITS; i++) {
        own_counts[i] = 0;
        if (first < DIGITS) {
            EACH_WARP(own_counts[i] += warp_counts[warp * DIGITS + first + i])
        }
        sum += own_counts[i];
    }
    uint rank = sum_of_earlier_lanes(sum, subgroup_total);
    rank += sum_of_earlier_subgroups(subgroup_total, total);
    [[unroll]] for (uint i = 0; i < OWN_DIGITS; i++) {
        own_starts[i] = rank;
        if (first < DIGITS) {
            EACH_WARP(uint count = warp_counts[warp * DIGITS + first + i];
                      warp_counts[warp * DIGITS + first + i] = rank;
                      rank += count)
        }
    }
}

uint ranks[ITEMS];

void clear_warp_counts()
{
    [[unroll]] for (uint i = 0; i < DIGITS / WARP_SIZE; i++)
        warp_counts[WARP * DIGITS + i * WARP_SIZE + WARP_LANE] = 0;
    // This barrier is of the whole workgroup, which also keeps all loads of keys ahead of the
    // ranking.
    barrier();
}

// A key is first ranked among its warp's keys of the same digit. The upper half of such a local
// rank holds the digit, which saves a register a key. This gives the rank in the tile, once the
// warps' counts have been scanned.
uint rank_in_tile(uint local_rank)
{
    return (local_rank & 0xffffu) + warp_counts[WARP * DIGITS + (local_rank >> 16)];
}

// Replaces the digits in `ranks` with their keys' ranks. The rounds are a loop over shared memory,
// because unrolling them would cost the quick way its registers too.
void rank_by_comparing()
{
    clear_warp_counts();
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        staged[index_in_tile(i)] = ranks[i];
    [[dont_unroll]] for (uint i = 0; i < ITEMS; i++) {
        uint digit = staged[index_in_tile(i)];
        uvec2 equals = count_equals(digit);
        uint earlier = warp_counts[WARP * DIGITS + digit];
        warp_barrier();
        if (equals.x == 0)
            warp_counts[WARP * DIGITS + digit] = earlier + equals.y;
        warp_barrier();
        staged[index_in_tile(i)] = (digit << 16) + earlier + equals.x;
    }
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        ranks[i] = staged[index_in_tile(i)];
    barrier();
    scan_warp_counts();
    barrier();
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        ranks[i] = rank_in_tile(ranks[i]);
}

shared bool is_misordered;

// Does the same in the quick way, and tells whether that came out right. To find out, each key's
// digit and index go to its rank, where they must rise from one to the next.
bool rank_by_adding()
{
    clear_warp_counts();
    if (THREAD == 0) {
        is_misordered = false;
        staged[TILE] = ~0u;
    }
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        ranks[i] = (ranks[i] << 16) + atomicAdd(warp_counts[WARP * DIGITS + ranks[i]], 1);
    barrier();
    scan_warp_counts();
    barrier();
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uint digit_and_index = ranks[i] & 0xffff0000u | index_in_tile(i);
        ranks[i] = rank_in_tile(ranks[i]);
        staged[ranks[i]] = digit_and_index;
    }
    barrier();
    // With an odd number of items, these loads have no conflicts between the memory's banks.
    bool falls = false;
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        falls = staged[THREAD * ITEMS + i] > staged[THREAD * ITEMS + i + 1] || falls;
    if (falls)
        is_misordered = true;
    barrier();
    return !is_misordered;
}

// Replaces the digits in `ranks` with their ranks, in whichever way works. Items past the tile's
// `count` keys are given the largest digit, so they stay at the end.
void rank_digits(uint count, bool may_add)
{
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        ranks[i] = has_key(i, count) ? ranks[i] : DIGITS - 1;
    if (TRIES_ADDING && may_add) {
        if (rank_by_adding())
            return;
        // Taking the digits from the keys again would make a compiler keep them all in registers.
        [[unroll]] for (uint i = 0; i < ITEMS; i++)
            ranks[i] = staged[ranks[i]] >> 16;
    }
    rank_by_comparing();
}
