/* Defines the ops that work element by element, and the op that makes random numbers. */
#include "tools/cli/ops/op.h"

static bool overlap(const view *one, const view *other)
{
    return one->buffer == other->buffer && one->offset < other->offset + other->size &&
           other->offset < one->offset + one->size;
}

static bool is_in_place(const op *work)
{
    return work->out.buffer == work->y.buffer && work->out.offset == work->y.offset;
}

static bool compile_axpy(plan *batch, op *work)
{
    if (!op_scalar_compile(batch, work, "alpha", 1, &work->alpha) ||
        !op_input(batch, work, "x", &work->x) || !op_input(batch, work, "y", &work->y) ||
        !op_check_alike(&work->x, &work->y))
        return false;
    work->out = work->y;
    if (!field_find(work->node, "out") && !field_find(work->node, "dtype"))
        return true;
    return op_output(batch, work, work->y.dtype, work->y.shape) &&
           op_check_same_dtype(&work->out, &work->y) &&
           (is_in_place(work) || !overlap(&work->out, &work->x) ||
            op_misfit(&work->out, &work->x, "\"out\" may not overlap \"x\"; use \"map\""));
}

static millrace_status call_axpy(millrace_stream stream, const op *work)
{
    millrace_array out = op_array(&work->out);
    millrace_status status =
        is_in_place(work) ? MILLRACE_OK : millrace_cast(stream, out, op_array(&work->y));
    if (status != MILLRACE_OK)
        return status;
    return millrace_axpy(stream, out, op_number(&work->alpha), op_array(&work->x));
}

static bool compile_like_x(plan *batch, op *work)
{
    return op_input(batch, work, "x", &work->x) &&
           op_output(batch, work, work->x.dtype, work->x.shape);
}

static bool compile_scale(plan *batch, op *work)
{
    return op_scalar_compile(batch, work, "alpha", 1, &work->alpha) && compile_like_x(batch, work);
}

static millrace_status call_scale(millrace_stream stream, const op *work)
{
    return millrace_scale(stream, op_array(&work->out), op_number(&work->alpha),
                          op_array(&work->x));
}

static bool compile_cast(plan *batch, op *work)
{
    shape declared;
    return (op_output_is_declared(batch, work, &declared) || field_require(work->node, "dtype")) &&
           compile_like_x(batch, work);
}

static millrace_status call_cast(millrace_stream stream, const op *work)
{
    return millrace_cast(stream, op_array(&work->out), op_array(&work->x));
}

static bool compile_map(plan *batch, op *work)
{
    const cJSON *expression = field_require(work->node, "expr");
    if (!expression || !field_text(expression, &work->expression) || !op_named_inputs(batch, work))
        return false;
    uint64_t sizes[MILLRACE_MAX_RANK], pair_sizes[MILLRACE_MAX_RANK];
    shape all = {.sizes = sizes}, declared = all, pair;
    millrace_dtype dtype = MILLRACE_F32;
    for (const op_scalar *input = work->inputs; input < work->inputs + work->input_count; input++) {
        const view *next = &input->source;
        if (!next->buffer)
            continue;
        for (const op_scalar *earlier = work->inputs; earlier < input; earlier++) {
            const view *other = &earlier->source;
            if (other->buffer && !op_check_same_dtype(next, other))
                return false;
            if (other->buffer && !op_broadcast(&other->shape, &next->shape, pair_sizes, &pair))
                return op_misfit(next, other, "the shapes do not broadcast");
        }
        op_broadcast(&all, &next->shape, sizes, &all);
        dtype = next->dtype;
    }
    /* The inputs may broadcast further, to an output that is declared larger. */
    if (op_output_is_declared(batch, work, &declared) &&
        op_broadcast(&all, &declared, pair_sizes, &pair) &&
        shape_make(&batch->memory, pair.sizes, pair.rank, &pair) && pair.count == declared.count)
        all = pair;
    return op_output(batch, work, dtype, all);
}

static millrace_status call_map(millrace_stream stream, const op *work)
{
    return millrace_map(stream, op_array(&work->out), work->expression, op_bind_inputs(work),
                        work->input_count);
}

static bool compile_random(plan *batch, op *work)
{
    const cJSON *node = work->node;
    shape wanted = {0};
    work->high = work->deviation = 1;
    return (op_output_is_declared(batch, work, &wanted) || field_require(node, "shape")) &&
           field_shape(field_find(node, "shape"), &batch->memory, &wanted) &&
           field_count(field_find(node, "seed"), &work->seed) &&
           field_count(field_find(node, "counter"), &work->counter) &&
           op_real(work, "low", &work->low) && op_real(work, "high", &work->high) &&
           op_real(work, "mean", &work->mean) && op_real(work, "deviation", &work->deviation) &&
           op_output(batch, work, MILLRACE_F32, wanted);
}

static millrace_status call_uniform(millrace_stream stream, const op *work)
{
    return millrace_random_uniform(stream, op_array(&work->out), work->seed, work->counter,
                                   work->low, work->high);
}

static millrace_status call_normal(millrace_stream stream, const op *work)
{
    return millrace_random_normal(stream, op_array(&work->out), work->seed, work->counter,
                                  work->mean, work->deviation);
}

const op_kind elementwise_ops[] = {
    {"axpy", OP_KEYS("alpha", "x", "y"), compile_axpy, .call = call_axpy},
    {"scale", OP_KEYS("alpha", "x"), compile_scale, .call = call_scale},
    {"cast", OP_KEYS("x"), compile_cast, .call = call_cast},
    {"map", OP_KEYS("expr", "inputs"), compile_map, .call = call_map},
    {"random_uniform", OP_KEYS("shape", "seed", "counter", "low", "high"), compile_random,
     .call = call_uniform},
    {"random_normal", OP_KEYS("shape", "seed", "counter", "mean", "deviation"), compile_random,
     .call = call_normal},
    {0},
};
