/* The row that times a launch from Python. Both contestants are scripts with the same requests. */
#include "bench/kernels/on_pytorch.h"

#include <stdlib.h>
#include <string.h>

enum {
    ELEMENTS = 256
};

static script package = {.name = "millrace-bench-python.py"};

static void stop_package(void)
{
    script_stop(&package);
}

static const char *open_package(const millrace_adapter_info *adapter)
{
    char request[16];
    snprintf(request, sizeof request, "%u\n", adapter->index);
    script_start(&package);
    atexit(stop_package);
    return script_open(&package, request);
}

/* x counts up from 0 and y starts at 0, so every sum is exact. */
static double time_adds(const bench_context *context, script *contestant)
{
    uint32_t warming = context->quick ? 8 : 4096, timed = context->quick ? 64 : 16384;
    script_ask(contestant, "prepare add 0 %d 1 1\n", ELEMENTS);
    script_ask(contestant, "run %u\n", warming);
    double microseconds = script_ask(contestant, "run %u\n", timed);
    for (uint32_t i = 0; i < ELEMENTS; i += 15) {
        uint32_t bits = (uint32_t)script_ask(contestant, "read %u\n", i);
        float sum;
        memcpy(&sum, &bits, sizeof sum);
        bench_check_near(i, sum, (double)i * (warming + timed), 0);
    }
    return microseconds / timed;
}

static double on_millrace(const bench_context *context, const void *parameters)
{
    (void)parameters;
    return time_adds(context, &package);
}

static double on_pytorch(const bench_context *context, const void *parameters)
{
    (void)parameters;
    return time_adds(context, &pytorch_script);
}

static const bench_row python_rows[] = {
    {.name = "python-launch",
     .unit = "us/launch",
     .method = "an in-place add of 256 floats from Python, with arguments by name",
     .open = open_package,
     .millrace = on_millrace,
     .libraries = 1U << BENCH_PYTORCH,
     .pytorch = on_pytorch,
     .targets = {{BENCH_AT_MOST, 1.0, BENCH_CUDA}}},
};

BENCH_ROWS(python_rows)
