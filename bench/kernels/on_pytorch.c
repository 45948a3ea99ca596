/* PyTorch's side of the numeric rows, as requests to on_pytorch.py. */
#include "bench/kernels/on_pytorch.h"

#include <stdlib.h>
#include <string.h>

script pytorch_script = {.name = "millrace-bench-pytorch.py"};

const char *pytorch_open(const millrace_adapter_info *adapter)
{
    char request[2 * sizeof adapter->uuid + 2];
    for (size_t i = 0; i < sizeof adapter->uuid; i++)
        snprintf(request + 2 * i, 4, "%02x\n", adapter->uuid[i]);
    return script_open(&pytorch_script, request);
}

static void prepare(const bench_context *context, const kernels_problem *problem)
{
    (void)context;
    static const char *const names[] = {[KERNELS_AXPY] = "axpy",
                                        [KERNELS_SUM] = "sum",
                                        [KERNELS_DOT] = "dot",
                                        [KERNELS_SCAN] = "scan",
                                        [KERNELS_SORT] = "sort",
                                        [KERNELS_SOFTMAX] = "softmax",
                                        [KERNELS_TRANSPOSE] = "transpose",
                                        [KERNELS_GEMV] = "gemv",
                                        [KERNELS_GEMM] = "gemm",
                                        [KERNELS_LAYER] = "layer",
                                        [KERNELS_GELU] = "gelu",
                                        [KERNELS_ADD_TURNED] = "add_turned",
                                        [KERNELS_SQUARED_ERROR] = "squared_error",
                                        [KERNELS_GATHER] = "gather",
                                        [KERNELS_SCATTER_ADD] = "scatter_add",
                                        [KERNELS_CHOLESKY] = "cholesky",
                                        [KERNELS_LU_SOLVE] = "lu_solve"};
    script_ask(&pytorch_script, "prepare %s %u %u %u %u %u %d\n", names[problem->job->work],
               problem->kind, problem->size.m, problem->size.n, problem->size.k,
               problem->size.batch, problem->job->tf32);
}

static double run(const kernels_problem *problem, uint32_t passes)
{
    (void)problem;
    return script_ask(&pytorch_script, "run %u\n", passes);
}

static void read_output(const kernels_problem *problem, uint32_t index, void *element)
{
    script_ask(&pytorch_script, "read %u\n", index);
    uint64_t bits = strtoull(pytorch_script.answer, NULL, 10); /* a double cannot hold them all */
    memcpy(element, &bits, problem->element_size);
}

double kernels_on_pytorch(const bench_context *context, const void *parameters)
{
    return kernels_measure(context, parameters,
                           &(kernels_contestant){prepare, run, read_output, NULL});
}
