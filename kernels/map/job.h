/* A call of a formula whose views have been checked, on its way from evaluate.c to its launches. */
#ifndef KERNELS_MAP_JOB_H
#define KERNELS_MAP_JOB_H

#include "kernels/common/strided.h"
#include "kernels/map/form.h"

typedef struct formula_job {
    formula f;
    formula_summary summary;
    uint32_t variable_count;
    /* In the order of form.h. A number leaves its place unset. An index is a view of bytes with no
     * buffer, whose values are the positions of its elements. */
    strided variables[FORM_MOST_VARIABLES];
    uint32_t views, indices;  /* masks of the variables */
    uint32_t reduced_outputs; /* a mask of those that are stored once for each result */
    /* The shape that all the views broadcast to. If reduced axes are empty, they have a 1 here. */
    uint32_t rank;
    uint64_t shape[MILLRACE_MAX_RANK];
    bool has_no_terms; /* a reduced axis is empty, so each reduction gives its identity */
} formula_job;

/* Plans the job's kernel and launches it, in pieces if need be. It has at least one result. */
millrace_status job_launch(call *c, formula_job *job);

#endif
