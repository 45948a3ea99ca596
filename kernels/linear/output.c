/* Makes the checks that the dense and the sparse matrix-vector product share. */
#include "kernels/linear/output.h"

millrace_status vector_init(operand *o, const adapter_traits *traits, const char *name,
                            millrace_array array, uint32_t dtypes)
{
    TRY(operand_init(o, traits, name, array, dtypes));
    if (array.rank != 1)
        return FAIL_INVALID("%s is not a vector", operand_describe(o).text);
    return MILLRACE_OK;
}

millrace_status output_init(matvec_output *out, const adapter_traits *traits, millrace_array y,
                            millrace_scalar alpha, const operand *a, const operand *x,
                            millrace_scalar beta)
{
    TRY(vector_init(&out->y, traits, "y", y, NUMBER_DTYPES));
    TRY(operand_check_result_dtype(&out->y, a));
    TRY(operand_check_no_overlap(&out->y, a, false));
    TRY(operand_check_no_overlap(&out->y, x, false));
    bound_scalar bound_alpha, bound_beta;
    TRY(scalar_bind(&bound_alpha, traits, "alpha", alpha, a, &out->y));
    TRY(scalar_bind(&bound_beta, traits, "beta", beta, a, &out->y));
    out->alpha = bound_alpha.arg;
    out->beta = bound_beta.arg;
    out->push = (output_push){bound_alpha.push, bound_beta.push, out->y.first,
                              (uint32_t)out->y.count, y.dtype != a->array.dtype};
    return MILLRACE_OK;
}
