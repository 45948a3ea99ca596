/* Implements millrace_gemv, the product of a dense matrix and a vector.
 *
 * gemv.comp does it all in one launch, unless y is too short to fill the device. Then the sums are
 * split into parts for different workgroups (split-K), and gemv_finish.comp adds those up. */
#include "kernels/linear/gemv_plan.h"
#include "kernels/linear/output.h"
#include "kernels/linear/workgroup_size.h"
#include "kernels/map/epilogue.h"
#include "runtime/base/desc.h"

#include <inttypes.h>

#include "kernels/linear/gemv.inc"
#include "kernels/linear/gemv_finish.inc"

typedef struct gemv_push {
    output_push out;
    uint32_t a_first, gate_first, leading, x_first, weight_first, x_count;
    uint32_t workgroups_per_part, part_length, parts, epsilon[2];
} gemv_push;

typedef struct dense_product {
    matvec_output out;
    operand a, x;
    operand gate, weight; /* all zeros if they are absent */
    bool transposed, normalises, is_gated;
    double epsilon;
    bound_epilogue epilogue;
} dense_product;

static millrace_status launch_finish(const call *c, const dense_product *p, const operand *partial,
                                     uint32_t parts)
{
    uint32_t threads = workgroup_threads(c), team = power_of_two_for(parts / 4, threads);
    struct {
        output_push out;
        uint32_t parts;
    } push = {p->out.push, parts};
    launch finish = {
        .shader = &gemv_finish_shader,
        .dtype = p->a.array.dtype,
        .constants = {threads, team, p->is_gated},
        .workgroups = divide_up(p->out.y.count, threads / team),
        LAUNCH_ARGS(OUTPUT_ARGS(&p->out), partial->arg),
        LAUNCH_PUSH(push),
    };
    return epilogue_launch(c, &finish, &p->epilogue);
}

/* A workgroup that sums only a part of x cannot normalise it. So this replaces x by a normalised
 * copy, and leaves only the weight to the product. */
static millrace_status normalise_apart(call *c, dense_product *p)
{
    millrace_array x = p->x.array;
    TRY(call_scratch(c, dtype_widened(x.dtype), p->x.count, &p->x));
    if (x.dtype != p->x.array.dtype) {
        TRY(millrace_cast(c->stream, p->x.array, x));
        x = p->x.array;
    }
    p->normalises = false;
    return millrace_rms_norm(c->stream, p->x.array, x, NULL, p->epsilon);
}

static millrace_status launch_product(call *c, dense_product *p)
{
    uint32_t dtype = p->a.array.dtype, starts = p->a.first | p->gate.first | (uint32_t)p->a.leading;
    uint32_t vec4s = dtype_widened(dtype) != dtype && starts % 8 == 0 ? 2 : 1;
    gemv_shape shape = {
        p->out.y.count,  p->x.count,    4 * vec4s,    4 * vec4s * (uint32_t)dtype_bytes(dtype),
        1 + p->is_gated, p->transposed, p->normalises};
    gemv_plan plan = gemv_plan_for(c->traits, &shape);
    bool is_split = plan.parts > 1;
    if (is_split && p->normalises)
        TRY(normalise_apart(c, p));

    /* With one part there are no partial sums, and y stands in on their binding. */
    operand partial = p->out.y;
    if (is_split)
        TRY(call_scratch(c, dtype_widened(dtype), shape.y_count * shape.matrices * plan.parts,
                         &partial));
    gemv_push push = {p->out.push,
                      p->a.first,
                      p->gate.first,
                      (uint32_t)p->a.leading,
                      p->x.first,
                      p->weight.first,
                      (uint32_t)p->x.count,
                      plan.workgroups_per_part,
                      plan.part_length,
                      plan.parts,
                      {0}};
    if (p->normalises)
        TRY(scalar_encode("norm_epsilon", p->epsilon, dtype, push.epsilon));
    bool has_weight = p->weight.count > 0;
    launch sums = {
        .shader = &gemv_shader,
        .dtype = dtype,
        .option = plan.subgroup_size != 0,
        .subgroup_size = plan.subgroup_size,
        .constants = {plan.threads, plan.team_size, plan.outputs, plan.steps, vec4s, plan.lanes,
                      p->transposed, starts % 4 == 0,
                      !p->transposed && (p->x.first | p->weight.first) % 4 == 0,
                      p->x.array.dtype != dtype, has_weight,
                      has_weight && p->weight.array.dtype != dtype, p->normalises, p->is_gated,
                      is_split},
        .workgroups = (uint64_t)plan.workgroups_per_part * plan.parts,
        LAUNCH_ARGS(OUTPUT_ARGS(&p->out), input_arg(&p->out, &p->a), input_arg(&p->out, &p->gate),
                    input_arg(&p->out, &p->x), input_arg(&p->out, &p->weight), partial.arg),
        LAUNCH_PUSH(push),
    };
    if (!is_split)
        return epilogue_launch(c, &sums, &p->epilogue);
    TRY(call_launch(c, &sums));
    return launch_finish(c, p, &partial, plan.parts);
}

