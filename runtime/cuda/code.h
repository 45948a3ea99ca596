/* Builds the CUDA side of a shader: PTX or a cubin whose description has been checked against it.
 * This needs no device. */
#ifndef RUNTIME_CUDA_CODE_H
#define RUNTIME_CUDA_CODE_H

#include "runtime/cuda/entry.h"
#include "runtime/shader/shader.h"

enum {
    CUDA_BLOCK_REGISTERS = 65536, /* the most that a block's threads have together */
    CUDA_THREAD_REGISTERS = 256   /* the most that one thread takes of those */
};

typedef struct cuda_code {
    /* A copy of the caller's, with every default filled in. PTX is followed by a 0, which its
     * code_size leaves out. */
    millrace_cuda_desc desc;
    cuda_entry entry;
    bool is_cubin;
    /* For each parameter, a pointer's argument or a value's offset among the push values. */
    uint32_t places[CUDA_MOST_PARAMETERS];
    uint32_t argument_count;
    uint32_t push_size;
} cuda_code;

/* Copies and checks the caller's description. The result is allocated in `kept`. */
millrace_status cuda_code_build(const millrace_cuda_desc *given, arena *kept,
                                const cuda_code **result);

/* Fills the reflection of a kernel that has no shader. */
millrace_status cuda_reflect(const cuda_code *code, arena *kept, shader *result);

/* Refuses CUDA code that does not take the same launches as its twin, the shader. */
millrace_status cuda_check_twin(const cuda_code *code, const millrace_reflection *twin);

static inline bool cuda_takes_argument(const millrace_cuda_parameter *parameter)
{
    return !parameter->is_value && !parameter->is_null;
}

static inline uint32_t cuda_block_threads(const cuda_code *code)
{
    return code->desc.block_size[0] * code->desc.block_size[1] * code->desc.block_size[2];
}

#endif
