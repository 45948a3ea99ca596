/* Both ends of the talk with the child that has no CUDA kernels. The child answers each line with
 * a line, as PyTorch's script does, and the parent checks its results. */
#include "bench/kernels/portable.h"

#include "bench/script.h"

#include <stdlib.h>
#include <string.h>

#define FEATURE "cudaKernels"

const kernels_job portable_job = {
    KERNELS_GEMM, {4096, 4096, 4096, .passes = 30}, {64, 64, 64, .passes = 1}, .kind = DATA_F16};

static script child = {.name = "the process without CUDA kernels"};

static void stop_child(void)
{
    script_stop(&child);
}

const char *portable_open(const millrace_adapter_info *adapter)
{
    char request[32];
    snprintf(request, sizeof request, "%u %d\n", adapter->index,
             bench_has_feature(adapter, FEATURE));
    script_start_program(&child, (char *[]){"/proc/self/exe", PORTABLE_OPTION, NULL});
    atexit(stop_child);
    return script_open(&child, request);
}

static void prepare(const bench_context *context, const kernels_problem *problem)
{
    (void)problem;
    script_ask(&child, "prepare %d\n", context->quick);
}

static double run(const kernels_problem *problem, uint32_t passes)
{
    (void)problem;
    return script_ask(&child, "run %u\n", passes);
}

static void read_output(const kernels_problem *problem, uint32_t index, void *element)
{
    uint32_t bits = (uint32_t)script_ask(&child, "read %u\n", index);
    memcpy(element, &bits, problem->element_size);
}

double portable_on_millrace(const bench_context *context, const void *parameters)
{
    return kernels_measure(context, parameters,
                           &(kernels_contestant){prepare, run, read_output, NULL});
}

/* Splits the next request into its word and its number. Returns false at the end of the input. */
static bool read_request(char *word, int size, uint32_t *number)
{
    char *space = fgets(word, size, stdin) ? strchr(word, ' ') : NULL;
    if (!space)
        return false;
    *space = '\0';
    *number = (uint32_t)strtoul(space + 1, NULL, 10);
    return true;
}

/* Adds the feature to those that the user has disabled. */
static void disable_cuda_kernels(void)
{
    const char *others = getenv("MILLRACE_DISABLE");
    char *list;
    if (asprintf(&list, FEATURE "%s%s", others && *others ? "," : "", others ? others : "") < 0)
        bench_fail("out of memory for MILLRACE_DISABLE");
    setenv("MILLRACE_DISABLE", list, 1);
    free(list);
}

static void serve(bench_context *context)
{
    kernels_problem problem = kernels_problem_of(context, &portable_job);
    char word[64];
    for (uint32_t number; fflush(stdout) == 0 && read_request(word, sizeof word, &number);) {
        double answer = 0;
        if (strcmp(word, "prepare") == 0) {
            context->quick = number;
            problem = kernels_problem_of(context, &portable_job);
            kernels_millrace.prepare(context, &problem);
        } else if (strcmp(word, "run") == 0) {
            answer = kernels_millrace.run(&problem, number);
        } else {
            uint32_t bits = 0;
            kernels_millrace.read(&problem, number, &bits);
            answer = bits;
        }
        printf("%f\n", answer);
    }
}

int portable_run_child(void)
{
    char adapter[64];
    uint32_t has_cuda_kernels;
    if (!read_request(adapter, sizeof adapter, &has_cuda_kernels))
        return EXIT_FAILURE;
    if (has_cuda_kernels)
        disable_cuda_kernels();
    bench_context context = {0};
    bench_require(millrace_device_open(MILLRACE_DESC(millrace_device_desc, .adapter = adapter),
                                       &context.device));
    puts("ready");
    serve(&context);
    bench_require(millrace_device_close(context.device));
    return EXIT_SUCCESS;
}
