/* Implements millrace_gemv, the product of a dense matrix and a vector.
 *
 * gemv.comp does it all in one launch, unless y is too short to fill the device. Then the sums are
 * split into parts for different workgroups (split-K), and gemv_finish.comp adds those up. Arrays
 * that are larger than a binding are cut into pieces. The pieces along x add to the same partial
 * sums, so y is still rounded only once, and the epilogue sees the whole sum. An epilogue is also
 * left to gemv_finish.comp if the device cannot bind its arrays beside those of the product. */
#include "kernels/common/pieces.h"
#include "kernels/linear/gemv_plan.h"
#include "kernels/linear/output.h"
#include "runtime/base/desc.h"

#include <inttypes.h>

#include "kernels/linear/gemv.inc"

enum {
    ALONG_Y,
    ALONG_X
};

enum {
    GEMV_ARGS = 8 /* the bindings of gemv.comp */
};

typedef struct gemv_push {
    output_push out;
    uint32_t a_first, gate_first, leading, x_first, weight_first, x_count;
    uint32_t workgroups_per_part, part_length, parts, resumes, epsilon[2];
} gemv_push;

typedef struct dense_product {
    matvec_output out;
    operand a, x;
    operand gate, weight; /* all zeros if they are absent */
    uint64_t x_count;     /* of the whole product */
    bool transposed, normalises, is_gated;
    double epsilon;
    gemv_plan plan;  /* for the largest piece; the others follow it */
    operand partial; /* empty, unless gemv_finish.comp is needed */
    bound_epilogue *epilogue;
} dense_product;

/* Returns a number that is a multiple of 4 or 8 if every row of both matrices starts at one. */
static uint32_t row_starts(const dense_product *p)
{
    return p->a.first | p->gate.first | (uint32_t)p->a.leading;
}

static uint32_t vec4s_in_chunk(const dense_product *p)
{
    return dtype_bytes(p->out.dtype) == 2 && row_starts(p) % 8 == 0 ? 2 : 1;
}

static millrace_status launch_piece(call *c, void *context, const piece *at)
{
    dense_product *p = context;
    const gemv_plan *plan = &p->plan;
    const matvec_output *out = &p->out;
    bool is_split = p->partial.count > 0, has_weight = p->weight.count > 0;
    uint32_t x_count = (uint32_t)smaller(at->extents[ALONG_X], p->x_count);
    uint64_t workgroups =
        divide_up(out->y.count, (uint64_t)plan->threads / plan->team_size * plan->outputs);
    gemv_push push = {output_push_of(out),
                      p->a.first,
                      p->gate.first,
                      (uint32_t)p->a.leading,
                      p->x.first,
                      p->weight.first,
                      x_count,
                      (uint32_t)workgroups,
                      plan->part_length,
                      plan->parts,
                      .resumes = at->start[ALONG_X] > 0};
    if (p->normalises)
        TRY(scalar_encode("norm_epsilon", p->epsilon, out->dtype, push.epsilon));
    launch sums = {
        .shader = &gemv_shader,
        .dtype = out->dtype,
        .option = plan->subgroup_size != 0,
        .subgroup_size = plan->subgroup_size,
        .constants = {plan->threads, plan->team_size, plan->outputs, plan->steps, vec4s_in_chunk(p),
                      plan->lanes, p->transposed, row_starts(p) % 4 == 0,
                      !p->transposed && (p->x.first | p->weight.first) % 4 == 0,
                      p->x.array.dtype != out->dtype, has_weight,
                      has_weight && p->weight.array.dtype != out->dtype, p->normalises, p->is_gated,
                      is_split},
        .workgroups = workgroups * plan->parts,
        LAUNCH_ARGS(OUTPUT_ARGS(out), input_arg(out, &p->a), input_arg(out, &p->gate),
                    input_arg(out, &p->x), input_arg(out, &p->weight), input_arg(out, &p->partial)),
        LAUNCH_PUSH(push),
    };
    epilogue_rebind(p->epilogue, &out->y);
    if (!is_split)
        return epilogue_launch(c, &sums, p->epilogue);
    TRY(call_launch(c, &sums));
    bool is_last = at->start[ALONG_X] + x_count == p->x_count;
    return is_last ? output_finish(c, out, &p->partial, plan->parts, p->epilogue) : MILLRACE_OK;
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

/* Plans pieces of up to these extents, and makes the scratch memory that they need. */
static millrace_status prepare(call *c, dense_product *p, const uint64_t *most)
{
    uint32_t sum_dtype = dtype_widened(p->out.dtype);
    gemv_shape shape = {.y_count = most[ALONG_Y],
                        .x_count = most[ALONG_X],
                        .chunk_length = 4 * vec4s_in_chunk(p),
                        .sum_bytes = (uint32_t)dtype_bytes(sum_dtype),
                        .matrices = 1 + p->is_gated,
                        .transposed = p->transposed,
                        .normalises = p->normalises};
    p->plan = gemv_plan_for(c->traits, &shape);
    if (p->plan.parts == 1 && most[ALONG_X] >= p->x_count &&
        epilogue_fits(p->epilogue, c->traits, GEMV_ARGS))
        return MILLRACE_OK;
    TRY(call_scratch(c, sum_dtype, shape.y_count * shape.matrices * p->plan.parts, &p->partial));
    return p->normalises ? normalise_apart(c, p) : MILLRACE_OK;
}

static millrace_status launch_pieces(call *c, dense_product *p)
{
    /* An empty x is taken as one step, because empty work would have no pieces. */
    cut_work work = {2, {p->out.y.count, larger(1, p->x_count)}, .operands = {{&p->out.y, {1, 0}}}};
    cut_operand *next = &work.operands[1];
    int64_t leading = (int64_t)p->a.leading;
    int64_t y_step = p->transposed ? 1 : leading, x_step = p->transposed ? leading : 1;
    const cut_operand inputs[] = {{&p->a, {y_step, x_step}},
                                  {&p->gate, {y_step, x_step}},
                                  {&p->x, {0, 1}},
                                  {&p->weight, {0, 1}}};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        if (inputs[i].o->count > 0)
            *next++ = inputs[i];
    }
    for (size_t i = 0; i < p->epilogue->form.input_count; i++) {
        const struct epilogue_input_form *input = &p->epilogue->form.inputs[i];
        if (input->kind == EPILOGUE_ARRAY)
            *next++ = (cut_operand){&p->epilogue->arrays[i], {input->has_columns, 0}};
    }
    /* This leaves room for the partial sums of both matrices, and keeps the pieces aligned. */
    uint64_t room = operand_most_span(c->traits, dtype_widened(p->out.dtype)) / 2;
    work.most[ALONG_Y] = room - room % 8;
    TRY(pieces_plan(c->traits, &work));
    TRY(prepare(c, p, work.most));
    return pieces_launch(c, &work, launch_piece, p);
}

