/* Checks the output of a dense or sparse matrix-vector product, and finishes it from partial sums.
 */
#include "kernels/linear/output.h"

#include "kernels/linear/workgroup_size.h"

#include "kernels/linear/gemv_finish.inc"

millrace_status vector_init(operand *o, const adapter_traits *traits, const char *name,
                            millrace_array array, uint32_t dtypes)
{
    TRY(operand_init(o, traits, name, array, dtypes));
    if (array.rank != 1)
        return FAIL_INVALID("%s is not a vector", operand_describe(o).text);
    return MILLRACE_OK;
}

millrace_status output_init(matvec_output *out, const adapter_traits *traits, millrace_scalar alpha,
                            const operand *a, const operand *x, millrace_scalar beta)
{
    out->dtype = a->array.dtype;
    TRY(operand_check_result_dtype(&out->y, a));
    TRY(operand_check_no_overlap(&out->y, a, false));
    TRY(operand_check_no_overlap(&out->y, x, false));
    TRY(scalar_bind(&out->alpha, traits, "alpha", alpha, a, &out->y));
    return scalar_bind(&out->beta, traits, "beta", beta, a, &out->y);
}

millrace_status output_finish(const call *c, const matvec_output *out, const operand *partial,
                              uint32_t parts, const bound_epilogue *epilogue)
{
    uint32_t threads = workgroup_threads(c), team = power_of_two_for(parts / 4, threads);
    struct {
        output_push out;
        uint32_t parts;
    } push = {output_push_of(out), parts};
    launch finish = {
        .shader = &gemv_finish_shader,
        .dtype = out->dtype,
        .constants = {threads, team, epilogue && epilogue->form.product_count > 1},
        .workgroups = divide_up(out->y.count, threads / team),
        LAUNCH_ARGS(OUTPUT_ARGS(out), partial->arg),
        LAUNCH_PUSH(push),
    };
    return epilogue_launch(c, &finish, epilogue);
}
