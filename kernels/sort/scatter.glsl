// Moves keys and values to their places for one pass of the radix sort. This is the body of
// sort_scatter.comp and sort_scatter_narrow.comp.
//
// Each workgroup takes a run of tiles. It first sorts a tile by the digit in shared memory, so that
// neighbouring threads then store to neighbouring addresses. With ONE_TILE, each workgroup has
// whole lines, and does all their passes in shared memory.
#include "keys.glsl"
#include "ranks.glsl"

layout(constant_id = 5) const uint VALUE_WORDS = 0; // 0 without values, 2 for 8 bytes, else 1
layout(constant_id = 6) const bool ONE_TILE = false;
layout(constant_id = 8) const bool HAS_FLAGS = false; // a plain sort does not pay for testing them

const uint NUMBERS_KEYS = 1; // a key's value is its index in its line, and is not loaded
const uint DROPS_KEYS = 2, DROPS_VALUES = 4; // they are not stored

bool has_flag(uint flag)
{
    return HAS_FLAGS && (flags & flag) != 0;
}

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

KEY key[ITEMS];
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
#if defined(DTYPE_u64)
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

// With ONE_TILE, the tile goes to `start` as it is.
void store(uint start, uint count)
{
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uint to = index_in_tile(i);
        to += ONE_TILE ? start : output_shifts[digit_of(key[i], first_shift)];
        if (has_key(i, count)) {
            if (!has_flag(DROPS_KEYS))
                out_keys[out_first + to] = STORED_KEY(key[i]);
            if (VALUE_WORDS == 1 && !(ONE_TILE && has_flag(DROPS_VALUES)))
                out_values[out_values_first + to] = STORED_WORD(value[i].x);
            if (VALUE_WORDS == 2)
                out_values64[out_values_first + to] = value[i];
        }
    }
}

// The lines of a tile are sorted all together, and then parted again by further passes whose digits
// are those of the line's number. That number travels in the upper half of the value.
void sort_one_tile(uint workgroup)
{
    uint start = workgroup * workgroup_keys, count = min(workgroup_keys, key_count - start);
    bool numbers = has_flag(NUMBERS_KEYS);
    uint line_bits = numbers ? findMSB((count - 1) / line_length) + 1 : 0;
    load_keys(start, count);
    if (numbers) {
        [[unroll]] for (uint i = 0; i < ITEMS; i++)
            value[i].x = index_in_tile(i) / line_length << 16 | index_in_tile(i) % line_length;
    } else {
        load_values(start, count);
    }
    [[dont_unroll]] for (uint shift = first_shift; shift < end_shift + line_bits;
                         shift += DIGIT_BITS) {
        [[unroll]] for (uint i = 0; i < ITEMS; i++) {
            ranks[i] = numbers && shift >= end_shift
                           ? (value[i].x >> 16 + shift - end_shift) % DIGITS
                           : digit_of(key[i], shift);
        }
        rank_digits(count, true);
        reorder();
    }
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        value[i].x &= numbers ? 0xffffu : ~0u;
    store(start, count);
}

uint next[OWN_DIGITS]; // where the next key of each of this thread's own digits goes in the output

void scatter_tile(uint line_start, uint start, uint count, bool is_full)
{
    load_keys(start, count);
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        ranks[i] = digit_of(key[i], first_shift);
    // Only a line's last tile can be partial, so it is not worth the code of both ways to rank.
    rank_digits(count, is_full);
    if (has_flag(NUMBERS_KEYS)) {
        [[unroll]] for (uint i = 0; i < ITEMS; i++)
            value[i].x = start - line_start + index_in_tile(i);
    } else {
        load_values(start, count);
    }
    [[unroll]] for (uint i = 0; i < OWN_DIGITS; i++) {
        if (THREAD < DIGITS)
            output_shifts[THREAD * OWN_DIGITS + i] = next[i] - own_starts[i];
        next[i] += own_counts[i];
    }
    reorder();
    store(0, count);
}

void scatter_run(run own)
{
    [[unroll]] for (uint i = 0; i < OWN_DIGITS; i++)
        next[i] = offsets[own.first_count + (THREAD * OWN_DIGITS + i) % DIGITS * line_runs];
    uint start = own.start;
    [[dont_unroll]] for (; own.end - start >= TILE; start += TILE)
        scatter_tile(own.line_start, start, TILE, true);
    if (start < own.end)
        scatter_tile(own.line_start, start, own.end - start, false);
}

void main()
{
    if (workgroup_index() >= workgroup_count)
        return;
    if (ONE_TILE)
        sort_one_tile(workgroup_index());
    else
        scatter_run(run_of(workgroup_index()));
}
