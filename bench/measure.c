/* Contestants take turns, so that a drift in clocks or load falls on all of them alike. */
#include "bench/measure.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_REPEATS = 7,
    QUICK_REPEATS = 3
};

static struct {
    const bench_row *row; /* NULL between runs */
    bench_contestant contestant;
    uint64_t checked;
} running;

const char *measure_contestant_name(bench_contestant contestant)
{
    static const char *const names[BENCH_CONTESTANTS] = {
        "Millrace", "Vulkan", "CUDA", "CUB", "cuBLAS", "cuSPARSE", "cuFFT", "PyTorch"};
    return names[contestant];
}

void bench_fail(const char *format, ...)
{
    fputs("millrace-bench: ", stderr);
    if (running.row)
        fprintf(stderr, "row \"%s\" on %s: ", running.row->name,
                measure_contestant_name(running.contestant));
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

void bench_check(const uint32_t *actual, const uint32_t *expected, size_t count)
{
    bool differ = memcmp(actual, expected, count * sizeof *actual) != 0;
    for (size_t i = 0; differ && i < count; i++)
        if (actual[i] != expected[i])
            bench_fail("wrong result: word %zu is %" PRIu32 ", not %" PRIu32, i, actual[i],
                       expected[i]);
    running.checked += count;
}

void bench_check_near(size_t index, double actual, double expected, double tolerance)
{
    if (!(fabs(actual - expected) <= tolerance))
        bench_fail("wrong result: element %zu is %.10g, not within %.3g of %.10g", index, actual,
                   tolerance, expected);
    running.checked++;
}

void *bench_allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        bench_fail("out of memory for %zu items of %zu bytes", count, size);
    return memory;
}

bool bench_has_feature(const millrace_adapter_info *adapter, const char *feature)
{
    for (size_t i = 0; i < adapter->feature_count; i++)
        if (strcmp(adapter->features[i], feature) == 0)
            return true;
    return false;
}

static double run_once(const bench_context *context, bench_function *function,
                       bench_contestant contestant, measure_result *result)
{
    running.row = result->row;
    running.contestant = contestant;
    running.checked = 0;
    double sample = function(context, result->row->parameters);
    if (running.checked == 0)
        bench_fail("the run checked no result; call bench_check");
    result->figures[contestant].checked += running.checked;
    running.row = NULL;
    return sample;
}

static int compare_samples(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static void summarize(measure_figure *figure)
{
    double sorted[BENCH_MAX_REPEATS];
    memcpy(sorted, figure->samples, sizeof sorted);
    qsort(sorted, figure->count, sizeof *sorted, compare_samples);
    figure->minimum = sorted[0];
    figure->median = (sorted[(figure->count - 1) / 2] + sorted[figure->count / 2]) / 2;
    figure->maximum = sorted[figure->count - 1];
}

static void choose_best_library(measure_result *result)
{
    for (bench_contestant library = BENCH_COLUMNS; library < BENCH_CONTESTANTS; library++) {
        if (result->figures[library].median > result->figures[BENCH_CUDA].median) {
            result->figures[BENCH_CUDA] = result->figures[library];
            result->best_library = library;
        }
    }
}

static void measure_case(const bench_context *context, bench_function *const *functions,
                         measure_result *result)
{
    unsigned repeats = result->row->repeats ? result->row->repeats : DEFAULT_REPEATS;
    if (repeats > BENCH_MAX_REPEATS)
        bench_fail("row \"%s\" has %u repeats; the limit is %d", result->row->name, repeats,
                   BENCH_MAX_REPEATS);
    if (context->quick && repeats > QUICK_REPEATS)
        repeats = QUICK_REPEATS;

    bench_contestant present[BENCH_CONTESTANTS];
    unsigned count = 0;
    for (bench_contestant contestant = 0; contestant < BENCH_CONTESTANTS; contestant++)
        if (functions[contestant])
            present[count++] = contestant;

    /* Round 0 only warms up caches and clocks. */
    for (unsigned round = repeats == 1 ? 1 : 0; round <= repeats; round++) {
        for (unsigned turn = 0; turn < count; turn++) {
            bench_contestant contestant = present[(round + turn) % count];
            double sample = run_once(context, functions[contestant], contestant, result);
            measure_figure *figure = &result->figures[contestant];
            if (round > 0) {
                figure->samples[figure->count++] = sample;
                summarize(figure);
            }
        }
    }
    choose_best_library(result);
}

static double median(const measure_figure *figure)
{
    return figure->count ? figure->median : NAN;
}

static double quotient(double dividend, double divisor)
{
    return divisor == 0 ? NAN : dividend / divisor;
}

/* Returns what makes one case better than another: its ratio to CUDA, or without CUDA its rate. */
static double merit(const measure_result *result)
{
    return measure_target_value(
        result,
        &(bench_target){.peer = result->figures[BENCH_CUDA].count ? BENCH_CUDA : BENCH_MILLRACE});
}

void measure_row(const bench_context *context, bench_function *const *functions,
                 measure_result *result)
{
    const measure_result blank = *result;
    bench_context each = *context;
    measure_case(context, functions, result);
    for (each.case_index = 1; each.case_index < blank.row->cases; each.case_index++) {
        measure_result other = blank;
        other.case_index = each.case_index;
        measure_case(&each, functions, &other);
        if (merit(&other) < merit(result))
            *result = other;
    }
}

double measure_spread(const measure_figure *figure)
{
    if (figure->count && figure->maximum == figure->minimum)
        return 0;
    return quotient(figure->maximum - figure->minimum, fabs(median(figure)));
}

double measure_ratio(const measure_result *result, bench_contestant peer)
{
    return quotient(median(&result->figures[BENCH_MILLRACE]), median(&result->figures[peer]));
}

static double figure_or_ratio(const measure_result *result, bench_contestant peer)
{
    return peer == BENCH_MILLRACE ? median(&result->figures[peer]) : measure_ratio(result, peer);
}

double measure_target_value(const measure_result *result, const bench_target *target)
{
    double value = figure_or_ratio(result, target->peer);
    if (!result->row->relative_to)
        return value;
    return result->basis ? quotient(value, figure_or_ratio(result->basis, target->peer)) : NAN;
}

const char *measure_verdict(const measure_result *result, const bench_target *target)
{
    double value = measure_target_value(result, target);
    if (isnan(value))
        return "not measured";
    bool met = target->bound == BENCH_AT_MOST ? value <= target->limit : value >= target->limit;
    return met ? "met" : "missed";
}
