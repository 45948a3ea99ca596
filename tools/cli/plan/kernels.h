/* Compiles a batch's kernels for the device, or only reflects them if there is none. */
#ifndef CLI_KERNELS_H
#define CLI_KERNELS_H

#include "tools/cli/plan/plan.h"

typedef struct named_kernel {
    struct named_kernel *previous;
    const char *name;
    millrace_kernel handle;
    const millrace_reflection *reflection;
    bool has_shader; /* otherwise it has only CUDA code */
    bool *warned;    /* for each binding, at its first argument: its data did not fit */
} named_kernel;

bool kernels_compile(plan *batch, const cJSON *declarations);
bool kernels_declare(plan *batch, const char *name, const cJSON *node);

/* Reads an object of specialization constants into `desc`, which has its code already. */
bool kernels_read_constants(arena *scratch, const cJSON *node, millrace_kernel_desc *desc);
void kernels_free(plan *batch);

#endif
