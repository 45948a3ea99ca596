// Moves a tile through shared memory, so that both the reads and the writes run along rows. It
// moves bits, so a variant serves every dtype of its size.
// dtypes: f16 u32 u64
#version 450
#extension GL_GOOGLE_include_directive : require
#include "../common/numbers.glsl"
#include "../common/groups.glsl"

#if defined(DTYPE_u64)
#define BITS uvec2
#define ELEMENT uvec2
#else
#define BITS uint
#define ELEMENT STORED
#endif

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint TILE_MATRICES = 1;
layout(constant_id = 2) const uint TILE_ROWS = 32;
layout(constant_id = 3) const uint TILE_COLUMNS = 32;
const uint THREADS = gl_WorkGroupSize.x, TILE_AREA = TILE_ROWS * TILE_COLUMNS;
const uint TILE_SIZE = TILE_MATRICES * TILE_AREA, EACH = TILE_SIZE / THREADS;

// A gap after each run puts the elements of a column in different banks.
const uint RUN = TILE_COLUMNS > 32 ? TILE_COLUMNS : 32;
shared BITS tile[TILE_SIZE + TILE_SIZE / RUN];

VIEW(0, writeonly restrict, ELEMENT, result);
VIEW(1, readonly restrict, ELEMENT, x);
layout(push_constant) uniform Push {
    uint result_first, x_first;
    uint matrices, rows, columns;
    uint tiles_down, tiles_across;
};

// Places are (column, row, matrix) of x.
uint slot_of(uvec3 place)
{
    uint index = place.z * TILE_AREA + place.y * TILE_COLUMNS + place.x;
    return index + index / RUN;
}

uvec3 nth_read(uint n)
{
    uint index = n * THREADS + gl_LocalInvocationID.x;
    return uvec3(index % TILE_COLUMNS, index / TILE_COLUMNS % TILE_ROWS, index / TILE_AREA);
}

uvec3 nth_written(uint n)
{
    uint index = n * THREADS + gl_LocalInvocationID.x;
    return uvec3(index / TILE_ROWS % TILE_COLUMNS, index % TILE_ROWS, index / TILE_AREA);
}

void main()
{
    uint group = group_number(), strip = group / tiles_down;
    uvec3 size = uvec3(columns, rows, matrices);
    uvec3 corner = uvec3(strip % tiles_across, group % tiles_down, strip / tiles_across) *
                   uvec3(TILE_COLUMNS, TILE_ROWS, TILE_MATRICES);

    // Reads past an edge are clamped, because a branch would keep them from overlapping.
    BITS held[EACH];
    [[unroll]] for (uint n = 0; n < EACH; n++) {
        uvec3 at = min(corner + nth_read(n), size - 1);
        held[n] = BITS(x[x_first + (at.z * rows + at.y) * columns + at.x]);
    }
    [[unroll]] for (uint n = 0; n < EACH; n++)
        tile[slot_of(nth_read(n))] = held[n];
    barrier();
    [[unroll]] for (uint n = 0; n < EACH; n++) {
        uvec3 at = corner + nth_written(n);
        BITS bits = tile[slot_of(nth_written(n))];
        if (all(lessThan(at, size)))
            result[result_first + (at.z * columns + at.x) * rows + at.y] = ELEMENT(bits);
    }
}
