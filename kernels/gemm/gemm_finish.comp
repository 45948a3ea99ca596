#version 450
// Adds up the parts of a product, in order, and blends the sum into the output.
// dtypes: f32 f64 f16 bf16 i32 u32
#include "product.glsl"
#include "blend.glsl"

layout(constant_id = 9) const bool ALIGNED = false;

// Where `a_at` says, with rows that start at multiples of 4.
VIEW(0, readonly, NUMBER4, partial);

void main()
{
    // Here `k` counts the vectors of all the output's rows.
    uint vector = group_number() * THREADS + gl_LocalInvocationID.x, across = (n + 3) / 4;
    if (vector >= k)
        return;
    uint column = vector % across * 4, row = vector / across % m, matrix = vector / across / m;
    uint from = (matrix * parts * a_at.stride + row * a_at.leading + column) / 4;
    NUMBER4 sum = NUMBER4(0);
    for (uint part = 0; part < parts; part++)
        sum += partial[from + part * (a_at.stride / 4)];

    NUMBER new_share = parts > 0 ? SCALAR_VALUE(alpha) : NUMBER(0), old_share = SCALAR_VALUE(beta);
    uint index = out_at.first + matrix * out_at.stride + row * out_at.leading + column;
    blend_row(index, n - column, ALIGNED, new_share, sum, old_share);
}
