/* Reads the clock, starts the library's threads, notices forks and expands %p in paths. */
#include "runtime/base/process.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

atomic_bool process_forked;
_Thread_local bool process_in_callback_thread;

static void mark_forked(void)
{
    atomic_store(&process_forked, true);
}

static void register_fork_handler(void)
{
    pthread_atfork(NULL, NULL, mark_forked);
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
        length += (size_t)(is_id ? snprintf(path + length, size - length, "%d", (int)getpid())
                                 : snprintf(path + length, size - length, "%c", *at));
    }
    if (length >= size)
        errno = ENAMETOOLONG;
    return length < size;
}

/* This uses pthreads, because libuv can neither name a thread nor mask its signals. */
int process_try_thread(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error)
        pthread_setname_np(*thread, name);
    return error;
}

millrace_status process_start_thread(pthread_t *thread, const char *name, void *(*run)(void *),
                                     void *argument)
{
    int error = process_try_thread(thread, name, run, argument);
    if (error)
        return FAIL(MILLRACE_ERROR_OUT_OF_MEMORY, "cannot start thread %s: %s", name,
                    strerror(error));
    return MILLRACE_OK;
}
