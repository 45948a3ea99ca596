/* Prepares a shader for one device. The result, a program, holds the pipeline and the facts that
 * each launch is checked against, which are worked out once. */
#ifndef RUNTIME_PROGRAM_H
#define RUNTIME_PROGRAM_H

#include "runtime/fit.h"
#include "runtime/vulkan/backend.h"

#include <stdatomic.h>

/* What the kernel asks of one argument. */
typedef struct parameter {
    const millrace_resource *resource;
    uint64_t largest;   /* the most bytes that may be bound */
    uint32_t alignment; /* of the offset: a power of two */
    uint32_t access;    /* MILLRACE_ACCESS_...; 0 if the kernel does not use the argument */
    /* The GPU_FORMAT_UNDECLARED_... bits that the argument's format must have, because the kernel
     * declares no format for it and the device does not allow that for all formats. */
    uint16_t undeclared_uses;
    bool has_texels;       /* it is an image, a sampler or a texel buffer */
    bool samples_integers; /* a sampler that is given for it reads an image of integers */
    /* A launch has warned of data that does not fit. An array's first parameter keeps this. */
    atomic_bool warned;
    fit_sizes fitting;
} parameter;

typedef struct program {
    const shader *code;
    /* Only one of these two is set: the one that launches run. */
    gpu_pipeline *pipeline;
    gpu_cuda_kernel *cuda;
    _Atomic(gpu_pipeline *) twin; /* beside `cuda`, once program_load_twin has made it */
    parameter *parameters;        /* one for each argument of a launch */
    size_t parameter_count;
    uint32_t descriptor_count; /* as the millrace_kernel_desc gave it */
    size_t push_size;
    size_t padded_push_size; /* with the padding that a C struct of the same members may end in */
} program;

/* Compiles `desc` and creates its pipeline on `device`. A failure leaves nothing to finish, and its
 * message names the kernel by `label`. */
millrace_status program_init(program *p, gpu *device, const adapter *on,
                             const millrace_kernel_desc *desc, const char *label);

/* Does the same for SPIR-V that is part of the library. */
millrace_status program_init_embedded(program *p, gpu *device, const adapter *on,
                                      const uint32_t *code, size_t size, const char *label);

/* Creates the pipeline for the shader of a program that runs its CUDA code and has both. Several
 * threads may do that at once. */
millrace_status program_load_twin(program *p, gpu *device, const adapter *on, const char *label);

/* Returns the shader's pipeline, or NULL if the program has only loaded CUDA code. */
static inline const gpu_pipeline *program_shader_pipeline(const program *p)
{
    return p->pipeline ? p->pipeline : atomic_load_explicit(&p->twin, memory_order_acquire);
}

/* Destroys the pipeline, which the device must have finished with, and releases the shader. */
void program_finish(program *p, gpu *device);

#endif
