/* Chooses the sizes of gemv's workgroups, teams and parts.
 *
 * A round of loads takes about as long whether a thread has one load in it or eight. So a small
 * product is spread over enough threads to take one round, and a large one over enough to keep the
 * memory busy. The numbers are from an H200, on matrices of 1 to 500 MB. */
#include "kernels/linear/gemv_plan.h"

enum {
    FEWEST_THREADS = PORTABLE_THREADS, /* in a workgroup */
    /* In a workgroup. One thread adds up their shares of a sum, one after another. */
    MOST_SUBGROUPS = 32,
    /* A round has at most so many turns and chunks. More would take registers that other threads
     * could use. */
    MOST_STEPS = 4,
    ROUND_CHUNKS = 8,
    /* For each compute unit: fewer threads leave it idle, and more cannot all run at once. */
    FEW_THREADS = 256,
    MANY_THREADS = 1024,
    /* A second launch takes about as long as four rounds, so a split must save more than that. */
    FEWEST_SPLIT_ROUNDS = 8,
    /* A CPU driver may end a thread's loops after 65,535 iterations in all. A part of this many
     * turns stays below that, also when it has to start twice again to normalise. */
    MOST_CPU_TURNS = 1024
};

static uint64_t thread_count(const gemv_plan *p, const gemv_shape *s)
{
    return divide_up(s->y_count, p->outputs) * p->team_size;
}

/* Returns how many turns of so many chunks a round has room for. */
static uint32_t steps_for(const adapter_traits *traits, uint32_t turn_chunks)
{
    return power_of_two_within(traits_fit(traits, ROUND_CHUNKS) / turn_chunks, MOST_STEPS);
}

/* A team reads whole rows. It takes four of them, so that x is read less often than the matrix. */
static void plan_rows(gemv_plan *p, const adapter_traits *traits, const gemv_shape *s,
                      uint64_t turns, uint32_t most_threads)
{
    uint64_t few = (uint64_t)FEW_THREADS * traits->compute_units;
    p->team_size = power_of_two_for(turns, FEWEST_THREADS);
    p->outputs = power_of_two_for(smaller(p->team_size, s->y_count),
                                  (uint32_t)smaller(4, traits_fit(traits, ROUND_CHUNKS)));
    if (thread_count(p, s) < few || traits->is_cpu)
        p->outputs = (uint32_t)smaller(p->outputs, 2);
    while (thread_count(p, s) < few && p->team_size < smaller(turns, smaller(most_threads, 512)))
        p->team_size *= 2;
    /* Where there are threads to spare, a smaller team spends less of its time adding up. */
    if (thread_count(p, s) > 16 * few && p->team_size == FEWEST_THREADS)
        p->team_size /= 2;
    p->threads = (uint32_t)larger(p->team_size, FEWEST_THREADS);
    p->steps = steps_for(traits, p->outputs * s->matrices);
}

/* A team reads a column of chunks. Eight teams side by side read a whole cache line of each row,
 * but a narrow matrix has fewer in a workgroup, so that it reaches more compute units. */
static void plan_columns(gemv_plan *p, const adapter_traits *traits, const gemv_shape *s,
                         uint64_t turns, uint32_t most_threads)
{
    uint64_t columns = divide_up(s->y_count, s->chunk_length);
    /* A gate doubles a thread's registers, so only half as many threads run at once. */
    uint64_t many = (uint64_t)MANY_THREADS * traits->compute_units / s->matrices;
    uint32_t teams = (uint32_t)smaller(columns, 2);
    teams = (uint32_t)larger(teams, power_of_two_for(2 * columns / traits->compute_units, 8));
    p->outputs = s->chunk_length;
    p->team_size = power_of_two_for(divide_up(turns, 4), power_of_two_within(many / columns, 256));
    if (teams > 4 && teams * p->team_size > most_threads)
        teams = 4;
    p->team_size = (uint32_t)smaller(p->team_size, most_threads / teams);
    p->threads = (uint32_t)larger((uint64_t)teams * p->team_size, FEWEST_THREADS);
    p->steps = steps_for(traits, s->matrices);
}

static uint32_t lanes_of(const gemv_plan *p, const gemv_shape *s)
{
    uint32_t teams = p->threads / p->team_size;
    return (uint32_t)larger(1, s->transposed ? p->subgroup_size / teams
                                             : smaller(p->subgroup_size, p->team_size));
}

static uint64_t shared_bytes(const gemv_plan *p, const gemv_shape *s)
{
    uint32_t lanes = lanes_of(p, s);
    INVARIANT(lanes > 0);
    return (uint64_t)p->threads / lanes * (s->matrices * p->outputs + 1) * s->sum_bytes;
}

static void plan_parts(gemv_plan *p, const adapter_traits *traits, const gemv_shape *s,
                       uint64_t turns, uint32_t step_length)
{
    uint64_t round_turns = (uint64_t)p->team_size * p->steps,
             rounds = divide_up(turns, round_turns);
    uint64_t threads = thread_count(p, s);
    if (threads < (uint64_t)FEW_THREADS * traits->compute_units && rounds >= FEWEST_SPLIT_ROUNDS)
        rounds = divide_up(rounds, (uint64_t)MANY_THREADS * traits->compute_units / threads);
    if (traits->is_cpu)
        rounds = smaller(rounds, MOST_CPU_TURNS / p->steps);
    p->part_length = (uint32_t)(rounds * round_turns * step_length);
    p->parts = (uint32_t)larger(1, divide_up(s->x_count, p->part_length));
}

gemv_plan gemv_plan_for(const adapter_traits *traits, const gemv_shape *s)
{
    gemv_plan p = {.subgroup_size = traits->subgroup_size};
    uint32_t step_length = s->transposed ? 1 : s->chunk_length;
    uint64_t turns = larger(1, divide_up(s->x_count, step_length));
    uint32_t most_threads = (uint32_t)smaller(
        traits->most_threads, larger(FEWEST_THREADS, (uint64_t)MOST_SUBGROUPS * p.subgroup_size));
    do {
        (s->transposed ? plan_columns : plan_rows)(&p, traits, s, turns, most_threads);
        most_threads /= 2;
    } while (shared_bytes(&p, s) > traits->info.max_shared_memory &&
             most_threads >= FEWEST_THREADS);
    /* A CPU driver takes long to compile each load, and gains nothing from starting them early. */
    p.steps = power_of_two_for(divide_up(turns, p.team_size), traits->is_cpu ? 2 : p.steps);
    p.lanes = lanes_of(&p, s);
    plan_parts(&p, traits, s, turns, step_length);
    return p;
}
