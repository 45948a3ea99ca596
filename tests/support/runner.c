/* The test runner. Arguments are parts of "suite/test" names: they pick tests, or after a "-" leave
 * them out. $MILLRACE_TEST_JOBS workers each take the next test that nobody has. */
#include "tests/support/test.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

enum {
    MOST_TESTS = 2048,
    MOST_USUAL_JOBS = 8,  /* each has devices open, and they share one GPU */
    TIMEOUT_SECONDS = 120 /* only there to end a hang */
};

static struct entry {
    const char *file;
    const TTest *const *test;
    int repeats;
    char suite[96];
} entries[MOST_TESTS];
static size_t entry_count;

void test_register(const char *file, const TTest *const *test, int repeats)
{
    if (entry_count == MOST_TESTS)
        abort();
    struct entry *entry = &entries[entry_count++];
    *entry = (struct entry){.file = file, .test = test, .repeats = repeats};
    const char *name = file + strlen("tests/");
    snprintf(entry->suite, sizeof entry->suite, "%.*s", (int)strcspn(name, "."), name);
}

/* In memory that the workers share. */
static struct progress {
    atomic_size_t taken, passed;
} * progress;

static bool is_picked(const struct entry *entry, char **patterns)
{
    char name[256];
    snprintf(name, sizeof name, "%s/%s", entry->suite, (*entry->test)->name);
    bool named = false;
    bool any_named = false;
    for (; *patterns; patterns++) {
        if (**patterns != '-') {
            any_named = true;
            named |= strstr(name, *patterns) != NULL;
        } else if (strstr(name, *patterns + 1)) {
            return false;
        }
    }
    return named || !any_named;
}

static bool run_one(const struct entry *entry, int repeat)
{
    const char *name = (*entry->test)->name;
    Suite *suite = suite_create(entry->suite);
    TCase *single = tcase_create(name);
    tcase_set_timeout(single, TIMEOUT_SECONDS + (double)test_setting("MILLRACE_TEST_SECONDS", 0));
    tcase_add_loop_test(single, *entry->test, repeat, repeat + 1);
    suite_add_tcase(suite, single);
    SRunner *runner = srunner_create(suite);
    double start = test_clock();
    srunner_run_all(runner, CK_SILENT);
    TestResult **results = srunner_results(runner);
    bool ran = srunner_ntests_run(runner) == 1;
    bool passed = ran && tr_rtype(results[0]) == CK_PASS;
    if (ran && !passed)
        printf("FAILED %s/%s:%d: %s:%d: %s\n", entry->suite, name, repeat, tr_lfile(results[0]),
               tr_lno(results[0]), tr_msg(results[0]));
    if (test_setting("MILLRACE_TEST_TIMES", 0))
        printf("%6.2f s %s/%s:%d\n", test_clock() - start, entry->suite, name, repeat);
    fflush(stdout);
    free(results);
    srunner_free(runner);
    return passed;
}

static void work(void)
{
    size_t number = 0;
    size_t mine = progress->taken++;
    for (const struct entry *entry = entries; entry < entries + entry_count; entry++) {
        for (int repeat = 0; repeat < entry->repeats; repeat++) {
            if (number++ != mine)
                continue;
            progress->passed += run_one(entry, repeat);
            mine = progress->taken++;
        }
    }
}

int main(int argc, char **argv)
{
    (void)argc;
    setenv("MILLRACE_CACHE", "none", 1); /* the cache's own tests name a scratch folder */
    /* So that host accesses take the staged path of a discrete GPU, on whatever device. */
    setenv("MILLRACE_DISABLE", "unifiedMemory", 0);
    size_t count = 0;
    for (struct entry *entry = entries; entry < entries + entry_count; entry++) {
        if (!is_picked(entry, argv + 1))
            entry->repeats = 0;
        count += (size_t)entry->repeats;
    }
    progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED)
        abort();

    unsigned cores = uv_available_parallelism();
    unsigned long jobs =
        test_setting("MILLRACE_TEST_JOBS", cores < MOST_USUAL_JOBS ? cores : MOST_USUAL_JOBS);
    for (unsigned long i = 1; i < jobs; i++) {
        if (fork() == 0) {
            work();
            _exit(EXIT_SUCCESS);
        }
    }
    work();
    while (wait(NULL) > 0)
        continue;
    printf("%zu of %zu tests passed\n", (size_t)progress->passed, count);
    return count > 0 && progress->passed == count ? EXIT_SUCCESS : EXIT_FAILURE;
}
