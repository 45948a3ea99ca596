#version 450
// A tiled product of two SIDE x SIDE matrices, plus SALT. Each thread sums a square of results.
const uint THREADS = 8, SQUARE = 4, TILE = THREADS * SQUARE;
layout(local_size_x = THREADS, local_size_y = THREADS) in;
layout(binding = 0) readonly buffer Left { uint left[]; };
layout(binding = 1) readonly buffer Right { uint right[]; };
layout(binding = 2) writeonly buffer Product { uint product[]; };

shared uint left_tile[TILE][TILE], right_tile[TILE][TILE];

void main()
{
    uvec2 corner = gl_WorkGroupID.xy * TILE;
    uvec2 own = gl_LocalInvocationID.xy * SQUARE;
    uint sums[SQUARE][SQUARE];
    for (uint y = 0; y < SQUARE; y++)
        for (uint x = 0; x < SQUARE; x++)
            sums[y][x] = SALT;

    for (uint start = 0; start < SIDE; start += TILE) {
        for (uint y = own.y; y < own.y + SQUARE; y++) {
            for (uint x = own.x; x < own.x + SQUARE; x++) {
                left_tile[y][x] = left[(corner.y + y) * SIDE + start + x];
                right_tile[y][x] = right[(start + y) * SIDE + corner.x + x];
            }
        }
        barrier();
        for (uint k = 0; k < TILE; k++)
            for (uint y = 0; y < SQUARE; y++)
                for (uint x = 0; x < SQUARE; x++)
                    sums[y][x] += left_tile[own.y + y][k] * right_tile[k][own.x + x];
        barrier();
    }

    for (uint y = 0; y < SQUARE; y++)
        for (uint x = 0; x < SQUARE; x++)
            product[(corner.y + own.y + y) * SIDE + corner.x + own.x + x] = sums[y][x];
}
