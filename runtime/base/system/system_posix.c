/* Implements the part of system.h that is the same on Linux and macOS. */
#include "runtime/base/system/system.h"

#include "runtime/base/status.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

/* Before macOS 15, only this header declares uselocale. */
#if __has_include(<xlocale.h>)
#include <xlocale.h>
#endif

enum {
    NS_PER_SECOND = 1000000000
};

static _Thread_local unsigned hold_depth;
static _Thread_local sigset_t mask_before_hold;

void system_hold_signals(void)
{
    /* A fault whose signal is blocked would end the process without its crash handler. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    sigset_t held, before;
    sigfillset(&held);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&held, faults[i]);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    if (hold_depth++ == 0)
        mask_before_hold = before;
}

void system_release_signals(void)
{
    if (--hold_depth == 0)
        pthread_sigmask(SIG_SETMASK, &mask_before_hold, NULL);
}

void system_get_thread_name(char *name, size_t size)
{
    pthread_getname_np(pthread_self(), name, size);
}

void system_detach_thread(uv_thread_t thread)
{
    pthread_detach(thread);
}

void system_yield(void)
{
    sched_yield();
}

void system_sleep(uint64_t nanoseconds)
{
    nanosleep(&(struct timespec){.tv_sec = (time_t)(nanoseconds / NS_PER_SECOND),
                                 .tv_nsec = (long)(nanoseconds % NS_PER_SECOND)},
              NULL);
}

void system_wait(uv_cond_t *condition, uv_mutex_t *lock, uint64_t nanoseconds)
{
    uv_cond_timedwait(condition, lock, nanoseconds);
}

void *system_thread_memory(void)
{
    static _Thread_local _Alignas(max_align_t) char memory[SYSTEM_THREAD_MEMORY_SIZE];
    return memory;
}

bool system_has_stopped_threads(void)
{
    return false;
}

void system_at_fork(void (*run)(void))
{
    pthread_atfork(NULL, NULL, run);
}

/* If there is no memory for the locale, newlocale returns 0, and uselocale then changes nothing. */
void *system_use_plain_locale(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    return plain ? uselocale(plain) : NULL;
}

void system_restore_locale(void *before)
{
    if (before)
        freelocale(uselocale(before));
}

void *system_find_loaded_function(const char *library, const char *name)
{
    void *loaded = dlopen(library, RTLD_NOW | RTLD_NOLOAD);
    if (!loaded)
        return NULL;
    void *function = dlsym(loaded, name);
    dlclose(loaded);
    return function;
}

int system_errno(int uv_error)
{
    return -uv_error;
}

/* The root folder is the placeholder. Reads and writes on it fail with either mode, but only with
 * O_PATH do they give the same error as on a closed descriptor. */
#ifdef O_PATH
#define PLACEHOLDER_MODE O_PATH
#else
#define PLACEHOLDER_MODE O_RDONLY
#endif

void system_reserve_standard_streams(void)
{
    int descriptor;
    do
        descriptor = open("/", PLACEHOLDER_MODE | O_CLOEXEC);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    if (descriptor >= 0)
        close(descriptor);
}

static _Thread_local sigset_t mask_before_writing;

void system_begin_writing(int descriptor)
{
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &mask_before_writing);
#ifdef F_SETNOSIGPIPE /* macOS would send the signal to any thread, not to the writer. */
    fcntl(descriptor, F_SETNOSIGPIPE, 1);
#endif
    (void)descriptor;
}

void system_end_writing(int error)
{
    int raised = error == EPIPE ? SIGPIPE : SIGXFSZ;
    sigset_t signals;
    if ((error == EPIPE || error == EFBIG) && sigpending(&signals) == 0 &&
        sigismember(&signals, raised)) {
        sigemptyset(&signals);
        sigaddset(&signals, raised);
        sigwait(&signals, &raised);
    }
    pthread_sigmask(SIG_SETMASK, &mask_before_writing, NULL);
}

file_trust system_trust_file(const uv_stat_t *file)
{
    if (file->st_uid != geteuid())
        return FILE_IS_FOREIGN;
    return file->st_mode & (S_IWGRP | S_IWOTH) ? FILE_IS_SHARED : FILE_IS_PRIVATE;
}
