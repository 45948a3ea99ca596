/* What the CPU expects at some places of a numeric row's output. */
#ifndef BENCH_KERNELS_REFERENCE_H
#define BENCH_KERNELS_REFERENCE_H

#include "bench/kernels/job.h"

enum {
    REFERENCE_SAMPLES = 128
};

typedef struct reference {
    uint32_t count;
    struct sample {
        uint32_t index;
        double value, tolerance;
    } samples[REFERENCE_SAMPLES];
} reference;

/* The output is that after all passes, the untimed one included. */
void reference_compute(const kernels_problem *problem, reference *expected);

#endif
