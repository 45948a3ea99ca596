/* The two forms of the benchmark's output. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "bench/measure.h"

typedef struct report {
    millrace_adapter_info adapter;
    bool quick;
    const char *absent[BENCH_CONTESTANTS]; /* why a peer could not run; else NULL */
    measure_result *results;
    size_t result_count;
} report;

void report_print_table(const report *run);
void report_print_json(const report *run);

#endif
