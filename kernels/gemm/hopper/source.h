/* Writes the PTX of a matrix product for Hopper. The text is that of the .ptx files here, with the
 * names that they leave open defined from a form. NVIDIA's driver compiles it. */
#ifndef KERNELS_GEMM_HOPPER_SOURCE_H
#define KERNELS_GEMM_HOPPER_SOURCE_H

#include "kernels/map/epilogue.h"

/* An array that store.ptx reads or writes, or a number that stands in for one. */
typedef struct hopper_array_form {
    uint16_t is_array, dtype, has_rows, has_columns, aligned;
} hopper_array_form;

/* All that a kernel depends on besides its epilogue's expression. It has no padding, so it can be
 * part of a key. product.ptx and store.ptx explain the members. */
typedef struct hopper_form {
    uint16_t dtype; /* of the inputs; f32 is multiplied as TF32 */
    uint16_t tile_m, tile_n, stages;
    uint16_t a_along_k, b_along_k, reads_out, input_count;
    hopper_array_form out, inputs[EPILOGUE_MOST_INPUTS];
} hopper_form;

/* Sets `*can` to whether operations.ptx has all that an expression in f32 needs, and the expression
 * is short enough to stand in the kernel many times over. Fails for a mistake in it. */
millrace_status hopper_can_write(const formula *e, bool *can);

/* Writes the kernel. The expression's inputs are the product and then those of the form. */
millrace_status hopper_write(const hopper_form *form, const formula *e, text_buffer *ptx);

#endif
