// Reduces values across a team, the threads that compute one result, for reduce.comp and rows.glsl.
//
// The values are always combined in the same order. That is done by shuffles as far as a subgroup
// reaches, and through shared memory beyond that or without SUBGROUPS. All sizes are powers of two.
#if defined(SUBGROUPS)
#extension GL_KHR_shader_subgroup_shuffle : require
#endif
#include "../common/workgroup.glsl"
#include "../common/numbers.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint TEAM_SIZE = 1;
layout(constant_id = 2) const uint INTERLEAVE = 1;    // this many teams alternate, thread by thread
layout(constant_id = 3) const uint SUBGROUP_SIZE = 1; // 1 without SUBGROUPS
const uint THREADS = gl_WorkGroupSize.x;

// The values of millrace_reduction, followed by the dot product.
const uint SUM = 0, MIN = 1, MAX = 2, ARGMIN = 3, ARGMAX = 4, NORM = 5, DOT = 6;
// A maximum that may drop a NaN, and so takes one instruction.
const uint ROUGH_MAX = 7;

// The reduction of some of the elements. For ARGMIN and ARGMAX, the tag is the index of the value.
// For NORM, the value is a sum of squares of elements that were each divided by 2^(tag - BIAS), to
// keep it from overflowing or underflowing.
struct partial {
    NUMBER value;
    uint tag;
};

#if defined(DTYPE_f64)
const int BIAS = 1023;
#define INFINITY packDouble2x32(uvec2(0, 0x7ff00000u))
#define exponent_of(number) (unpackDouble2x32(number).y >> 20 & 0x7ffu)
#define power_of_two(power) packDouble2x32(uvec2(0, uint(max((power) + BIAS, 0)) << 20))
#elif !defined(IS_INTEGER)
const int BIAS = 127;
#define INFINITY uintBitsToFloat(0x7f800000u)
#define exponent_of(number) (floatBitsToUint(number) >> 23 & 0xffu)
#define power_of_two(power) uintBitsToFloat(uint(max((power) + BIAS, 0)) << 23)
#endif

#if defined(DTYPE_i32)
#define HIGHEST 0x7fffffff
#define LOWEST (-0x7fffffff - 1)
#define is_nan(number) false
#elif defined(DTYPE_u32)
#define HIGHEST 0xffffffffu
#define LOWEST 0u
#define is_nan(number) false
#else
#define HIGHEST INFINITY
#define LOWEST (-INFINITY)
#define is_nan isnan
#endif

shared NUMBER shared_values[THREADS];
shared uint shared_tags[THREADS];

// Returns this thread's index in the workgroup. Vulkan does not say which local invocation IDs make
// up a subgroup, so with SUBGROUPS the index is built from the subgroup's own IDs.
uint thread_index()
{
#if defined(SUBGROUPS)
    return gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID;
#else
    return gl_LocalInvocationID.x;
#endif
}

uint team_member()
{
    return thread_index() / INTERLEAVE % TEAM_SIZE;
}

// Returns the index of this thread's team in the whole launch.
uint team_index()
{
    uint thread = thread_index();
    return workgroup_index() * (THREADS / TEAM_SIZE) +
           thread / (INTERLEAVE * TEAM_SIZE) * INTERLEAVE + thread % INTERLEAVE;
}

bool has_tag(uint operation)
{
    return operation == ARGMIN || operation == ARGMAX || operation == NORM;
}

bool seeks_min(uint operation)
{
    return operation == MIN || operation == ARGMIN;
}

bool seeks_max(uint operation)
{
    return operation == MAX || operation == ARGMAX;
}

// Returns the reduction of no elements.
partial identity(uint operation)
{
    if (seeks_min(operation) || seeks_max(operation))
        return partial(seeks_min(operation) ? HIGHEST : LOWEST, ~0u);
    return partial(NUMBER(0), 0u);
}

// Combines two partial results. A NaN is both the least and the greatest value, and of equal values
// the one with the lower index wins.
partial combine(uint operation, partial a, partial b)
{
    if (operation == ROUGH_MAX)
        return partial(max(a.value, b.value), 0u);
    if (seeks_min(operation) || seeks_max(operation)) {
        bool beats = seeks_min(operation) ? b.value < a.value : b.value > a.value;
        bool earlier = has_tag(operation) && b.tag < a.tag;
        bool wins = is_nan(b.value) ? !is_nan(a.value) || earlier
                                    : beats || (b.value == a.value && earlier);
        return partial(wins ? b.value : a.value, wins ? b.tag : a.tag);
    }
#if !defined(IS_INTEGER)
    if (operation == NORM) {
        uint tag = max(a.tag, b.tag);
        return partial(a.value * power_of_two(2 * int(a.tag - tag)) +
                       b.value * power_of_two(2 * int(b.tag - tag)), tag);
    }
#endif
    return partial(a.value + b.value, 0u);
}

