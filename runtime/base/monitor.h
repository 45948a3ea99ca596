/* Provides a monitor: a mutex with one condition variable. Zeroed memory is a monitor that is ready
 * for use, so it can be a static variable, which libuv's own mutex cannot. It is never freed. */
#ifndef RUNTIME_BASE_MONITOR_H
#define RUNTIME_BASE_MONITOR_H

#include "runtime/base/spinlock.h"

typedef struct monitor {
    atomic_bool is_ready;
    spinlock preparing;
    uv_mutex_t mutex;
    uv_cond_t changed;
} monitor;

/* Returns the mutex, which it makes on first use. */
uv_mutex_t *monitor_mutex(monitor *m);

static inline void monitor_enter(monitor *m)
{
    uv_mutex_lock(monitor_mutex(m));
}

static inline void monitor_leave(monitor *m)
{
    uv_mutex_unlock(&m->mutex);
}

/* The next two are called from inside the monitor. */
static inline void monitor_wait(monitor *m)
{
    uv_cond_wait(&m->changed, &m->mutex);
}

static inline void monitor_wake_all(monitor *m)
{
    uv_cond_broadcast(&m->changed);
}

/* Takes any mutex, or returns false if it stays taken for that long. */
bool mutex_lock_within(uv_mutex_t *mutex, uint64_t nanoseconds);

#endif
