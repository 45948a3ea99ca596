/* Both forms hold the same figures. specs/internals/benchmark.md lists the JSON's members. */
#include "bench/report.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static size_t target_count(const bench_row *row)
{
    size_t count = 0;
    while (count < BENCH_MAX_TARGETS && row->targets[count].bound != BENCH_NO_TARGET)
        count++;
    return count;
}

static const char *bound_name(const bench_target *target)
{
    return target->bound == BENCH_AT_MOST ? "at most" : "at least";
}

static void print_number(double value, int width, int decimals)
{
    if (isnan(value))
        printf(" %*s", width, "-");
    else if (value != 0 && fabs(value) < pow(10, -decimals))
        printf(" %*.1e", width, value); /* must not pass for 0, which some targets ask for */
    else
        printf(" %*.*f", width, decimals, value);
}

static void print_figures(const measure_result *result)
{
    printf("%-24s %-13s", result->row->name, result->row->unit);
    for (bench_contestant contestant = 0; contestant < BENCH_COLUMNS; contestant++) {
        const measure_figure *figure = &result->figures[contestant];
        double spread = measure_spread(figure);
        print_number(figure->count ? figure->median : NAN, 9, 3);
        if (isnan(spread))
            printf(" %6s", "");
        else
            printf(" %5.0f%%", 100 * spread);
    }
    print_number(measure_ratio(result, BENCH_VULKAN), 8, 2);
    print_number(measure_ratio(result, BENCH_CUDA), 8, 2);
    if (result->best_library)
        printf("  %s", measure_contestant_name(result->best_library));
    if (result->row->cases)
        printf("  case %u of %u", result->case_index + 1, result->row->cases);
    putchar('\n');
}

static void print_target(const measure_result *result, const bench_target *target)
{
    printf("%-24s %-13s", result->row->name, measure_verdict(result, target));
    print_number(measure_target_value(result, target), 9, 3);
    printf("  %s %g ", bound_name(target), target->limit);
    if (result->row->relative_to)
        printf("x the %s of %s\n", target->peer == BENCH_MILLRACE ? "figure" : "ratio",
               result->row->relative_to);
    else if (target->peer == BENCH_MILLRACE)
        puts(result->row->unit);
    else
        printf("x %s\n", measure_contestant_name(target->peer));
}

void report_print_table(const report *run)
{
    printf("Millrace %s on %s (%s)\n", millrace_version(), run->adapter.name, run->adapter.driver);
    if (run->quick)
        puts("A quick run: its counts are too small for the times to mean much.");
    for (bench_contestant peer = 0; peer < BENCH_CONTESTANTS; peer++)
        if (run->absent[peer])
            printf("No %s%s: %s\n", measure_contestant_name(peer),
                   peer < BENCH_COLUMNS ? " column" : "", run->absent[peer]);

    printf("\n%-24s %-13s", "Row", "Unit");
    for (bench_contestant contestant = 0; contestant < BENCH_COLUMNS; contestant++)
        printf(" %9s %6s", measure_contestant_name(contestant), "spread");
    printf(" %8s %8s\n", "/ Vulkan", "/ CUDA");
    for (size_t i = 0; i < run->result_count; i++)
        print_figures(&run->results[i]);

    bool has_heading = false;
    for (size_t i = 0; i < run->result_count; i++) {
        const measure_result *result = &run->results[i];
        for (size_t target = 0; target < target_count(result->row); target++) {
            if (!has_heading)
                printf("\n%-24s %-13s %9s  %s\n", "Row", "Verdict", "Value", "Target");
            has_heading = true;
            print_target(result, &result->row->targets[target]);
        }
    }
}

static const char *const json_keys[BENCH_CONTESTANTS] = {
    "millrace", "vulkan", "cuda", "cub", "cublas", "cusparse", "cufft", "pytorch"};

