/* How repeated runs become a figure, and figures a verdict. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "bench/bench.h"

typedef struct measure_figure {
    unsigned count; /* 0: the contestant did not run */
    double samples[BENCH_MAX_REPEATS];
    double median, minimum, maximum;
    uint64_t checked; /* how many results were compared with the reference */
} measure_figure;

typedef struct measure_result {
    const bench_row *row;
    measure_figure figures[BENCH_CONTESTANTS];
    bench_contestant best_library;      /* whose figure CUDA's is; 0: none */
    unsigned case_index;                /* in a row with several cases, whose figures these are */
    const struct measure_result *basis; /* of the row's `relative_to`, if that runs */
} measure_result;

/* `functions` has NULL for each contestant that does not run. */
void measure_row(const bench_context *context, bench_function *const *functions,
                 measure_result *result);

const char *measure_contestant_name(bench_contestant contestant);

/* These three return NAN where a figure is missing or a divisor is 0. */
double measure_spread(const measure_figure *figure);
double measure_ratio(const measure_result *result, bench_contestant peer);
double measure_target_value(const measure_result *result, const bench_target *target);

/* Returns "met", "missed" or "not measured". */
const char *measure_verdict(const measure_result *result, const bench_target *target);

#endif
