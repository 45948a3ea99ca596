/* Runs the exit handler that stops the library's calls, and keeps it ahead of all other handlers.
 *
 * Exit handlers run newest first, and a driver can register one at any time: LLVM does so on
 * lavapipe's own thread, when a kernel first runs. So each thread that calls the library arranges
 * for our handler to run first if that thread calls exit. In case any other thread does, our
 * handler is also registered again whenever a driver may have registered one. */
#include "runtime/base/exit_guard.h"

#include "runtime/base/arithmetic.h"
#include "runtime/base/monitor.h"
#include "runtime/base/process.h"

#include <stdio.h>
#include <string.h>

/* How long exit waits for calls and work. A kernel that never ends must not hang it. */
#define PATIENCE_NS (3000 * MILLISECOND)
/* How long it then waits for the waiting calls to yield. They wake every 100 ms. */
#define GRACE_NS (200 * MILLISECOND)
/* How long calls are held back once the handler has ended. Other handlers take milliseconds, unless
 * one of them is waiting for a thread that is held. */
#define HOLD_NS (1000 * MILLISECOND)
#define POLL_NS (200 * MICROSECOND)
#define RENEWAL_NS (500 * MICROSECOND)

enum {
    /* A renewal takes 32 bytes that cannot be given back. Libraries register their handlers when
     * they are first used, so later renewals would achieve nothing. */
    MOST_RENEWALS = 32768
};

typedef enum gate_state {
    GATE_OPEN,
    GATE_CLOSING,  /* New calls are held back, and the handler waits for the others. */
    GATE_YIELDING, /* Calls that wait are held back too. */
    GATE_CLOSED,   /* The handler has ended, at `closed_at`. */
    GATE_LOCKED    /* All handlers have ended, so none can be waiting for a thread that is held. */
} gate_state;

static _Atomic gate_state gate;
static _Atomic uint64_t closed_at;
static _Atomic(bool (*)(uint64_t)) work_waiter;
static atomic_bool is_due = true; /* something has entered since the handler last ran */

/* This lock guards the list. */
static monitor lock;
static linked_list threads;

static guarded_thread *this_thread(void)
{
    _Static_assert(sizeof(guarded_thread) <= SYSTEM_THREAD_MEMORY_SIZE, "the record must fit");
    return system_thread_memory();
}

static bool has_other_thread(uint32_t least_depth)
{
    const guarded_thread *self = this_thread();
    monitor_enter(&lock);
    const guarded_thread *each = LIST_ITEM(threads.first, guarded_thread, link);
    while (each && (each == self || atomic_load(&each->depth) < least_depth))
        each = LIST_ITEM(each->link.next, guarded_thread, link);
    monitor_leave(&lock);
    return each != NULL;
}

/* A call stores its depth and then loads the gate with no fence between, which would cost every
 * launch 1%. So this pauses before it first looks, for far longer than a store can stay unseen. */
static bool await_calls(uint64_t deadline)
{
    for (uint32_t least_depth = 0; has_other_thread(least_depth); least_depth = 1) {
        if (process_now() > deadline)
            return false;
        system_sleep(POLL_NS);
    }
    return true;
}

