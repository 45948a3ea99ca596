#version 450
/* Fills an array with data.h's keys or numbers. */
#extension GL_GOOGLE_include_directive : require
#include "data.h"

layout(local_size_x = 128) in;
layout(binding = 0) writeonly buffer Words { uint words[]; };
layout(push_constant) uniform Push { uint kind, seed, count; };

void main()
{
    for (uint i = gl_GlobalInvocationID.x; i < count; i += gl_NumWorkGroups.x * gl_WorkGroupSize.x) {
        if (kind == DATA_F16)
            words[i] = packHalf2x16(vec2(data_number(kind, seed, 2 * i), data_number(kind, seed, 2 * i + 1)));
        else
            words[i] = kind == DATA_F32 ? floatBitsToUint(data_number(kind, seed, i)) : data_key(seed, i);
    }
}
