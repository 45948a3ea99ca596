/* Counts heap allocations by standing in for glibc's entry points throughout the process. The
 * caller's address tells Millrace's from the driver's. */
#include "bench/launch/job.h"
#include "bench/meter.h"

#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

/* Only Millrace uses libuv here, so what libuv allocates is Millrace's too. */
static struct {
    const char *name;
    uintptr_t start, end;
} own_code[] = {{.name = "libmillrace.so"}, {.name = "libuv.so"}};

enum {
    OWN_LIBRARIES = sizeof own_code / sizeof *own_code
};

/* Off outside these meters, so that timed rows pay one load for an allocation. */
static atomic_bool counting;
static atomic_ulong own_count, other_count;

static void count_allocation(const void *caller)
{
    if (!atomic_load_explicit(&counting, memory_order_acquire))
        return;
    bool own = false;
    for (unsigned i = 0; i < OWN_LIBRARIES; i++)
        own |= (uintptr_t)caller >= own_code[i].start && (uintptr_t)caller < own_code[i].end;
    atomic_fetch_add(own ? &own_count : &other_count, 1);
}

BENCH_SHARED void *malloc(size_t size)
{
    count_allocation(__builtin_return_address(0));
    return __libc_malloc(size);
}

BENCH_SHARED void *calloc(size_t count, size_t size)
{
    count_allocation(__builtin_return_address(0));
    return __libc_calloc(count, size);
}

BENCH_SHARED void *realloc(void *memory, size_t size)
{
    count_allocation(__builtin_return_address(0));
    return __libc_realloc(memory, size);
}

BENCH_SHARED void *aligned_alloc(size_t alignment, size_t size)
{
    count_allocation(__builtin_return_address(0));
    return __libc_memalign(alignment, size);
}

BENCH_SHARED void *memalign(size_t alignment, size_t size)
{
    count_allocation(__builtin_return_address(0));
    return __libc_memalign(alignment, size);
}

BENCH_SHARED int posix_memalign(void **memory, size_t alignment, size_t size)
{
    count_allocation(__builtin_return_address(0));
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)))
        return EINVAL;
    void *block = __libc_memalign(alignment, size);
    if (!block)
        return ENOMEM;
    *memory = block;
    return 0;
}

/* glibc's would make the C library the caller of malloc. */
BENCH_SHARED char *strdup(const char *s)
{
    count_allocation(__builtin_return_address(0));
    size_t size = strlen(s) + 1;
    char *copy = __libc_malloc(size);
    return copy ? memcpy(copy, s, size) : NULL;
}

static int note_own_code(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    const char *name = basename(library->dlpi_name);
    for (unsigned i = 0; i < OWN_LIBRARIES; i++) {
        if (strncmp(name, own_code[i].name, strlen(own_code[i].name)) != 0)
            continue;
        own_code[i].start = library->dlpi_addr;
        /* Loadable segments are listed by rising address. */
        for (unsigned index = 0; index < library->dlpi_phnum; index++) {
            const ElfW(Phdr) *segment = &library->dlpi_phdr[index];
            if (segment->p_type == PT_LOAD)
                own_code[i].end = library->dlpi_addr + segment->p_vaddr + segment->p_memsz;
        }
    }
    return 0;
}

static double start_counting(void)
{
    own_count = other_count = 0;
    counting = true;
    return 0;
}

static double stop_own(void)
{
    counting = false;
    return (double)own_count;
}

static double stop_other(void)
{
    counting = false;
    return (double)other_count;
}

/* A count of 0 is worth something only from a meter that is known to see Millrace allocate. */
static double start_proven_counting(void)
{
    static bool proven;
    if (!proven) {
        dl_iterate_phdr(note_own_code, NULL);
        start_counting();
        const millrace_reflection *reflection;
        bench_require(millrace_reflect(MILLRACE_DESC(millrace_kernel_desc, .spirv = launch_spirv,
                                                     .spirv_size = launch_spirv_size),
                                       &reflection));
        millrace_reflection_free(reflection);
        if (stop_own() == 0)
            bench_fail("Millrace's allocations cannot be counted: is another allocator loaded?");
        proven = true;
    }
    return start_counting();
}

const bench_meter meter_own_allocations = {start_proven_counting, stop_own};
const bench_meter meter_other_allocations = {start_proven_counting, stop_other};
