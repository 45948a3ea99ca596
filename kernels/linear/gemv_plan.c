/* Chooses the sizes of gemv's workgroups, teams and parts. */
#include "kernels/linear/gemv_plan.h"

enum {
    /* This keeps a thread far below a CPU driver's limit on loop iterations, also when it has to
     * start twice again to normalise. */
    MOST_TURNS = 512
};

gemv_plan gemv_plan_for(const adapter_traits *traits, const gemv_shape *s)
{
    gemv_plan p = {.subgroup_size = traits->subgroup_size};
    uint64_t step_length = s->transposed ? 1 : s->chunk_length;
    uint64_t turns = larger(1, divide_up(s->x_count, step_length)), parts = 1;
    p.threads = p.subgroup_size && traits->info.max_group_threads >= 256 ? 256 : 128;
    if (s->transposed) {
        p.outputs = s->chunk_length;
        p.team_size = power_of_two_for(
            turns / 4, p.threads / power_of_two_for(divide_up(s->y_count, p.outputs), 8));
    } else {
        p.team_size = power_of_two_for(turns / 2, p.threads / 2);
        p.outputs = power_of_two_for(smaller(p.team_size, s->y_count), 4 / s->matrices);
    }
    p.steps =
        power_of_two_for(divide_up(turns, p.team_size), s->transposed && !traits->is_cpu ? 4 : 2);
    uint64_t wgs = divide_up(s->y_count, (uint64_t)p.threads / p.team_size * p.outputs);
    parts = larger(1, smaller(4 * traits->compute_units / wgs, turns / p.team_size / 16));
    uint32_t teams = p.threads / p.team_size;
    p.lanes = (uint32_t)larger(1, s->transposed ? p.subgroup_size / teams
                                                : smaller(p.subgroup_size, p.team_size));
    uint64_t round_turns = (uint64_t)p.team_size * p.steps;
    uint64_t rounds =
        smaller(divide_up(divide_up(turns, round_turns), parts), MOST_TURNS / p.steps);
    p.part_length = (uint32_t)(rounds * round_turns * step_length);
    p.parts = (uint32_t)larger(1, divide_up(s->x_count, p.part_length));
    return p;
}
