/* Launches kernels whose code is generated from a formula at run time: those of millrace_evaluate,
 * and those of products with an epilogue.
 *
 * Callers can bring any number of formulas, so these are evictable shared kernels. The key holds
 * the caller's text as it was given, so a call whose kernel exists parses and allocates nothing. */
#ifndef KERNELS_MAP_GENERATED_H
#define KERNELS_MAP_GENERATED_H

#include "kernels/common/call.h"
#include "kernels/map/formula.h"
#include "runtime/base/text_buffer.h"

enum {
    GENERATED_LARGEST_FORM = 256 /* in bytes */
};

/* How one family of kernels is made. It is static, as its address tells its keys from all others.
 */
typedef struct kernel_generator {
    /* Writes the kernel's code. */
    millrace_status (*write)(const call *c, const void *context, text_buffer *code);
    /* Makes the kernel from that code, as a shared kernel with MILLRACE_KERNEL_EVICTABLE. */
    millrace_status (*make)(const call *c, const void *context, kernel_key key, const char *code,
                            millrace_kernel *kernel);
} kernel_generator;

typedef struct generated_kernel {
    const kernel_generator *generator;
    const void *context; /* for the generator's functions */
    const formula *f;
    /* All that the kernel depends on besides the formula. These
     * bytes are part of the key, so they must have no padding. */
    const void *form;
    size_t form_size;
} generated_kernel;

/* Finds or makes the kernel, and launches it. */
millrace_status generated_launch(const call *c, const generated_kernel *g, millrace_grid grid,
                                 const millrace_arg *args, size_t arg_count, const void *push,
                                 size_t push_size);

#endif
