/* A shader: SPIR-V that is ready for a driver, with what reflection found in it. It needs no
 * device, and never changes once it is built. */
#ifndef RUNTIME_SHADER_SHADER_H
#define RUNTIME_SHADER_SHADER_H

#include "millrace.h"
#include "runtime/feature.h"

typedef enum shader_dimension {
    SHADER_DIMENSION_1D,
    SHADER_DIMENSION_2D,
    SHADER_DIMENSION_3D,
    SHADER_DIMENSION_CUBE,
    SHADER_DIMENSION_BUFFER
} shader_dimension;

/* What a launch must check of an image or texel buffer argument. */
typedef struct shader_image {
    shader_dimension dimension;
    bool arrayed;
    bool multisampled;
    bool compares;            /* a shadow sampler's */
    uint32_t format;          /* a SpvImageFormat; 0 if the shader declares none */
    millrace_dtype component; /* MILLRACE_F32, MILLRACE_I32 or MILLRACE_U32 */
} shader_image;

/* A type of cooperative matrix. */
typedef struct shader_matrix {
    uint64_t rows, columns;
    enum {
        SHADER_MATRIX_A,
        SHADER_MATRIX_B,
        SHADER_MATRIX_SUM
    } use; /* as in SPIR-V */
} shader_matrix;

typedef struct shader {
    millrace_reflection reflection; /* first: the public pointer is the shader's own */
    const uint32_t *words;
    size_t word_count;
    feature_set needs;
    uint32_t spirv_version;     /* as in the module's header */
    const shader_image *images; /* one for each resource; zero for blocks and samplers */
    uint32_t subgroup_size;     /* that it requires; 0: any */
    const shader_matrix *matrices;
    size_t matrix_count;
    bool full_subgroups;
    bool prints; /* it uses debugPrintf */
} shader;

/* `desc` is complete: desc_read has copied it. The driver is to be given the value of every
 * constant in the reflection. Messages do not name the kernel; the caller does. */
millrace_status shader_build(const millrace_kernel_desc *desc, const shader **result);

/* Shaders are counted; shader_build gives the first reference. Safe from any thread. */
void shader_retain(const shader *code);
void shader_release(const shader *code);

#endif
