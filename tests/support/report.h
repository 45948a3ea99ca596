/* What a test's process tells the runner. The report lies in memory that the two share, and the
 * runner clears it before each run. */
#ifndef TESTS_SUPPORT_REPORT_H
#define TESTS_SUPPORT_REPORT_H

#include "runtime/base/status.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    REPORT_TEXT_SIZE = 200,
    REPORT_FAILURE_SIZE = 4096,
    REPORT_MOST_CASES = 128
};

/* How the host reaches device memory. */
typedef enum test_path {
    TEST_PATH_DEFAULT, /* as the device would for a user: directly, where it can */
    TEST_PATH_STAGED,  /* through staging buffers, with TEST_DIRECT_FEATURES disabled */
    TEST_PATH_COUNT
} test_path;

typedef struct test_report {
    test_path path;
    bool needs_one_path;
    atomic_bool opened_a_device;
    atomic_bool validation_listens;
    bool reached_its_end;
    atomic_bool failed;
    char failure[REPORT_FAILURE_SIZE];  /* "place: message" */
    char skip_reason[REPORT_TEXT_SIZE]; /* empty unless the whole test was skipped */
    size_t skipped_case_count;
    char skipped_cases[REPORT_MOST_CASES][REPORT_TEXT_SIZE]; /* each is "case: reason" */
} test_report;

/* The report of the test that this process runs or waits for. */
extern test_report *current_report;

/* Marks the test as failed. Only the first failure's text is kept. */
PRINTF_LIKE(1) void report_failure(const char *format, ...);

/* The test's own process calls these before and after the test. */
void test_begin(void);
void test_end(void);

#endif
