/* Provides a spinlock, for critical sections of a few dozen instructions. Zeroed memory is an
 * unlocked spinlock. */
#ifndef RUNTIME_BASE_SPINLOCK_H
#define RUNTIME_BASE_SPINLOCK_H

#include "runtime/base/process.h"

typedef struct spinlock {
    _Atomic(const void *) holder; /* NULL while the lock is free */
} spinlock;

/* Whether spinlock_try took the lock for `holder`. A NULL `holder` asks whether the lock is
 * free. */
static inline bool spinlock_is_held_by(spinlock *lock, const void *holder)
{
    return atomic_load_explicit(&lock->holder, memory_order_relaxed) == holder;
}

/* Takes the lock for `holder`, any address that identifies the caller, if it is free. It also
 * succeeds if `holder` has the lock already, as happens when a launch names one buffer twice. */
static inline bool spinlock_try(spinlock *lock, const void *holder)
{
    const void *found = NULL;
    return spinlock_is_held_by(lock, holder) ||
           atomic_compare_exchange_strong_explicit(&lock->holder, &found, holder,
                                                   memory_order_acquire, memory_order_relaxed);
}

/* Returns once the lock has been seen free, without taking it. After a short spin it yields,
 * because the holder has then probably lost its core. */
static inline void spinlock_await(spinlock *lock)
{
    for (int spins = 0; !spinlock_is_held_by(lock, NULL); spins++) {
        if (spins < 100)
            process_relax();
        else
            system_yield();
    }
}

/* Waits for the lock and takes it. It is not recursive. */
static inline void spinlock_take(spinlock *lock)
{
    const void *found = NULL;
    while (!atomic_compare_exchange_weak_explicit(&lock->holder, &found, lock, memory_order_acquire,
                                                  memory_order_relaxed)) {
        spinlock_await(lock);
        found = NULL;
    }
}

/* Releases a lock that spinlock_take or spinlock_try took. */
static inline void spinlock_release(spinlock *lock)
{
    atomic_store_explicit(&lock->holder, NULL, memory_order_release);
}

#endif
