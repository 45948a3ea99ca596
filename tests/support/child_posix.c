/* Implements child.h with fork. Check forks for a test, and collects its verdict. */
#include "tests/support/child.h"
#include "tests/support/report.h"
#include "tests/support/timeout.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

intptr_t child_start(void (*run)(int argument), int argument)
{
    pid_t child = fork();
    if (child == 0) {
        run(argument);
        exit(EXIT_SUCCESS);
    }
    return child;
}

bool child_succeeds(intptr_t child)
{
    int status;
    return child > 0 && waitpid((pid_t)child, &status, 0) == child && status == 0;
}

void child_share(void **memory, size_t size)
{
    *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (*memory == MAP_FAILED)
        abort();
}

static void begin_test(void)
{
    timeout_enrol();
    test_begin();
}

void child_run_test(const TTest *test, int repeat, const char *name, unsigned long seconds)
{
    Suite *suite = suite_create(test->file);
    TCase *single = tcase_create(test->name);
    tcase_set_timeout(single, 0); /* Check would kill the test before its stacks are printed. */
    tcase_add_checked_fixture(single, begin_test, test_end);
    tcase_add_loop_test(single, test, repeat, repeat + 1);
    suite_add_tcase(suite, single);
    SRunner *runner = srunner_create(suite);
    timeout_start(name, seconds);
    srunner_run_all(runner, CK_SILENT);
    bool timed_out = timeout_stop();
    TestResult **results = srunner_results(runner);
    if (srunner_ntests_run(runner) != 1)
        report_failure("%s: Check did not run it; unset the CK_ variables that pick tests",
                       test->file);
    else if (timed_out)
        report_failure("%s: it ran out of time; its threads' stacks are printed above", test->file);
    else if (tr_rtype(*results) != CK_PASS)
        report_failure("%s:%d: %s", tr_lfile(*results), tr_lno(*results), tr_msg(*results));
    free(results);
    srunner_free(runner);
}
