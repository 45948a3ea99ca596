/* Splits a large memcpy among the caller and a pool of worker threads.
 *
 * A copy is cut into pieces that any thread may claim. So the caller never waits for a worker to
 * wake up, and a worker that failed to start only makes the copy slower. */
#include "runtime/base/parallel_memcpy.h"

#include "runtime/base/arithmetic.h"
#include "runtime/base/monitor.h"
#include "runtime/base/process.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Below this size, waking the workers costs more time than they save. */
#define PARALLEL_SIZE MIB
/* From this size on the target would not stay in a core's cache, so it is written with non-temporal
 * stores, which do not read it into the cache first. */
#define NON_TEMPORAL_SIZE (4 * MIB)
/* Pieces are small enough that all threads finish a staging chunk at about the same time. */
#define PIECE_SIZE (128 * KIB)
/* A worker spins this long before it sleeps, which bridges the gap between two staging chunks of
 * one transfer. */
#define SPIN_NS (300 * MICROSECOND)

enum {
    MOST_THREADS = 8,            /* more threads do not make the memory any faster */
    SPINS_BEFORE_YIELDING = 1000 /* a piece that takes longer has probably lost its core */
};

/* The process's one parallel copy. */
static struct {
    /* A try-lock that guards `started`, `to`, `from` and `size`. Its holder writes them only while
     * no piece is unfinished. */
    atomic_bool in_use;
    bool started; /* the workers have been started */
    char *to;
    const char *from;
    size_t size;
    _Alignas(CACHE_LINE) atomic_size_t unclaimed;  /* pieces that no thread has begun */
    _Alignas(CACHE_LINE) atomic_size_t unfinished; /* pieces that are not yet copied */
    atomic_uint sleepers;                          /* workers that are waiting in `lock` */
    monitor lock; /* keeps a worker from missing a wake-up as it falls asleep */
} job;

static void copy_non_temporal(char *to, const char *from, size_t size)
{
    size_t done = 0;
#ifdef __SSE2__
    done = smaller(-(uintptr_t)to % CACHE_LINE, size);
    memcpy(to, from, done);
    for (; size - done >= CACHE_LINE; done += CACHE_LINE) {
        const __m128i *source = (const __m128i *)(from + done);
        __m128i *target = (__m128i *)(to + done);
#pragma GCC unroll 4
        for (size_t i = 0; i < CACHE_LINE / sizeof *target; i++)
            _mm_stream_si128(target + i, _mm_loadu_si128(source + i));
    }
    _mm_sfence(); /* the atomics that follow do not order non-temporal stores */
#endif
    memcpy(to + done, from + done, size - done);
}

static size_t piece_count(size_t size)
{
    return (size + PIECE_SIZE - 1) / PIECE_SIZE;
}

/* Claims and copies pieces until none is left. It reads the job's members only after a claim,
 * because they cannot change while the claimed piece is unfinished. */
static void copy_pieces(void)
{
    for (size_t left = atomic_load(&job.unclaimed); left > 0;) {
        if (!atomic_compare_exchange_weak(&job.unclaimed, &left, left - 1))
            continue;
        size_t offset = (piece_count(job.size) - left) * PIECE_SIZE;
        size_t size = smaller(PIECE_SIZE, job.size - offset);
        if (job.size >= NON_TEMPORAL_SIZE)
            copy_non_temporal(job.to + offset, job.from + offset, size);
        else
            memcpy(job.to + offset, job.from + offset, size);
        atomic_fetch_sub(&job.unfinished, 1);
        left = atomic_load(&job.unclaimed);
    }
}

static void await_pieces(void)
{
    for (uint64_t until = process_now() + SPIN_NS; process_now() < until; process_relax()) {
        if (atomic_load(&job.unclaimed) > 0)
            return;
    }
    monitor_enter(&job.lock);
    atomic_fetch_add(&job.sleepers, 1);
    while (atomic_load(&job.unclaimed) == 0)
        monitor_wait(&job.lock);
    atomic_fetch_sub(&job.sleepers, 1);
    monitor_leave(&job.lock);
}

static void run_worker(void *unused)
{
    (void)unused;
    for (;;) {
        await_pieces();
        copy_pieces();
    }
}

unsigned parallel_memcpy_thread_count(unsigned cores)
{
    return cores < 2 ? 1 : (unsigned)smaller(larger(cores / 2, 2), MOST_THREADS);
}

static void start_workers(void)
{
    unsigned count = parallel_memcpy_thread_count(uv_available_parallelism());
    for (unsigned i = 1; i < count; i++)
        process_try_thread(NULL, "millrace-memcpy", run_worker, NULL);
    job.started = true;
}

void parallel_memcpy(void *to, const void *from, size_t size)
{
    if (size < PARALLEL_SIZE || atomic_exchange(&job.in_use, true)) {
        memcpy(to, from, size);
        return;
    }
    if (!job.started)
        start_workers();
    job.to = to;
    job.from = from;
    job.size = size;
    atomic_store(&job.unfinished, piece_count(size));
    atomic_store(&job.unclaimed, piece_count(size));
    if (atomic_load(&job.sleepers) > 0) {
        monitor_enter(&job.lock);
        monitor_wake_all(&job.lock);
        monitor_leave(&job.lock);
    }
    copy_pieces();
    for (unsigned spins = 0; atomic_load(&job.unfinished) > 0; spins++) {
        if (spins < SPINS_BEFORE_YIELDING)
            process_relax();
        else
            system_yield();
    }
    atomic_store(&job.in_use, false);
}
