/* Implements millrace_gemm as far as checking its arguments. cut.c launches the product. */
#include "kernels/gemm/cut.h"

#include "runtime/base/desc.h"

#include <inttypes.h>
#include <string.h>

/* One of a, b and out: a matrix or a batch of them, perhaps with gaps. */
typedef struct matrix_operand {
    operand whole;
    uint64_t rows, columns; /* as it is stored, before any transpose */
    uint64_t count;         /* how many matrices it has */
} matrix_operand;

static millrace_status matrix_operand_init(matrix_operand *s, const call *c, const char *name,
                                           millrace_array array, uint64_t leading, uint64_t stride)
{
    TRY(operand_init_strided(&s->whole, c->traits, name, array, NUMBER_DTYPES | ANY_SIZE, leading,
                             stride));
    s->rows = array.shape[array.rank - 2];
    s->columns = array.shape[array.rank - 1];
    s->count = 1;
    for (uint32_t axis = 0; axis < array.rank - 2; axis++)
        s->count *= array.shape[axis];
    return MILLRACE_OK;
}

static millrace_status check_input(const matrix_operand *out, const matrix_operand *in)
{
    const millrace_array *all = &out->whole.array, *each = &in->whole.array;
    if (in->count != 1 &&
        (each->rank != all->rank ||
         memcmp(each->shape, all->shape, (all->rank - 2) * sizeof(uint64_t)) != 0))
        return FAIL_MISMATCH(&in->whole, &out->whole,
                             "it needs the same batch, or to be one matrix");
    return operand_check_no_overlap(&out->whole, &in->whole, false);
}

/* Fails if the matrices of the output's batch overlap each other. */
static millrace_status check_output(const matrix_operand *out)
{
    if (out->count <= 1 || out->whole.count == 0)
        return MILLRACE_OK;
    bool one_after_another =
        out->whole.stride >= (out->rows - 1) * out->whole.leading + out->columns;
    bool side_by_side = out->whole.stride >= out->columns &&
                        (out->count - 1) * out->whole.stride + out->columns <= out->whole.leading;
    if (one_after_another || side_by_side)
        return MILLRACE_OK;
    return FAIL_INVALID("the matrices of %s overlap at a stride of %" PRIu64,
                        operand_describe(&out->whole).text, out->whole.stride);
}

/* Returns the operand as whole_product holds it. */
static operand operand_of(const matrix_operand *s)
{
    operand o = s->whole;
    o.stride = s->count > 1 ? o.stride : 0;
    return o;
}

static millrace_status gemm(call *c, millrace_array out_array, millrace_scalar alpha,
                            millrace_array a_array, millrace_array b_array, millrace_scalar beta,
                            const millrace_gemm_desc *desc)
{
    millrace_gemm_desc given;
    TRY(DESC_READ(millrace_gemm_desc, desc, &given));
    if (given.flags & ~(uint64_t)MILLRACE_GEMM_TF32)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED, "the description has unknown flags: 0x%" PRIx64,
                    given.flags & ~(uint64_t)MILLRACE_GEMM_TF32);
    matrix_operand a, b, out;
    TRY(matrix_operand_init(&a, c, "a", a_array, given.leading_a, given.stride_a));
    TRY(matrix_operand_init(&b, c, "b", b_array, given.leading_b, given.stride_b));
    TRY(matrix_operand_init(&out, c, "out", out_array, given.leading_out, given.stride_out));
    /* Where one input is f32 and the other is narrow, the product's dtype is the narrow one. */
    const operand *like = a_array.dtype == dtype_widened(b_array.dtype) ? &b.whole : &a.whole;
    if (dtype_widened(a_array.dtype) != b_array.dtype && like == &a.whole)
        TRY(operand_check_same_dtype(&a.whole, &b.whole));
    TRY(operand_check_result_dtype(&out.whole, like));

    uint64_t k = given.transpose_a ? a.rows : a.columns;
    if (k != (given.transpose_b ? b.columns : b.rows))
        return FAIL_MISMATCH(&a.whole, &b.whole,
                             "after any transposes, it needs a column for each of that one's rows");
    if (out.rows != (given.transpose_a ? a.columns : a.rows))
        return FAIL_MISMATCH(&out.whole, &a.whole, "after any transpose, they need as many rows");
    if (out.columns != (given.transpose_b ? b.rows : b.columns))
        return FAIL_MISMATCH(&out.whole, &b.whole,
                             "after any transpose, they need as many columns");
    TRY(check_input(&out, &a));
    TRY(check_input(&out, &b));
    TRY(check_output(&out));

    whole_product p = {operand_of(&a),    operand_of(&b),
                       operand_of(&out),  {out.count, out.rows, out.columns, k},
                       like->array.dtype, given.transpose_a,
                       given.transpose_b, .tf32 = given.flags & MILLRACE_GEMM_TF32};
    TRY(scalar_bind(&p.alpha, c->traits, "alpha", alpha, like, &out.whole));
    TRY(scalar_bind(&p.beta, c->traits, "beta", beta, like, &out.whole));
    TRY(epilogue_bind(&p.epilogue, c->traits, &given.epilogue, like, &out.whole, false));
    return out.whole.count == 0 ? MILLRACE_OK : cut_and_launch(c, &p);
}

millrace_status millrace_gemm(millrace_stream stream, millrace_array out, millrace_scalar alpha,
                              millrace_array a, millrace_array b, millrace_scalar beta,
                              const millrace_gemm_desc *desc)
{
    call c;
    TRY(call_begin(&c, stream, "gemm"));
    return call_end(&c, gemm(&c, out, alpha, a, b, beta, desc));
}
