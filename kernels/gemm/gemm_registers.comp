// Multiplies matrices of any shape and dtype, with ordinary arithmetic.
//
// Each workgroup computes one tile of the output, and each thread keeps THREAD_M x THREAD_N of its
// sums in registers. The workgroup goes along k with double buffering: while it multiplies a tile
// of each input from shared memory, the next two are being loaded.
//
// dtypes: f32 f64 f16 bf16 i32 u32
// takes: epilogue
#version 450
#include "product.glsl"
#include "inputs.glsl"
const uint HELD_ROWS = 4;
#include "output.glsl"

layout(constant_id = 7) const uint THREAD_M = 4;
layout(constant_id = 8) const uint THREAD_N = 4;
layout(constant_id = 10) const bool WHOLE_K = false; // each part of k is a multiple of TILE_K
const bool ALIGNED = A_ALIGNED && B_ALIGNED;

const uint A_LOADS = TILE_M * TILE_K / 4 / THREADS, B_LOADS = TILE_N * TILE_K / 4 / THREADS;
// The pitches count vec4s. The one of padding spreads the stores that transpose a tile over the
// banks of shared memory.
const uint A_PITCH = TILE_M / 4 + 1, B_PITCH = TILE_N / 4 + 1;
const uint A_SIZE = TILE_K * A_PITCH, B_SIZE = TILE_K * B_PITCH;
const uint ROW_VECTORS = THREAD_M / 4, COLUMN_VECTORS = THREAD_N / 4;
const uint THREADS_DOWN = TILE_M / THREAD_M, THREADS_ACROSS = TILE_N / THREAD_N;

// Two buffers, each with a tile of a and a tile of b. Every tile is stored with one row for each k,
// however its input lies in memory.
shared NUMBER4 staged[2 * (A_SIZE + B_SIZE)];

// Returns where this thread's load number `load` falls in a tile: x is the row of a or the column
// of b, and y is k.
uvec2 load_position(uint load, bool along_k, uint width)
{
    uint vector = load * THREADS + gl_LocalInvocationID.x;
    return along_k ? uvec2(vector / (TILE_K / 4), vector % (TILE_K / 4) * 4)
                   : uvec2(vector % (width / 4) * 4, vector / (width / 4));
}

