// Multiplies a dense matrix, or its transpose, by a vector.
//
// A team of threads makes a few neighbouring elements of y, and its members take turns along x. The
// matrix is read in chunks, which are 4 or 8 consecutive elements of a row. Neighbouring threads
// read neighbouring chunks: they are one team, or with TRANSPOSED they belong to neighbouring teams.
// In each round a thread starts all of its loads before it uses any, so a small product waits for
// memory only once. If the sums are SPLIT, they go to `partial`, for gemv_finish.comp.
//
// dtypes: f32 f64 f16 bf16 i32 u32
// option: SUBGROUPS
// takes: epilogue
#version 450
#extension GL_GOOGLE_include_directive : require
#if defined(SUBGROUPS)
#extension GL_KHR_shader_subgroup_shuffle : require
#endif
#define KERNEL_PUSH_MEMBERS                                           \
    uint a_first, gate_first, leading, x_first, weight_first, x_count; \
    uint workgroups_per_part, part_length, parts, resumes, epsilon_low, epsilon_high;
#include "output.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint THREADS = 1;
layout(constant_id = 1) const uint TEAM_SIZE = 1;
layout(constant_id = 2) const uint OUTPUTS = 1; // elements of y that a team makes
layout(constant_id = 3) const uint STEPS = 1;   // turns along x that a thread takes in one round
layout(constant_id = 4) const uint VEC4S = 1;   // in a chunk
layout(constant_id = 5) const uint LANES = 1;   // members of a team that share a subgroup
layout(constant_id = 6) const bool TRANSPOSED = false;
layout(constant_id = 7) const bool A_ALIGNED = false; // each chunk is one load
layout(constant_id = 8) const bool X_ALIGNED = false; // x and the weight can be loaded as vec4s
layout(constant_id = 9) const bool X_IS_WIDE = false;
layout(constant_id = 10) const bool HAS_WEIGHT = false;
layout(constant_id = 11) const bool WEIGHT_IS_WIDE = false;
layout(constant_id = 12) const bool NORMALISES = false;
layout(constant_id = 13) const bool GATED = false; // the gate is a second matrix like a
layout(constant_id = 14) const bool SPLIT = false;

const uint TEAMS = THREADS / TEAM_SIZE, MATRICES = GATED ? 2 : 1;
const uint STEP_LENGTH = TRANSPOSED ? 1 : 4 * VEC4S; // elements of x in one turn
const uint STEP_CHUNKS = TRANSPOSED ? 1 : OUTPUTS;   // chunks of each matrix in one turn

