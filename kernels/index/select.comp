// Packs the elements whose mask is not zero, or their indices, at the start of a vector.
//
// Each workgroup takes a tile. A first launch only counts each tile's chosen elements, and the
// exclusive prefix sum of those counts tells a second launch where they go. That one lists them in
// shared memory first, so that neighbouring threads store neighbouring elements.
//
// dtypes: u32 u8
// option: HALF_WORDS
#version 450
#include "bits.glsl"
#undef NUMBER
#define NUMBER uint
#include "../scan/workgroup_sums.glsl"

const uint COUNT = 0, PACK_ELEMENTS = 1, PACK_INDICES = 2;
layout(constant_id = 2) const uint STAGE = COUNT;
layout(constant_id = 3) const uint ITEMS = 1; // odd, so that shared memory has no bank conflicts
layout(constant_id = 4) const uint MASK_BYTES = 4;
layout(constant_id = 5) const uint BYTES = 4; // of an element of the result

const uint TILE = THREADS * ITEMS;

layout(push_constant) uniform Push {
    uint element_count, tile_count;
    uint mask_first, x_first;
    uint mask_sign; // for floats, the sign bit in the top word, which does not count
    uint out_origin, out_stride, out_length;
    uint count_first, count_words; // in words
};

STORES(0, result, BYTES)
VIEW(1, writeonly, uint, count);
LOADS(2, x, BYTES)
LOADS(3, mask, MASK_BYTES)
VIEW(4, , uint, tile_counts);

shared uint staged[TILE]; // first whether each element is chosen, and then the list of those

bool is_chosen(uint element)
{
    uvec2 bits = load_mask(mask_first + min(element, element_count - 1)).xy;
    bits &= MASK_BYTES == 8 ? uvec2(~0u, ~mask_sign) : uvec2(~mask_sign);
    return bits != uvec2(0) && element < element_count;
}

void main()
{
    uint tile = workgroup_index(), start = tile * TILE;
    if (tile >= tile_count)
        return;
    uint chosen = 0, total; // a bit for each of the thread's items
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        chosen |= uint(is_chosen(start + i * THREADS + THREAD)) << i;
    if (STAGE == COUNT) {
        sum_of_earlier_subgroups(bitCount(chosen), total);
        if (THREAD == 0)
            tile_counts[tile] = total;
        return;
    }

    // The items were loaded across the threads, but are ranked as consecutive ones.
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        staged[i * THREADS + THREAD] = chosen >> i & 1;
    barrier();
    chosen = 0;
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        chosen |= staged[THREAD * ITEMS + i] << i;
    uint rank = sum_of_earlier_subgroups(bitCount(chosen), total);
    for (; chosen != 0; chosen &= chosen - 1)
        staged[rank++] = start + THREAD * ITEMS + findLSB(chosen);
    barrier();

    uint before = tile == 0 ? 0 : tile_counts[tile];
    uint fitting = min(total, out_length - min(before, out_length));
    for (uint nth = THREAD; nth < fitting; nth += THREADS) {
        store_result(out_origin + (before + nth) * out_stride,
                     STAGE == PACK_INDICES ? uvec4(staged[nth], 0, 0, 0)
                                           : load_x(x_first + staged[nth]));
    }
    if (tile == tile_count - 1 && THREAD < count_words)
        count[count_first + THREAD] = THREAD == 0 ? before + total : 0;
}
