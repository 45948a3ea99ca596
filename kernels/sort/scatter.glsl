// One pass of the sort. A tile is first sorted by the digit in shared memory, so that neighbouring
// threads store to neighbouring places. An array of one tile goes through all passes right there.
#include "keys.glsl"
#include "ranks.glsl"

layout(constant_id = 5) const uint VALUE_WORDS = 0;
layout(constant_id = 6) const bool ONE_TILE = false;

#if defined(NARROW_VALUES)
#extension GL_EXT_shader_16bit_storage : require
#define STORED_WORD uint16_t
#else
#define STORED_WORD uint
#endif

BINDING(0, writeonly, STORED_KEY, out_keys);
// Not readonly: NVIDIA's compiler would put off each load until its round, and wait for it there.
BINDING(1, , STORED_KEY, keys);
BINDING(2, writeonly, STORED_WORD, out_values);
BINDING(2, writeonly, uvec2, out_wide_values);
BINDING(3, readonly, STORED_WORD, values);
BINDING(3, readonly, uvec2, wide_values);
BINDING(4, readonly, uint, offsets); // the running sum of sort_count's counts

shared uint staged[TILE];
shared uint moves[DIGITS]; // from a place in the sorted tile to that in the output

uvec2 value[ITEMS];

// Moves one word of every item to its rank.
#define REORDER(word)                           \
    [[unroll]] for (uint i = 0; i < ITEMS; i++) \
        staged[ranks[i]] = word;                \
    barrier();                                  \
    [[unroll]] for (uint i = 0; i < ITEMS; i++) \
        word = staged[place_of(i)]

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

// A place with no key reads the first one, which spares the loads a branch.
void load_keys(uint start, uint count)
{
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        key[i] = KEY(keys[keys_first + start + (has_key(i, count) ? place_of(i) : 0)]);
}

void load_values(uint start, uint count)
{
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uint at = values_first + start + (has_key(i, count) ? place_of(i) : 0);
        if (VALUE_WORDS == 1)
            value[i].x = uint(values[at]);
        if (VALUE_WORDS == 2)
            value[i] = wide_values[at];
    }
}

void store(uint count)
{
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uint to = place_of(i) + (ONE_TILE ? 0 : moves[digit_of(key[i], first_shift)]);
        if (has_key(i, count)) {
            out_keys[out_first + to] = STORED_KEY(key[i]);
            if (VALUE_WORDS == 1)
                out_values[out_values_first + to] = STORED_WORD(value[i].x);
            if (VALUE_WORDS == 2)
                out_wide_values[out_values_first + to] = value[i];
        }
    }
}

void sort_one_tile()
{
    load_keys(0, key_count);
    load_values(0, key_count);
    [[dont_unroll]] for (uint shift = 0; shift < KEY_BITS; shift += DIGIT_BITS) {
        rank_keys(shift, key_count);
        reorder();
    }
    store(key_count);
}

uint next[OWN_DIGITS]; // in the output, for this thread's own digits

void scatter_tile(uint start, uint count)
{
    load_keys(start, count);
    rank_keys(first_shift, count);
    load_values(start, count);
    [[unroll]] for (uint i = 0; i < OWN_DIGITS; i++) {
        if (THREAD < DIGITS)
            moves[THREAD * OWN_DIGITS + i] = next[i] - own_starts[i];
        next[i] += own_counts[i];
    }
    reorder();
    store(count);
}

void scatter_run(uint group)
{
    [[unroll]] for (uint i = 0; i < OWN_DIGITS; i++)
        next[i] = offsets[(THREAD * OWN_DIGITS + i) % DIGITS * group_count + group];
    uint start = group * group_keys, end = start + min(group_keys, key_count - start);
    [[dont_unroll]] for (; start + TILE <= end; start += TILE)
        scatter_tile(start, TILE);
    if (start < end)
        scatter_tile(start, end - start);
}

void main()
{
    if (ONE_TILE)
        sort_one_tile();
    else if (group_number() < group_count)
        scatter_run(group_number());
}
