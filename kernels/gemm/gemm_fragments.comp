// Multiplies f16 or bf16 matrices with KHR_cooperative_matrix, summing in f32.
//
// A fragment is one cooperative matrix: a small square that a subgroup holds in its registers. Each
// workgroup computes one tile of the output, and each of its subgroups one block of fragments of
// that tile. The workgroup goes along k, with a tile of each input in shared memory. While it
// multiplies those, the next two are being loaded into registers.
//
// dtypes: f16 bf16
// needs: KHR_COOPERATIVE_MATRIX
// bf16 needs: EXT_BFLOAT16
// takes: epilogue
#version 450
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_cooperative_matrix : require
#if defined(DTYPE_f16)
#define NATIVE_F16
#define ELEMENT float16_t
#else
#extension GL_EXT_bfloat16 : require
#define ELEMENT bfloat16_t
#endif
#include "product.glsl"

layout(constant_id = 7) const uint BLOCK_M = 16; // the size of a subgroup's block
layout(constant_id = 8) const uint BLOCK_N = 16;
layout(constant_id = 10) const bool WHOLE = false; // no tile crosses a matrix's edge
layout(constant_id = 11) const uint FRAGMENT = 16; // the side of a fragment
const uint LANES = THREADS / (TILE_M / BLOCK_M * TILE_N / BLOCK_N);
const uint HELD_ROWS = FRAGMENT * BLOCK_N / 4 / LANES;
#include "output.glsl"

// The inputs are read as 16-byte vectors of eight elements, and the widths and pitches below count
// such vectors. If a row ends inside a vector, the rest of that vector is zeros.
VIEW(3, readonly, uvec4, a);
VIEW(4, readonly, uvec4, b);

const uint A_WIDTH = (A_ALONG_K ? TILE_K : TILE_M) / 8, A_HEIGHT = A_ALONG_K ? TILE_M : TILE_K;
const uint B_WIDTH = (B_ALONG_K ? TILE_K : TILE_N) / 8, B_HEIGHT = B_ALONG_K ? TILE_N : TILE_K;
// The padding at the end of each row spreads a fragment's rows over the banks of shared memory.
const uint A_PITCH = A_WIDTH + 1, B_PITCH = B_WIDTH + 1, SUMS_PITCH = BLOCK_N / 4 + 2;
const uint A_SIZE = A_HEIGHT * A_PITCH;
const uint A_LOADS = A_WIDTH * A_HEIGHT / THREADS, B_LOADS = B_WIDTH * B_HEIGHT / THREADS;
const uint DOWN = BLOCK_M / FRAGMENT, ACROSS = BLOCK_N / FRAGMENT, STEPS = TILE_K / FRAGMENT;
// With few fragments the time goes to waiting for memory, so the next loads start as soon as their
// registers are free. With many, that would only delay the multiplying.
const bool LOADS_EARLY = DOWN * ACROSS <= 2;
// With the most fragments, the last step's products take long enough to hide the staging of the
// next tiles.
const bool STAGES_EARLY = DOWN * ACROSS == 16;

#define FRAGMENT_OF(type, use) \
    coopmat<type, gl_ScopeSubgroup, FRAGMENT, FRAGMENT, gl_MatrixUse##use>
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor

// The tile of a, then that of b. At the end it holds a strip of sums for each subgroup.
const uint TILES_SIZE = A_SIZE + B_HEIGHT * B_PITCH;
const uint STRIPS_SIZE = THREADS / LANES * FRAGMENT * SUMS_PITCH;
shared uvec4 staged[TILES_SIZE > STRIPS_SIZE ? TILES_SIZE : STRIPS_SIZE];
tile own_tile;
uvec2 block; // the subgroup's column and row in the tile
uvec4 a_loaded[A_LOADS], b_loaded[B_LOADS];
FRAGMENT_OF(ELEMENT, A) a_fragments[DOWN];
FRAGMENT_OF(ELEMENT, B) b_fragments[ACROSS];
FRAGMENT_OF(float, Accumulator) sums[DOWN * ACROSS];

// Returns where this thread's load number `load` falls in a tile that is `width` vectors wide: x is
// the vector, and y the row.
uvec2 load_position(uint load, uint width)
{
    uint id = gl_LocalInvocationID.x;
    return uvec2(id % width, load * (THREADS / width) + id / width);
}

// Defines load_a or load_b, which loads this thread's vectors of the input's tile at `k_begin` into
// registers. Whatever is past the matrix's edge becomes zero.
#define LOADER(name, loads, width, along_k, origin, extent)                                  \
    void load_##name(uint k_begin)                                                           \
    {                                                                                        \
        uvec2 corner = along_k ? uvec2(k_begin / 8, origin) : uvec2(origin / 8, k_begin);    \
        uvec2 end = along_k ? uvec2(own_tile.k_end, extent) : uvec2(extent, own_tile.k_end); \
        uvec2 first = corner + load_position(0, width);                                      \
        uint pitch = name##_at.leading / 8;                                                  \
        uint index = own_tile.name##_first / 8 + first.y * pitch + first.x;                  \
        uint rows = first.x * 8 < end.x ? end.y - min(end.y, first.y) : 0;                   \
        [[unroll]] for (uint i = 0; i < loads; i++) {                                        \
            uint down = i * (THREADS / width);                                               \
            name##_loaded[i] = uvec4(0);                                                     \
            if (WHOLE || down < rows)                                                        \
                name##_loaded[i] = name[index + down * pitch];                               \
        }                                                                                    \
    }

