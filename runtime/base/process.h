/* Provides what concerns the whole process: the clock, the library's own threads, and the check for
 * a forked child. */
#ifndef RUNTIME_BASE_PROCESS_H
#define RUNTIME_BASE_PROCESS_H

#include "runtime/base/status.h"
#include "runtime/base/system/system.h"

#include <stdatomic.h>

/* True in a child that was forked after process_watch_forks. */
extern atomic_bool process_forked;

/* True on the library's threads that run the user's callbacks, for completions and for the log. */
extern _Thread_local bool process_in_callback_thread;

/* Makes process_check fail in every child that is forked from now on. Call it before the driver is
 * first used. */
void process_watch_forks(void);

/* Returns UNSUPPORTED in a forked child. Call it before taking any lock, because a child inherits
 * locks that no thread will ever release. */
static inline millrace_status process_check(void)
{
    if (atomic_load_explicit(&process_forked, memory_order_relaxed))
        return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                    "this process was forked after Millrace had started, and a GPU driver does "
                    "not survive a fork; fork first, or use exec or spawn");
    return MILLRACE_OK;
}

/* Whether this is the only thread that is left of those that used the library. An exit handler then
 * does nothing, because the others may have held any lock. */
static inline bool process_has_lost_threads(void)
{
    return atomic_load(&process_forked) || system_has_stopped_threads();
}

/* Returns nanoseconds on a monotonic clock. */
uint64_t process_now(void);

/* Copies `pattern` to `path`, with this process's id for each %p and one % for each %%. Returns
 * false, and sets errno, if the result does not fit in `size` bytes. */
bool process_expand_path(const char *pattern, char *path, size_t size);

/* Starts a thread that takes none of the program's signals, except for its own faults. `name` has
 * at most 15 bytes. If `thread` is NULL, the thread is never joined. */
millrace_status process_start_thread(uv_thread_t *thread, const char *name, uv_thread_cb run,
                                     void *argument);

/* Does the same for a thread that the caller can do without. It returns 0 or libuv's error, and
 * leaves the last error alone. */
int process_try_thread(uv_thread_t *thread, const char *name, uv_thread_cb run, void *argument);

/* Tells the processor that this thread is spinning. */
static inline void process_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
