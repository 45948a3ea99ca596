/* Turns a checked call into one product for product.c, or into one for each of its pieces.
 *
 * The pieces along k add their sums to scratch memory, and the last one finishes the output from
 * there. So a narrow output is rounded only once, and an epilogue sees the whole sum. */
#include "kernels/gemm/cut.h"

#include "kernels/common/pieces.h"

#include <string.h>

enum {
    PADDING_BYTES = 128 /* product.c may copy an input, with each side rounded up to this */
};

typedef struct cut_job {
    whole_product *whole;
    cut_work work;
    bool keeps_sums; /* the pieces write to `sums`, and the output is finished from there */
    operand sums;
} cut_job;

/* Returns an operand's matrices. It has `lines` along m or n, and `depth` along its other axis. */
static matrices matrices_of(const operand *o, uint64_t batch, uint64_t lines, uint64_t depth,
                            bool rows_are_lines)
{
    uint32_t count = o->stride ? (uint32_t)batch : 1;
    return (matrices){o->arg,
                      {o->first, (uint32_t)o->leading, count > 1 ? (uint32_t)o->stride : 0},
                      count,
                      (uint32_t)(rows_are_lines ? lines : depth),
                      (uint32_t)(rows_are_lines ? depth : lines)};
}

static gemm_input layout_of(const operand *o, const matrices *stored, uint32_t dtype, bool along_k)
{
    return (gemm_input){along_k, o->array.dtype != dtype,
                        matrices_are_aligned(stored, 16 / dtype_bytes(o->array.dtype))};
}

/* Describes the product of these extents, on the operands as they are bound now. */
static product product_of(const whole_product *w, const uint64_t *extents)
{
    uint64_t batch = extents[AXIS_BATCH], m = extents[AXIS_M], n = extents[AXIS_N],
             k = extents[AXIS_K];
    product p = {
        .shape = {w->dtype, (uint32_t)m, (uint32_t)n, (uint32_t)k, (uint32_t)batch,
                  .tf32 = w->tf32},
        .a = matrices_of(&w->a, batch, m, k, !w->transpose_a),
        .b = matrices_of(&w->b, batch, n, k, w->transpose_b),
        .out = matrices_of(&w->out, batch, m, n, true),
        .wide_out = w->out.array.dtype != w->dtype,
        .alpha = w->alpha,
        .beta = w->beta,
        .epilogue = &w->epilogue,
        .whole_m = (uint32_t)w->extents[AXIS_M],
        .whole_n = (uint32_t)w->extents[AXIS_N],
    };
    p.shape.a = layout_of(&w->a, &p.a, w->dtype, !w->transpose_a);
    p.shape.b = layout_of(&w->b, &p.b, w->dtype, w->transpose_b);
    /* The output stands in on the binding of a scalar from the host. */
    if (p.alpha.on_host)
        p.alpha.arg = p.out.arg;
    if (p.beta.on_host)
        p.beta.arg = p.out.arg;
    return p;
}

/* Tells whether any copy of an input that tensor cores may need would fit in one binding. */
static bool copy_fits(const call *c, const whole_product *w, const operand *input,
                      const uint64_t *extents)
{
    if (!(DTYPE_BIT(w->dtype) & NARROW_DTYPES) && w->dtype != MILLRACE_F64 && !w->tf32)
        return true;
    uint64_t multiple = PADDING_BYTES / dtype_bytes(input->array.dtype);
    bool is_a = input == &w->a, along_k = is_a ? !w->transpose_a : w->transpose_b;
    uint64_t lines = extents[is_a ? AXIS_M : AXIS_N], k = extents[AXIS_K];
    uint64_t count = input->stride ? extents[AXIS_BATCH] : 1;
    /* Inputs of TF32 may also be transposed, so that their rows run along k. */
    uint64_t size = larger(along_k || w->tf32 ? lines * round_up(k, multiple) : 0,
                           along_k ? 0 : k * round_up(lines, multiple));
    return count * size <= operand_most_span(c->traits, input->array.dtype);
}

/* Returns how many partial sums a product of these extents may have to keep. */
static uint64_t count_sums(const call *c, const uint64_t *extents)
{
    return extents[AXIS_BATCH] * extents[AXIS_M] * round_up(extents[AXIS_N], 4) *
           gemm_fewest_parts(c->traits, extents[AXIS_K]);
}

static bool sums_fit(const call *c, const whole_product *w, const uint64_t *extents)
{
    return count_sums(c, extents) <= operand_most_span(c->traits, dtype_widened(w->dtype));
}

