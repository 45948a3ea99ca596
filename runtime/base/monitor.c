/* Makes a monitor's mutex on first use, and takes a mutex with a time limit. */
#include "runtime/base/monitor.h"

#include "runtime/base/arithmetic.h"

/* A busy thread frees its mutex only for moments, so it takes many tries to meet one. */
#define RETRY_NS (20 * MICROSECOND)

uv_mutex_t *monitor_mutex(monitor *m)
{
    if (!atomic_load(&m->is_ready)) {
        spinlock_take(&m->preparing);
        if (!atomic_load(&m->is_ready))
            INVARIANT(uv_mutex_init(&m->mutex) == 0 && uv_cond_init(&m->changed) == 0);
        atomic_store(&m->is_ready, true);
        spinlock_release(&m->preparing);
    }
    return &m->mutex;
}

bool mutex_lock_within(uv_mutex_t *mutex, uint64_t nanoseconds)
{
    for (uint64_t deadline = process_now() + nanoseconds; uv_mutex_trylock(mutex) != 0;) {
        if (process_now() >= deadline)
            return false;
        system_sleep(RETRY_NS);
    }
    return true;
}
