/* Gives a running check its device, memory and random numbers. The first failure ends the process,
 * since a driver that has gone wrong may spoil later checks too. So checks handle no errors. */
#ifndef CLI_SELFTEST_TRIAL_H
#define CLI_SELFTEST_TRIAL_H

#include "tools/cli/selftest/checks.h"

enum {
    STREAM_COUNT = 3
};

typedef struct trial {
    millrace_device device;
    millrace_adapter_info adapter;
    millrace_stream streams[STREAM_COUNT]; /* the last is the default one */
    bool is_cpu;

    const check *check;
    const sample *sample;
    millrace_dtype dtype;
    bool non_finite;    /* this is the run with NaN and infinities */
    double measured;    /* a timing's result, in its family's unit */
    char condition[64]; /* what a timing measured */

    /* These last for one sample. */
    uint64_t random_state;
    arena memory;
    struct owned_buffer *buffers;
} trial;

/* Reports the check as failed, and ends the process. */
PRINTF_LIKE(3) _Noreturn void trial_fail(trial *t, exit_code code, const char *format, ...);

/* Fails the check unless a library call went well. */
void must(trial *t, millrace_status status);

/* Both last until the sample ends. The memory is zeroed. */
void *trial_memory(trial *t, size_t count, size_t item_size);
millrace_buffer trial_buffer(trial *t, const millrace_buffer_desc *desc);

/* Frees what the sample made, and starts the random numbers again. */
void trial_reset(trial *t);

/* Returns the device's kernel for embedded SPIR-V. */
millrace_kernel trial_kernel(trial *t, const char *label, const uint32_t *spirv, size_t size);

/* These give the same numbers on every run and every system. */
uint64_t draw_bits(trial *t);
uint32_t draw_below(trial *t, size_t limit);
double draw_fraction(trial *t); /* from 0 up to 1 */
void *draw_bytes(trial *t, size_t size);

/* Fails the check at the first byte that differs. */
void expect_bytes(trial *t, const char *what, const void *got, const void *expected, size_t size);

#endif
