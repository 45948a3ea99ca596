// Moves keys and values to their places for one pass of the radix sort. This is the body of
// sort_scatter.comp and sort_scatter_narrow.comp.
//
// Each workgroup takes a run of tiles. It first sorts a tile by the digit in shared memory, so that
// neighbouring threads then store to neighbouring addresses. With ONE_TILE, a single workgroup does
// all the passes in shared memory.
#include "keys.glsl"
#include "ranks.glsl"

layout(constant_id = 5) const uint VALUE_WORDS = 0; // 0 without values, 2 for 8 bytes, else 1
layout(constant_id = 6) const bool ONE_TILE = false;

#if defined(NARROW_VALUES)
#extension GL_EXT_shader_16bit_storage : require
#define STORED_WORD uint16_t
#else
#define STORED_WORD uint
#endif

VIEW(0, writeonly, STORED_KEY, out_keys);
// If this were readonly, NVIDIA's compiler would delay each load until the round that ranks its
// key, and wait for it there.
VIEW(1, , STORED_KEY, keys);
VIEW(2, writeonly, STORED_WORD, out_values);
VIEW(2, writeonly, uvec2, out_values64);
VIEW(3, readonly, STORED_WORD, values);
VIEW(3, readonly, uvec2, values64);
VIEW(4, readonly, uint, offsets); // the exclusive prefix sum of sort_count.comp's counts

shared uint output_shifts[DIGITS]; // by digit: an index in the output, less that in the sorted tile

uvec2 value[ITEMS];

// Moves one word of every item to the item's rank, through shared memory.
#define REORDER(word)                           \
    [[unroll]] for (uint i = 0; i < ITEMS; i++) \
        staged[ranks[i]] = word;                \
    barrier();                                  \
    [[unroll]] for (uint i = 0; i < ITEMS; i++) \
        word = staged[index_in_tile(i)]

void reorder()
{
    REORDER(key[i].x);
#if defined(DTYPE_f64)
    barrier();
    REORDER(key[i].y);
#endif
    [[unroll]] for (uint word = 0; word < VALUE_WORDS; word++) {
        barrier();
        REORDER(value[i][word]);
    }
}

// An item past the end reads the tile's first key instead, so that the loads need no branch.
void load_keys(uint start, uint count)
{
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        key[i] = KEY(keys[keys_first + start + (has_key(i, count) ? index_in_tile(i) : 0)]);
}

void load_values(uint start, uint count)
{
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uint at = values_first + start + (has_key(i, count) ? index_in_tile(i) : 0);
        if (VALUE_WORDS == 1)
            value[i].x = uint(values[at]);
        if (VALUE_WORDS == 2)
            value[i] = values64[at];
    }
}

void store(uint count)
{
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uint to = index_in_tile(i) + (ONE_TILE ? 0 : output_shifts[digit_of(key[i], first_shift)]);
        if (has_key(i, count)) {
            out_keys[out_first + to] = STORED_KEY(key[i]);
            if (VALUE_WORDS == 1)
                out_values[out_values_first + to] = STORED_WORD(value[i].x);
            if (VALUE_WORDS == 2)
                out_values64[out_values_first + to] = value[i];
        }
    }
}

void sort_one_tile()
{
    load_keys(0, key_count);
    load_values(0, key_count);
    [[dont_unroll]] for (uint shift = 0; shift < KEY_BITS; shift += DIGIT_BITS) {
        rank_keys(shift, key_count, true);
        reorder();
    }
    store(key_count);
}

uint next[OWN_DIGITS]; // where the next key of each of this thread's own digits goes in the output

void scatter_tile(uint start, uint count, bool is_full)
{
    load_keys(start, count);
    // Only the array's last tile can be partial, so it is not worth the code of both ways to rank.
    rank_keys(first_shift, count, is_full);
    load_values(start, count);
    [[unroll]] for (uint i = 0; i < OWN_DIGITS; i++) {
        if (THREAD < DIGITS)
            output_shifts[THREAD * OWN_DIGITS + i] = next[i] - own_starts[i];
        next[i] += own_counts[i];
    }
    reorder();
    store(count);
}

void scatter_run(uint workgroup)
{
    [[unroll]] for (uint i = 0; i < OWN_DIGITS; i++)
        next[i] = offsets[(THREAD * OWN_DIGITS + i) % DIGITS * workgroup_count + workgroup];
    uint start = workgroup * workgroup_keys, end = start + min(workgroup_keys, key_count - start);
    [[dont_unroll]] for (; start + TILE <= end; start += TILE)
        scatter_tile(start, TILE, true);
    if (start < end)
        scatter_tile(start, end - start, false);
}

void main()
{
    if (ONE_TILE)
        sort_one_tile();
    else if (workgroup_index() < workgroup_count)
        scatter_run(workgroup_index());
}
