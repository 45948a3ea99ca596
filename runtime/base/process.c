/* Reads the clock, starts the library's threads, notices forks and expands %p in paths. */
#include "runtime/base/process.h"

#include <errno.h>
#include <stdio.h>

atomic_bool process_forked;
_Thread_local bool process_in_callback_thread;

static void mark_forked(void)
{
    atomic_store(&process_forked, true);
}

static void register_fork_handler(void)
{
    system_at_fork(mark_forked);
}

void process_watch_forks(void)
{
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, register_fork_handler);
}

uint64_t process_now(void)
{
    return uv_hrtime();
}

bool process_expand_path(const char *pattern, char *path, size_t size)
{
    size_t length = 0;
    path[0] = '\0';
    for (const char *at = pattern; *at && length < size; at++) {
        bool is_id = at[0] == '%' && at[1] == 'p';
        at += is_id || (at[0] == '%' && at[1] == '%');
        length += (size_t)(is_id ? snprintf(path + length, size - length, "%d", (int)uv_os_getpid())
                                 : snprintf(path + length, size - length, "%c", *at));
    }
    if (length >= size)
        errno = ENAMETOOLONG;
    return length < size;
}

int process_try_thread(uv_thread_t *thread, const char *name, uv_thread_cb run, void *argument)
{
    uv_thread_t started;
    system_hold_signals();
    int error = uv_thread_create(&started, run, argument);
    system_release_signals();
    if (error)
        return error;
    system_name_thread(started, name);
    if (thread)
        *thread = started;
    else
        system_detach_thread(started);
    return 0;
}

millrace_status process_start_thread(uv_thread_t *thread, const char *name, uv_thread_cb run,
                                     void *argument)
{
    int error = process_try_thread(thread, name, run, argument);
    if (error)
        return FAIL(MILLRACE_ERROR_OUT_OF_MEMORY, "cannot start thread %s: %s", name,
                    uv_strerror(error));
    return MILLRACE_OK;
}