static cJSON *figure_json(const measure_figure *figure)
{
    if (figure->count == 0)
        return cJSON_CreateNull();
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "median", figure->median);
    cJSON_AddNumberToObject(json, "minimum", figure->minimum);
    cJSON_AddNumberToObject(json, "maximum", figure->maximum);
    cJSON_AddNumberToObject(json, "spread", measure_spread(figure));
    cJSON_AddItemToObject(json, "samples",
                          cJSON_CreateDoubleArray(figure->samples, (int)figure->count));
    cJSON_AddNumberToObject(json, "checked", (double)figure->checked);
    return json;
}

static cJSON *target_json(const measure_result *result, const bench_target *target)
{
    cJSON *json = cJSON_CreateObject();
    if (target->peer == BENCH_MILLRACE)
        cJSON_AddNullToObject(json, "peer");
    else
        cJSON_AddStringToObject(json, "peer", json_keys[target->peer]);
    if (result->row->relative_to)
        cJSON_AddStringToObject(json, "relative_to", result->row->relative_to);
    cJSON_AddStringToObject(json, "bound", bound_name(target));
    cJSON_AddNumberToObject(json, "limit", target->limit);
    cJSON_AddNumberToObject(json, "value", measure_target_value(result, target));
    cJSON_AddStringToObject(json, "verdict", measure_verdict(result, target));
    return json;
}

static void add_libraries(cJSON *json, const measure_result *result)
{
    cJSON *libraries = cJSON_AddObjectToObject(json, "libraries");
    for (bench_contestant library = BENCH_COLUMNS; library < BENCH_CONTESTANTS; library++)
        if (result->row->libraries & 1U << library)
            cJSON_AddItemToObject(libraries, json_keys[library],
                                  figure_json(&result->figures[library]));
    if (result->best_library)
        cJSON_AddStringToObject(json, "best_library", json_keys[result->best_library]);
    else
        cJSON_AddNullToObject(json, "best_library");
}

static cJSON *result_json(const measure_result *result)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "name", result->row->name);
    cJSON_AddStringToObject(json, "unit", result->row->unit);
    cJSON_AddStringToObject(json, "method", result->row->method);
    if (result->row->cases)
        cJSON_AddNumberToObject(json, "case", result->case_index + 1);
    for (bench_contestant contestant = 0; contestant < BENCH_COLUMNS; contestant++)
        cJSON_AddItemToObject(json, json_keys[contestant],
                              figure_json(&result->figures[contestant]));
    add_libraries(json, result);
    cJSON *ratios = cJSON_AddObjectToObject(json, "ratios");
    for (bench_contestant peer = BENCH_VULKAN; peer < BENCH_COLUMNS; peer++)
        cJSON_AddNumberToObject(ratios, json_keys[peer], measure_ratio(result, peer));
    cJSON *targets = cJSON_AddArrayToObject(json, "targets");
    for (size_t i = 0; i < target_count(result->row); i++)
        cJSON_AddItemToArray(targets, target_json(result, &result->row->targets[i]));
    return json;
}

static void *allocate_for_json(size_t size)
{
    return bench_allocate(1, size);
}

/* cJSON prints a NAN as null. */
void report_print_json(const report *run)
{
    cJSON_InitHooks(&(cJSON_Hooks){.malloc_fn = allocate_for_json, .free_fn = free});
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "version", millrace_version());
    cJSON_AddStringToObject(json, "device", run->adapter.name);
    cJSON_AddStringToObject(json, "driver", run->adapter.driver);
    cJSON_AddBoolToObject(json, "quick", run->quick);
    cJSON *absent = cJSON_AddObjectToObject(json, "absent");
    for (bench_contestant peer = 0; peer < BENCH_CONTESTANTS; peer++)
        if (run->absent[peer])
            cJSON_AddStringToObject(absent, json_keys[peer], run->absent[peer]);
    cJSON *rows = cJSON_AddArrayToObject(json, "rows");
    for (size_t i = 0; i < run->result_count; i++)
        cJSON_AddItemToArray(rows, result_json(&run->results[i]));

    char *text = cJSON_Print(json);
    puts(text);
    cJSON_free(text);
    cJSON_Delete(json);
}
