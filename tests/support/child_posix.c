/* Implements child.h with fork. Check forks for a test, and collects its verdict. */
#include "tests/support/child.h"
#include "tests/support/report.h"
#include "tests/support/watchdog.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef MILLRACE_NO_GLSL
#include <shaderc/shaderc.h>
#endif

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

/* The GLSL compiler makes its tables of built-ins once in a process, which takes longer than most
 * tests do. So the runner has them made, and every test inherits them. It calls the compiler
 * itself, because a test must start with the library untouched. */
static void prepare_compiler(void)
{
#ifndef MILLRACE_NO_GLSL
    static const char text[] = "#version 450\nvoid main() {}";
    /* The tables last as long as the compiler, and the leak checker must see that it is kept. */
    static volatile shaderc_compiler_t compiler;
    compiler = shaderc_compiler_initialize();
    shaderc_compile_options_t options = shaderc_compile_options_initialize();
    if (!compiler || !options)
        abort();
    shaderc_compile_options_set_target_env(options, shaderc_target_env_vulkan,
                                           shaderc_env_version_vulkan_1_2);
    shaderc_result_release(shaderc_compile_into_spv(
        compiler, text, sizeof text - 1, shaderc_compute_shader, "empty", "main", options));
    shaderc_compile_options_release(options);
#endif
}

void child_share(void **memory, size_t size)
{
    prepare_compiler();
    *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (*memory == MAP_FAILED)
        abort();
}

static void begin_test(void)
{
    watchdog_enrol();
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
    watchdog_start(name, seconds);
    srunner_run_all(runner, CK_SILENT);
    const char *ended_for = watchdog_stop();
    TestResult **results = srunner_results(runner);
    if (srunner_ntests_run(runner) != 1)
        report_failure("%s: Check did not run it; unset the CK_ variables that pick tests",
                       test->file);
    else if (ended_for)
        report_failure("%s: %s; its threads' stacks are printed above", test->file, ended_for);
    else if (tr_rtype(*results) != CK_PASS)
        report_failure("%s:%d: %s", tr_lfile(*results), tr_lno(*results), tr_msg(*results));
    free(results);
    srunner_free(runner);
}
