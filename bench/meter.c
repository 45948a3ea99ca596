/* The meters that read what Linux knows of the process. */
#include "bench/meter.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define OWN_THREAD_PREFIX "millrace-"

enum {
    /* The runtime gives unused memory back a second after the work ends, and only then rests. */
    SETTLE_MILLISECONDS = 1500,
    IDLE_MILLISECONDS = 250
};

static int64_t nanoseconds(clockid_t clock)
{
    struct timespec time;
    if (clock_gettime(clock, &time) != 0)
        bench_fail("cannot read clock %d: %s", (int)clock, strerror(errno));
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static double microseconds(void)
{
    return (double)nanoseconds(CLOCK_MONOTONIC) / 1e3;
}

const bench_meter meter_microseconds = {microseconds, microseconds};

/* Without stdio, whose buffer would count as resident memory. */
static bool read_text(const char *path, char *text, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, size - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static double resident_kibibytes(void)
{
    /* Else a leak could hide in free pages that are already resident. */
    malloc_trim(0);
    char text[256];
    const char *second_field =
        read_text("/proc/self/statm", text, sizeof text) ? strchr(text, ' ') : NULL;
    if (!second_field)
        bench_fail("cannot read the resident size from /proc/self/statm");
    return strtod(second_field, NULL) * (double)sysconf(_SC_PAGESIZE) / 1024;
}

const bench_meter meter_resident_kibibytes = {resident_kibibytes, resident_kibibytes};

/* Linux's encoding of a thread's CPU clock; pthread_getcpuclockid would need its pthread_t. */
static clockid_t thread_clock(unsigned thread)
{
    return (clockid_t)(~thread << 3 | 6);
}

static bool is_own_thread(unsigned thread)
{
    char path[64], name[32];
    snprintf(path, sizeof path, "/proc/self/task/%u/comm", thread);
    return read_text(path, name, sizeof name) &&
           strncmp(name, OWN_THREAD_PREFIX, strlen(OWN_THREAD_PREFIX)) == 0;
}

/* Leaves out the thread that measures. */
static int64_t cpu_nanoseconds(bool own_only)
{
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        bench_fail("cannot list /proc/self/task: %s", strerror(errno));
    int64_t total = 0;
    unsigned counted = 0;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        unsigned thread = (unsigned)strtoul(entry->d_name, NULL, 10);
        if (thread == 0 || thread == (unsigned)gettid() || (own_only && !is_own_thread(thread)))
            continue;
        total += nanoseconds(thread_clock(thread));
        counted++;
    }
    closedir(threads);
    if (counted == 0)
        bench_fail("found no thread named " OWN_THREAD_PREFIX "* to measure");
    return total;
}

/* A thread inherits its creator's name, so a driver's would else be called millrace-bench. */
__attribute__((constructor)) static void rename_main_thread(void)
{
    prctl(PR_SET_NAME, "bench");
}

static void sleep_milliseconds(long milliseconds)
{
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

static double load_over(long milliseconds, bool own_only)
{
    int64_t start = nanoseconds(CLOCK_MONOTONIC);
    int64_t before = cpu_nanoseconds(own_only);
    sleep_milliseconds(milliseconds);
    int64_t used = cpu_nanoseconds(own_only) - before;
    return 100 * (double)used / (double)(nanoseconds(CLOCK_MONOTONIC) - start);
}

static double own_settling_load(void)
{
    return load_over(SETTLE_MILLISECONDS, true);
}

static double own_idle_load(void)
{
    sleep_milliseconds(SETTLE_MILLISECONDS);
    return load_over(IDLE_MILLISECONDS, true);
}

static double process_idle_load(void)
{
    sleep_milliseconds(SETTLE_MILLISECONDS);
    return load_over(IDLE_MILLISECONDS, false);
}

const bench_meter meter_own_settling_load = {NULL, own_settling_load};
const bench_meter meter_own_idle_load = {NULL, own_idle_load};
const bench_meter meter_process_idle_load = {NULL, process_idle_load};
