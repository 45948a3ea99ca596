// Multiplies a sparse matrix in CSR form by a vector.
//
// A team of threads sums each row, and a workgroup takes consecutive rows. If all its products fit
// in shared memory, the whole workgroup computes them first, with coalesced loads. Otherwise each
// team reads its own row, except that a row far longer than its neighbours is deferred and then
// summed by the whole workgroup.
//
// Every index from the matrix is clamped, so a malformed one causes no access out of bounds.
//
// With WITH_DOT, alpha is 1 and beta is 0. Their bindings then hold w and the dot product of y and
// w, which the workgroups add up in a tally.
//
// dtypes: f32 f64 f16 bf16 i32 u32
// option: WITH_DOT
#version 450
#extension GL_GOOGLE_include_directive : require
#define KERNEL_PUSH_MEMBERS                                                                     \
    uint starts_first, columns_first, values_first, earlier_entries, entries, x_first, x_count; \
    uint w_first, dot_first, dot_is_wide;
#include "output.glsl"
#define TEAM_SUM NUMBER
#include "team.glsl"

layout(constant_id = 1) const uint TEAM_SIZE = 1;
layout(constant_id = 2) const uint IN_FLIGHT = 4; // the entries that a thread loads at once
const uint TEAMS = THREADS / TEAM_SIZE, ROUND = TEAM_SIZE * IN_FLIGHT;
const uint MASK_WORDS = (TEAMS + 31) / 32;

// In one round, a team takes ROUND entries. It never defers a row of up to FEW_ROUNDS. It always
// defers one of more than MOST_ROUNDS, whose loop a CPU driver might cut short. Between the two, it
// defers a row of over SKEW times the workgroup's mean, of which there can be only few.
const uint FEW_ROUNDS = 8, MOST_ROUNDS = 4096, SKEW = 8;

VIEW(3, readonly restrict, uint, row_starts);
VIEW(4, readonly restrict, uint, columns);
VIEW(5, readonly restrict, STORED, values);
VIEW(6, readonly restrict, STORED, x);

shared NUMBER staged[THREADS * IN_FLIGHT];
shared uint long_rows[MASK_WORDS]; // a bit for each team that has deferred its row

#if defined(WITH_DOT)
#include "../common/tally.glsl"
VIEW(1, readonly, STORED, w);
VIEW(2, writeonly, STORED, dot_stored);
VIEW(2, writeonly, NUMBER, dot_wide);
TALLY(7, NUMBER);

#if defined(IS_NARROW)
#define rounded(number) widen(narrow(number))
#else
#define rounded(number) number
#endif

NUMBER own_dot = NUMBER(0); // of the rows that this thread has stored

void store_row(uint row, NUMBER sum)
{
    own_dot += rounded(sum) * decode(w[w_first + row]);
    y[y_first + row] = encode(sum);
}

void finish_dot()
{
    uint thread = gl_LocalInvocationID.x, workgroups = (y_count + TEAMS - 1) / TEAMS;
    if (workgroup_index() >= workgroups)
        return;
    barrier(); // other threads may still be reading the sums of a row
    NUMBER sum = team_total(own_dot, thread, THREADS, 1);
    if (thread == 0)
        tally_parts[1 + workgroup_index()] = sum;
    if (!tally_arrives_last(0, workgroups))
        return;
    sum = NUMBER(0);
    for (uint part = thread; part < workgroups; part += IN_FLIGHT * THREADS) {
        NUMBER some = NUMBER(0);
        [[unroll]] for (uint i = 0; i < IN_FLIGHT; i++) {
            NUMBER loaded = tally_parts[1 + min(part + i * THREADS, workgroups - 1)];
            some += part + i * THREADS < workgroups ? loaded : NUMBER(0);
        }
        sum += some;
    }
    sum = team_total(sum, thread, THREADS, 1);
    if (thread == 0 && dot_is_wide == 0)
        dot_stored[dot_first] = encode(sum);
    else if (thread == 0)
        dot_wide[dot_first] = sum;
}
#else
#define store_row update_y
#define finish_dot()
#endif

// A launch may take only a piece of the matrix's entries, and counts them from that piece's first.
uint start_of(uint row)
{
    uint start = row_starts[starts_first + min(row, y_count)];
    return min(start - min(start, earlier_entries), entries);
}

