/* Sizes the workgroups for team.glsl. Every size is a power of two, so of a team and a subgroup,
 * the smaller always divides the larger. A thread needs 12 bytes of shared memory at most, so the
 * largest workgroup fits on any device. */
#include "kernels/reduce/team.h"

enum {
    /* Several workgroups of this size fit on a compute unit, so one loads while another waits. */
    USUAL_THREADS = 256
};

uint32_t team_usual_threads(const adapter_traits *traits)
{
    return (uint32_t)smaller(USUAL_THREADS, traits->most_threads);
}

millrace_status team_launch(const call *c, teams t, launch l)
{
    uint32_t threads =
        (uint32_t)larger(team_usual_threads(c->traits), (uint64_t)t.size * t.interleave);
    l.subgroup_size = c->traits->subgroup_size;
    l.option = c->traits->has_full_subgroups;
    l.workgroups = divide_up(t.count, threads / t.size);
    l.constants[0] = threads;
    l.constants[1] = t.size;
    l.constants[2] = t.interleave;
    l.constants[3] = l.option ? l.subgroup_size : 1;
    return call_launch(c, &l);
}
