/* millrace-bench: which rows run, and with which contestants. */
#include "bench/cache/creation.h"
#include "bench/cuda_module.h"
#include "bench/kernels/on_pytorch.h"
#include "bench/kernels/portable.h"
#include "bench/report.h"
#include "bench/vulkan_peer.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXIT_USAGE = 2
};

static const bench_row **all_rows;
static size_t row_count;

typedef struct options {
    bool json;
    bool quick;
    const char *adapter;
    char **filters; /* ends with NULL */
} options;

void bench_add_rows(const bench_row *rows, size_t count)
{
    const bench_row **grown = realloc(all_rows, (row_count + count) * sizeof *grown);
    if (!grown)
        bench_fail("out of memory for the list of rows");
    all_rows = grown;
    for (size_t i = 0; i < count; i++)
        all_rows[row_count++] = &rows[i];
}

static void print_help(void)
{
    puts("Usage: millrace-bench [--json] [--quick] [--device ADAPTER] [ROW...]\n"
         "Measures Millrace beside plain Vulkan and CUDA, and checks every result.\n\n"
         "  --json            print JSON in place of the table\n"
         "  --quick           use small counts, to check results on a slow device\n"
         "  --device ADAPTER  an index or part of a name (default: $MILLRACE_DEVICE, or the best)\n"
         "  ROW               run only the rows whose names contain this\n\n"
         "Rows:");
    for (size_t i = 0; i < row_count; i++)
        printf("  %-24s %s\n", all_rows[i]->name, all_rows[i]->method);
}

static __attribute__((noreturn)) void exit_for_usage(void)
{
    fputs("millrace-bench --help lists the options and the rows.\n", stderr);
    exit(EXIT_USAGE);
}

static void require_matching_row(const char *filter)
{
    for (size_t i = 0; i < row_count; i++)
        if (strstr(all_rows[i]->name, filter))
            return;
    fprintf(stderr, "millrace-bench: no row's name contains \"%s\"\n", filter);
    exit_for_usage();
}

