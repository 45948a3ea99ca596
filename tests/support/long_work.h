/* A kernel that takes as long as a test needs it to, on any device. */
#ifndef TESTS_SUPPORT_LONG_WORK_H
#define TESTS_SUPPORT_LONG_WORK_H

#include "tests/support/fixture.h"

extern const char long_source[];

typedef struct workload {
    millrace_grid groups;
    uint32_t rounds;
} workload;

/* Finds a size that takes at least so long, with a kernel of its own: others stay unmeasured. */
workload size_long_work(const fixture *f, millrace_buffer data, double milliseconds);

void launch_long(millrace_stream stream, millrace_kernel kernel, millrace_buffer data,
                 workload size);

#endif
