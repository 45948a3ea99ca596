// Copies and converts elements that have no gaps on either side, and at most 8 bytes each. The work
// is divided as vec4s.glsl describes.
//
// dtypes: u32 u8
// option: HALF_WORDS
#version 450
#extension GL_GOOGLE_include_directive : require
#include "elements.glsl"
#include "vec4s.glsl"

layout(constant_id = 4) const bool ALIGNED = true; // x can be loaded as vec4s

layout(push_constant) uniform Push {
    uint count, y_first, x_first;
};

// Loads the four elements from index `at`, giving the low and the high word of each.
void load_vec4(uint at, out uvec4 low, out uvec4 high)
{
    high = uvec4(0);
    if (!ALIGNED) {
        [[unroll]] for (uint component = 0; component < 4; component++) {
            uvec2 bits = load(at + component).xy;
            low[component] = bits.x;
            high[component] = bits.y;
        }
    } else if (FROM_BITS == 8) {
        low = uvec4(x32[at / 4]) >> uvec4(0, 8, 16, 24) & 0xffu;
    } else if (FROM_BITS == 16) {
        uvec2 pairs = x64[at / 4];
        low = pairs.xxyy >> uvec4(0, 16, 0, 16) & 0xffffu;
    } else if (FROM_BITS == 32) {
        low = x128[at / 4];
    } else {
        uvec4 front = x128[at / 2], back = x128[at / 2 + 1];
        low = uvec4(front.xz, back.xz);
        high = uvec4(front.yw, back.yw);
    }
}

void store_vec4(uint vector, uvec4 low, uvec4 high)
{
    if (TO_BITS == 8) {
        uvec4 placed = (low & 0xffu) << uvec4(0, 8, 16, 24);
        y32[vector] = placed.x | placed.y | placed.z | placed.w;
    } else if (TO_BITS == 16) {
        y64[vector] = low.xz & 0xffffu | low.yw << 16;
    } else if (TO_BITS == 32) {
        y128[vector] = low;
    } else {
        y128[2 * vector] = uvec4(low.x, high.x, low.y, high.y);
        y128[2 * vector + 1] = uvec4(low.z, high.z, low.w, high.w);
    }
}

void main()
{
    if (vec4s_are_whole(y_first, count)) {
        uvec4 low[VEC4S_PER_THREAD], high[VEC4S_PER_THREAD];
        [[unroll]] for (uint nth = 0; nth < VEC4S_PER_THREAD; nth++)
            load_vec4(vec4_at(nth) * 4 - y_first + x_first, low[nth], high[nth]);
        [[unroll]] for (uint nth = 0; nth < VEC4S_PER_THREAD; nth++) {
            [[unroll]] for (uint component = 0; component < 4; component++) {
                uvec4 bits = uvec4(low[nth][component], high[nth][component], 0, 0);
                bits = convert_element(bits);
                low[nth][component] = bits.x;
                high[nth][component] = bits.y;
            }
            store_vec4(vec4_at(nth), low[nth], high[nth]);
        }
        return;
    }
    // A thread at either end of the array goes element by element.
    [[dont_unroll]] for (uint i = 0; i < VEC4S_PER_THREAD * 4; i++) {
        uint vector = vec4_at(i / 4), at = vector * 4 + i % 4;
        if (vec4_has(vector, i % 4, y_first, count))
            store(at, convert_element(load(at - y_first + x_first)));
    }
}
