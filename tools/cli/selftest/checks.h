/* Describes the self-test's checks. Each file of checks ends in a table of families, and checks.c
 * makes a check of each family for each dtype that its samples name. */
#ifndef CLI_SELFTEST_CHECKS_H
#define CLI_SELFTEST_CHECKS_H

#include "tools/cli/options.h"

/* Sets of dtypes. */
enum {
    F32 = 1 << MILLRACE_F32,
    F64 = 1 << MILLRACE_F64,
    F16 = 1 << MILLRACE_F16,
    BF16 = 1 << MILLRACE_BF16,
    U8 = 1 << MILLRACE_U8,
    I32 = 1 << MILLRACE_I32,
    U32 = 1 << MILLRACE_U32,
    I64 = 1 << MILLRACE_I64,
    FLOATS = F32 | F64 | F16 | BF16,
    ARITHMETIC = FLOATS | I32 | U32,
    EVERY_DTYPE = (2 << MILLRACE_BOOL32) - 1
};

/* A sample's flags. */
enum {
    /* A CPU driver would take too long to run or to compile it. */
    GPU_ONLY = 1 << 0,
    /* The arrays start one element into their buffers, which rules out loading vectors. */
    OFF_ALIGNMENT = 1 << 1,
    /* The inputs have so few digits that their sums are exact in any order. The bound on a long
     * sum's rounding would otherwise be wide enough to hide a lost term. */
    EXACT_SUMS = 1 << 2,
    /* The output is f32, though the inputs are narrower. */
    WIDE_OUTPUT = 1 << 3
};

/* One case of a check. A list of them ends with zeros. */
typedef struct sample {
    const char *what;
    uint32_t size[4]; /* the family says what these and `variant` mean */
    unsigned dtypes;
    unsigned variant;
    unsigned flags;
} sample;

struct trial;

/* A table of families ends with zeros. */
typedef struct family {
    const char *name; /* for a numeric function, its name without "millrace_" */
    void (*run)(struct trial *t);
    const sample *samples; /* NULL: it runs once */
    const char *feature;   /* one that it needs beside those of its dtype */
    const char *unit;      /* of a timing; NULL for a check of results */
    bool needs_glsl;
    bool moves_bits;       /* f64 needs no feature */
    bool takes_non_finite; /* floats run a second time, with NaN and infinities among them */
} family;

extern const family order_families[], graph_families[], transfer_families[], elementwise_families[],
    view_families[], random_families[], reduction_families[], sort_families[], index_families[],
    fourier_families[], linear_families[], solver_families[], row_families[], timing_families[];

typedef struct check {
    const char *name; /* such as "order/event" or "gemm/f16" */
    const family *family;
    millrace_dtype dtype; /* if its samples have any */
    bool is_numeric;      /* Other work on the device does not disturb it, as it would a race or a
                             timing. */
} check;

typedef struct check_list {
    check *items;
    size_t count;
} check_list;

/* Lists the checks that --only names, or all of them, in the order in which they run. */
bool checks_choose(options *given, check_list *chosen);

#endif
