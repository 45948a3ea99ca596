/* Checks the epilogue of a matrix product, and launches built-in kernels with it.
 *
 * The product's output is seen as a batch of matrices; a vector is one matrix of one row. A kernel
 * that takes an epilogue is written as epilogue.glsl describes. Without an epilogue, it runs from
 * its embedded SPIR-V. With one, its embedded text is compiled together with the expression. */
#ifndef KERNELS_MAP_EPILOGUE_H
#define KERNELS_MAP_EPILOGUE_H

#include "kernels/map/generated.h"

enum {
    EPILOGUE_MOST_INPUTS = 8,
    EPILOGUE_FINISHING_ARGS = 4, /* of gemm_finish.comp and gemv_finish.comp */
    EPILOGUE_MOST_WORDS = 8,     /* of push constants; the kernel's own may take the other 24 */
};

typedef enum epilogue_kind {
    EPILOGUE_NUMBER, /* its bits are push constants */
    EPILOGUE_ARRAY,  /* an array with no gaps; its first element's index is a push constant */
    EPILOGUE_OUTPUT  /* the same, but it is the output's own elements, with the output's gaps */
} epilogue_kind;

/* All that a kernel depends on besides the expression. It has no padding, and unused members are 0,
 * so it can be part of a key. */
typedef struct epilogue_form {
    /* The lengths of the output's batch axes, the innermost first. They are set, and `batch_rank`
     * is not 0, only if some array has some of those axes but not all. */
    uint32_t batch_extents[MILLRACE_MAX_RANK - 2];
    uint8_t batch_rank;
    uint8_t product_count, input_count, word_count;
    struct epilogue_input_form {
        uint8_t kind;  /* an epilogue_kind */
        uint8_t dtype; /* the product's inputs', or the one that it is computed in */
        /* Which of the output's axes an array has; it is broadcast along the others. Bit i of
         * `batch_axes` stands for batch axis i, from the innermost. */
        uint8_t batch_axes, has_rows, has_columns;
        uint8_t aligned; /* it has columns, and every row starts at a multiple of 4 elements */
        uint8_t word;    /* its place in `words`; an f64 number has two */
        uint8_t arg;     /* an array's place in `args` */
    } inputs[EPILOGUE_MOST_INPUTS];
} epilogue_form;

/* An epilogue that has been checked. */
typedef struct bound_epilogue {
    /* Its text is NULL if there is no epilogue. Its inputs and its output have the dtype that the
     * product is computed in. Its inputs are the products and then the caller's, so
     * `form.inputs[i]` describes value `form.product_count + i`. */
    formula e;
    const millrace_map_input *given; /* the caller's inputs */
    epilogue_form form;
    uint32_t words[EPILOGUE_MOST_WORDS];
    millrace_arg args[EPILOGUE_MOST_INPUTS];
    size_t arg_count;
    operand arrays[EPILOGUE_MOST_INPUTS]; /* of the inputs that are EPILOGUE_ARRAY, by input */
} bound_epilogue;

static inline bool epilogue_exists(const bound_epilogue *e)
{
    return e && e->e.text;
}

/* Starts the formula of an epilogue, with `product` as its one input. */
void epilogue_start_formula(formula *f, const char *expression, uint32_t dtype);

/* Checks an epilogue, which may have no expression, for a product of matrices like `in` that writes
 * `out`. With `has_gate`, the expression may also name `gate`. */
millrace_status epilogue_bind(bound_epilogue *e, const adapter_traits *traits,
                              const millrace_epilogue *given, const operand *in, const operand *out,
                              bool has_gate);

/* Tells whether the device lets a kernel with so many arguments of its own take the epilogue's
 * arrays too. If not, the product must leave the epilogue to its finishing kernel, which always
 * can. */
static inline bool epilogue_fits(const bound_epilogue *e, const adapter_traits *traits,
                                 size_t own_args)
{
    return !epilogue_exists(e) || own_args + e->arg_count <= traits->info.max_storage_buffers;
}

/* Tells whether one of the epilogue's arrays is larger than a binding. */
bool epilogue_needs_cutting(const bound_epilogue *e);

/* Takes the arguments and first elements anew from `e->arrays` and `out`, after those have become
 * their shares of a piece (pieces.h). */
void epilogue_rebind(bound_epilogue *e, const operand *out);

/* Like call_launch, for a kernel that takes an epilogue. The epilogue's arguments and push
 * constants follow the launch's own. With a NULL `e`, or no expression, this is call_launch. */
millrace_status epilogue_launch(const call *c, const launch *l, const bound_epilogue *e);

#endif
