/* What can be measured about a piece of work. */
#ifndef BENCH_METER_H
#define BENCH_METER_H

#include "bench/bench.h"

/* The reading is `stop` after the work less `start`, if there is one, before it. */
typedef struct bench_meter {
    double (*start)(void);
    double (*stop)(void);
} bench_meter;

extern const bench_meter meter_microseconds;
extern const bench_meter meter_resident_kibibytes;

/* Calls of malloc and its relatives on any thread: from Millrace's code, and from all other. */
extern const bench_meter meter_own_allocations;
extern const bench_meter meter_other_allocations;

/* Percent of one core that is used after the work: by Millrace's threads while they tidy up, by
 * them from then on, and by all threads from then on. */
extern const bench_meter meter_own_settling_load;
extern const bench_meter meter_own_idle_load;
extern const bench_meter meter_process_idle_load;

#endif
