/* Reads the "cuda" member of a batch's kernel. */
#ifndef CLI_CUDA_H
#define CLI_CUDA_H

#include "tools/cli/plan/plan.h"

/* Sets `desc->cuda`, unless `node` is NULL. */
bool cuda_read(plan *batch, arena *scratch, const cJSON *node, millrace_kernel_desc *desc);

#endif