static millrace_status launch_product(call *c, dense_product *p)
{
    if (p->a.needs_cutting || p->gate.needs_cutting || p->x.needs_cutting ||
        p->weight.needs_cutting || p->out.y.needs_cutting || epilogue_needs_cutting(p->epilogue))
        return launch_pieces(c, p);
    piece whole = {.extents = {p->out.y.count, p->x_count}};
    TRY(prepare(c, p, whole.extents));
    return launch_piece(c, p, &whole);
}

static millrace_status check_gate(const call *c, dense_product *p, const millrace_gemv_desc *given)
{
    p->is_gated = given->gate != NULL;
    if (!p->is_gated)
        return MILLRACE_OK;
    if (!given->epilogue.expression)
        return FAIL_INVALID("`gate` needs an epilogue, such as \"silu(gate) * product\"");
    TRY(operand_init_strided(&p->gate, c->traits, "gate", *given->gate, NUMBER_DTYPES | ANY_SIZE,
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
    if (p->normalises && p->x.count > operand_most_span(c->traits, dtype_widened(p->out.dtype)))
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "%s is too long to normalise: as %s it must fit in this device's limit "
                    "(max_storage_binding) of %" PRIu64 " bytes",
                    operand_describe(&p->x).text, dtype_name(dtype_widened(p->out.dtype)),
                    c->traits->info.max_storage_binding);
    if (!given->norm_weight)
        return MILLRACE_OK;
    TRY(vector_init(&p->weight, c->traits, "norm_weight", *given->norm_weight,
                    FLOAT_DTYPES | ANY_SIZE));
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
    bound_epilogue epilogue; /* too large to clear on every call */
    dense_product p = {.transposed = given.transpose_a != 0, .epilogue = &epilogue};
    TRY(operand_init_strided(&p.a, c->traits, "a", a, NUMBER_DTYPES | ANY_SIZE, given.leading_a,
                             0));
    if (a.rank != 2)
        return FAIL_INVALID("%s is not one matrix; gemm takes batches",
                            operand_describe(&p.a).text);
    TRY(vector_init(&p.x, c->traits, "x", x, NUMBER_DTYPES | ANY_SIZE));
    TRY(operand_check_result_dtype(&p.x, &p.a));
    p.x_count = p.x.count;
    TRY(vector_init(&p.out.y, c->traits, "y", y, NUMBER_DTYPES | ANY_SIZE));
    TRY(output_init(&p.out, c->traits, alpha, &p.a, &p.x, beta));
    if (p.x.count != a.shape[!p.transposed])
        return FAIL_MISMATCH(&p.x, &p.a,
                             "after any transpose, it needs an element for each column");
    if (p.out.y.count != a.shape[p.transposed])
        return FAIL_MISMATCH(&p.out.y, &p.a,
                             "after any transpose, it needs an element for each row");
    TRY(check_gate(c, &p, &given));
    TRY(check_norm(c, &p, &given));
    TRY(epilogue_bind(&epilogue, c->traits, &given.epilogue, &p.a, &p.out.y, p.is_gated));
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
