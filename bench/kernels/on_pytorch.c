/* Each request to the script is a line, and so is each answer. The script keeps the time itself, so
 * the talk costs PyTorch nothing. It ends with its input, so also if this program fails. */
#include "bench/kernels/on_pytorch.h"

#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCRIPT_NAME "millrace-bench-pytorch.py"

static pid_t process;
static FILE *answers; /* a socket, which unlike a pipe can be written without risking SIGPIPE */
static char answer[512];

void pytorch_start(void)
{
    char script[PATH_MAX];
    if (!bench_find_beside(SCRIPT_NAME, script, sizeof script)) {
        snprintf(answer, sizeof answer, SCRIPT_NAME " is not beside the program");
        return;
    }
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        !(answers = fdopen(ends[0], "r")))
        bench_fail("cannot connect to Python: %s", strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    int error = posix_spawnp(&process, "python3", &actions, NULL,
                             (char *[]){"python3", script, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error) {
        process = 0;
        snprintf(answer, sizeof answer, "cannot start python3: %s", strerror(error));
    }
}

/* Returns false if the script has ended. */
static bool ask(const char *request)
{
    if (send(fileno(answers), request, strlen(request), MSG_NOSIGNAL) < 0 ||
        !fgets(answer, sizeof answer, answers))
        return false;
    answer[strcspn(answer, "\n")] = '\0';
    return true;
}

static double ask_for_number(const char *request)
{
    if (!ask(request))
        bench_fail(SCRIPT_NAME " has ended");
    return strtod(answer, NULL);
}

const char *pytorch_open(const millrace_adapter_info *adapter)
{
    char request[2 * sizeof adapter->uuid + 2];
    for (size_t i = 0; i < sizeof adapter->uuid; i++)
        snprintf(request + 2 * i, 4, "%02x\n", adapter->uuid[i]);
    if (process && !ask(request))
        return SCRIPT_NAME " ended without an answer";
    return strcmp(answer, "ready") == 0 ? NULL : answer;
}

void pytorch_stop(void)
{
    if (answers)
        fclose(answers);
    if (process)
        waitpid(process, NULL, 0);
}

static void prepare(const bench_context *context, const kernels_problem *problem)
{
    (void)context;
    static const char *const names[] = {
        [KERNELS_AXPY] = "axpy",           [KERNELS_SUM] = "sum",   [KERNELS_DOT] = "dot",
        [KERNELS_SCAN] = "scan",           [KERNELS_SORT] = "sort", [KERNELS_SOFTMAX] = "softmax",
        [KERNELS_TRANSPOSE] = "transpose", [KERNELS_GEMV] = "gemv", [KERNELS_GEMM] = "gemm"};
    char request[128];
    snprintf(request, sizeof request, "prepare %s %d %u %u %u\n", names[problem->job->work],
             problem->job->half, problem->size.m, problem->size.n, problem->size.k);
    ask_for_number(request);
}

static double run(const kernels_problem *problem, uint32_t passes)
{
    (void)problem;
    char request[32];
    snprintf(request, sizeof request, "run %u\n", passes);
    return ask_for_number(request);
}

static void read_output(const kernels_problem *problem, uint32_t index, void *element)
{
    char request[32];
    snprintf(request, sizeof request, "read %u\n", index);
    uint32_t bits = (uint32_t)ask_for_number(request);
    memcpy(element, &bits, problem->element_size);
}

double kernels_on_pytorch(const bench_context *context, const void *parameters)
{
    return kernels_measure(context, parameters,
                           &(kernels_contestant){prepare, run, read_output, NULL});
}
