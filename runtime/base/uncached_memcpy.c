/* Copies to and from uncached memory, where each load is a trip over the bus and back. Every access
 * to that memory is aligned, which some processors require and memcpy does not promise. */
#include "runtime/base/uncached_memcpy.h"

#include "runtime/base/arithmetic.h"

#include <stdatomic.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Orders accesses to uncached memory, which the fences of C need not do. */
static void fence(void)
{
#if defined(__x86_64__)
    _mm_mfence();
#elif defined(__aarch64__)
    __asm__ volatile("dsb sy" ::: "memory");
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

/* Copies in the widest steps, of 8, 4 or 1 bytes, that are aligned at `uncached`. That is either
 * `to` or `from`. */
static void copy_aligned(char *to, const char *from, size_t size, const char *uncached)
{
    for (size_t done = 0, step; done < size; done += step) {
        uintptr_t address = (uintptr_t)uncached + done;
        if (address % 8 == 0 && size - done >= 8)
            memcpy(to + done, from + done, step = 8);
        else if (address % 4 == 0 && size - done >= 4)
            memcpy(to + done, from + done, step = 4);
        else
            memcpy(to + done, from + done, step = 1);
    }
}

#ifdef __x86_64__
bool uncached_reads_stream(void)
{
    return __builtin_cpu_supports("avx2");
}

/* A line may hold bytes that another thread is writing. Those are loaded, but never used. */
__attribute__((target("avx2"), no_sanitize("thread"))) static void
stream_lines(char *to, const char *lines, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(__m256i))
        _mm256_storeu_si256((__m256i *)(to + done),
                            _mm256_stream_load_si256((const __m256i *)(lines + done)));
}

/* All the loads of a run are issued before any of their bytes is looked at, so that they overlap.
 */
static void read_streaming(char *to, const char *from, size_t size)
{
    char run[32 * CACHE_LINE];
    for (size_t done = 0, part; done < size; done += part) {
        size_t skipped = ((uintptr_t)from + done) % CACHE_LINE;
        part = smaller(sizeof run - skipped, size - done);
        stream_lines(run, from + done - skipped, round_up(skipped + part, CACHE_LINE));
        memcpy(to + done, run + skipped, part);
    }
}
#else
bool uncached_reads_stream(void)
{
    return false;
}
#endif

void uncached_read(void *to, const void *from, size_t size)
{
    fence(); /* Otherwise a load could start early, or be served a line that an earlier one kept. */
#ifdef __x86_64__
    if (uncached_reads_stream()) {
        read_streaming(to, from, size);
        return;
    }
#endif
    copy_aligned(to, from, size, from);
}

void uncached_write(void *to, const void *from, size_t size)
{
    copy_aligned(to, from, size, to);
    fence();
}
