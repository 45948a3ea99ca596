// Multiplies a dense matrix, or its transpose, by a vector.
//
// A team of threads makes four elements of y. Its members take turns at the 4 x 4 blocks of the
// matrix, so x is read a quarter as often as the matrix. Neighbouring threads always read along a
// row in memory: they are one team, or with TRANSPOSED they belong to neighbouring teams. If the
// sums are split into parts, the results go to `partial`, for gemv_finish.comp.
//
// dtypes: f32 f64 f16 bf16 i32 u32
// takes: epilogue
#version 450
#extension GL_GOOGLE_include_directive : require
#define KERNEL_PUSH_MEMBERS \
    uint a_first, leading, x_first, x_count, workgroups_per_part, part_length, parts;
#include "output.glsl"
#define TEAM_SUM NUMBER4
#include "team.glsl"

layout(constant_id = 1) const uint TEAM_SIZE = 1;
layout(constant_id = 2) const bool TRANSPOSED = false;
layout(constant_id = 3) const bool A_ALIGNED = false; // a can be loaded as vec4s
layout(constant_id = 4) const bool X_ALIGNED = false; // x can be loaded as vec4s
const uint TEAMS = THREADS / TEAM_SIZE;

ARRAY(3, readonly, a);
ARRAY(4, readonly, x);
VIEW(5, writeonly, NUMBER, partial);

#define LOAD_VEC4(array, aligned, at)                                                       \
    (aligned ? decode4(array##4[(at) / 4])                                                  \
             : NUMBER4(decode(array[at]), decode(array[(at) + 1]), decode(array[(at) + 2]), \
                       decode(array[(at) + 3])))

// Returns what elements k to k + 3 of x add to the sums for y[first] to y[first + 3].
NUMBER4 block_product(uint first, uint k)
{
    NUMBER4 factors = LOAD_VEC4(x, X_ALIGNED, x_first + k), rows[4], sums = NUMBER4(0);
    [[unroll]] for (uint i = 0; i < 4; i++) {
        uint at = a_first + (TRANSPOSED ? (k + i) * leading + first
                                        : min(first + i, y_count - 1) * leading + k);
        rows[i] = LOAD_VEC4(a, A_ALIGNED, at);
    }
    [[unroll]] for (uint i = 0; i < 4; i++) {
        NUMBER4 column = NUMBER4(rows[0][i], rows[1][i], rows[2][i], rows[3][i]);
        sums += (TRANSPOSED ? rows[i] : column) * factors[i];
    }
    return sums;
}

// Like block_product, for a block that may cross the matrix's edge.
NUMBER4 edge_product(uint first, uint k)
{
    NUMBER4 sums = NUMBER4(0);
    [[unroll]] for (uint step = 0; step < 4; step++) {
        uint along = min(k + step, x_count - 1);
        NUMBER4 column;
        [[unroll]] for (uint i = 0; i < 4; i++) {
            uint index = min(first + i, y_count - 1);
            column[i] = decode(a[a_first + (TRANSPOSED ? along * leading + index
                                                       : index * leading + along)]);
        }
        NUMBER4 terms = column * decode(x[x_first + along]);
        sums += k + step < x_count ? terms : NUMBER4(0);
    }
    return sums;
}

void main()
{
    uint thread = gl_LocalInvocationID.x, part = workgroup_index() / workgroups_per_part;
    uint member = TRANSPOSED ? thread / TEAMS : thread % TEAM_SIZE;
    uint team = TRANSPOSED ? thread % TEAMS : thread / TEAM_SIZE;
    uint first = 4 * (workgroup_index() % workgroups_per_part * TEAMS + team);
    bool has_work = first < y_count && part < parts;

    uint k = part * part_length + 4 * member;
    uint end = has_work ? min((part + 1) * part_length, x_count) : 0;
    // A transposed block may overhang the end of its rows. What it reads there goes to sums that
    // are dropped, which is harmless, except that in the last three rows it could lie past the
    // matrix. Those rows are left to edge_product.
    bool overhangs = TRANSPOSED && first + 4 > y_count;
    uint blocks_end = (overhangs ? min(end, max(x_count, 3) - 3) : end) & ~3u;
    NUMBER4 sums = NUMBER4(0);
    for (; k < blocks_end; k += 4 * TEAM_SIZE)
        sums += block_product(first, k);
    for (; k < end; k += 4 * TEAM_SIZE)
        sums += edge_product(first, k);
    sums = team_total(sums, member, TEAM_SIZE, TRANSPOSED ? TEAMS : 1);

    [[unroll]] for (uint i = 0; i < 4; i++) {
        if (member != 0 || !has_work || first + i >= y_count)
            continue;
        if (parts == 1)
            update_y(first + i, sums[i]);
        else
            partial[part * y_count + first + i] = sums[i];
    }
}
