/* The state of one public call of the numeric library, and the way that it launches kernels.
 *
 * A function that takes a stream has these steps. It starts with call_begin, checks its arrays as
 * operands (operand.h), chooses the sizes of its workgroups and tiles, launches with call_launch,
 * and returns through call_end. Built-in kernels are compiled to SPIR-V when the library is built,
 * and take the chosen sizes as specialization constants.
 *
 * These words mean the same throughout kernels/:
 * - A thread is one invocation of a shader, and a lane is a thread's index in its subgroup.
 * - A team is the threads of a workgroup that compute one result together.
 * - A vec4 is four consecutive elements of any dtype, which are loaded and stored together.
 * - A tile is the piece of an array that a workgroup works on at one time.
 * - A part is one of the pieces that a long axis is split into, so that they run in parallel.
 * - The narrow dtypes are f16 and bf16. They are widened to f32 for computing, and a wide array
 *   holds such f32 values where the inputs are narrow. */
#ifndef KERNELS_COMMON_CALL_H
#define KERNELS_COMMON_CALL_H

#include "kernels/common/operand.h"

/* The SPIR-V of every variant of a built-in kernel. tools/embed compiles NAME.comp to NAME.inc,
 * which defines one of these as NAME_shader. */
typedef struct embedded_shader {
    const char *name;
    struct shader_variant {
        const uint32_t *words; /* NULL if there is no such variant, or glslc cannot build it */
        size_t size;
    } variants[2][DTYPE_COUNT]; /* without and with the macro of its "option" line, by dtype */
    /* For a kernel that takes an epilogue, its GLSL with the includes in place and no #version, and
     * the macro of its "option" line. Otherwise NULL. */
    const char *source, *option_macro;
} embedded_shader;

enum {
    CALL_MOST_SCRATCH = 24,  /* a prefix sum needs one for each level, beside its caller's */
    CALL_MOST_CONSTANTS = 16 /* every constant_id of a built-in kernel is below this */
};

/* One public call in progress. It lives on the caller's stack. */
typedef struct call {
    const char *name; /* goes before its error messages */
    millrace_stream stream;
    millrace_device device;
    const adapter_traits *traits;
    millrace_buffer scratch[CALL_MOST_SCRATCH];
    size_t scratch_count;
} call;

/* Starts a call on `stream`, by looking up its device and that device's traits. If this succeeds,
 * the caller must finish with call_end. */
millrace_status call_begin(call *c, millrace_stream stream, const char *name);

/* Destroys the call's scratch buffers and returns `status`. After a failure, it puts the call's
 * name before the error message. */
millrace_status call_end(call *c, millrace_status status);

/* Makes a temporary vector of `count` elements, whose contents are unspecified. It stays valid for
 * the work that this call launches, also when that work is recorded in a graph. */
millrace_status call_scratch(call *c, uint32_t dtype, uint64_t count, operand *result);

/* Makes a temporary buffer in the same way, with the bytes at `data` unless that is NULL. A graph
 * does not restore those for each of its launches, so the work must leave them as it found them. */
millrace_status call_scratch_buffer(call *c, uint64_t size, const void *data,
                                    millrace_buffer *made);

/* One launch of a built-in kernel. */
typedef struct launch {
    const embedded_shader *shader;
    uint32_t dtype; /* chooses the variant, together with `option` */
    bool option;    /* true for the variant that has the macro of the kernel's "option" line */
    uint32_t subgroup_size; /* if not 0, requires full subgroups of this size */
    /* The specialization constants, by constant_id. Every one that the kernel declares is set from
     * here, so the defaults in the GLSL never apply. */
    uint32_t constants[CALL_MOST_CONSTANTS];
    uint64_t workgroups; /* in all; call_grid arranges them */
    const millrace_arg *args;
    size_t arg_count;
    const void *push;
    size_t push_size;
} launch;

/* Initializers for a launch's arguments, in the order of their bindings, and its push constants. */
#define LAUNCH_ARGS(...)                         \
    .args = (const millrace_arg[]){__VA_ARGS__}, \
    .arg_count = sizeof((const millrace_arg[]){__VA_ARGS__}) / sizeof(millrace_arg)
#define LAUNCH_PUSH(values) .push = &(values), .push_size = sizeof(values)

/* Launches a built-in kernel on the call's stream, first making its pipeline if the device has not
 * used it yet. A launch of no workgroups does nothing. */
millrace_status call_launch(const call *c, const launch *l);

/* A key of the device's shared kernels. */
typedef struct kernel_key {
    const void *bytes;
    size_t size;
} kernel_key;

/* Makes the shared kernel for a launch, with its label, constants and subgroup size. `desc` gives
 * the code and any flags. */
millrace_status call_make_kernel(const call *c, const launch *l, kernel_key key,
                                 millrace_kernel_desc desc, millrace_kernel *kernel);

/* Looks among the device's shared kernels for the one with this key. Sets `*found` to whether it
 * has been made yet, and if so sets `*kernel`. */
millrace_status call_find_kernel(const call *c, const void *key, size_t key_size,
                                 millrace_kernel *kernel, bool *found);

/* Returns a grid of at least `workgroups` workgroups that is within the device's limit on the x
 * dimension. Kernels number them with workgroup_index() from workgroup.glsl. */
millrace_grid call_grid(const call *c, uint64_t workgroups);

#endif