static millrace_status check_gate(const call *c, dense_product *p, const millrace_gemv_desc *given)
{
    p->is_gated = given->gate != NULL;
    if (!p->is_gated)
        return MILLRACE_OK;
    if (!given->epilogue.expression)
        return FAIL_INVALID("`gate` needs an epilogue, such as \"silu(gate) * product\"");
    TRY(operand_init_strided(&p->gate, c->traits, "gate", *given->gate, NUMBER_DTYPES,
                             given->leading_a, 0));
    TRY(operand_check_same_dtype(&p->gate, &p->a));
    TRY(operand_check_same_shape(&p->gate, &p->a));
    return operand_check_no_overlap(&p->out.y, &p->gate, false);
}

static millrace_status check_norm(const call *c, dense_product *p, const millrace_gemv_desc *given)
{
    p->normalises = given->flags & MILLRACE_GEMV_RMS_NORM;
    p->epsilon = given->norm_epsilon;
    if (!p->normalises && given->norm_weight)
        return FAIL_INVALID("`norm_weight` is given, but not the flag MILLRACE_GEMV_RMS_NORM");
    if (p->normalises && !(DTYPE_BIT(p->x.array.dtype) & FLOAT_DTYPES))
        return FAIL_INVALID("%s cannot be normalised; that needs floats",
                            operand_describe(&p->x).text);
    if (p->normalises && !(p->epsilon >= 0))
        return FAIL_INVALID("`norm_epsilon` is %g, but must be 0 or more", p->epsilon);
    if (!given->norm_weight)
        return MILLRACE_OK;
    TRY(vector_init(&p->weight, c->traits, "norm_weight", *given->norm_weight, FLOAT_DTYPES));
    TRY(operand_check_result_dtype(&p->weight, &p->a));
    TRY(operand_check_same_shape(&p->weight, &p->x));
    return operand_check_no_overlap(&p->out.y, &p->weight, false);
}

static millrace_status gemv(call *c, millrace_array y, millrace_scalar alpha, millrace_array a,
                            millrace_array x, millrace_scalar beta, const millrace_gemv_desc *desc)
{
    millrace_gemv_desc given;
    TRY(DESC_READ(millrace_gemv_desc, desc, &given));
    if (given.flags & ~(uint64_t)MILLRACE_GEMV_RMS_NORM)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                    "`flags` is 0x%" PRIx64 ", which has bits that this library does not know",
                    given.flags);
    dense_product p = {.transposed = given.transpose_a != 0};
    TRY(operand_init_strided(&p.a, c->traits, "a", a, NUMBER_DTYPES, given.leading_a, 0));
    if (a.rank != 2)
        return FAIL_INVALID("%s is not one matrix; millrace_gemm takes batches",
                            operand_describe(&p.a).text);
    TRY(vector_init(&p.x, c->traits, "x", x, NUMBER_DTYPES));
    TRY(operand_check_result_dtype(&p.x, &p.a));
    TRY(output_init(&p.out, c->traits, y, alpha, &p.a, &p.x, beta));
    if (p.x.count != a.shape[!p.transposed])
        return FAIL_MISMATCH(&p.x, &p.a,
                             "after any transpose, it needs an element for each column");
    if (p.out.y.count != a.shape[p.transposed])
        return FAIL_MISMATCH(&p.out.y, &p.a,
                             "after any transpose, it needs an element for each row");
    TRY(check_gate(c, &p, &given));
    TRY(check_norm(c, &p, &given));
    TRY(epilogue_bind(&p.epilogue, c->traits, &given.epilogue, &p.a, &p.out.y, p.is_gated));
    return p.out.y.count == 0 ? MILLRACE_OK : launch_product(c, &p);
}

millrace_status millrace_gemv(millrace_stream stream, millrace_array y, millrace_scalar alpha,
                              millrace_array a, millrace_array x, millrace_scalar beta,
                              const millrace_gemv_desc *desc)
{
    call c;
    TRY(call_begin(&c, stream, "gemv"));
    return call_end(&c, gemv(&c, y, alpha, a, x, beta, desc));
}
