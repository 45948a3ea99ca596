/* Declares the passes of reflection, in the order in which they run. Each reads what the earlier
 * ones left in the module's definitions. Whatever the finished shader points to is allocated in
 * `kept`. */
#ifndef RUNTIME_SHADER_PASSES_H
#define RUNTIME_SHADER_PASSES_H

#include "runtime/base/arithmetic.h"
#include "runtime/shader/module.h"
#include "runtime/shader/shader.h"

enum {
    MOST_LANES = 4
}; /* components of Vulkan's longest vector */

/* The value of a scalar or vector constant. Each lane holds one component, in the form of
 * number.h. */
typedef struct constant_value {
    uint64_t lanes[MOST_LANES];
    uint32_t lane_count;
    millrace_dtype dtype;
} constant_value;

/* Vulkan's rules for laying out a block, from the strictest to the loosest. */
typedef enum block_rules {
    RULES_STD140,
    RULES_STD430,
    RULES_SCALAR
} block_rules;

/* A reflected type, with what the passes need to know of its layout. */
typedef struct layout {
    /* Comes first, so a pointer to an element's or member's type is one to a layout. */
    millrace_type type;
    bool is_explicit;    /* the module gives every offset and stride in `type` */
    block_rules rules;   /* the strictest rules that its offsets and strides obey */
    uint32_t alignment;  /* by std430 */
    uint32_t depth;      /* of nesting */
    uint64_t part_count; /* how many types a walk over it meets */
    uint64_t std430_size;
} layout;

/* Notes the features that the module's capabilities and extensions need.
 * Returns UNSUPPORTED for one that Millrace enables on no device. */
millrace_status needs_read_declarations(const module *code, shader *result);

/* Chooses the compute entry point called `name`, or for NULL the module's only one. */
millrace_status entry_choose(module *code, const char *name, shader *result);

/* Lists the specialization constants, and gives each the value from `desc` or else its default.
 * A default that is an expression is left to the next pass. */
millrace_status constants_specialize(module *code, const millrace_kernel_desc *desc, arena *kept,
                                     shader *result);

/* Gives a value to every other constant that could size an array or the workgroup. */
millrace_status expressions_evaluate(module *code);

/* Whether the compiler has made `candidate` of two constants that must be able to differ. */
bool defaults_are_fused(const module *code, const definition *candidate);

/* Replaces the shader's SPIR-V by a copy in which each computed constant is a plain one, with the
 * value that it has now. The passes must then start again on that copy. */
millrace_status defaults_freeze(const module *code, arena *kept, shader *result);

/* Replaces the shader's SPIR-V by a copy that preserves infinities and NaN in those of its floats
 * for which `offered` has the feature. The passes must then start again. */
millrace_status float_controls_declare(const module *code, const feature_set *offered, arena *kept,
                                       shader *result);

/* Gives a layout to every type whose size is known. */
millrace_status layouts_compute(module *code, arena *kept);

/* Marks the variables that the entry point uses, and whether it reads or writes each. */
millrace_status access_analyse(module *code);

/* Finds the workgroup's size and its shared memory. */
millrace_status entry_measure_workgroup(const module *code, shader *result);

/* Lists the resources and the push block. */
millrace_status resources_list(const module *code, arena *kept, shader *result);

/* Notes the features that only instructions reveal, and then lists the names of all needed features
 * in the reflection. */
millrace_status needs_read_instructions(const module *code, arena *kept, shader *result);

#endif
