/* Starts and ends traces as devices open and close. No lock is held at these calls. */
#ifndef STREAMS_DEBUG_TRACE_SESSION_H
#define STREAMS_DEBUG_TRACE_SESSION_H

#include "streams/core/device.h"

/* Begins the trace that $MILLRACE_TRACE asks for, unless an earlier call has done so. */
millrace_status trace_begin_from_environment(void);

/* Reports the device's batches that are known to be complete. It delivers no download. */
void trace_collect(device *d);

/* If a trace is running, submits all work, waits for it until the deadline, and reports it. */
void trace_finish_work(uint64_t deadline);

/* Ends a trace that is still running. If a device is open, its driver must still be usable. */
void trace_end_at_exit(void);

#endif
