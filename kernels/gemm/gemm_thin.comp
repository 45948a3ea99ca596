// Multiplies a few rows by a large matrix, or a large matrix by a few columns.
//
// The time goes to reading the large input, which is called the weights here, so that goes straight
// from memory to registers. The other input, the vectors, passes through shared memory. A team of
// threads takes four lines of the weights, and its members take turns at the blocks along k. Each
// thread multiplies its blocks by all the vectors, and the team adds up its sums at the end.
//
// dtypes: f32 f64 f16 bf16 i32 u32
// takes: epilogue
#version 450
#include "product.glsl"
#include "inputs.glsl"
const uint HELD_ROWS = 1;
#include "output.glsl"

const bool FEW_ROWS = TILE_M <= TILE_N; // a holds the vectors, and b the weights
const uint VECTORS = FEW_ROWS ? TILE_M : TILE_N, WIDTH = FEW_ROWS ? TILE_N : TILE_M;
const bool WEIGHTS_ALONG_K = FEW_ROWS ? B_ALONG_K : A_ALONG_K;
const uint TEAMS = WIDTH / 4, TEAM_SIZE = THREADS / TEAMS;
const uint BLOCKS_ALONG_K = TILE_K / 4;
const uint DEPTH = BLOCKS_ALONG_K / TEAM_SIZE; // the blocks of weights that a thread has in flight
const uint VECTOR_BLOCKS = (VECTORS + 3) / 4 * BLOCKS_ALONG_K;
const uint VECTOR_LOADS = (VECTOR_BLOCKS + THREADS - 1) / THREADS;
const uint UP_TO_FOUR = VECTORS < 4 ? VECTORS : 4;
const uint TILE_SIZE = VECTORS * BLOCKS_ALONG_K, SUMS_SIZE = UP_TO_FOUR * THREADS;

// Two buffers, each with a row of vec4s along k for each vector. At the end it holds the sums.
shared NUMBER4 staged[2 * TILE_SIZE > SUMS_SIZE ? 2 * TILE_SIZE : SUMS_SIZE];

tile own_tile;
uint team, member;
loaded_block weights[DEPTH], vectors[VECTOR_LOADS];
NUMBER4 sums[VECTORS];

// Loads a block from a if `from_a`, and otherwise from b. `line` counts from the tile's corner.
loaded_block load_block(bool from_a, uint line, uint k_at)
{
    return from_a ? load_block_a(own_tile.a_first, own_tile.row + line, k_at, own_tile.k_end)
                  : load_block_b(own_tile.b_first, own_tile.column + line, k_at, own_tile.k_end);
}

block decode_block(bool from_a, loaded_block loaded)
{
    return from_a ? decode_block_a(loaded) : decode_block_b(loaded);
}

void load_weights(uint depth, uint k_begin)
{
    weights[depth] = load_block(!FEW_ROWS, 4 * team, k_begin + 4 * (depth * TEAM_SIZE + member));
}

void load_vectors(uint k_begin)
{
    [[unroll]] for (uint load = 0; load < VECTOR_LOADS; load++) {
        uint at = load * THREADS + gl_LocalInvocationID.x;
        if (at < VECTOR_BLOCKS)
            vectors[load] =
                load_block(FEW_ROWS, at / BLOCKS_ALONG_K * 4, k_begin + at % BLOCKS_ALONG_K * 4);
    }
}

void stage_vectors(uint base)
{
    [[unroll]] for (uint load = 0; load < VECTOR_LOADS; load++) {
        uint at = load * THREADS + gl_LocalInvocationID.x;
        if (at < VECTOR_BLOCKS) {
            block lines = transposed(decode_block(FEW_ROWS, vectors[load]));
            [[unroll]] for (uint i = 0; i < UP_TO_FOUR; i++)
                staged[base + (at / BLOCKS_ALONG_K * 4 + i) * BLOCKS_ALONG_K +
                       at % BLOCKS_ALONG_K] = lines.steps[i];
        }
    }
}

// Adds the products of one tile. As each block of weights is used up, the load of the block that
// takes its place in the tile at `k_next` starts.
void multiply(uint base, uint k_next)
{
    [[unroll]] for (uint depth = 0; depth < DEPTH; depth++) {
        block own = decode_block(!FEW_ROWS, weights[depth]);
        load_weights(depth, k_next);
        [[unroll]] for (uint vector = 0; vector < VECTORS; vector++) {
            NUMBER4 factors = staged[base + vector * BLOCKS_ALONG_K + depth * TEAM_SIZE + member];
            [[unroll]] for (uint i = 0; i < 4; i++)
                sums[vector] += own.steps[i] * factors[i];
        }
    }
}

// Returns the total of a team's sums in shared memory, for one vector and one line of the weights.
// Each team starts at another member, which spreads the reads over the banks.
NUMBER total_of(uint vector, uint line)
{
    uint from = line / 4;
    NUMBER total = NUMBER(0);
    for (uint i = 0; i < TEAM_SIZE; i++) {
        uint thread =
            WEIGHTS_ALONG_K ? from * TEAM_SIZE + (from + i) % TEAM_SIZE : i * TEAMS + from;
        total += staged[vector * THREADS + thread][line % 4];
    }
    return total;
}

// Adds up and stores the teams' sums, for up to four vectors at a time. The loop shifts the other
// sums along, because an index that is not constant would move them out of registers.
void store()
{
    read_scalars();
    [[dont_unroll]] for (uint done = 0; done < VECTORS; done += UP_TO_FOUR) {
        barrier();
        [[unroll]] for (uint i = 0; i < UP_TO_FOUR; i++)
            staged[i * THREADS + gl_LocalInvocationID.x] = sums[i];
        [[unroll]] for (uint i = UP_TO_FOUR; i < VECTORS; i++)
            sums[i - UP_TO_FOUR] = sums[i];
        barrier();
        [[dont_unroll]] for (uint at = gl_LocalInvocationID.x; at < UP_TO_FOUR * WIDTH;
                             at += THREADS) {
            uint vector = FEW_ROWS ? at / WIDTH : at % UP_TO_FOUR;
            uint line = FEW_ROWS ? at % WIDTH : at / UP_TO_FOUR;
            uint row = own_tile.row + (FEW_ROWS ? done + vector : line);
            uint column = own_tile.column + (FEW_ROWS ? line : done + vector);
            if (row < m && column < n)
                store_one(own_tile.slice, row, column, total_of(vector, line));
        }
    }
}

void main()
{
    if (workgroup_index() >= tile_count)
        return;
    own_tile = tile_of(workgroup_index());
    // Neighbouring threads read along a row of the weights in memory.
    uint id = gl_LocalInvocationID.x;
    team = WEIGHTS_ALONG_K ? id / TEAM_SIZE : id % TEAMS;
    member = WEIGHTS_ALONG_K ? id % TEAM_SIZE : id / TEAMS;
    [[unroll]] for (uint vector = 0; vector < VECTORS; vector++)
        sums[vector] = NUMBER4(0);

    load_vectors(own_tile.k_begin);
    [[unroll]] for (uint depth = 0; depth < DEPTH; depth++)
        load_weights(depth, own_tile.k_begin);
    uint base = 0;
    [[dont_unroll]] for (uint at = own_tile.k_begin; at < own_tile.k_end; at += TILE_K) {
        stage_vectors(base);
        barrier();
        load_vectors(at + TILE_K);
        multiply(base, at + TILE_K);
        base = TILE_SIZE - base;
    }
    store();
}
