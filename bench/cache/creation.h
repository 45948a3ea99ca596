/* The benchmark runs itself to time a kernel's creation in a process that has made none. */
#ifndef BENCH_CACHE_CREATION_H
#define BENCH_CACHE_CREATION_H

#include "bench/bench.h"

/* The child's first argument. An adapter, a cache folder and a salt follow it. */
#define CREATION_OPTION "--time-one-kernel"

enum {
    CREATION_ARGUMENTS = 5,
    CREATION_SIDE = 64,
    CREATION_WORDS = CREATION_SIDE * CREATION_SIDE
};

/* What the child writes to its standard output. */
typedef struct creation_report {
    double seconds;
    uint32_t product[CREATION_WORDS];
} creation_report;

/* The left matrix's words, and after them the right one's. */
static inline uint32_t creation_input(uint32_t index)
{
    return (index * index + index) * 2654435761u >> 7;
}

/* The child's main. */
int creation_run_child(char **arguments);

#endif
