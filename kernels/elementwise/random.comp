// Fills an array with uniform or normal random numbers.
//
// Each thread computes one 128-bit block of the counter-based generator Philox-4x32-10 (Salmon and
// others, SC 2011). From it, the thread makes four elements, or two if each takes 64 bits.
//
// dtypes: f32 f64 f16 bf16 i32 u32
#version 450
#extension GL_GOOGLE_include_directive : require
#include "../common/numbers.glsl"
#include "../common/workgroup.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint PER_BLOCK = 4;
layout(constant_id = 2) const bool NORMAL = false;
layout(constant_id = 3) const bool READS_COUNTER = false;

layout(push_constant) uniform Push {
    uvec2 seed, start;                   // 64-bit numbers, low word first
    uvec2 base, spread, lowest, highest; // the bits of NUMBERs, which random.c explains
    uint count, first, counter_first;
};

ARRAY(0, writeonly, y);
layout(binding = 1) readonly buffer Counters { uvec2 counters[]; };

uvec2 add_wide(uvec2 one, uvec2 other)
{
    uint carry, low = uaddCarry(one.x, other.x, carry);
    return uvec2(low, one.y + other.y + carry);
}

uvec4 philox(uvec4 words, uvec2 key)
{
    [[unroll]] for (int i = 0; i < 10; i++) {
        uvec2 high, low;
        umulExtended(uvec2(0xd2511f53u, 0xcd9e8d57u), words.xz, high, low);
        words = uvec4(high.y ^ words.y ^ key.x, low.y, high.x ^ words.w ^ key.y, low.x);
        key += uvec2(0x9e3779b9u, 0xbb67ae85u);
    }
    return words;
}

#if defined(IS_INTEGER)
// Scales random words to the range, by taking the high word of their product with `spread`, which
// is the number of values. A range of all 2^32 values wraps `spread` to 0.
NUMBER4 elements(uvec4 words)
{
    uvec4 high, low;
    umulExtended(words, uvec4(spread.x), high, low);
    if (PER_BLOCK == 2)
        high.xy = high.yw + uvec2(lessThan(low.yw + high.xz, low.yw));
    return NUMBER4(base.x + (spread.x == 0 ? words : high));
}
#else
#include <millrace/math.glsl>

#if defined(DTYPE_f64)
// fractions() gives uniform numbers from 0 up to 1, of 53 random bits in f64 and 24 in f32.
#define number_of packDouble2x32
dvec4 fractions(uvec4 words)
{
    return dvec4((dvec2(words.yw) + dvec2(words.xz >> 11) / 2097152.0lf) / 4294967296.0lf, 0, 0);
}
#else
#define number_of(bits) uintBitsToFloat(bits.x)
vec4 fractions(uvec4 words)
{
    return vec4(words >> 8) / 16777216.0;
}
#endif

// Turns two uniform numbers into two normal ones, by the Box-Muller transform.
void make_normal(inout NUMBER one, inout NUMBER other)
{
    NUMBER radius = sqrt(-2 * millrace_logarithm_(1 - one)), quarters = roundEven(4 * other);
    const NUMBER HALF_PI = NUMBER(1.5707963267948966lf);
    NUMBER angle = (4 * other - quarters) * HALF_PI;
    one = radius * millrace_sine_(angle, uint(quarters) + 1);
    other = radius * millrace_sine_(angle, uint(quarters));
}

NUMBER4 elements(uvec4 words)
{
    NUMBER4 drawn = fractions(words);
    if (NORMAL) {
        make_normal(drawn.x, drawn.y);
        if (PER_BLOCK == 4)
            make_normal(drawn.z, drawn.w);
        return number_of(base) + number_of(spread) * drawn;
    }
    // `spread` is half the range's width, because the whole width might overflow.
    precise NUMBER4 part = number_of(spread) * drawn, sum = number_of(base) + part + part;
    return clamp(sum, number_of(lowest), number_of(highest));
}
#endif

void main()
{
    uint block = workgroup_index() * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    uvec2 position = READS_COUNTER ? add_wide(start, counters[counter_first]) : start;
    uint skipped = position.x % PER_BLOCK; // elements of the first block that come before the array
    if (block > (skipped + count - 1) / PER_BLOCK)
        return;
    // Positions in the sequence wrap at 2^64. Philox's counter is the position over PER_BLOCK.
    position = add_wide(position, uvec2(block * PER_BLOCK, 0));
    const uint SHIFT = PER_BLOCK == 4 ? 2 : 1;
    uvec2 counter = uvec2(position.x >> SHIFT | position.y << (32 - SHIFT), position.y >> SHIFT);
    NUMBER4 made = elements(philox(uvec4(counter, 0, 0), seed));
    // For skipped elements this wraps below 0, and so fails the tests against `count`.
    uint at = block * PER_BLOCK - skipped;
    if (PER_BLOCK == 4 && (first + at) % 4 == 0 && at < count && count - at >= 4) {
        y4[(first + at) / 4] = encode4(made);
        return;
    }
    [[unroll]] for (uint component = 0; component < PER_BLOCK; component++) {
        if (at + component < count)
            y[first + at + component] = encode(made[component]);
    }
}
