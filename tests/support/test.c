/* The test runner. Arguments are parts of "suite/test" names, and pick the tests to run. */
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_TESTS = 2048,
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

static bool is_picked(const struct entry *entry, int count, char **patterns)
{
    char name[256];
    snprintf(name, sizeof name, "%s/%s", entry->suite, (*entry->test)->name);
    for (int i = 0; i < count; i++) {
        if (strstr(name, patterns[i]))
            return true;
    }
    return count == 0;
}

int main(int argc, char **argv)
{
    setenv("MILLRACE_CACHE", "none", 1); /* the cache's own tests name a scratch folder */
    /* So that host accesses take the staged path of a discrete GPU, on whatever device. */
    setenv("MILLRACE_DISABLE", "unifiedMemory", 0);
    SRunner *runner = srunner_create(NULL);
    Suite *suite = NULL;
    const char *suite_file = "";
    for (const struct entry *entry = entries; entry < entries + entry_count; entry++) {
        if (!is_picked(entry, argc - 1, argv + 1))
            continue;
        if (strcmp(suite_file, entry->file) != 0) {
            suite = suite_create(entry->suite);
            suite_file = entry->file;
            srunner_add_suite(runner, suite);
        }
        TCase *single = tcase_create((*entry->test)->name);
        tcase_set_timeout(single, TIMEOUT_SECONDS);
        tcase_add_loop_test(single, *entry->test, 0, entry->repeats);
        suite_add_tcase(suite, single);
    }
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
