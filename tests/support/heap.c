/* The library's objects are first linked by themselves, with --wrap for each function here. */
#include "tests/support/heap.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

enum {
    MOST_LIVE = 16384
};

static atomic_bool watching;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all below */
/* Addresses, not a count: the library also frees what the C library allocated for it. */
static void *live[MOST_LIVE];
static size_t live_count;
static unsigned requests, first_failure;
static bool failure_lasts, failure_happened;

/* Relaxed, and with no lock, so that it hides no race from ThreadSanitizer in the other tests. */
static bool is_watching(void)
{
    return atomic_load_explicit(&watching, memory_order_relaxed);
}

void heap_watch(void)
{
    atomic_store(&watching, true);
}

size_t heap_live(void)
{
    pthread_mutex_lock(&lock);
    size_t count = live_count;
    pthread_mutex_unlock(&lock);
    return count;
}

void heap_fail(unsigned nth, bool lasting)
{
    pthread_mutex_lock(&lock);
    requests = 0;
    first_failure = nth;
    failure_lasts = lasting && nth > 0;
    failure_happened = false;
    pthread_mutex_unlock(&lock);
}

bool heap_has_failed(void)
{
    pthread_mutex_lock(&lock);
    bool happened = failure_happened;
    pthread_mutex_unlock(&lock);
    return happened;
}

unsigned heap_counted_requests(void)
{
    pthread_mutex_lock(&lock);
    unsigned count = requests;
    pthread_mutex_unlock(&lock);
    return count;
}

static bool refuses(void)
{
    if (!is_watching())
        return false;
    pthread_mutex_lock(&lock);
    requests++;
    bool refused = failure_lasts ? requests >= first_failure : requests == first_failure;
    failure_happened |= refused;
    pthread_mutex_unlock(&lock);
    if (refused)
        errno = ENOMEM;
    return refused;
}

static void *remember(void *memory)
{
    if (!memory || !is_watching())
        return memory;
    pthread_mutex_lock(&lock);
    if (live_count == MOST_LIVE)
        abort();
    live[live_count++] = memory;
    pthread_mutex_unlock(&lock);
    return memory;
}

static void forget(const void *memory)
{
    if (!memory || !is_watching())
        return;
    pthread_mutex_lock(&lock);
    for (size_t i = live_count; i-- > 0;) {
        if (live[i] == memory)
            live[i] = live[--live_count];
    }
    pthread_mutex_unlock(&lock);
}

void *__wrap_malloc(size_t size)
{
    return refuses() ? NULL : remember(malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return refuses() ? NULL : remember(calloc(count, size));
}

void *__wrap_realloc(void *memory, size_t size)
{
    if (refuses())
        return NULL;
    forget(memory);
    return remember(realloc(memory, size));
}

char *__wrap_strdup(const char *text)
{
    return refuses() ? NULL : remember(strdup(text));
}

void __wrap_free(void *memory)
{
    forget(memory);
    free(memory);
}

int __wrap_uv_thread_create(uv_thread_t *thread, uv_thread_cb run, void *argument)
{
    return refuses() ? UV_EAGAIN : uv_thread_create(thread, run, argument);
}
