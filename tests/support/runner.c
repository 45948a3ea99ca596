/* The test runner. It runs each test in a process of its own, prints every failure and skip by
 * name, and ends with the line "N passed, N failed, N skipped".
 *
 * Its arguments are parts of "suite/test:repeat" names: they pick tests, or after a "-" leave them
 * out. Several workers each take the next test that nobody has. If the device has unified memory,
 * a test that opens a device runs a second time, on the staged path. */
#include "tests/support/child.h"
#include "tests/support/fixture.h"
#include "tests/support/report.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

enum {
    MOST_TESTS = 4096,
    MOST_JOBS = 64,
    MOST_USUAL_JOBS = 8,   /* each has devices open, and they share one GPU */
    TIMEOUT_SECONDS = 120, /* only there to end a hang */
    EXIT_USAGE = 2
};

static const char *const path_names[TEST_PATH_COUNT] = {"default", "staged"};

/* One repeat of one test. */
typedef struct entry {
    const char *file;
    const TTest *const *test;
    int repeat;
    bool repeated;
    char name[256];
} entry;

static entry entries[MOST_TESTS];
static size_t entry_count;

/* In memory that the workers share. */
static struct progress {
    atomic_size_t taken;
    atomic_bool finished[MOST_TESTS];
    atomic_size_t passed, failed, skipped;
    atomic_size_t runs_on_a_device;
    bool has_direct_path, lacks_validation_layer; /* written before the workers start */
    test_report reports[MOST_JOBS];
} * progress;

static const char *program;
static bool wanted_paths[TEST_PATH_COUNT];

/* ---- Picking tests and paths ---------------------------------------------------------------- */

void test_register(const char *file, const TTest *const *test, int repeats)
{
    for (int repeat = 0; repeat < repeats; repeat++) {
        if (entry_count == MOST_TESTS)
            abort();
        entries[entry_count++] =
            (entry){.file = file, .test = test, .repeat = repeat, .repeated = repeats > 1};
    }
}

static void name_entry(entry *e)
{
    const char *suite = e->file + strlen("tests/");
    snprintf(e->name, sizeof e->name, "%.*s/%s", (int)strcspn(suite, "."), suite, (*e->test)->name);
    if (e->repeated)
        text_append(e->name, sizeof e->name, ":%d", e->repeat);
}

/* A repeat's number must match whole, so that "test:1" does not pick "test:10". */
static bool matches(const entry *e, const char *pattern)
{
    const char *part = pattern + (*pattern == '-');
    const char *found = strstr(e->name, part);
    return found && (!strchr(part, ':') || strcmp(found, part) == 0);
}

static bool matches_any_test(const char *pattern)
{
    for (size_t i = 0; i < entry_count; i++) {
        if (matches(&entries[i], pattern))
            return true;
    }
    return false;
}

static bool is_picked(const entry *e, char **patterns)
{
    bool named = false;
    bool any_named = false;
    for (; *patterns; patterns++) {
        if (**patterns != '-') {
            any_named = true;
            named |= matches(e, *patterns);
        } else if (matches(e, *patterns)) {
            return false;
        }
    }
    return named || !any_named;
}

/* Keeps only the picked entries. A pattern that matches nothing is an error, because it would
 * silently drop a suite that has been renamed. */
static bool pick_tests(char **patterns)
{
    for (size_t i = 0; i < entry_count; i++)
        name_entry(&entries[i]);
    for (char **pattern = patterns; *pattern; pattern++) {
        if (!matches_any_test(*pattern)) {
            fprintf(stderr, "%s: the pattern \"%s\" matches no test\n", program, *pattern);
            return false;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < entry_count; i++) {
        if (is_picked(&entries[i], patterns))
            entries[kept++] = entries[i];
    }
    entry_count = kept;
    if (kept == 0)
        fprintf(stderr, "%s: the patterns leave out every test\n", program);
    return kept > 0;
}

static bool pick_paths(void)
{
    const char *only = getenv("MILLRACE_TEST_PATH");
    for (test_path path = 0; path < TEST_PATH_COUNT; path++)
        wanted_paths[path] = !only || !*only || strcmp(only, path_names[path]) == 0;
    if (wanted_paths[TEST_PATH_DEFAULT] || wanted_paths[TEST_PATH_STAGED])
        return true;
    fprintf(stderr, "%s: MILLRACE_TEST_PATH is \"%s\"; use default or staged\n", program, only);
    return false;
}

/* ---- What the machine has ------------------------------------------------------------------- */

/* If no device opens, there is nothing to learn, and the tests that need one will say why. */
static void probe_device(int repeat)
{
    (void)repeat;
    fixture f = {.info.struct_size = sizeof f.info};
    if (millrace_device_open(NULL, &f.device) != MILLRACE_OK ||
        millrace_device_describe(f.device, &f.info) != MILLRACE_OK)
        return;
    progress->has_direct_path =
        has_feature(&f, "unifiedMemory") || has_feature(&f, "mappedDeviceMemory");
    progress->lacks_validation_layer =
        test_setting("MILLRACE_VALIDATE", 0) && !current_report->validation_listens;
    OK(millrace_device_close(f.device));
}

/* A child process asks, because every test must start with Vulkan untouched. */
static void probe_machine(void)
{
    static const TTest probe = {"probe", probe_device, __FILE__, __LINE__};
    current_report = progress->reports;
    child_run_test(&probe, 0, "the first device", TIMEOUT_SECONDS);
    if (current_report->failed) {
        printf("FAILED opening a device to learn its paths: %s\n", current_report->failure);
        progress->failed++;
    }
    fflush(stdout);
    /* Otherwise the library would warn of the missing layer in every test. */
    if (progress->lacks_validation_layer)
        setenv("MILLRACE_VALIDATE", "0", 1);
}

/* ---- Running one test ----------------------------------------------------------------------- */

static void count_failure(const entry *e)
{
    const char *path = path_names[current_report->path];
    static const char *const settings[] = {"MILLRACE_DISABLE", "MILLRACE_TEST_PROFILE"};
    printf("FAILED %s (%s path): %s\n    to run it alone: ", e->name, path,
           current_report->failure);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *value = getenv(settings[i]);
        if (value && *value)
            printf("%s='%s' ", settings[i], value);
    }
    printf("MILLRACE_TEST_PATH=%s %s %s\n", path, program, e->name);
    progress->failed++;
}

