// Finishes a split-K matrix product: adds up the partial sums, always in the same order, and
// applies alpha, beta and any epilogue. Each thread makes one vec4 of a row of the output. With no
// parts, the product is just the output times beta.
//
// dtypes: f32 f64 f16 bf16 i32 u32
// takes: epilogue
#version 450
#include "product.glsl"
const uint HELD_ROWS = 1;
#include "output.glsl"

// This kernel shares the push block of the products. It reads no input matrix, so some members
// have other meanings here.
#define partial_at a_at // where the partial sums lie; their rows start at multiples of 4
#define vec4_count k    // how many vec4s all the rows of the output have
// The epilogue's arrays have the sides of the whole output, of which m x n may be a piece.
#undef EPILOGUE_ROWS
#undef EPILOGUE_COLUMNS
#define EPILOGUE_ROWS b_at.first
#define EPILOGUE_COLUMNS b_at.leading

VIEW(3, readonly, NUMBER4, partial);

void main()
{
    uint vector = workgroup_index() * THREADS + gl_LocalInvocationID.x, across = (n + 3) / 4;
    if (vector >= vec4_count)
        return;
    uint column = vector % across * 4, row = vector / across % m, matrix = vector / across / m;
    uint from = (matrix * parts * partial_at.stride + row * partial_at.leading + column) / 4;
    NUMBER4 sum = NUMBER4(0);
    for (uint part = 0; part < parts; part++)
        sum += partial[from + part * (partial_at.stride / 4)];

    read_scalars();
    if (parts == 0)
        alpha_value = NUMBER(0);
    held[0] = sum;
    store_held(matrix, row, 1, column, true);
}
