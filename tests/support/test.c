/* The functions that every test may call: checks, skips and settings. runner.c runs the tests. */
#include "tests/support/test.h"

#include "tests/support/report.h"
#include "tests/support/spy.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

test_report *current_report;

void report_failure(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!atomic_exchange(&current_report->failed, true))
        vsnprintf(current_report->failure, sizeof current_report->failure, format, arguments);
    va_end(arguments);
}

void test_begin(void)
{
    if (current_report->path == TEST_PATH_STAGED)
        test_disable(TEST_DIRECT_FEATURES);
}

void test_end(void)
{
    spy_stop_failing(); /* fails the test if its last fault never happened */
    current_report->reached_its_end = true;
}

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
    snprintf(current_report->skip_reason, sizeof current_report->skip_reason, "%s", reason);
    _exit(EXIT_SUCCESS);
}

static bool case_is_reported(const char *text)
{
    for (size_t i = 0; i < current_report->skipped_case_count; i++) {
        if (strcmp(current_report->skipped_cases[i], text) == 0)
            return true;
    }
    return false;
}

void test_skip_case(const char *format, ...)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the report's cases */
    char text[REPORT_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&lock);
    if (!case_is_reported(text)) {
        if (current_report->skipped_case_count == REPORT_MOST_CASES)
            ck_abort_msg("more than %d cases were skipped", REPORT_MOST_CASES);
        memcpy(current_report->skipped_cases[current_report->skipped_case_count], text,
               sizeof text);
        current_report->skipped_case_count++;
    }
    pthread_mutex_unlock(&lock);
}

void test_disable(const char *features)
{
    const char *already = getenv("MILLRACE_DISABLE");
    char *both;
    if (asprintf(&both, "%s,%s", already ? already : "", features) < 0)
        ck_abort_msg("no memory for the list of disabled features");
    setenv("MILLRACE_DISABLE", both, 1);
    free(both);
}

void test_needs_staged_path(void)
{
    test_disable(TEST_DIRECT_FEATURES);
    current_report->path = TEST_PATH_STAGED;
    current_report->needs_one_path = true;
}

void test_needs_default_path(void)
{
    current_report->needs_one_path = true;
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
