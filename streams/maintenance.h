/* Starts and stops a device's maintenance thread. core/wakeup.h is how other code wakes it. */
#ifndef STREAMS_MAINTENANCE_H
#define STREAMS_MAINTENANCE_H

#include "streams/core/device.h"

millrace_status maintenance_start(device *d);

/* Keeps every device's thread from doing any more work, at exit. */
void maintenance_park_all(void);

/* Ends the thread and frees its state, if maintenance_start made any. */
void maintenance_finish(device *d);

#endif
