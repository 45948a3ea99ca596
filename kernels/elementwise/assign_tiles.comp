// Copies and converts a view whose fastest axis is not the output's.
//
// The box's first three axes are called columns, rows and matrices. x is fastest from column to
// column, and the output from row to row. Each workgroup moves one tile through shared memory, so
// that both its reads and its writes are adjacent. A tile may hold several small matrices.
//
// dtypes: u32 u8
// option: HALF_WORDS
#version 450
#extension GL_GOOGLE_include_directive : require
#define ALIASING restrict
#include "elements.glsl"

#include "box.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 4) const uint TILE_COLUMNS = 32;
layout(constant_id = 5) const uint TILE_ROWS = 32;
layout(constant_id = 6) const uint TILE_MATRICES = 1;
const uint THREADS = gl_WorkGroupSize.x, TILE_AREA = TILE_ROWS * TILE_COLUMNS;
const uint TILE_SIZE = TILE_MATRICES * TILE_AREA, PER_THREAD = TILE_SIZE / THREADS;

// One word of padding after every PAD_INTERVAL puts the elements of a tile's column in different
// banks of shared memory. Each word of an element lies in a plane of its own.
const uint PAD_INTERVAL = TILE_COLUMNS > 32 ? TILE_COLUMNS : 32;
const uint PLANE = TILE_SIZE + TILE_SIZE / PAD_INTERVAL, WORDS = (FROM_BITS + 31) / 32;
shared uint tile[WORDS * PLANE];

// A place, here and below, is (column, row, matrix).
uint shared_index(uvec3 place)
{
    uint index = place.z * TILE_AREA + place.y * TILE_COLUMNS + place.x;
    return index + index / PAD_INTERVAL;
}

// These two give the place of a tile's element number `index`, in the order of reading and of
// writing. The sizes are powers of two, so a thread's nth place is its first plus a constant.
uvec3 read_place(uint index)
{
    return uvec3(index % TILE_COLUMNS, index / TILE_COLUMNS % TILE_ROWS, index / TILE_AREA);
}

uvec3 written_place(uint index)
{
    return uvec3(index / TILE_ROWS % TILE_COLUMNS, index % TILE_ROWS, index / TILE_AREA);
}

// Reads past an edge are clamped and not skipped, because a branch would keep the loads from
// overlapping. `last` is the last place of the box, as seen from the tile's corner.
void read_tile(uint corner, uvec3 last, const bool on_edge)
{
    uvec3 first = read_place(gl_LocalInvocationID.x);
    uvec4 loaded[PER_THREAD];
    [[unroll]] for (uint n = 0; n < PER_THREAD; n++) {
        uvec3 step = read_place(n * THREADS);
        loaded[n] = load(on_edge ? corner + distance_to(min(first + step, last)).y
                                 : corner + distance_to(first).y + distance_to(step).y);
    }
    [[unroll]] for (uint n = 0; n < PER_THREAD; n++) {
        uint index = shared_index(first) + shared_index(read_place(n * THREADS));
        [[unroll]] for (uint word = 0; word < WORDS; word++)
            tile[word * PLANE + index] = loaded[n][word];
    }
}

void write_tile(uint corner, uvec3 last, const bool on_edge)
{
    uvec3 first = written_place(gl_LocalInvocationID.x);
    [[unroll]] for (uint n = 0; n < PER_THREAD; n++) {
        uvec3 step = written_place(n * THREADS);
        uvec4 bits = uvec4(0);
        [[unroll]] for (uint word = 0; word < WORDS; word++)
            bits[word] = tile[word * PLANE + shared_index(first) + shared_index(step)];
        if (!on_edge || all(lessThanEqual(first + step, last)))
            store(corner + distance_to(first).x + distance_to(step).x, convert_element(bits));
    }
}

void move_tile(uvec2 corner, uvec3 last, const bool on_edge)
{
    read_tile(corner.y, last, on_edge);
    barrier();
    write_tile(corner.x, last, on_edge);
}

void main()
{
    if (workgroup_index() >= count)
        return;
    uvec3 extent = uvec3(TILE_COLUMNS, TILE_ROWS, TILE_MATRICES), place;
    uvec2 corner = locate_tile(workgroup_index(), extent, FROM_BITS < 32, place);
    uvec3 last = uvec3(extents[0], extents[1], extents[2]) - 1 - place;
    if (all(lessThanEqual(extent - 1, last)))
        move_tile(corner, last, false);
    else
        move_tile(corner, last, true);
}
