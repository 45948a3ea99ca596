// Does the work of assign_tiles.comp for 4-byte elements that need no conversion, where each side
// can be accessed as aligned vec4s along its fastest axis.
//
// Each thread transposes a block of 4 x 4 in its registers, so that every access to memory is a
// whole vec4.
//
// dtypes: u32
#version 450
#extension GL_GOOGLE_include_directive : require
#include "../common/numbers.glsl"
#include "../common/workgroup.glsl"
#include "box.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint DOWN = 16;   // a tile's height in blocks
layout(constant_id = 2) const uint ACROSS = 16; // and its width

VIEW(0, writeonly restrict, uvec4, y);
VIEW(1, readonly restrict, uvec4, x);

shared uvec4 tile[4 * DOWN * ACROSS];

// Returns where one of a block's four vec4s lies in `tile`. The exclusive or puts the blocks of a
// column in different banks of shared memory.
uint shared_index(uint line, uvec2 block)
{
    return (line * ACROSS + block.x) * DOWN + (block.y ^ block.x % 8);
}

void main()
{
    if (workgroup_index() >= count)
        return;
    uvec3 place;
    uvec2 corner = locate_tile(workgroup_index(), uvec3(4 * ACROSS, 4 * DOWN, 1), false, place);
    uvec2 last = (uvec2(extents[0], extents[1]) - place.xy) / 4 - 1;
    uint id = gl_LocalInvocationID.x;

    uvec2 block = uvec2(id % ACROSS, id / ACROSS), read = min(block, last);
    uvec4 lines[4];
    [[unroll]] for (uint i = 0; i < 4; i++)
        lines[i] = x[(corner.y + (read.y * 4 + i) * strides[1].y) / 4 + read.x];
    [[unroll]] for (uint i = 0; i < 4; i++)
        tile[shared_index(i, block)] = uvec4(lines[0][i], lines[1][i], lines[2][i], lines[3][i]);
    barrier();

    block = uvec2(id / DOWN, id % DOWN);
    if (any(greaterThan(block, last)))
        return;
    [[unroll]] for (uint i = 0; i < 4; i++)
        y[(corner.x + (block.x * 4 + i) * strides[0].x) / 4 + block.y] =
            tile[shared_index(i, block)];
}
