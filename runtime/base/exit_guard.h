/* Keeps threads out of the driver and the shader compiler while the process exits, because their
 * exit handlers destroy what those threads would be using.
 *
 * Code that may reach either runs inside a guarded call. At exit, a handler that runs ahead of all
 * the others holds new calls back, and waits for those in progress and for the devices' work. */
#ifndef RUNTIME_BASE_EXIT_GUARD_H
#define RUNTIME_BASE_EXIT_GUARD_H

#include "runtime/base/list.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

/* What the guard knows of one thread. Only that thread writes to it, except for `link`. */
typedef struct guarded_thread {
    _Atomic uint32_t depth; /* how many guarded calls it is inside */
    bool listed;            /* the exit handler knows of it, or it has ended */
    bool watched;           /* if it calls exit, the exit handler runs first */
    bool exiting;           /* it has called exit */
    bool ended;             /* its destructors are running */
    list_link link;
} guarded_thread;

/* Begins a guarded call. While another thread is exiting, an outermost call waits here. It goes on
 * if the process is still there a second later, because an exit handler may be waiting for it. */
guarded_thread *exit_guard_enter(void);

/* Begins a guarded call on one of the library's threads, or returns NULL rather than wait. */
guarded_thread *exit_guard_try_enter(void);

static inline void exit_guard_leave(guarded_thread *const *self)
{
    uint32_t depth = atomic_load_explicit(&(*self)->depth, memory_order_relaxed);
    atomic_store_explicit(&(*self)->depth, depth - 1, memory_order_release);
}

/* Makes the rest of the enclosing block a guarded call. */
#define EXIT_GUARD()                                                                        \
    __attribute__((cleanup(exit_guard_leave), unused)) guarded_thread *const guarded_call = \
        exit_guard_enter()

/* Waits here, as a new call would, if the exit handler has run out of patience. A wait of unbounded
 * length calls this now and then, while it is outside the driver. */
void exit_guard_yield(void);

/* Call this before waiting for another thread. If the caller is running an exit handler, the calls
 * that are held back go on at once. */
void exit_guard_release(void);

/* Sets the function, or NULL, by which the exit handler waits for the devices' work. It is given a
 * deadline on the clock of process_now, and returns whether the work ended by then. */
void exit_guard_set_work_waiter(bool (*await_work)(uint64_t deadline));

/* Moves the exit handler ahead of those that have been registered so far. That matters only if exit
 * is called by a thread that has never made a guarded call. Returns false once it has been called
 * too often to go on. */
bool exit_guard_renew(void);

/* This struct and the two functions below are the parts of EXIT_RENEWAL. */
typedef struct exit_renewal {
    uv_thread_t thread;
    bool has_thread;
    atomic_bool ended;
} exit_renewal;

void exit_renewal_begin(exit_renewal *renewal, atomic_bool *has_happened);
void exit_renewal_end(exit_renewal *renewal);

/* Marks the rest of a block as running other libraries' code that may register exit handlers. Ours
 * is renewed at its end. Most are registered on first use, so the first time that the block runs, a
 * thread also renews ours meanwhile. */
#define EXIT_RENEWAL()                                                             \
    static atomic_bool has_happened;                                               \
    __attribute__((cleanup(exit_renewal_end), unused)) exit_renewal renewal = {0}; \
    exit_renewal_begin(&renewal, &has_happened)

#endif
