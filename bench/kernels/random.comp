#version 450
/* Fills an array with data.h's keys or numbers. */
#extension GL_GOOGLE_include_directive : require
#include "data.h"

layout(local_size_x = 128) in;
layout(binding = 0) writeonly buffer Words { uint words[]; };
layout(push_constant) uniform Push { uint kind, seed, count; };

uint bits_of(uint index)
{
    return floatBitsToUint(data_number(kind, seed, index));
}

uint word_at(uint i)
{
    if (kind == DATA_F16)
        return packHalf2x16(
            vec2(data_number(kind, seed, 2 * i), data_number(kind, seed, 2 * i + 1)));
    if (kind == DATA_BF16)
        return bits_of(2 * i) >> 16 | bits_of(2 * i + 1);
    if (kind == DATA_F64) { /* widened by hand, so that the other rows need no doubles */
        uint bits = bits_of(i / 2), magnitude = bits & 0x7fffffffu;
        uint high = (bits - magnitude) | ((magnitude >> 3) + ((1023 - 127) << 20));
        return magnitude == 0 ? 0 : i % 2 == 0 ? bits << 29 : high;
    }
    if (kind == DATA_INDICES)
        return data_key(seed, i) % count;
    return kind == DATA_F32 ? bits_of(i) : data_key(seed, i);
}

void main()
{
    for (uint i = gl_GlobalInvocationID.x; i < count; i += gl_NumWorkGroups.x * gl_WorkGroupSize.x)
        words[i] = word_at(i);
}