/* Tells whether a product whose arrays each fit in a binding has room for its scratch memory. */
static bool fits_whole(const call *c, const whole_product *w, const gemm_shape *s)
{
    bool may_keep_sums = epilogue_exists(&w->epilogue) || gemm_fewest_parts(c->traits, s->k) > 1;
    return (!may_keep_sums || sums_fit(c, w, w->extents)) &&
           ((s->a.aligned && !s->tf32) || copy_fits(c, w, &w->a, w->extents)) &&
           ((s->b.aligned && !s->tf32) || copy_fits(c, w, &w->b, w->extents));
}

/* Shortens the pieces so that less of an operand is in each: along the batch if that helps, and
 * otherwise along the longer of its two axes. A power of two keeps the pieces aligned alike. */
static void shorten(uint64_t *most, const operand *o, product_axis one, product_axis other)
{
    product_axis axis = o->stride && most[AXIS_BATCH] > 1 ? AXIS_BATCH
                        : most[one] >= most[other]        ? one
                                                          : other;
    most[axis] = power_of_two_for(most[axis], UINT32_C(1) << 31) / 2;
}

static void leave_room_for_scratch(const call *c, const whole_product *w, uint64_t *most)
{
    while (!copy_fits(c, w, &w->a, most))
        shorten(most, &w->a, AXIS_M, AXIS_K);
    while (!copy_fits(c, w, &w->b, most))
        shorten(most, &w->b, AXIS_N, AXIS_K);
    while (!sums_fit(c, w, most))
        shorten(most, &w->out, AXIS_M, AXIS_N);
}

/* Tells whether a piece's share of one of the epilogue's arrays has gaps. Only gemm_finish.comp can
 * step over those. */
static bool epilogue_has_gaps(const whole_product *w, const uint64_t *most)
{
    bool cuts_rows = most[AXIS_N] < w->extents[AXIS_N];
    bool cuts_matrices = most[AXIS_M] < w->extents[AXIS_M], has_gaps = false;
    for (size_t i = 0; i < w->epilogue.form.input_count; i++) {
        const struct epilogue_input_form *input = &w->epilogue.form.inputs[i];
        bool has_matrices = input->batch_axes && most[AXIS_BATCH] > 1;
        if (input->kind == EPILOGUE_ARRAY)
            has_gaps |= (input->has_columns && cuts_rows && (input->has_rows || has_matrices)) ||
                        (input->has_rows && cuts_matrices && has_matrices);
    }
    return has_gaps;
}

static millrace_status launch_piece(call *c, void *context, const piece *at)
{
    cut_job *job = context;
    product p = product_of(job->whole, at->extents);
    epilogue_rebind(&job->whole->epilogue, &job->whole->out);
    if (!job->keeps_sums)
        return product_launch(c, &p);

    uint32_t leading = (uint32_t)round_up(p.shape.n, 4);
    matrices sums = {
        job->sums.arg, {0, leading, p.shape.m * leading}, p.shape.batch, p.shape.m, p.shape.n};
    product inner = p;
    TRY(product_redirect(&inner, &sums, at->start[AXIS_K] > 0));
    TRY(product_launch(c, &inner));
    bool is_last = at->start[AXIS_K] + at->extents[AXIS_K] == job->whole->extents[AXIS_K];
    return is_last ? product_finish(c, &p, &sums, 1) : MILLRACE_OK;
}

/* Says how far each operand moves along each axis of the work. */
static void list_operands(cut_job *job, bool reads_inputs)
{
    whole_product *w = job->whole;
    cut_operand *next = job->work.operands;
    *next++ = (cut_operand){&w->out, {(int64_t)w->out.stride, (int64_t)w->out.leading, 1, 0}};
    if (reads_inputs) {
        int64_t a_rows = (int64_t)w->a.leading, b_rows = (int64_t)w->b.leading;
        *next++ = (cut_operand){
            &w->a,
            {(int64_t)w->a.stride, w->transpose_a ? 1 : a_rows, 0, w->transpose_a ? a_rows : 1}};
        *next++ = (cut_operand){
            &w->b,
            {(int64_t)w->b.stride, 0, w->transpose_b ? b_rows : 1, w->transpose_b ? 1 : b_rows}};
    }
    for (size_t i = 0; i < w->epilogue.form.input_count; i++) {
        const struct epilogue_input_form *input = &w->epilogue.form.inputs[i];
        int64_t row = input->has_columns ? (int64_t)w->extents[AXIS_N] : 1;
        int64_t matrix = input->has_rows ? (int64_t)w->extents[AXIS_M] * row : row;
        if (input->kind == EPILOGUE_ARRAY)
            *next++ = (cut_operand){
                &w->epilogue.arrays[i],
                {input->batch_axes ? matrix : 0, input->has_rows ? row : 0, input->has_columns, 0}};
    }
}

