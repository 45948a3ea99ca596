/* Decides when to submit a batch. These are plain functions on plain data, so they are tested
 * without a device. */
#ifndef STREAMS_CORE_PACING_H
#define STREAMS_CORE_PACING_H

#include "runtime/base/arithmetic.h"

#include <stdbool.h>

/* The longest that a batch should run. It is far short of the 2 seconds after which the strictest
 * drivers reset a device. */
#define PACING_BUDGET_NS (50 * MILLISECOND)

enum {
    /* The default for the most commands in a batch. A submission costs as much as 16 launches, and
     * batches larger than this gain under 2%. */
    PACING_BATCH_CAP = 256,
    PACING_LARGEST_CAP = 65536,
    /* The most launches in a batch of kernels whose time is not yet known. */
    PACING_UNMEASURED_CAP = 32,
    /* The size of the second early batch. This many of the shortest dependent launches keep the
     * device busy while the host submits the next batch. */
    PACING_SECOND_EARLY_COUNT = 8,
    /* Early batches reach this size only in a chain of 30 short launches or more. */
    PACING_CHAIN_EARLY_COUNT = 15,
    /* A batch that may have skipped a kernel lowers its time by one part in this many at most. So
     * it takes this many skipped launches to make later batches one launch longer. */
    PACING_SKIP_PATIENCE = 256
};

/* How long one launch of a kernel took in its last batch, and with how many workgroups. The time is
 * an upper bound, because the whole batch's time is charged to each kernel in it. A time of zero
 * means that the kernel has not been measured. The struct has eight bytes so that it can be stored
 * atomically. */
typedef struct pace {
    _Alignas(8) float launch_ns;
    float groups;
} pace;

static inline pace pacing_measure(uint64_t batch_ns, uint32_t launches, float groups)
{
    return (pace){(float)larger(batch_ns, 1) / (float)launches, groups / (float)launches};
}

/* Returns the pace to keep after a batch whose launches may have been skipped, which the host
 * cannot tell from short ones. The time must be able to fall a little, because other work may have
 * inflated the earlier one, and a kernel that runs only in sections is never measured otherwise. */
static inline pace pacing_doubt(pace earlier, pace measured)
{
    float least_ns = earlier.launch_ns - earlier.launch_ns / PACING_SKIP_PATIENCE;
    if (measured.launch_ns >= least_ns)
        return measured;
    return (pace){least_ns, measured.groups > earlier.groups ? measured.groups : earlier.groups};
}

/* Estimates the time of a launch. A grid smaller than the measured one is not assumed to be faster,
 * because it may just leave the device half empty. */
static inline float pacing_launch_cost(pace measured, float groups)
{
    if (measured.launch_ns == 0)
        return (float)PACING_BUDGET_NS / PACING_UNMEASURED_CAP;
    return groups > measured.groups ? measured.launch_ns * groups / measured.groups
                                    : measured.launch_ns;
}

/* Estimates the time of a transfer. The slowest bus that a GPU is likely to sit on moves 4 GB/s,
 * and the slowest device memory 32 GB/s. */
static inline float pacing_transfer_cost(uint64_t size, bool over_bus)
{
    return (float)size / (over_bus ? 4.0f : 32.0f);
}

static inline bool pacing_is_full(uint32_t commands, float cost_ns, uint32_t cap)
{
    return commands >= cap || cost_ns >= (float)PACING_BUDGET_NS;
}

/* Returns whether a batch in flight will end so soon that the next one should be queued behind it.
 * Waiting to see its end would leave the device idle for the time of a submission. Behind a long
 * batch that loss is slight, and the host does better to keep a slot to record into. Each of the
 * batch's `kernel_count` kernels was charged the whole of a batch, so their mean is taken. */
static inline bool pacing_ends_soon(float cost_ns, uint32_t kernel_count)
{
    return kernel_count > 0 && cost_ns <= (float)kernel_count * MILLISECOND;
}

/* Returns whether to ask now if the device has finished the stream's last batch. Not every launch
 * asks, because on some drivers the question is a system call. */
static inline bool pacing_should_look(uint32_t commands, uint32_t early_submit_count)
{
    return commands == early_submit_count ||
           (commands > early_submit_count &&
            ((commands & (commands - 1)) == 0 || commands % 32 == 0));
}

/* Returns how many commands the next early batch needs. Each early submission makes the next one
 * later, since otherwise a host that is slower than the device would submit every launch by
 * itself. The growth is gentle, so that one batch lasts while the host records the next. */
static inline uint32_t pacing_next_early_count(uint32_t early_submit_count, uint32_t cap)
{
    uint64_t grown = early_submit_count + early_submit_count / 4;
    return (uint32_t)smaller(larger(grown, PACING_SECOND_EARLY_COUNT), cap);
}

/* Returns how many commands the first early batch after a wait needs. A batch of one command starts
 * the device soonest. But a long chain of launches is usually followed by another, and there the
 * extra submission costs more than the earlier start gains. */
static inline uint32_t pacing_early_count_after_wait(uint32_t early_submit_count)
{
    return early_submit_count >= PACING_CHAIN_EARLY_COUNT ? PACING_SECOND_EARLY_COUNT : 1;
}

#endif