// Computes the products of IN_FLIGHT entries, `spacing` apart. Any at or past `end` repeat the last
// valid one, because a branch would keep the loads from overlapping.
void multiply(uint entry, uint end, uint spacing, out NUMBER products[IN_FLIGHT])
{
    uint column[IN_FLIGHT];
    [[unroll]] for (uint i = 0; i < IN_FLIGHT; i++) {
        uint at = min(entry + i * spacing, end - 1);
        column[i] = columns[columns_first + at];
        products[i] = decode(values[values_first + at]);
    }
    [[unroll]] for (uint i = 0; i < IN_FLIGHT; i++)
        products[i] *= decode(x[x_first + min(column[i], x_count - 1)]);
}

// Adds up the product of every `spacing`th entry from `entry` up to `end`.
NUMBER sum_entries(uint entry, uint end, uint spacing)
{
    NUMBER sum = NUMBER(0), products[IN_FLIGHT];
    for (; entry + (IN_FLIGHT - 1) * spacing < end; entry += IN_FLIGHT * spacing) {
        multiply(entry, end, spacing, products);
        [[unroll]] for (uint i = 0; i < IN_FLIGHT; i++)
            sum += products[i];
    }
    if (entry < end) {
        multiply(entry, end, spacing, products);
        [[unroll]] for (uint i = 0; i < IN_FLIGHT; i++)
            sum += entry + i * spacing < end ? products[i] : NUMBER(0);
    }
    return sum;
}

// Computes all the workgroup's products into shared memory, and returns this thread's part of the
// sum of its row, whose entries go from `begin` to `end`. The whole workgroup must call this.
NUMBER sum_staged(uint workgroup_begin, uint workgroup_end, uint begin, uint end)
{
    uint thread = gl_LocalInvocationID.x;
    NUMBER sum = NUMBER(0), products[IN_FLIGHT];
    multiply(workgroup_begin + thread, workgroup_end, THREADS, products);
    [[unroll]] for (uint i = 0; i < IN_FLIGHT; i++)
        staged[i * THREADS + thread] = products[i];
    barrier();
    uint last = min(end, workgroup_end);
    uint entry = max(begin, workgroup_begin) + thread % TEAM_SIZE;
    [[dont_unroll]] for (; entry < last; entry += TEAM_SIZE)
        sum += staged[entry - workgroup_begin];
    return sum;
}

bool is_long(uint count, uint mean)
{
    return TEAMS > 1 && count > FEW_ROUNDS * ROUND &&
           (count > MOST_ROUNDS * ROUND || count / SKEW > mean);
}

// Sums a deferred row, with the whole workgroup as one team.
void take_long_row(uint row)
{
    uint thread = gl_LocalInvocationID.x;
    NUMBER sum = sum_entries(start_of(row) + thread, start_of(row + 1), THREADS);
    barrier(); // other threads may still be reading the previous total's sums
    sum = team_total(sum, thread, THREADS, 1);
    if (thread == 0)
        store_row(row, sum);
}

void multiply_rows()
{
    uint thread = gl_LocalInvocationID.x, member = thread % TEAM_SIZE, team = thread / TEAM_SIZE;
    uint first_row = workgroup_index() * TEAMS, row = first_row + team;
    uint workgroup_begin = start_of(first_row), workgroup_end = start_of(first_row + TEAMS);
    uint begin = start_of(row), end = max(begin, start_of(row + 1));
    if (workgroup_begin < workgroup_end && workgroup_end - workgroup_begin <= THREADS * IN_FLIGHT) {
        NUMBER sum = team_total(sum_staged(workgroup_begin, workgroup_end, begin, end), member,
                                TEAM_SIZE, 1);
        if (member == 0 && row < y_count)
            store_row(row, sum);
        return;
    }

    if (thread < MASK_WORDS)
        long_rows[thread] = 0;
    barrier();
    bool deferred = is_long(end - begin, (workgroup_end - workgroup_begin) / TEAMS);
    if (deferred && member == 0)
        atomicOr(long_rows[team / 32], 1u << team % 32);
    NUMBER sum = team_total(sum_entries(begin + member, deferred ? 0 : end, TEAM_SIZE), member,
                            TEAM_SIZE, 1);
    if (member == 0 && row < y_count && !deferred)
        store_row(row, sum);
    barrier();

    uint any_long = 0;
    [[unroll]] for (uint word = 0; word < MASK_WORDS; word++)
        any_long |= long_rows[word];
    [[dont_unroll]] for (uint word = 0; any_long != 0 && word < MASK_WORDS; word++) {
        for (uint mask = long_rows[word]; mask != 0; mask &= mask - 1)
            take_long_row(first_row + 32 * word + findLSB(mask));
    }
}

void main()
{
    multiply_rows();
    finish_dot();
}