/* An epilogue's array may have only some of the batch's axes, and no single stride then leads from
 * matrix to matrix. So the batch is taken in runs along its innermost axis that is longer than 1.
 * This returns the length of a run, and makes the epilogue's form that of one run. */
static uint64_t choose_run(whole_product *w)
{
    epilogue_form *form = &w->epilogue.form;
    if (form->batch_rank == 0)
        return w->extents[AXIS_BATCH];
    uint32_t axis = 0;
    while (form->batch_extents[axis] == 1)
        axis++;
    for (size_t i = 0; i < form->input_count; i++)
        form->inputs[i].batch_axes = form->inputs[i].batch_axes >> axis & 1;
    form->batch_rank = 0;
    return form->batch_extents[axis];
}

/* Returns the offset of the matrix of an array with no gaps that is broadcast to matrix number
 * `matrix` of `out`. */
static uint64_t offset_of_matrix(const millrace_array *array, const millrace_array *out,
                                 uint64_t matrix)
{
    uint64_t offset = array->offset, stride = 1;
    for (uint32_t back = 1; back <= smaller(array->rank, out->rank); back++) {
        uint64_t extent = array->shape[array->rank - back];
        if (back > 2) {
            offset += matrix % extent * stride;
            matrix /= out->shape[out->rank - back];
        }
        stride *= extent;
    }
    return offset;
}

static millrace_status launch_runs(call *c, cut_job *job)
{
    whole_product *w = job->whole;
    bound_epilogue *e = &w->epilogue;
    uint64_t run = job->work.extents[AXIS_BATCH];
    for (uint64_t matrix = 0; matrix < w->extents[AXIS_BATCH]; matrix += run) {
        for (size_t i = 0; i < e->form.input_count; i++) {
            if (e->form.inputs[i].kind == EPILOGUE_ARRAY)
                e->arrays[i].array.offset =
                    offset_of_matrix(&e->given[i].array, &w->out.array, matrix);
        }
        TRY(pieces_launch(c, &job->work, launch_piece, job));
        w->a.array.offset += run * w->a.stride;
        w->b.array.offset += run * w->b.stride;
        w->out.array.offset += run * w->out.stride;
    }
    return MILLRACE_OK;
}

static millrace_status launch_pieces(call *c, whole_product *w)
{
    cut_job job = {w, .work.rank = PRODUCT_AXES};
    /* A product that adds nothing reads neither input. It is taken as one step along k, with an
     * alpha of 0, because empty work would have no pieces. */
    bool reads_inputs = w->extents[AXIS_K] > 0 && w->alpha.value != 0;
    if (!reads_inputs) {
        w->extents[AXIS_K] = 1;
        w->alpha.value = 0;
    }
    memcpy(job.work.extents, w->extents, sizeof w->extents);
    job.work.extents[AXIS_BATCH] = choose_run(w);
    list_operands(&job, reads_inputs);
    TRY(pieces_plan(c->traits, &job.work));
    leave_room_for_scratch(c, w, job.work.most);
    if (job.work.most[AXIS_N] < smaller(4, w->extents[AXIS_N])) {
        for (size_t i = 0; i < w->epilogue.form.input_count; i++)
            w->epilogue.form.inputs[i].aligned = false;
    }
    job.keeps_sums = reads_inputs && (job.work.most[AXIS_K] < w->extents[AXIS_K] ||
                                      epilogue_has_gaps(w, job.work.most));
    if (job.keeps_sums)
        TRY(call_scratch(c, dtype_widened(w->dtype), count_sums(c, job.work.most), &job.sums));
    return launch_runs(c, &job);
}

millrace_status cut_and_launch(call *c, whole_product *whole)
{
    bool needs_cutting = whole->a.needs_cutting || whole->b.needs_cutting ||
                         whole->out.needs_cutting || epilogue_needs_cutting(&whole->epilogue);
    product p = product_of(whole, whole->extents);
    return !needs_cutting && fits_whole(c, whole, &p.shape) ? product_launch(c, &p)
                                                            : launch_pieces(c, whole);
}