static void count_skip(const entry *e, const char *reason)
{
    printf("SKIPPED %s (%s path): %s\n", e->name, path_names[current_report->path], reason);
    progress->skipped++;
}

static void count_outcome(const entry *e)
{
    const test_report *report = current_report;
    for (size_t i = 0; i < report->skipped_case_count; i++)
        count_skip(e, report->skipped_cases[i]);
    if (!report->reached_its_end && !*report->skip_reason)
        report_failure("%s: its process exited before the test's end", e->file);
    if (report->failed) {
        count_failure(e);
    } else if (*report->skip_reason) {
        count_skip(e, report->skip_reason);
    } else {
        progress->passed++;
        progress->runs_on_a_device += report->opened_a_device;
    }
}

static void run_on_path(const entry *e, test_path path)
{
    memset(current_report, 0, sizeof *current_report);
    current_report->path = path;
    double start = test_clock();
    child_run_test(*e->test, e->repeat, e->name,
                   test_setting("MILLRACE_TEST_TIMEOUT", TIMEOUT_SECONDS) +
                       test_setting("MILLRACE_TEST_SECONDS", 0));
    count_outcome(e);
    if (test_setting("MILLRACE_TEST_TIMES", 0))
        printf("%6.2f s %s (%s path)\n", test_clock() - start, e->name,
               path_names[current_report->path]);
    fflush(stdout);
}

/* Whether the test that has just run on the default path could go another way on the staged one.
 * The numeric library never asks which path it is on. */
static bool staged_path_differs(const entry *e)
{
    return progress->has_direct_path && current_report->opened_a_device &&
           !current_report->needs_one_path && strncmp(e->name, "kernels/", strlen("kernels/")) != 0;
}

static void run_on_each_path(const entry *e)
{
    if (wanted_paths[TEST_PATH_DEFAULT]) {
        run_on_path(e, TEST_PATH_DEFAULT);
        if (!staged_path_differs(e))
            return;
    }
    if (wanted_paths[TEST_PATH_STAGED])
        run_on_path(e, TEST_PATH_STAGED);
}

/* ---- Running them all ----------------------------------------------------------------------- */

static void work(int job)
{
    current_report = &progress->reports[job];
    for (size_t mine; (mine = progress->taken++) < entry_count;) {
        run_on_each_path(&entries[mine]);
        progress->finished[mine] = true;
    }
}

/* This process is one of the workers, so that a debugger can follow a single job. */
static void run_workers(void)
{
    unsigned usual = uv_available_parallelism() + 1; /* Many tests spend their time waiting. */
    unsigned long jobs =
        test_setting("MILLRACE_TEST_JOBS", usual < MOST_USUAL_JOBS ? usual : MOST_USUAL_JOBS);
    intptr_t workers[MOST_JOBS];
    int count = 1;
    for (; count < MOST_JOBS && (unsigned long)count < jobs; count++)
        workers[count] = child_start(work, count);
    work(0);
    while (--count > 0)
        child_succeeds(workers[count]); /* The tests that a worker did not finish show its death. */
}

static void count_tests_of_dead_workers(void)
{
    for (size_t i = 0; i < entry_count; i++) {
        if (!progress->finished[i]) {
            printf("FAILED %s: the worker that ran it died\n", entries[i].name);
            progress->failed++;
        }
    }
}

static void count_missing_validation(void)
{
    if (!progress->lacks_validation_layer || progress->runs_on_a_device == 0)
        return;
    printf("SKIPPED the validation of %zu passed tests' Vulkan calls: the validation layer is not "
           "installed\n",
           (size_t)progress->runs_on_a_device);
    progress->skipped++;
}

int main(int argc, char **argv)
{
    (void)argc;
    program = argv[0];
    if (!pick_tests(argv + 1) || !pick_paths())
        return EXIT_USAGE;
    child_share((void **)&progress, sizeof *progress);
    setenv("MILLRACE_CACHE", "none", 1); /* the cache's own tests name a scratch folder */
    probe_machine();
    run_workers();
    count_tests_of_dead_workers();
    count_missing_validation();
    printf("%zu passed, %zu failed, %zu skipped\n", (size_t)progress->passed,
           (size_t)progress->failed, (size_t)progress->skipped);
    return progress->failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
