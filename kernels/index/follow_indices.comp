// Follows each index to its place in the indexed array, and does one of several things there.
//
// A gather and a sum of integers are done at once. For other scatters the order matters, so their
// places are only listed, for buckets.glsl.
//
// dtypes: u32 u8
// option: HALF_WORDS
#version 450
#include "bits.glsl"
#include "walk.glsl"

const uint GATHER = 0;
const uint ADD_INTEGERS = 1;
const uint LIST_PLACES = 2;
const uint LIST_VALUES = 3;  // the places, and in `to` the values
const uint LIST_SOURCES = 4; // the places, and in `to` the values' indices in their binding

layout(constant_id = 2) const uint ACTION = GATHER;
layout(constant_id = 3) const uint BYTES = 4;
layout(constant_id = 4) const uint INDEX_BYTES = 4;
layout(constant_id = 5) const bool INDEX_IS_SIGNED = false;

STORES(0, to, BYTES)
VIEW(0, , uint, sums);
LOADS(1, from, BYTES)
LOADS(2, indices, INDEX_BYTES)
VIEW(3, writeonly, uint, places);

const uint NOWHERE = ~0u;

// Returns how far along the indexed axis an index is. That is past its end for any index out of
// range: a negative one comes below the length only if adding the length carries.
uint position_of(uvec2 index)
{
    if (INDEX_BYTES == 4)
        index.y = INDEX_IS_SIGNED ? uint(int(index.x) >> 31) : 0;
    return index.y == 0                      ? index.x
           : INDEX_IS_SIGNED && index.y == ~0u ? index.x + indexed_length
                                             : NOWHERE;
}

// The two words of a 64-bit sum are added separately. Each carry is seen by exactly one thread, so
// the sum is right once all are done.
void add_integer(uint place, uvec2 value)
{
    if (BYTES == 4) {
        atomicAdd(sums[place], value.x);
        return;
    }
    uint old = atomicAdd(sums[2 * place], value.x);
    uint high = value.y + uint(old + value.x < old);
    if (high != 0)
        atomicAdd(sums[2 * place + 1], high);
}

void main()
{
    find_points();
    uint place[ITEMS];
    uvec4 bits[ITEMS];
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        uint position = position_of(load_indices(at[i].z).xy);
        place[i] = position < indexed_length ? at[i].y + position * indexed_stride : NOWHERE;
    }
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        bits[i] = uvec4(0);
        if (ACTION == GATHER && place[i] != NOWHERE)
            bits[i] = load_from(place[i]);
        if (ACTION == ADD_INTEGERS || ACTION == LIST_VALUES)
            bits[i] = load_from(at[i].x);
    }
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        if (point_of(i) < point_count) {
            uint point = earlier_points + point_of(i);
            if (ACTION == GATHER)
                store_to(at[i].x, bits[i]);
            if (ACTION == ADD_INTEGERS && place[i] != NOWHERE)
                add_integer(place[i], bits[i].xy);
            if (ACTION >= LIST_PLACES)
                places[point] = place[i];
            if (ACTION == LIST_VALUES)
                store_to(point, bits[i]);
            if (ACTION == LIST_SOURCES)
                to_32[point] = at[i].x;
        }
    }
}
