/* The rows that time work from Python. Both contestants are scripts with the same requests. */
#include "bench/kernels/on_pytorch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* As in workloads.py. */
enum {
    DIMENSIONS = 32,
    CENTRES = 16,
    KMEANS_STEPS = 10,
    DISTINCT_OPTIONS = 1 << 12
};

typedef struct python_job {
    const char *work;
    uint32_t count, quick_count; /* of elements, points or options */
    uint32_t passes;             /* that are timed, after a quarter as many */
    uint32_t outputs;            /* of which some are checked; 0: `count` */
    double (*expected)(uint32_t index, uint32_t count, uint32_t passes);
    double tolerance;
    double units; /* in one pass, for a rate in each microsecond; 0: the figure is a pass's time */
} python_job;

static script package = {.name = "millrace-bench-python.py"};

static void stop_package(void)
{
    script_stop(&package);
}

/* One process serves all the rows. */
static const char *open_package(const millrace_adapter_info *adapter)
{
    static bool is_started;
    static const char *fault;
    if (is_started)
        return fault;
    is_started = true;
    char request[16];
    snprintf(request, sizeof request, "%u\n", adapter->index);
    script_start(&package);
    atexit(stop_package);
    fault = script_open(&package, request);
    return fault;
}

static double fraction(uint32_t index, uint32_t seed)
{
    uint32_t word = (index + seed) * 0x9E3779B1U;
    return (double)((word ^ word >> 15) * 0x85EBCA6BU >> 22) / 1024;
}

/* x counts up from 0 and y starts at 0, so every sum is exact. */
static double after_launches(uint32_t index, uint32_t count, uint32_t passes)
{
    (void)count;
    return (double)index * passes;
}

static double sum_of_two(uint32_t index, uint32_t count, uint32_t passes)
{
    (void)count, (void)passes;
    return fraction(index, 1) + fraction(index, 1 << 16);
}

static double sum_of_all(uint32_t index, uint32_t count, uint32_t passes)
{
    (void)index, (void)passes;
    double sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += fraction(i, 1);
    return sum;
}

/* The clusters are far apart, so each centre ends as the mean of the points made for it. */
static double centre(uint32_t index, uint32_t count, uint32_t passes)
{
    (void)passes;
    uint32_t cluster = index / DIMENSIONS, dimension = index % DIMENSIONS, members = 0;
    double sum = 0;
    for (uint32_t point = cluster; point < count; point += CENTRES, members++)
        sum += fraction(point * DIMENSIONS + dimension, 1);
    return sum / members + (dimension == cluster ? 8 : 0);
}

static double put_value(uint32_t index, uint32_t count, uint32_t passes)
{
    (void)count, (void)passes;
    const double rate = 0.02, volatility = 0.3;
    uint32_t option = index % DISTINCT_OPTIONS;
    double price = 8 + 32 * fraction(option, 0), strike = 8 + 64 * fraction(option, 1 << 16);
    double years = 0.25 + 8 * fraction(option, 2 << 16), spread = volatility * sqrt(years);
    double d1 = (log(price / strike) + rate * years) / spread + spread / 2;
    return (strike * exp(-rate * years) * erfc((d1 - spread) * M_SQRT1_2) -
            price * erfc(d1 * M_SQRT1_2)) /
           2;
}

static double measure(const bench_context *context, const python_job *job, script *contestant)
{
    uint32_t count = context->quick ? job->quick_count : job->count;
    uint32_t timed = context->quick ? 2 : job->passes, warming = (timed + 3) / 4;
    script_ask(contestant, "prepare %s 0 %u 1 1\n", job->work, count);
    script_ask(contestant, "run %u\n", warming);
    double microseconds = script_ask(contestant, "run %u\n", timed) / timed;
    uint32_t outputs = job->outputs ? job->outputs : count;
    for (uint32_t i = 0; i < outputs; i += outputs / 18 | 1) {
        uint32_t bits = (uint32_t)script_ask(contestant, "read %u\n", i);
        float value;
        memcpy(&value, &bits, sizeof value);
        bench_check_near(i, value, job->expected(i, count, warming + timed), job->tolerance);
    }
    return job->units ? job->units * count / microseconds : microseconds;
}

static double on_millrace(const bench_context *context, const void *parameters)
{
    return measure(context, parameters, &package);
}

static double on_pytorch(const bench_context *context, const void *parameters)
{
    return measure(context, parameters, &pytorch_script);
}

#define PYTHON_ROW(row_name, row_unit, bound, limit, row_method, ...)                     \
    {                                                                                     \
        .name = row_name, .unit = row_unit, .method = row_method,                         \
        .parameters = &(const python_job){__VA_ARGS__}, .open = open_package,             \
        .millrace = on_millrace, .libraries = 1U << BENCH_PYTORCH, .pytorch = on_pytorch, \
        .targets = {                                                                      \
            {bound, limit, BENCH_CUDA}                                                    \
        }                                                                                 \
    }

static const bench_row python_rows[] = {
    PYTHON_ROW("python-launch", "us/launch", BENCH_AT_MOST, 0.35,
               "an in-place add of 256 floats from Python, with arguments by name", "add", 256, 256,
               16384, .expected = after_launches),
    PYTHON_ROW("python-add", "us/call", BENCH_AT_MOST, 0.5,
               "x + y on 1,000 floats from Python, into a new array", "plus", 1000, 1000, 16384,
               .expected = sum_of_two),
    PYTHON_ROW("python-item", "us/call", BENCH_AT_MOST, 1.2,
               "float(sum(x)) on 1,000 floats from Python", "item", 1000, 1000, 2048, .outputs = 1,
               .expected = sum_of_all),
    PYTHON_ROW("python-kmeans", "Mpoints/s", BENCH_AT_LEAST, 1.2,
               "steps of k-means in Array API code, on 100,000 x 32 points with 16 centres",
               "kmeans", 100000, 160, 40, .outputs = CENTRES * DIMENSIONS, .expected = centre,
               .tolerance = 1e-4, .units = KMEANS_STEPS),
    PYTHON_ROW("python-fused", "Goptions/s", BENCH_AT_LEAST, 4,
               "Black-Scholes on 2^26 options as one fused function, beside PyTorch's eager calls",
               "options", 1 << 26, DISTINCT_OPTIONS, 20, .expected = put_value, .tolerance = 1e-4,
               .units = 1e-3),
};

BENCH_ROWS(python_rows)