// A chunk stays as it was stored until it is used.
#if defined(IS_NARROW)
#define CHUNK uvec4
#define vec4_of(chunk, nth) decode4((nth) == 0 ? chunk.xy : chunk.zw)
#define PAIR(name, at) (uint(name[at]) | uint(name[(at) + 1]) << 16)
#define LOAD_CHUNK(name, at)                         \
    (VEC4S == 2  ? name##8[(at) / 8]                 \
     : A_ALIGNED ? uvec4(name##4[(at) / 4], 0, 0)    \
                 : uvec4(PAIR(name, at), PAIR(name, (at) + 2), 0, 0))
#else
#define CHUNK NUMBER4
#define vec4_of(chunk, nth) (chunk)
#define LOAD_CHUNK(name, at) (A_ALIGNED ? name##4[(at) / 4] : GATHER(name, at, NUMBER))
#endif
#define GATHER(name, at, convert)                                                \
    NUMBER4(convert(name[at]), convert(name[(at) + 1]), convert(name[(at) + 2]), \
            convert(name[(at) + 3]))

#define MATRIX(index, name) ARRAY(index, readonly, name); VIEW(index, readonly, CHUNK, name##8)
#define VECTOR(index, name)                   \
    ARRAY(index, readonly, name);             \
    VIEW(index, readonly, NUMBER, name##wide); \
    VIEW(index, readonly, NUMBER4, name##wide4)
#define LOAD_ONE(name, is_wide, at) (is_wide ? name##wide[at] : decode(name[at]))
#define LOAD_VEC4(name, is_wide, at)                                              \
    (X_ALIGNED ? (is_wide ? name##wide4[(at) / 4] : decode4(name##4[(at) / 4]))   \
     : is_wide ? GATHER(name##wide, at, NUMBER)                                   \
               : GATHER(name, at, decode))

MATRIX(3, a);
MATRIX(4, gate);
VECTOR(5, x);
VECTOR(6, weight);
VIEW(7, , NUMBER, partial);

// A thread's sums are those of a, then those of the gate, and last that of the squares of x.
const uint SQUARES = MATRICES * OUTPUTS, SUM_COUNT = SQUARES + (NORMALISES ? 1 : 0);
NUMBER sums[SQUARES + 1];
NUMBER x_scale = NUMBER(1); // see multiply_normalised

// Four elements of x and of the norm's weight.
struct factors4 {
    NUMBER4 elements, weights;
};

// Loads elements k to k + 3, or with `single`, element k and three zeros.
factors4 load_factors(uint k, bool single)
{
    factors4 f = factors4(single ? NUMBER4(LOAD_ONE(x, X_IS_WIDE, x_first + k), 0, 0, 0)
                                 : LOAD_VEC4(x, X_IS_WIDE, x_first + k),
                          NUMBER4(1));
    if (HAS_WEIGHT)
        f.weights = single ? NUMBER4(LOAD_ONE(weight, WEIGHT_IS_WIDE, weight_first + k))
                           : LOAD_VEC4(weight, WEIGHT_IS_WIDE, weight_first + k);
    return f;
}

// Returns what the matrix is multiplied by, and adds to the sum of the squares.
NUMBER4 weigh(factors4 f, bool single)
{
    if (NORMALISES) {
        f.elements *= x_scale;
        [[unroll]] for (uint i = 0; i < (single ? 1 : 4); i++)
            sums[SQUARES] += f.elements[i] * f.elements[i];
    }
    return HAS_WEIGHT ? f.elements * f.weights : f.elements;
}

// Adds the product of one chunk to the sums from sums[into] on.
void add_chunk(uint into, CHUNK chunk, NUMBER4 factors[VEC4S])
{
    [[unroll]] for (uint nth = 0; nth < VEC4S; nth++) {
        NUMBER4 elements = vec4_of(chunk, nth);
        [[unroll]] for (uint i = 0; i < 4; i++) {
            if (TRANSPOSED)
                sums[into + 4 * nth + i] += elements[i] * factors[0].x;
            else
                sums[into] += elements[i] * factors[nth][i];
        }
    }
}

// Takes this thread's next STEPS turns from element k of x on, for y[first] and those after it. A
// turn at or past `end` repeats the loads of the first, and is then dropped.
void add_round(uint first, uint k, uint end)
{
    const uint TURN_CHUNKS = MATRICES * STEP_CHUNKS, TURN_VEC4S = TRANSPOSED ? 1 : VEC4S;
    CHUNK chunks[STEPS * TURN_CHUNKS];
    factors4 loaded[STEPS * TURN_VEC4S];
    [[unroll]] for (uint turn = 0; turn < STEPS; turn++) {
        uint along = k + turn * TEAM_SIZE * STEP_LENGTH;
        along = turn == 0 || along < end ? along : k;
        [[unroll]] for (uint i = 0; i < STEP_CHUNKS; i++) {
            uint at = TRANSPOSED ? along * leading + first
                                 : min(first + i, y_count - 1) * leading + along;
            chunks[turn * TURN_CHUNKS + i] = LOAD_CHUNK(a, a_first + at);
            if (GATED)
                chunks[turn * TURN_CHUNKS + STEP_CHUNKS + i] = LOAD_CHUNK(gate, gate_first + at);
        }
        [[unroll]] for (uint nth = 0; nth < TURN_VEC4S; nth++)
            loaded[turn * TURN_VEC4S + nth] = load_factors(along + 4 * nth, TRANSPOSED);
    }

    // To save registers, a compiler moves each load down to its first use, and the thread then
    // waits for one after another. It cannot move them past a branch that depends on them all. This
    // one is never taken, because `parts` is from 1 to 2^31.
    uint zeros = 0;
    [[unroll]] for (uint i = 0; i < STEPS * TURN_CHUNKS; i++)
        zeros += uint(chunks[i].x == 0);
    [[unroll]] for (uint i = 0; i < STEPS * TURN_VEC4S; i++)
        zeros += uint(loaded[i].elements.x == 0) + uint(loaded[i].weights.x == 0);
    if (zeros + parts == 0)
        return;

    [[unroll]] for (uint turn = 0; turn < STEPS; turn++) {
        if (turn == 0 || k + turn * TEAM_SIZE * STEP_LENGTH < end) {
            NUMBER4 factors[VEC4S];
            [[unroll]] for (uint nth = 0; nth < TURN_VEC4S; nth++)
                factors[nth] = weigh(loaded[turn * TURN_VEC4S + nth], TRANSPOSED);
            [[unroll]] for (uint i = 0; i < TURN_CHUNKS; i++)
                add_chunk(TRANSPOSED ? i * OUTPUTS : i, chunks[turn * TURN_CHUNKS + i], factors);
        }
    }
}

// Adds what element k of x gives, without reading a whole chunk.
void add_element(uint first, uint k)
{
    NUMBER factor = weigh(load_factors(k, true), true).x;
    [[unroll]] for (uint i = 0; i < OUTPUTS; i++) {
        uint index = min(first + i, y_count - 1);
        uint at = TRANSPOSED ? k * leading + index : index * leading + k;
        sums[i] += decode(a[a_first + at]) * factor;
        if (GATED)
            sums[OUTPUTS + i] += decode(gate[gate_first + at]) * factor;
    }
}

// A team's sums reach shared memory as this many shares, one from each of its subgroups.
const uint SHARES = TEAM_SIZE / LANES;
shared NUMBER shares[SHARES * TEAMS * SUM_COUNT];

void publish_sums(uint team, uint member)
{
    [[unroll]] for (uint i = 0; i < SUM_COUNT; i++) {
#if defined(SUBGROUPS)
        [[unroll]] for (uint apart = LANES / 2; apart > 0; apart /= 2)
            sums[i] += subgroupShuffleXor(sums[i], TRANSPOSED ? apart * TEAMS : apart);
#endif
        if (member % LANES == 0)
            shares[(member / LANES * TEAMS + team) * SUM_COUNT + i] = sums[i];
    }
    barrier();
}

NUMBER team_sum(uint team, uint which)
{
    NUMBER sum = shares[team * SUM_COUNT + which];
    for (uint share = 1; share < SHARES; share++)
        sum += shares[(share * TEAMS + team) * SUM_COUNT + which];
    return sum;
}

// Computes the workgroup's sums over elements `begin` to `end` of x, for y[origin] and those after
// it. A team past the end of y repeats the last team's work.
void multiply(uint origin, uint begin, uint end)
{
#if defined(SUBGROUPS)
    uint thread = gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
#else
    uint thread = gl_LocalInvocationID.x;
#endif
    uint member = TRANSPOSED ? thread / TEAMS : thread % TEAM_SIZE;
    uint team = TRANSPOSED ? thread % TEAMS : thread / TEAM_SIZE;
    uint first = min(origin + team * OUTPUTS, (y_count - 1) / OUTPUTS * OUTPUTS);
    [[unroll]] for (uint i = 0; i <= SQUARES; i++)
        sums[i] = NUMBER(0);

    // A transposed chunk may overhang the end of its row. What it reads there goes to sums that are
    // dropped, which is harmless, except that in the last three rows it could lie past the matrix.
    uint whole_end = !TRANSPOSED              ? x_count - x_count % STEP_LENGTH
                     : y_count % OUTPUTS != 0 ? max(x_count, 3) - 3
                                              : x_count;
    whole_end = clamp(whole_end, begin, end);
    uint k = begin + member * STEP_LENGTH;
    [[dont_unroll]] for (; k < whole_end; k += STEPS * TEAM_SIZE * STEP_LENGTH)
        add_round(first, k, whole_end);
    [[dont_unroll]] for (k = whole_end + member; k < end; k += TEAM_SIZE)
        add_element(first, k);
    publish_sums(team, member);
}

#if defined(IS_INTEGER)
#define multiply_normalised(origin) NUMBER(0)
#else
// Multiplies by all of x while summing its squares, and returns the factor that normalises the
// sums. If the mean square is far from 1, the squares or the products may have left the range of a
// NUMBER, so it starts again with x scaled. Two such corrections reach any finite x.
NUMBER multiply_normalised(uint origin)
{
#if defined(DTYPE_f64)
    const NUMBER LEAST = 2.3e-308lf, LEAP = 1e192lf;
#else
    const NUMBER LEAST = 1.2e-38, LEAP = 1e24;
#endif
    NUMBER epsilon = scalar_factor(scalar(epsilon_low, epsilon_high, 0, 0));
    for (uint attempt = 0;; attempt++) {
        multiply(origin, 0, x_count);
        precise NUMBER scaled_epsilon = epsilon * x_scale * x_scale;
        NUMBER mean = team_sum(0, SQUARES) / NUMBER(max(x_count, 1)) + scaled_epsilon;
        NUMBER factor = x_count == 0 ? 1 : 1 / sqrt(mean);
        if (attempt == 2 || !(mean > 1e12 || mean < 1e-12))
            return factor;
        x_scale *= isinf(mean) ? 1 / LEAP : mean < LEAST ? LEAP : factor;
        x_scale = clamp(x_scale, LEAST, 1 / LEAST);
        barrier();
    }
}
#endif

// Where x is cut into pieces, each launch after the first `resumes` the partial sums.
void keep_sum(uint at, NUMBER sum)
{
    partial[at] = resumes != 0 ? partial[at] + sum : sum;
}

void main()
{
    uint part = SPLIT ? workgroup_index() / workgroups_per_part : 0;
    uint workgroup = workgroup_index() - part * workgroups_per_part;
    if (SPLIT ? part >= parts : workgroup >= workgroups_per_part)
        return;
    // The workgroup's first threads finish its elements of y, whichever teams summed them.
    uint origin = workgroup * TEAMS * OUTPUTS, count = min(TEAMS * OUTPUTS, y_count - origin);
    uint mine = gl_LocalInvocationID.x;
    pending_y pending;
    if (!SPLIT && mine < count)
        pending = read_y(origin + mine);

    NUMBER factor = NUMBER(1);
    if (NORMALISES)
        factor = multiply_normalised(origin);
    else
        multiply(origin, min(part * part_length, x_count), min((part + 1) * part_length, x_count));

    [[dont_unroll]] for (; mine < count; mine += THREADS) {
        uint team = mine / OUTPUTS, index = origin + mine;
        NUMBER sum = team_sum(team, mine % OUTPUTS);
        NUMBER gate_sum = GATED ? team_sum(team, OUTPUTS + mine % OUTPUTS) : NUMBER(0);
        if (SPLIT) {
            keep_sum(part * MATRICES * y_count + index, sum);
            if (GATED)
                keep_sum((part * MATRICES + 1) * y_count + index, gate_sum);
            continue;
        }
        if (OUTPUTS > TEAM_SIZE && mine >= THREADS)
            pending = read_y(index);
        write_y(index, pending, sum * factor, GATED, gate_sum * factor);
    }
}
