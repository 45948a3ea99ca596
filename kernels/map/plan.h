/* Decides how a formula's kernel divides its work among threads, in the terms of form.h. */
#ifndef KERNELS_MAP_PLAN_H
#define KERNELS_MAP_PLAN_H

#include "kernels/map/job.h"

/* A job's work. Its axes are in the order of pieces.h, which is the reverse of the kernel's. */
typedef struct formula_work {
    const formula_job *job;
    cut_work cut;
    uint8_t operand_of[FORM_MOST_VARIABLES]; /* each view's and each index's place in `cut` */
    uint32_t outer_rank;
    bool is_tiled;
    bool interleaves; /* neighbours in memory belong to different results */
} formula_work;

typedef struct formula_plan {
    form form; /* without its bindings and words */
    uint32_t skew;
    uint64_t runs, results, parts, part_runs, workgroups;
} formula_plan;

enum {
    LARGEST_TOTAL = 16 /* in bytes, of one reduction */
};

/* Returns the most bytes that the totals of a job's reductions take together. */
static inline uint32_t totals_size(const formula_job *job)
{
    return (uint32_t)larger(job->summary.reduction_count, 1) * LARGEST_TOTAL;
}

/* Orders and merges the job's axes. */
void plan_work(formula_work *work, formula_job *job);

/* Plans the launch of a piece with these extents, which the work's operands have been made into. It
 * divides each result into at most `most_parts`. */
void plan_launch(formula_plan *plan, const adapter_traits *traits, const formula_work *work,
                 const uint64_t *extents, uint64_t most_parts);

#endif
