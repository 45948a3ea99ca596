/* Declares how the threads that run completion callbacks are ended. */
#ifndef STREAMS_SYNC_CALLBACK_THREAD_H
#define STREAMS_SYNC_CALLBACK_THREAD_H

#include "streams/core/stream.h"

/* Tells a destroyed stream's thread to end after the callbacks that it still has to run. */
void callback_thread_dismiss(millrace_stream which);

/* Finds out how the work of each of a closing device's completions ended, and dismisses their
 * threads. Those can no longer pin the device to find out for themselves. No call may be in
 * progress on the device. */
void callback_thread_settle_all(device *d);

/* Returns once a closed device's callbacks have run. Called from a completion or log callback,
 * it returns at once, because the callback that it would wait for may be waiting for that one. */
void callback_thread_await_all(uint64_t device_id);

/* Lets no more callbacks start, at exit. */
void callback_thread_park_all(void);

#endif
