/* A launch's "args", matched with the kernel's bindings and checked against the device. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "tools/cli/plan/buffers.h"
#include "tools/cli/plan/kernels.h"

/* Both lists are in the library's order. Each launch takes the handles anew from `buffers`. */
typedef struct arguments {
    millrace_arg *args;
    named_buffer **buffers; /* NULL for one that was left out */
    size_t count;
} arguments;

/* Fills the first of `bound`, which has room for the kernel's arguments, from a launch step. */
bool arguments_compile(plan *batch, const cJSON *launch, const named_kernel *kernel,
                       bool grid_is_empty, const arguments *bound);

#endif