// Does the same with less work where all of b's elements come after a's, so that a tie goes to a.
partial combine_in_order(uint operation, partial a, partial b)
{
    if (!seeks_min(operation) && !seeks_max(operation))
        return combine(operation, a, b);
    bool holds = seeks_min(operation) ? b.value >= a.value : b.value <= a.value;
    holds = is_nan(a.value) || holds;
    return partial(holds ? a.value : b.value, holds ? a.tag : b.tag);
}

// Combines the team's members within each run of `lanes` lanes, by a butterfly of shuffles.
partial combine_in_subgroup(uint operation, partial mine, uint lanes)
{
#if defined(SUBGROUPS)
    [[unroll]] for (uint distance = INTERLEAVE; distance < lanes; distance *= 2) {
        partial other = partial(subgroupShuffleXor(mine.value, distance), 0u);
        if (has_tag(operation))
            other.tag = subgroupShuffleXor(mine.tag, distance);
        mine = combine(operation, mine, other);
    }
#endif
    return mine;
}

void write_shared(uint operation, uint place, partial mine)
{
    shared_values[place] = mine.value;
    if (has_tag(operation))
        shared_tags[place] = mine.tag;
}

partial read_shared(uint operation, uint place)
{
    return partial(shared_values[place], has_tag(operation) ? shared_tags[place] : 0u);
}

// Exchanges between subgroups use the two halves of the shared memory in turn, so that one needs no
// barrier to keep it from overwriting what the last one is still reading.
uint exchange_start = 0;

// Returns the team's result to each of its members. The whole workgroup must call this, because it
// has barriers.
partial combine_in_team(uint operation, partial mine)
{
    const uint span = INTERLEAVE * TEAM_SIZE;
    uint thread = thread_index();
    mine = combine_in_subgroup(operation, mine, min(span, SUBGROUP_SIZE));
    if (TEAM_SIZE == 1 || span <= SUBGROUP_SIZE)
        return mine;
    // If one subgroup has a lane for each of the team's subgroups, one exchange through shared
    // memory and a second butterfly are enough.
    if (INTERLEAVE == 1 && TEAM_SIZE <= SUBGROUP_SIZE * SUBGROUP_SIZE) {
        uint subgroups = max(TEAM_SIZE / SUBGROUP_SIZE, 1);
        exchange_start = THREADS / 2 - exchange_start;
        if (thread % SUBGROUP_SIZE == 0)
            write_shared(operation, exchange_start + thread / SUBGROUP_SIZE, mine);
        barrier();
        mine = read_shared(operation,
                           exchange_start + thread / TEAM_SIZE * subgroups + thread % subgroups);
        return combine_in_subgroup(operation, mine, subgroups);
    }
    // Where teams are interleaved within a subgroup, each of its runs of INTERLEAVE lanes combines
    // a share of the subgroups' results, and a second butterfly then combines the runs.
    if (INTERLEAVE < SUBGROUP_SIZE && span * INTERLEAVE >= SUBGROUP_SIZE * SUBGROUP_SIZE) {
        uint lane = thread % SUBGROUP_SIZE, runs = SUBGROUP_SIZE / INTERLEAVE;
        uint first = thread / span * span + lane / INTERLEAVE * SUBGROUP_SIZE + lane;
        write_shared(operation, thread, mine);
        barrier();
        mine = read_shared(operation, first);
        [[unroll]] for (uint i = runs; i < span / SUBGROUP_SIZE; i += runs)
            mine = combine(operation, mine, read_shared(operation, first + i * SUBGROUP_SIZE));
        barrier();
        return combine_in_subgroup(operation, mine, SUBGROUP_SIZE);
    }
    [[unroll]] for (uint distance = max(INTERLEAVE, SUBGROUP_SIZE); distance < span;
                    distance *= 2) {
        write_shared(operation, thread, mine);
        barrier();
        mine = combine(operation, mine, read_shared(operation, thread ^ distance));
        barrier();
    }
    return mine;
}