static options parse_options(int argc, char **argv)
{
    static const struct option known[] = {{"json", no_argument, NULL, 'j'},
                                          {"quick", no_argument, NULL, 'q'},
                                          {"device", required_argument, NULL, 'd'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    options chosen = {0};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (option) {
        case 'j':
            chosen.json = true;
            break;
        case 'q':
            chosen.quick = true;
            break;
        case 'd':
            chosen.adapter = optarg;
            break;
        case 'h':
            print_help();
            exit(EXIT_SUCCESS);
        default:
            exit_for_usage();
        }
    }
    chosen.filters = argv + optind;
    for (char **filter = chosen.filters; *filter; filter++)
        require_matching_row(*filter);
    return chosen;
}

static bool is_selected(const bench_row *row, char **filters)
{
    for (char **filter = filters; *filter; filter++)
        if (strstr(row->name, *filter))
            return true;
    return !*filters;
}

static const measure_result *find_result(const report *run, const char *name)
{
    for (size_t i = 0; name && i < run->result_count; i++)
        if (strcmp(run->results[i].row->name, name) == 0)
            return &run->results[i];
    return NULL;
}

static void plan_results(report *run, char **filters)
{
    unsigned libraries = 0;
    for (size_t i = 0; i < row_count; i++) {
        if (!is_selected(all_rows[i], filters))
            continue;
        measure_result *result = &run->results[run->result_count++];
        result->row = all_rows[i];
        libraries |= result->row->libraries;
    }
    for (size_t i = 0; i < run->result_count; i++)
        run->results[i].basis = find_result(run, run->results[i].row->relative_to);
    if (libraries & 1U << BENCH_PYTORCH)
        script_start(&pytorch_script);
}

/* Returns NULL, with the reason in the report, if the library cannot run. */
static bench_function *open_library(report *run, cuda_module *cuda, bench_contestant library)
{
    const char **absent = &run->absent[library];
    if (library == BENCH_PYTORCH) {
        *absent = pytorch_open(&run->adapter);
        return *absent ? NULL : kernels_on_pytorch;
    }
    if (!cuda) {
        *absent = run->absent[BENCH_CUDA];
        return NULL;
    }
    if (library == BENCH_CUB)
        return cuda_module_function(cuda, "kernels_on_cub");
    cuda_module *module = cuda_module_open_libraries(absent);
    const char *name = library == BENCH_CUBLAS  ? "kernels_on_cublas"
                       : library == BENCH_CUFFT ? "kernels_on_cufft"
                                                : "kernels_on_cusparse";
    return module ? cuda_module_function(module, name) : NULL;
}

/* Rows without a peer run before any peer is opened, so that what they say of the whole process
 * holds for a program that uses Millrace alone. */
static void measure_rows(bench_context *context, report *run, bool with_peers)
{
    cuda_module *cuda = NULL;
    bench_function *libraries[BENCH_CONTESTANTS] = {0};
    for (size_t i = 0; i < run->result_count; i++) {
        const bench_row *row = run->results[i].row;
        if ((row->vulkan || row->cuda || row->libraries || row->opens_vulkan) != with_peers)
            continue;
        if (row->vulkan && !context->vulkan && !run->absent[BENCH_VULKAN])
            context->vulkan =
                vulkan_peer_open(&run->adapter, VULKAN_COMPUTES, &run->absent[BENCH_VULKAN]);
        if ((row->cuda || row->libraries) && !cuda && !run->absent[BENCH_CUDA])
            cuda = cuda_module_open(&run->adapter, &run->absent[BENCH_CUDA]);

        bench_function *functions[BENCH_CONTESTANTS] = {
            [BENCH_MILLRACE] = row->millrace,
            [BENCH_VULKAN] = context->vulkan ? row->vulkan : NULL,
            [BENCH_CUDA] = cuda && row->cuda ? cuda_module_function(cuda, row->cuda) : NULL};
        for (bench_contestant library = BENCH_COLUMNS; library < BENCH_CONTESTANTS; library++) {
            if (!(row->libraries & 1U << library))
                continue;
            if (!libraries[library] && !run->absent[library])
                libraries[library] = open_library(run, cuda, library);
            functions[library] = libraries[library];
        }
        if (row->pytorch && functions[BENCH_PYTORCH])
            functions[BENCH_PYTORCH] = row->pytorch;
        const char *fault = row->open ? row->open(&run->adapter) : NULL;
        if (fault) {
            fprintf(stderr, "millrace-bench: row \"%s\" is not measured: %s\n", row->name, fault);
            continue;
        }
        measure_row(context, functions, &run->results[i]);
        if (row->close)
            row->close();
    }
}

int main(int argc, char **argv)
{
    if (argc == CREATION_ARGUMENTS && strcmp(argv[1], CREATION_OPTION) == 0)
        return creation_run_child(argv);
    if (argc == 2 && strcmp(argv[1], PORTABLE_OPTION) == 0)
        return portable_run_child();
    setenv("MILLRACE_CACHE", "none", 1); /* no row may depend on the user's cache, or fill it */
    options chosen = parse_options(argc, argv);
    bench_context context = {.quick = chosen.quick};
    report run = {.adapter.struct_size = sizeof run.adapter,
                  .quick = chosen.quick,
                  .results = bench_allocate(row_count, sizeof *run.results)};
    plan_results(&run, chosen.filters);

    bench_require(millrace_device_open(
        MILLRACE_DESC(millrace_device_desc, .adapter = chosen.adapter), &context.device));
    bench_require(millrace_device_describe(context.device, &run.adapter));
    if (run.adapter.kind == MILLRACE_ADAPTER_CPU && !chosen.quick)
        fprintf(stderr,
                "millrace-bench: %s is a CPU, where a full run takes minutes; try --quick\n",
                run.adapter.name);

    measure_rows(&context, &run, false);
    measure_rows(&context, &run, true);
    if (chosen.json)
        report_print_json(&run);
    else
        report_print_table(&run);
    if (fflush(stdout) != 0 || ferror(stdout))
        bench_fail("cannot write the report: %s", strerror(errno));

    script_stop(&pytorch_script);
    if (context.vulkan)
        vulkan_peer_close(context.vulkan);
    bench_require(millrace_device_close(context.device));
    free(run.results);
    return EXIT_SUCCESS;
}
