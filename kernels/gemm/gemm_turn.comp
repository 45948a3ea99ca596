// Copies f32 matrices transposed, so that each new row is a whole number of TILE elements, with
// zeros at its end. Tensor cores take TF32 only in rows that run along k. Each workgroup turns one
// square tile in shared memory, so that both its reads and its writes run along rows.
//
// dtypes: f32
#version 450
#include "../common/workgroup.glsl"
#include "../common/numbers.glsl"

const uint TILE = 32, ROWS_AT_ONCE = 4;

layout(local_size_x = TILE * ROWS_AT_ONCE) in;
VIEW(0, readonly, uint, from);
VIEW(1, writeonly, uint, to);

layout(push_constant) uniform Push {
    uint first, leading, stride;
    uint rows, columns; // before the copy
    uint down, across;  // the tiles of one matrix
    uint tile_count;
};

shared uint staged[TILE][TILE + 1]; // the padding spreads a column over the banks

void main()
{
    uint tile = workgroup_index();
    if (tile >= tile_count)
        return;
    uint left = tile % across * TILE, top = tile / across % down * TILE;
    uint matrix = tile / across / down;
    uint x = gl_LocalInvocationID.x % TILE, own_row = gl_LocalInvocationID.x / TILE;
    uint loaded[TILE / ROWS_AT_ONCE];
    [[unroll]] for (uint i = 0; i < loaded.length(); i++) {
        uint row = min(top + own_row + i * ROWS_AT_ONCE, rows - 1);
        loaded[i] = from[first + matrix * stride + row * leading + min(left + x, columns - 1)];
    }
    [[unroll]] for (uint i = 0; i < loaded.length(); i++)
        staged[own_row + i * ROWS_AT_ONCE][x] = loaded[i];
    barrier();
    [[unroll]] for (uint i = 0; i < loaded.length(); i++) {
        uint y = own_row + i * ROWS_AT_ONCE;
        if (left + y < columns)
            to[(matrix * columns + left + y) * down * TILE + top + x] =
                top + x < rows ? staged[x][y] : 0;
    }
}
