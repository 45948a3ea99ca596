// Copies matrices so that each row is a whole number of 16-byte vectors, with zeros at its end, as
// the kernels for tensor cores need them. Each thread writes one vector. The sizes count units of
// two bytes, so that one variant serves every dtype.
//
// dtypes: f16
#version 450
#include "../common/workgroup.glsl"
#include "../common/numbers.glsl"

layout(local_size_x = 128) in;
VIEW(0, readonly, uint16_t, from);
VIEW(1, writeonly, uvec4, to);

layout(push_constant) uniform Push {
    uint first, leading, stride;
    uint rows, columns;
    uint row_vectors, vector_count; // vectors in one padded row, and in the whole copy
};

void main()
{
    uint vector = workgroup_index() * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (vector >= vector_count)
        return;
    uint column = vector % row_vectors * 8, row = vector / row_vectors;
    uint index = first + row / rows * stride + row % rows * leading + column;
    uvec4 eight = uvec4(0);
    [[unroll]] for (uint i = 0; i < 8; i++) {
        if (column + i < columns)
            eight[i / 2] |= uint(from[index + i]) << i % 2 * 16;
    }
    to[vector] = eight;
}
