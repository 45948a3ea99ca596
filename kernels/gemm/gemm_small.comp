// Multiplies small matrices, which come in large batches, with no shared memory.
//
// Each thread computes TILE_M x 4 elements of one matrix, so a workgroup may cover many matrices.
// The threads of one matrix are neighbours, and share its inputs through the cache.
//
// dtypes: f32 f64 f16 bf16 i32 u32
// takes: epilogue
#version 450
#include "product.glsl"
#include "inputs.glsl"
const uint HELD_ROWS = TILE_M;
#include "output.glsl"

void main()
{
    uint index = workgroup_index() * THREADS + gl_LocalInvocationID.x;
    if (index >= tile_count)
        return;
    uint down = (m + TILE_M - 1) / TILE_M, across = (n + 3) / 4;
    uint column = index % across * 4, row = index / across % down * TILE_M;
    uint matrix = index / across / down;
    uint a_first = a_at.first + matrix * a_at.stride, b_first = b_at.first + matrix * b_at.stride;

    [[unroll]] for (uint i = 0; i < TILE_M; i++)
        held[i] = NUMBER4(0);
    [[dont_unroll]] for (uint k_begin = 0; k_begin < k; k_begin += TILE_K) {
        loaded_block a_loaded[TILE_K / 4], b_loaded[TILE_K / 4];
        [[unroll]] for (uint at = 0; at < TILE_K / 4; at++) {
            a_loaded[at] = load_block_a(a_first, row, k_begin + 4 * at, k);
            b_loaded[at] = load_block_b(b_first, column, k_begin + 4 * at, k);
        }
        [[unroll]] for (uint at = 0; at < TILE_K / 4; at++) {
            block rows = decode_block_a(a_loaded[at]), columns = decode_block_b(b_loaded[at]);
            [[unroll]] for (uint i = 0; i < 4 * TILE_M; i++)
                held[i / 4] += rows.steps[i % 4][i / 4] * columns.steps[i % 4];
        }
    }
    read_scalars();
    store_held(matrix, row, 1, column, false);
}