static void handle_exit(void)
{
    static atomic_bool has_given_up;
    if (process_has_lost_threads() || !atomic_exchange(&is_due, false))
        return;
    this_thread()->exiting = true;
    atomic_store(&this_thread()->depth, 0); /* It never returns to the calls that it was in. */
    atomic_store(&gate, GATE_CLOSING);
    uint64_t deadline = process_now() + (atomic_load(&has_given_up) ? GRACE_NS : PATIENCE_NS);
    bool (*await_work)(uint64_t) = atomic_load(&work_waiter);
    if (!await_calls(deadline) || (await_work && !await_work(deadline))) {
        atomic_store(&has_given_up, true);
        atomic_store(&gate, GATE_YIELDING);
        await_calls(process_now() + GRACE_NS);
    }
    /* The C++ library's handler flushes this, and a slow reader must not use up HOLD_NS. */
    if (has_other_thread(0) && ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
    atomic_store(&closed_at, process_now());
    atomic_store(&gate, GATE_CLOSED);
}

/* Has the handler run again. During exit, that happens as soon as the current handler returns. */
static void run_again(void)
{
    if (!atomic_exchange(&is_due, true))
        system_at_exit(handle_exit);
}

static void reopen(void)
{
    gate_state closed = GATE_CLOSED;
    if (atomic_compare_exchange_strong(&gate, &closed, GATE_OPEN))
        run_again();
}

void exit_guard_release(void)
{
    if (this_thread()->exiting)
        reopen();
}

/* Steps out of all the thread's calls until the gate opens. The exiting thread itself is not held,
 * but what its exit handlers queue must be waited for too. */
static void hold(guarded_thread *self)
{
    if (self->exiting) {
        if (atomic_load(&gate) == GATE_CLOSED)
            run_again();
        return;
    }
    for (uint32_t depth = atomic_load(&self->depth); atomic_load(&gate) != GATE_OPEN;
         atomic_store(&self->depth, depth)) {
        atomic_store(&self->depth, 0);
        while (atomic_load(&gate) != GATE_OPEN) {
            system_sleep(POLL_NS);
            if (atomic_load(&gate) == GATE_CLOSED &&
                process_now() > atomic_load(&closed_at) + HOLD_NS)
                reopen();
        }
    }
}

void exit_guard_yield(void)
{
    if (atomic_load_explicit(&gate, memory_order_relaxed) >= GATE_YIELDING)
        hold(this_thread());
}

static void forget_thread(void *argument)
{
    guarded_thread *self = argument;
    monitor_enter(&lock);
    list_remove(&threads, &self->link);
    monitor_leave(&lock);
    self->ended = true;
    self->watched = true; /* It is too late to add a destructor. */
}

static void list_thread(guarded_thread *self)
{
    if (self->listed || !system_at_thread_end(forget_thread))
        return;
    monitor_enter(&lock);
    list_prepend(&threads, &self->link);
    monitor_leave(&lock);
    self->listed = true;
}

static void watch_thread(guarded_thread *self)
{
    list_thread(self);
    if (self->listed)
        system_first_at_exit(handle_exit);
    self->watched = true;
}

/* Returns whether the call is an outermost one that has found the gate shut. */
static bool step_in(guarded_thread *self)
{
    uint32_t depth = atomic_load_explicit(&self->depth, memory_order_relaxed);
    atomic_store_explicit(&self->depth, depth + 1, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    return atomic_load_explicit(&gate, memory_order_relaxed) != GATE_OPEN && depth == 0;
}

guarded_thread *exit_guard_enter(void)
{
    guarded_thread *self = this_thread();
    if (__builtin_expect(!self->watched, 0))
        watch_thread(self);
    if (__builtin_expect(step_in(self), 0))
        hold(self);
    return self;
}

guarded_thread *exit_guard_try_enter(void)
{
    guarded_thread *self = this_thread();
    list_thread(self);
    if (!step_in(self))
        return self;
    exit_guard_leave(&self);
    return NULL;
}

void exit_guard_set_work_waiter(bool (*await_work)(uint64_t deadline))
{
    atomic_store(&work_waiter, await_work);
}

bool exit_guard_renew(void)
{
    static _Atomic uint64_t count;
    return atomic_fetch_add(&count, 1) < MOST_RENEWALS && system_at_exit(handle_exit);
}

static void keep_renewing(void *renewal)
{
    while (!atomic_load(&((exit_renewal *)renewal)->ended) && exit_guard_renew())
        system_sleep(RENEWAL_NS);
}

void exit_renewal_begin(exit_renewal *renewal, atomic_bool *has_happened)
{
    renewal->has_thread =
        !atomic_exchange(has_happened, true) && exit_guard_renew() &&
        process_try_thread(&renewal->thread, "millrace-exit", keep_renewing, renewal) == 0;
}

void exit_renewal_end(exit_renewal *renewal)
{
    atomic_store(&renewal->ended, true);
    if (renewal->has_thread)
        uv_thread_join(&renewal->thread);
    exit_guard_renew();
}

/* A forked child has only the thread that forked. */
static void forget_other_threads(void)
{
    guarded_thread *self = this_thread();
    memset(&lock, 0, sizeof lock);
    threads = (linked_list){0};
    if (self->listed && !self->ended)
        list_prepend(&threads, &self->link);
    atomic_store(&gate, GATE_OPEN);
}

static void lock_gate(void)
{
    handle_exit();
    atomic_store(&gate, GATE_LOCKED);
}

/* After its handlers, `exit` flushes the program's output, which can take any time. A handler that
 * is registered while the libraries' destructors run is the last of all. */
__attribute__((destructor)) static void end_guard(void)
{
    system_at_exit(lock_gate);
}

/* The thread that loads the library is usually the main one, which may never call it. */
__attribute__((constructor(101))) static void start_guard(void)
{
    system_at_fork(forget_other_threads);
    watch_thread(this_thread());
    exit_guard_renew();
}
