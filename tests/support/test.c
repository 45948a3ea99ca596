/* What tests call. runner.c runs them. */
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

void test_expect_status(millrace_status got, millrace_status wanted, const char *text,
                        const char *call, const char *file, int line)
{
    if (got != wanted)
        ck_abort_msg("%s:%d: %s gave %s, not %s (last error: %.1500s)", file, line, call,
                     millrace_status_name(got), millrace_status_name(wanted),
                     millrace_last_error());
    if (text && !strstr(millrace_last_error(), text))
        ck_abort_msg("%s:%d: the error \"%.1500s\" lacks \"%s\"", file, line, millrace_last_error(),
                     text);
}

void test_skip(const char *reason)
{
    fprintf(stderr, "skipped %s: %s\n", tcase_name(), reason);
    _exit(EXIT_SUCCESS);
}

void *test_allocate(size_t size)
{
    void *memory = calloc(1, size ? size : 1);
    if (!memory)
        ck_abort_msg("no memory for %zu bytes", size);
    return memory;
}

void *test_grow(void *items, size_t count, size_t item_size)
{
    bool full = (count & (count - 1)) == 0;
    if (full)
        items = realloc(items, (count ? 2 * count : 1) * item_size);
    if (!items)
        ck_abort_msg("no memory for %zu items", 2 * count);
    return items;
}

unsigned long test_setting(const char *variable, unsigned long otherwise)
{
    const char *text = getenv(variable);
    return text && *text ? strtoul(text, NULL, 10) : otherwise;
}

double test_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool test_goes_on(unsigned long done, unsigned long usual)
{
    static double start;
    unsigned long seconds = test_setting("MILLRACE_TEST_SECONDS", 0);
    if (done == 0)
        start = test_clock();
    if (seconds == 0)
        return done < usual;
    if (test_clock() < start + (double)seconds)
        return true;
    fprintf(stderr, "%s: %lu rounds\n", tcase_name(), done);
    return false;
}
