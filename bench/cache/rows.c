/* Each round has a kernel that no cache has seen and an empty folder, which two processes share. */
#include "bench/cache/creation.h"

#ifndef MILLRACE_NO_GLSL

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

static bool run_child(char **arguments, creation_report *report)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    pid_t child;
    bool started = posix_spawn(&child, "/proc/self/exe", &actions, NULL, arguments, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    size_t size = 0;
    for (ssize_t got; (got = read(ends[0], (char *)report + size, sizeof *report - size)) > 0;)
        size += (size_t)got;
    close(ends[0]);
    int status;
    return started && waitpid(child, &status, 0) == child && status == 0 && size == sizeof *report;
}

static void remove_folder(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(path);
}

static void check_product(const creation_report *report, uint32_t salt)
{
    uint32_t expected[CREATION_WORDS];
    for (uint32_t i = 0; i < CREATION_WORDS; i++) {
        uint32_t column = i % CREATION_SIDE;
        expected[i] = salt;
        for (uint32_t k = 0; k < CREATION_SIDE; k++)
            expected[i] += creation_input(i - column + k) *
                           creation_input(CREATION_WORDS + k * CREATION_SIDE + column);
    }
    bench_check(report->product, expected, CREATION_WORDS);
}

static double create_twice(const bench_context *context, const void *parameters)
{
    (void)parameters;
    millrace_adapter_info info = {.struct_size = sizeof info};
    bench_require(millrace_device_describe(context->device, &info));
    uint32_t salt;
    if (getrandom(&salt, sizeof salt, 0) != sizeof salt)
        bench_fail("cannot get a random number: %s", strerror(errno));
    char adapter[16];
    char salt_text[16];
    char folder[PATH_MAX];
    const char *scratch = getenv("TMPDIR");
    snprintf(adapter, sizeof adapter, "%u", info.index);
    snprintf(salt_text, sizeof salt_text, "%uu", salt);
    snprintf(folder, sizeof folder, "%s/millrace-bench-XXXXXX",
             scratch && *scratch ? scratch : "/tmp");
    if (!mkdtemp(folder))
        bench_fail("cannot make %s: %s", folder, strerror(errno));

    char *arguments[] = {"millrace-bench", CREATION_OPTION, adapter, folder, salt_text, NULL};
    creation_report first;
    creation_report again;
    bool ran = run_child(arguments, &first) && run_child(arguments, &again);
    remove_folder(folder);
    if (!ran)
        bench_fail("the process that creates the kernel failed");
    check_product(&first, salt);
    check_product(&again, salt);
    return again.seconds / first.seconds;
}

static const bench_row cache_rows[] = {
    {.name = "kernel-again",
     .unit = "x first",
     .method = "creating a kernel from GLSL again in a new process, over the first time",
     .millrace = create_twice,
     .targets = {{.bound = BENCH_AT_MOST, .limit = 0.2}}},
};

BENCH_ROWS(cache_rows)

#endif
