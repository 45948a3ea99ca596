// Writes the chirp of Bluestein's convolution, which is e^(pi i j^2 / size) for j between -size and
// size. Negative j wrap around to the end of the table, and the rest of it is zero.
//
// dtypes: f32 f64
#version 450
#extension GL_GOOGLE_include_directive : require
#include "../common/numbers.glsl"
#include "../common/workgroup.glsl"
#include "roots.glsl"

layout(local_size_x_id = 0) in;
VIEW(0, writeonly restrict, COMPLEX, chirp);
layout(push_constant) uniform Push {
    uint size, padded_size;
};

// Returns j * j modulo a number below 2^31. It goes bit by bit, since the square may need 64 bits.
uint square_modulo(uint j, uint modulus)
{
    uint square = 0;
    for (int bit = findMSB(j); bit >= 0; bit--) {
        square = min(2 * square, 2 * square - modulus);
        square += (j >> bit & 1) * j;
        square = min(square, square - modulus);
    }
    return square;
}

void main()
{
    uint index = workgroup_index() * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (index >= padded_size)
        return;
    uint j = min(index, padded_size - index);
    chirp[index] = j < size ? conjugate(root(square_modulo(j, 2 * size), 2 * size)) : COMPLEX(0);
}
