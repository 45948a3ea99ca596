/* Tests with every outcome, most of them bad. They are linked with the real runner into a program
 * of their own, and test_runners.py checks what that program prints and counts. */
#include "runtime/base/process.h"
#include "tests/support/fixture.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

TEST_REPEATED(plain_passes, 11)
{
}
END_TEST

TEST(plain_fails)
{
    ck_abort_msg("on purpose");
}
END_TEST

TEST(plain_crashes)
{
    raise(SIGKILL);
}
END_TEST

TEST(plain_exits_early)
{
    _exit(EXIT_SUCCESS);
}
END_TEST

TEST(plain_skips)
{
    test_skip("there is no moon");
}
END_TEST

TEST(plain_skips_cases)
{
    for (int i = 0; i < 4; i++)
        test_skip_case("case %d: there is no sun", i % 2);
}
END_TEST

TEST(plain_misses_its_fault)
{
    spy_fail("vkQueueSubmit", 1, VK_ERROR_OUT_OF_HOST_MEMORY);
}
END_TEST

TEST(plain_replaces_its_fault)
{
    spy_keep_failing("vkMapMemory", VK_ERROR_OUT_OF_HOST_MEMORY);
    spy_stop_failing();
}
END_TEST

static void sleep_with_signals_blocked(void *unused)
{
    while (!unused)
        pause();
}

static void write_through(void *address)
{
    *(volatile int *)address = 1;
}

TEST(faults_on_a_thread_of_the_library)
{
    uv_thread_t thread;
    OK(process_start_thread(&thread, "writer", write_through, NULL));
    uv_thread_join(&thread);
}
END_TEST

TEST(never_ends)
{
    uv_thread_t thread;
    OK(process_start_thread(&thread, "sleeper", sleep_with_signals_blocked, NULL));
    uv_thread_join(&thread);
}
END_TEST

/* A worker that is the runner's first process is left alone, so that a summary is printed. Until
 * another worker has died, it waits here, which leaves the other repeat to that worker. */
static pid_t first_process;

__attribute__((constructor)) static void note_first_process(void)
{
    first_process = getpid();
}

TEST_REPEATED(kills_its_worker, 2)
{
    if (getppid() != first_process) {
        fclose(fopen("killed", "w"));
        kill(getppid(), SIGKILL);
    }
    while (access("killed", F_OK) != 0)
        usleep(1000);
}
END_TEST

static void tell_features(const char *test)
{
    fixture f = fixture_open();
    printf("%s sees unifiedMemory %d, timestamps %d, pushDescriptor %d\n", test,
           has_feature(&f, "unifiedMemory"), has_feature(&f, "timestamps"),
           has_feature(&f, "pushDescriptor"));
    fflush(stdout);
    fixture_close(&f);
}

TEST(device_on_any_path)
{
    test_disable("pushDescriptor");
    tell_features("any");
}
END_TEST

TEST(device_on_the_staged_path)
{
    test_needs_staged_path();
    tell_features("staged");
}
END_TEST

TEST(device_on_the_default_path)
{
    test_needs_default_path();
    tell_features("default");
}
END_TEST

TEST(fails_without_unified_memory)
{
    fixture f = fixture_open();
    ck_assert(has_feature(&f, "unifiedMemory"));
    fixture_close(&f);
}
END_TEST

TEST(needs_validation)
{
    fixture f = fixture_open();
    spy_require_validation();
    fixture_close(&f);
}
END_TEST
