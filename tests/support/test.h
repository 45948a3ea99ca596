/* TEST(name) defines a Check test and registers it in a suite named after its file, such as
 * "streams/core/waits". Each test runs in its own process. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include "millrace.h"
#include "runtime/base/status.h" /* COUNT_OF */

#include <check.h>
#include <string.h>

void test_register(const char *file, const TTest *const *test, int repeats);

/* Runs `repeats` times, with Check's `_i` counting from 0. */
#define TEST_REPEATED(name, repeats)                               \
    static const TTest *name;                                      \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        test_register(__FILE__, &(name), repeats);                 \
    }                                                              \
    START_TEST(name)

#define TEST(name) TEST_REPEATED(name, 1)

void test_expect_status(millrace_status got, millrace_status wanted, const char *text,
                        const char *call, const char *file, int line);

/* The call succeeds. */
#define OK(call) test_expect_status(call, MILLRACE_OK, NULL, #call, __FILE__, __LINE__)

/* The call returns `status`, and the last error contains `text` (unless that is NULL). */
#define FAILS(call, status, text) test_expect_status(call, status, text, #call, __FILE__, __LINE__)

/* Ends the test, which the runner prints and counts as skipped. The reason says what the machine
 * lacks. */
_Noreturn void test_skip(const char *reason);

/* Reports that the test leaves out one of its cases, and goes on. The text reads "case: reason".
 * The runner counts each different text as one skip, beside the test's own outcome. */
PRINTF_LIKE(1) void test_skip_case(const char *format, ...);

/* Call the next three before the library first touches Vulkan. */

/* Adds features, separated by commas, to those that $MILLRACE_DISABLE already turns off. */
void test_disable(const char *features);

/* The features by which the host reaches device memory directly. */
#define TEST_DIRECT_FEATURES "unifiedMemory,mappedDeviceMemory"

/* The test runs only once, with those disabled. */
void test_needs_staged_path(void);

/* The runner does not repeat the test with them disabled. They may still be missing, so a test that
 * depends on one must ask the device. */
void test_needs_default_path(void);

/* Returns zeroed memory, or fails the test. */
void *test_allocate(size_t size);

/* Returns the array of `count` items, which has only grown this way, with room for one more. */
void *test_grow(void *items, size_t count, size_t item_size);

/* Returns the number in an environment variable. */
unsigned long test_setting(const char *variable, unsigned long otherwise);

/* In seconds. */
double test_clock(void);

/* The condition of a loop that has `done` rounds behind it. It runs the usual number, or in a soak
 * for $MILLRACE_TEST_SECONDS. */
bool test_goes_on(unsigned long done, unsigned long usual);

#endif