// Defines two functions for an input. start_NAME returns the index that a load starts at, and
// load_NAME loads its four elements. Rows of a and columns of b past the edge repeat the last ones,
// which is harmless because their sums are never stored. A k past the end gives 0.
#define LOADER(name, along_k, wide, width, extent)                                             \
    uint start_##name(uint load, uint first, uint origin, uint k_begin)                        \
    {                                                                                          \
        uvec2 at = load_position(load, along_k, width) + uvec2(origin, k_begin);               \
        at.x = min(at.x, along_k ? extent - 1 : (extent - 1) / 4 * 4);                         \
        uint index = first + (along_k ? at.x * name##_at.leading + at.y                        \
                                      : at.y * name##_at.leading + at.x);                      \
        return ALIGNED ? index / 4 : index;                                                    \
    }                                                                                          \
    NUMBER4 load_##name(uint load, uint index, uint origin, uint k_left)                       \
    {                                                                                          \
        uvec2 at = load_position(load, along_k, width);                                        \
        NUMBER4 loaded = NUMBER4(0);                                                           \
        if (ALIGNED) {                                                                         \
            if (WHOLE_K || at.y < k_left)                                                      \
                loaded = wide ? name##_wide4[index] : decode4(name##4[index]);                 \
        } else {                                                                               \
            [[unroll]] for (uint i = 0; i < 4; i++) {                                          \
                if (along_k ? at.y + i < k_left : at.y < k_left && origin + at.x + i < extent) \
                    loaded[i] = wide ? name##_wide[index + i] : decode(name[index + i]);       \
            }                                                                                  \
        }                                                                                      \
        return loaded;                                                                         \
    }

LOADER(a, A_ALONG_K, A_WIDE, TILE_M, m)
LOADER(b, B_ALONG_K, B_WIDE, TILE_N, n)

// Stores one loaded vec4 in shared memory, transposing it if its elements run along k.
void stage(uint base, uint load, bool along_k, uint width, NUMBER4 loaded)
{
    uvec2 at = load_position(load, along_k, width);
    uint pitch = width / 4 + 1, index = base + at.y * pitch + at.x / 4;
    if (along_k) {
        [[unroll]] for (uint i = 0; i < 4; i++)
            staged[index + i * pitch][at.x % 4] = loaded[i];
    } else {
        staged[index] = loaded;
    }
}

tile own_tile;
uint a_next[A_LOADS], b_next[B_LOADS]; // the index of each load in the next tile
NUMBER4 a_loaded[A_LOADS], b_loaded[B_LOADS];
NUMBER4 sums[THREAD_M * COLUMN_VECTORS]; // the four rows of one block after another

void load_tiles(uint k_left)
{
    [[unroll]] for (uint i = 0; i < A_LOADS; i++) {
        a_loaded[i] = load_a(i, a_next[i], own_tile.row, k_left);
        a_next[i] += (ALIGNED ? TILE_K / 4 : TILE_K) * (A_ALONG_K ? 1 : a_at.leading);
    }
    [[unroll]] for (uint i = 0; i < B_LOADS; i++) {
        b_loaded[i] = load_b(i, b_next[i], own_tile.column, k_left);
        b_next[i] += (ALIGNED ? TILE_K / 4 : TILE_K) * (B_ALONG_K ? 1 : b_at.leading);
    }
}

void stage_tiles(uint base)
{
    [[unroll]] for (uint i = 0; i < A_LOADS; i++)
        stage(base, i, A_ALONG_K, TILE_M, a_loaded[i]);
    [[unroll]] for (uint i = 0; i < B_LOADS; i++)
        stage(base + A_SIZE, i, B_ALONG_K, TILE_N, b_loaded[i]);
}

// Adds the product of the two tiles in the buffer at `base` to this thread's sums.
void multiply(uint base, uvec2 thread)
{
    [[unroll]] for (uint step = 0; step < TILE_K; step++) {
        NUMBER4 a_values[ROW_VECTORS], b_values[COLUMN_VECTORS];
        [[unroll]] for (uint i = 0; i < ROW_VECTORS; i++)
            a_values[i] = staged[base + step * A_PITCH + i * THREADS_DOWN + thread.y];
        [[unroll]] for (uint j = 0; j < COLUMN_VECTORS; j++)
            b_values[j] = staged[base + A_SIZE + step * B_PITCH + j * THREADS_ACROSS + thread.x];
        [[unroll]] for (uint i = 0; i < THREAD_M; i++) {
            [[unroll]] for (uint j = 0; j < COLUMN_VECTORS; j++)
                sums[(i / 4 * COLUMN_VECTORS + j) * 4 + i % 4] +=
                    a_values[i / 4][i % 4] * b_values[j];
        }
    }
}

// Stores the sums in blocks of 4 x 4. An epilogue may be long, so its code is there only once, and
// the loop shifts the other blocks along.
void store(uvec2 thread)
{
    read_scalars();
    [[dont_unroll]] for (uint done = 0; done < ROW_VECTORS * COLUMN_VECTORS; done++) {
        [[unroll]] for (uint i = 0; i < 4; i++)
            held[i] = sums[i];
        store_held(own_tile.slice,
                   own_tile.row + (done / COLUMN_VECTORS * THREADS_DOWN + thread.y) * 4, 1,
                   own_tile.column + (done % COLUMN_VECTORS * THREADS_ACROSS + thread.x) * 4,
                   false);
        [[unroll]] for (uint i = 4; i < THREAD_M * COLUMN_VECTORS; i++)
            sums[i - 4] = sums[i];
    }
}

void main()
{
    if (workgroup_index() >= tile_count)
        return;
    own_tile = tile_of(workgroup_index());
    // Each 32 consecutive threads take a patch of 8 x 4 in the grid of threads, so that together
    // they read few different vec4s from shared memory.
    uint id = gl_LocalInvocationID.x, patches_across = THREADS_ACROSS / 8;
    uvec2 thread = uvec2(id / 32 % patches_across * 8 + id / 2 % 8,
                         id / 32 / patches_across * 4 + id / 16 % 2 * 2 + id % 2);

    [[unroll]] for (uint i = 0; i < THREAD_M * COLUMN_VECTORS; i++)
        sums[i] = NUMBER4(0);
    [[unroll]] for (uint i = 0; i < A_LOADS; i++)
        a_next[i] = start_a(i, own_tile.a_first, own_tile.row, own_tile.k_begin);
    [[unroll]] for (uint i = 0; i < B_LOADS; i++)
        b_next[i] = start_b(i, own_tile.b_first, own_tile.column, own_tile.k_begin);

    uint base = 0, k_left = own_tile.k_end - own_tile.k_begin;
    load_tiles(k_left);
    stage_tiles(base);
    barrier();
    [[dont_unroll]] while (k_left > TILE_K) {
        k_left -= TILE_K;
        load_tiles(k_left);
        multiply(base, thread);
        base = A_SIZE + B_SIZE - base;
        stage_tiles(base);
        barrier();
    }
    multiply(base, thread);
    store(thread);
}
