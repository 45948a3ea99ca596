/* How the command line's cost grows with a batch. It is the `millrace` beside this program. */
#include "bench/meter.h"

#ifndef MILLRACE_NO_GLSL

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define BUFFERS "\"buffers\": {\"x\": {\"dtype\": \"u32\", \"shape\": []}}"
#define KERNELS                                               \
    "\"kernels\": {\"count\": {\"source\": \"#version 450\\n" \
    "layout(binding = 0) buffer X { uint x; }; void main() { x++; }\"}}"
#define LAUNCH "{\"launch\": \"count\", \"groups\": 1, \"args\": [\"x\"]}"

typedef struct child {
    pid_t id;
    FILE *output; /* standard output and standard error */
} child;

/* A file in memory, which leaves nothing behind if the row fails. */
static FILE *create_batch(const char *declarations)
{
    int descriptor = memfd_create("batch", MFD_CLOEXEC);
    FILE *batch = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!batch)
        bench_fail("cannot make a batch file: %s", strerror(errno));
    fprintf(batch, "{%s, \"steps\": [", declarations);
    return batch;
}

/* The batch is the child's standard input. */
static child start_cli(char **arguments, FILE *batch)
{
    char program[PATH_MAX];
    int ends[2];
    if (fflush(batch) != 0 || !bench_find_beside("millrace", program, sizeof program) ||
        pipe2(ends, O_CLOEXEC) != 0)
        bench_fail("cannot prepare the command line: %s", strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(batch), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    child started = {.output = fdopen(ends[0], "r")};
    int error = started.output
                    ? posix_spawn(&started.id, program, &actions, NULL, arguments, environ)
                    : errno;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error)
        bench_fail("cannot start %s: %s", program, strerror(error));
    return started;
}

static void check_exit(child started, FILE *batch)
{
    while (getc(started.output) != EOF)
        continue;
    int status = -1;
    waitpid(started.id, &status, 0);
    fclose(started.output);
    fclose(batch);
    bench_check(&(uint32_t){(uint32_t)status}, &(uint32_t){0}, 1);
}

static double time_check(unsigned steps)
{
    FILE *batch = create_batch(BUFFERS);
    for (unsigned i = 0; i < steps; i++)
        fprintf(batch, "{\"fill\": \"x\", \"value\": %u},\n", i);
    fputs("]}", batch);
    /* Opening a device, or compiling a kernel, would take longer than what is measured. */
    setenv("MILLRACE_DEVICE", "none", 1);
    double start = meter_microseconds.start();
    check_exit(start_cli((char *[]){"millrace", "check", "/dev/stdin", NULL}, batch), batch);
    return meter_microseconds.stop() - start;
}

static double step_growth(const bench_context *context, const void *parameters)
{
    (void)parameters;
    unsigned few = context->quick ? 100 : 10000;
    const char *chosen = getenv("MILLRACE_DEVICE");
    char *kept = chosen ? strdup(chosen) : NULL;
    double growth = time_check(10 * few) / time_check(few);
    if (kept)
        setenv("MILLRACE_DEVICE", kept, 1);
    else
        unsetenv("MILLRACE_DEVICE");
    free(kept);
    return growth;
}

/* Returns 0 if there is no such process. */
static double peak_kibibytes(pid_t process)
{
    static const char key[] = "VmHWM:";
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", process);
    FILE *status = fopen(line, "r");
    if (!status)
        return 0;
    double peak = 0;
    while (fgets(line, sizeof line, status))
        if (strncmp(line, key, strlen(key)) == 0)
            peak = strtod(line + strlen(key), NULL);
    fclose(status);
    return peak;
}

/* --watch keeps the child alive to be asked. The peak that wait4 gives would include ours. */
static double peak_of_repeat(char *adapter, uint32_t rounds)
{
    FILE *batch = create_batch(BUFFERS ", " KERNELS);
    fprintf(batch, "{\"repeat\": %u, \"steps\": [" LAUNCH "]}, {\"print\": \"x\"}]}", rounds);
    char *arguments[] = {"millrace", "run", "/dev/stdin", "--watch", "--device", adapter, NULL};
    child started = start_cli(arguments, batch);
    uint32_t counted = 0;
    for (char line[256]; fgets(line, sizeof line, started.output) && !strstr(line, "watching");)
        if (strncmp(line, "x = ", 4) == 0)
            counted = (uint32_t)strtoul(line + 4, NULL, 10);
    double peak = peak_kibibytes(started.id);
    kill(started.id, SIGTERM);
    check_exit(started, batch);
    bench_check(&counted, &rounds, 1);
    if (peak == 0)
        bench_fail("cannot read the command line's peak memory");
    return peak;
}

static double repeat_growth(const bench_context *context, const void *parameters)
{
    (void)parameters;
    millrace_adapter_info info = {.struct_size = sizeof info};
    bench_require(millrace_device_describe(context->device, &info));
    char adapter[16];
    snprintf(adapter, sizeof adapter, "%u", info.index);
    /* The first run may miss the driver's disk cache, and its compiler then raises the peak. */
    peak_of_repeat(adapter, 1000);
    double few = peak_of_repeat(adapter, 1000);
    return peak_of_repeat(adapter, context->quick ? 2000 : 1000000) / few;
}

static const bench_row cli_rows[] = {
    {.name = "cli-steps",
     .unit = "x 10,000",
     .method = "checking a batch of 100,000 steps, over one of 10,000",
     .millrace = step_growth,
     .repeats = 3,
     .targets = {{.bound = BENCH_AT_MOST, .limit = 12}}},
    {.name = "cli-repeat-memory",
     .unit = "x 1,000",
     .method = "peak memory of a repeat of 1,000,000 launches, over one of 1,000",
     .millrace = repeat_growth,
     .repeats = 1,
     .targets = {{.bound = BENCH_AT_MOST, .limit = 1.05}}},
};

BENCH_ROWS(cli_rows)

#endif
