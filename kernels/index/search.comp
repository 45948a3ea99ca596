// Counts the sorted elements that come before each value, by binary search.
//
// Every search takes the same steps, so a thread's searches go side by side and their loads
// overlap.
//
// dtypes: u32 u8
// option: HALF_WORDS
#version 450
#include "../sort/order.glsl"
#include "bits.glsl"
#include "walk.glsl"

layout(constant_id = 2) const uint BYTES = 4;
layout(constant_id = 5) const uint RESULT_BYTES = 4;
layout(constant_id = 6) const bool COUNTS_EQUALS = false;

STORES(0, result, RESULT_BYTES)
LOADS(1, sorted, BYTES)
LOADS(2, values, BYTES)

// Returns a low and a high word that compare as the element does. The shift drops what ordered()
// leaves above the bits of a shorter key.
uvec2 key_of(uvec4 bits)
{
    return BYTES == 8 ? uvec2(ordered(bits.xy, true), ordered(bits.xy, false))
                      : uvec2(ordered(bits.x) << 8 * (4 - min(BYTES, 4)), 0);
}

bool comes_before(uvec2 key, uvec2 value)
{
    return key.y != value.y ? key.y < value.y : COUNTS_EQUALS ? key.x <= value.x : key.x < value.x;
}

void main()
{
    find_points();
    uvec2 value[ITEMS];
    uint before[ITEMS];
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        value[i] = key_of(load_values(at[i].z));
        before[i] = 0;
    }
    // Each answer is from `before` to `before` + `open`.
    [[dont_unroll]] for (uint open = indexed_length; open > 0; open /= 2) {
        uint step = open - open / 2;
        [[unroll]] for (uint i = 0; i < ITEMS; i++) {
            uvec4 bits = load_sorted(at[i].y + (before[i] + step - 1) * indexed_stride);
            before[i] += comes_before(key_of(bits), value[i]) ? step : 0;
        }
    }
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        if (point_of(i) < point_count)
            store_result(at[i].x, uvec4(before[i], 0, 0, 0));
    }
}
