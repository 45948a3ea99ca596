/* What a row of the benchmark is. A file adds rows with BENCH_ROWS; no other file has to change. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "runtime/millrace.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Marks the functions that the program and its CUDA module take from each other. */
#define BENCH_SHARED __attribute__((visibility("default")))

typedef enum bench_contestant {
    BENCH_MILLRACE,
    BENCH_VULKAN,
    BENCH_CUDA,
    BENCH_COLUMNS,
    /* The libraries have no column: the one with the highest rate stands for CUDA. */
    BENCH_CUB = BENCH_COLUMNS,
    BENCH_CUBLAS,
    BENCH_CUSPARSE,
    BENCH_CUFFT,
    BENCH_PYTORCH,
    BENCH_CONTESTANTS
} bench_contestant;

typedef struct bench_context {
    bool quick;          /* small counts: enough to check results, too few to time */
    unsigned case_index; /* in a row with several cases, which one to do, from 0 */
    millrace_device device;
    struct vulkan_peer *vulkan;
} bench_context;

/* Does a row's work once, checks the results with bench_check, and returns the figure. */
typedef double bench_function(const bench_context *context, const void *parameters);

typedef enum bench_bound {
    BENCH_NO_TARGET,
    BENCH_AT_MOST,
    BENCH_AT_LEAST
} bench_bound;

/* Bounds Millrace's figure divided by the peer's; with no peer, the figure itself. */
typedef struct bench_target {
    bench_bound bound;
    double limit;
    bench_contestant peer;
} bench_target;

enum {
    BENCH_MAX_TARGETS = 3,
    BENCH_MAX_REPEATS = 15
};

typedef struct bench_row {
    const char *name;
    const char *unit;
    const char *method;
    const void *parameters;
    /* Each is NULL where that contestant has no part in the row. */
    bench_function *millrace;
    bench_function *vulkan;
    const char *cuda;   /* the name of a bench_function in the CUDA module */
    unsigned libraries; /* in place of `cuda`: a bit for each library that does the kernels_job */
    bench_function *pytorch; /* PyTorch's part, where that is no kernels_job */
    /* If there is one, it is called first, and returns NULL or why the row cannot run here. */
    const char *(*open)(const millrace_adapter_info *adapter);
    void (*close)(void); /* if there is one, it frees what the row kept from run to run */
    bool opens_vulkan;   /* It has a Vulkan device of its own, so it runs with the peers' rows. */
    unsigned repeats;    /* 0: the default; 1: a single run, with no round to warm up */
    /* If not 0, the row is measured that many times, and the case with the lowest rate beside
     * CUDA's is reported. */
    unsigned cases;
    bench_target targets[BENCH_MAX_TARGETS];
    /* Another row, whose value for a target's peer divides this row's. With no peer, the target
     * thus bounds the ratio of two of Millrace's own figures. */
    const char *relative_to;
} bench_row;

void bench_add_rows(const bench_row *rows, size_t count);

#define BENCH_ROWS(rows)                                      \
    __attribute__((constructor)) static void add_##rows(void) \
    {                                                         \
        bench_add_rows(rows, sizeof(rows) / sizeof *(rows));  \
    }

/* Ends the program with a message that names the row and the contestant at work. */
BENCH_SHARED __attribute__((noreturn, format(printf, 1, 2))) void bench_fail(const char *format,
                                                                             ...);

/* Fails unless the words are equal. A run that has checked nothing fails too. */
BENCH_SHARED void bench_check(const uint32_t *actual, const uint32_t *expected, size_t count);

/* The same for one number, which may be off by `tolerance`. */
void bench_check_near(size_t index, double actual, double expected, double tolerance);

/* Gives the path of a file in the program's folder, and tells whether it is there. */
bool bench_find_beside(const char *name, char *path, size_t size);

/* Tells whether the adapter has the named feature, and it is not disabled. */
bool bench_has_feature(const millrace_adapter_info *adapter, const char *feature);

/* Returns zeroed memory, or fails. */
BENCH_SHARED void *bench_allocate(size_t count, size_t size);

/* Fails with the library's message unless `status` is MILLRACE_OK. */
static inline void bench_require(millrace_status status)
{
    if (status != MILLRACE_OK)
        bench_fail("%s", millrace_last_error());
}

#ifdef __cplusplus
}
#endif

#endif
