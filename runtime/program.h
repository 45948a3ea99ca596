/* A shader made ready for one device: its pipeline, and what a launch must check, worked out once.
 */
#ifndef RUNTIME_PROGRAM_H
#define RUNTIME_PROGRAM_H

#include "runtime/vulkan/backend.h"

/* What the kernel asks of one argument. */
typedef struct parameter {
    const millrace_resource *resource;
    uint64_t largest;   /* binding, in bytes */
    uint32_t alignment; /* of the offset: a power of two */
    uint32_t access;    /* MILLRACE_ACCESS_...; 0 if it is unused */
    bool has_texels;    /* it is an image, a sampler or a texel buffer */
    bool samples_integers;
} parameter;

typedef struct program {
    const shader *code;
    gpu_pipeline *pipeline;
    parameter *parameters;
    size_t parameter_count;
    uint32_t descriptor_count; /* as its description gave it */
    size_t push_size;
    size_t padded_push_size; /* with the padding that a C struct of the same members may end in */
} program;

/* Messages name the kernel by `label`. */
millrace_status program_init(program *p, gpu *device, const adapter *on,
                             const millrace_kernel_desc *desc, const char *label);
void program_finish(program *p, gpu *device);

#endif
