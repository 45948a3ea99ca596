/* Sizes and launches the kernels that are built on team.glsl. A team is the threads that compute
 * one result together, and a workgroup holds one or more teams. */
#ifndef KERNELS_REDUCE_TEAM_H
#define KERNELS_REDUCE_TEAM_H

#include "kernels/common/call.h"

enum {
    TEAM_CONSTANTS = 4 /* team.glsl takes the constant_ids below this; a kernel's own follow */
};

typedef struct teams {
    uint64_t count; /* in the whole launch */
    uint32_t size;  /* in threads */
    /* This many teams alternate thread by thread. When their results lie side by side, neighbouring
     * threads then read neighbouring elements. */
    uint32_t interleave;
} teams;

/* Returns the size of a workgroup whose teams need no larger one. It is a power of two. */
uint32_t team_usual_threads(const adapter_traits *traits);

/* Launches `l` with the given teams. It fills in the number of workgroups, the use of subgroups,
 * and the constants below TEAM_CONSTANTS. */
millrace_status team_launch(const call *c, teams t, launch l);

#endif