LOADER(a, A_LOADS, A_WIDTH, A_ALONG_K, own_tile.row, m)
LOADER(b, B_LOADS, B_WIDTH, B_ALONG_K, own_tile.column, n)

void load_tiles(uint k_begin)
{
    load_a(k_begin);
    load_b(k_begin);
}

// Moves the loaded vectors from registers to shared memory.
void stage_tiles()
{
    [[unroll]] for (uint i = 0; i < A_LOADS; i++)
        staged[load_position(i, A_WIDTH).y * A_PITCH + load_position(i, A_WIDTH).x] = a_loaded[i];
    [[unroll]] for (uint i = 0; i < B_LOADS; i++)
        staged[A_SIZE + load_position(i, B_WIDTH).y * B_PITCH + load_position(i, B_WIDTH).x] =
            b_loaded[i];
}

// Loads this subgroup's fragments for one step along k from shared memory.
void load_fragments(uint step)
{
    uint at = step * FRAGMENT;
    [[unroll]] for (uint j = 0; j < ACROSS; j++) {
        uint column = block.x + j * FRAGMENT;
        if (B_ALONG_K)
            coopMatLoad(b_fragments[j], staged, A_SIZE + column * B_PITCH + at / 8, B_PITCH,
                        BY_COLUMNS);
        else
            coopMatLoad(b_fragments[j], staged, A_SIZE + at * B_PITCH + column / 8, B_PITCH,
                        BY_ROWS);
    }
    [[unroll]] for (uint i = 0; i < DOWN; i++) {
        uint row = block.y + i * FRAGMENT;
        if (A_ALONG_K)
            coopMatLoad(a_fragments[i], staged, row * A_PITCH + at / 8, A_PITCH, BY_ROWS);
        else
            coopMatLoad(a_fragments[i], staged, at * A_PITCH + row / 8, A_PITCH, BY_COLUMNS);
    }
}

void multiply_fragments()
{
    [[unroll]] for (uint i = 0; i < DOWN * ACROSS; i++)
        sums[i] = coopMatMulAdd(a_fragments[i / ACROSS], b_fragments[i % ACROSS], sums[i]);
}

// Goes from the fragments of the first step, which are loaded, to those of the last, which it loads
// but does not multiply. The tiles in shared memory are then no longer needed.
void multiply_up_to_last_step()
{
    [[unroll]] for (uint step = 1; step < STEPS; step++) {
        multiply_fragments();
        load_fragments(step);
    }
}

// Stores the first row of fragments as row `down` of the block, and moves the other rows up. The
// sums go through shared memory, because a driver stores a fragment to a buffer one element at a
// time.
void store_strip(uint down)
{
    const uint WIDTH = BLOCK_N / 4, ROW_STEP = LANES / WIDTH;
    uint strip = gl_SubgroupID * FRAGMENT * SUMS_PITCH;
    uvec2 at = uvec2(gl_SubgroupInvocationID % WIDTH, gl_SubgroupInvocationID / WIDTH);
    subgroupBarrier();
    [[unroll]] for (uint j = 0; j < ACROSS; j++)
        coopMatStore(sums[j], staged, strip + j * FRAGMENT / 4, SUMS_PITCH, BY_ROWS);
    subgroupBarrier();
    [[unroll]] for (uint i = 0; i < HELD_ROWS; i++)
        held[i] = uintBitsToFloat(staged[strip + (at.y + i * ROW_STEP) * SUMS_PITCH + at.x]);
    store_held(own_tile.slice, own_tile.row + block.y + down * FRAGMENT + at.y, ROW_STEP,
               own_tile.column + block.x + at.x * 4, WHOLE);
    [[unroll]] for (uint j = ACROSS; j < DOWN * ACROSS; j++)
        sums[j - ACROSS] = sums[j];
}

void store_sums()
{
    read_scalars();
    // With a long epilogue, a driver may refuse to unroll, and then keep the sums in memory.
#if HAS_EPILOGUE
    [[dont_unroll]]
#else
    [[unroll]]
#endif
    for (uint down = 0; down < DOWN; down++)
        store_strip(down);
}

void main()
{
    if (workgroup_index() >= tile_count)
        return;
    own_tile = tile_of(workgroup_index());
    block = uvec2(gl_SubgroupID % (TILE_N / BLOCK_N) * BLOCK_N,
                  gl_SubgroupID / (TILE_N / BLOCK_N) * BLOCK_M);
    [[unroll]] for (uint i = 0; i < DOWN * ACROSS; i++)
        sums[i] = FRAGMENT_OF(float, Accumulator)(0);

    load_tiles(own_tile.k_begin);
    stage_tiles();
    if (LOADS_EARLY && own_tile.k_begin + TILE_K < own_tile.k_end)
        load_tiles(own_tile.k_begin + TILE_K);
    barrier();
    load_fragments(0);
    [[dont_unroll]] for (uint next = own_tile.k_begin + TILE_K; next < own_tile.k_end;
                         next += TILE_K) {
        // The address arithmetic of these loads overlaps the wait for the first fragments.
        if (!LOADS_EARLY)
            load_tiles(next);
        multiply_up_to_last_step();
        if (!STAGES_EARLY)
            multiply_fragments();
        barrier();
        stage_tiles();
        if (LOADS_EARLY && next + TILE_K < own_tile.k_end)
            load_tiles(next + TILE_K);
        if (STAGES_EARLY)
            multiply_fragments();
        barrier();
        load_fragments(0);
    }
    multiply_up_to_last_step();
    multiply_fragments();
    barrier();
    store_sums();
}
