/* Defines the ops that work along an axis and keep it, and the histogram. */
#include "tools/cli/ops/op.h"

#define USUAL_EPSILON 1e-5

typedef struct along_axis {
    view x, values, out_values, weight, bias;
    int32_t axis;
    uint32_t flags;
    double low, high, epsilon;
} along_axis;

static bool compile_scan(op *work)
{
    along_axis *job = work->details;
    view *x = &job->x;
    job->axis = MILLRACE_ALL_AXES;
    if (!op_input(work, "x", x) || !op_axis(work, x, &job->axis) ||
        !op_flag_bit(work, "exclusive", MILLRACE_SCAN_EXCLUSIVE, &job->flags))
        return false;
    shape flat = {.sizes = &x->shape.count, .rank = 1};
    return op_output(work, x->dtype, job->axis == MILLRACE_ALL_AXES ? flat : x->shape);
}

static millrace_status call_scan(millrace_stream stream, const op *work)
{
    const along_axis *job = work->details;
    return millrace_scan(stream, op_array(&work->out), op_array(&job->x), job->axis, job->flags);
}

static bool read_sort_keys(op *work)
{
    along_axis *job = work->details;
    job->axis = -1;
    return op_input(work, "x", &job->x) && op_axis(work, &job->x, &job->axis) &&
           op_flag_bit(work, "descending", MILLRACE_SORT_DESCENDING, &job->flags);
}

static millrace_status call_sort_pairs(millrace_stream stream, const op *work)
{
    const along_axis *job = work->details;
    return millrace_sort_pairs(stream, op_array(&work->out), op_array(&job->out_values),
                               op_array(&job->x), op_array(&job->values), job->flags);
}

static bool compile_values(op *work)
{
    static const op_kind pairs = {.call = call_sort_pairs, .layout = OP_DENSE};
    along_axis *job = work->details;
    work->kind = &pairs;
    if (!op_input(work, "values", &job->values))
        return false;
    if (job->x.shape.rank != 1)
        return op_misfit(&job->x, &job->values,
                         "only a vector sorts with \"values\"; use \"argsort\" and \"gather\"");
    return op_output_at(work, field_require(work->node, "out_values"), job->values.dtype,
                        job->values.shape, &job->out_values);
}

static bool compile_sort(op *work)
{
    const along_axis *job = work->details;
    bool has_values = field_find(work->node, "values") || field_find(work->node, "out_values");
    return read_sort_keys(work) && (!has_values || compile_values(work)) &&
           op_output(work, job->x.dtype, job->x.shape);
}

static millrace_status call_sort(millrace_stream stream, const op *work)
{
    const along_axis *job = work->details;
    return millrace_sort_axis(stream, op_view(&work->out), op_view(&job->x), job->axis, job->flags);
}

static bool compile_argsort(op *work)
{
    const along_axis *job = work->details;
    return read_sort_keys(work) && op_output(work, MILLRACE_U32, job->x.shape);
}

static millrace_status call_argsort(millrace_stream stream, const op *work)
{
    const along_axis *job = work->details;
    return millrace_argsort(stream, op_view(&work->out), op_view(&job->x), job->axis, job->flags);
}

static bool compile_histogram(op *work)
{
    along_axis *job = work->details;
    view declared = {0};
    if (!op_input(work, "x", &job->x) ||
        !(op_is_declared(work, work->out_node, &declared) || field_require(work->node, "bins")))
        return false;
    uint64_t bins = declared.shape.count;
    return field_count(field_find(work->node, "bins"), &bins) && field_require(work->node, "low") &&
           field_require(work->node, "high") && op_real(work, "low", &job->low) &&
           op_real(work, "high", &job->high) &&
           op_output(work, MILLRACE_U32, (shape){.sizes = &bins, .rank = 1});
}

static millrace_status call_histogram(millrace_stream stream, const op *work)
{
    const along_axis *job = work->details;
    return millrace_histogram(stream, op_array(&work->out), op_array(&job->x), job->low, job->high);
}

static bool compile_rows(op *work)
{
    along_axis *job = work->details;
    job->epsilon = USUAL_EPSILON;
    return op_input(work, "x", &job->x) && op_optional_input(work, "weight", &job->weight) &&
           op_optional_input(work, "bias", &job->bias) && op_real(work, "epsilon", &job->epsilon) &&
           op_output(work, job->x.dtype, job->x.shape);
}

static millrace_status call_softmax(millrace_stream stream, const op *work)
{
    const along_axis *job = work->details;
    return millrace_softmax(stream, op_array(&work->out), op_array(&job->x));
}

static millrace_status call_layer_norm(millrace_stream stream, const op *work)
{
    const along_axis *job = work->details;
    millrace_array weight = op_array(&job->weight), bias = op_array(&job->bias);
    return millrace_layer_norm(stream, op_array(&work->out), op_array(&job->x),
                               job->weight.buffer ? &weight : NULL, job->bias.buffer ? &bias : NULL,
                               job->epsilon);
}

static millrace_status call_rms_norm(millrace_stream stream, const op *work)
{
    const along_axis *job = work->details;
    millrace_array weight = op_array(&job->weight);
    return millrace_rms_norm(stream, op_array(&work->out), op_array(&job->x),
                             job->weight.buffer ? &weight : NULL, job->epsilon);
}

static const op_kind kinds[] = {
    {"scan", OP_KEYS("x", "axis", "exclusive"), compile_scan, call_scan, .layout = OP_DENSE},
    {"sort", OP_KEYS("x", "axis", "descending", "values", "out_values"), compile_sort, call_sort,
     .layout = OP_STRIDED},
    {"argsort", OP_KEYS("x", "axis", "descending"), compile_argsort, call_argsort,
     .layout = OP_STRIDED},
    {"histogram", OP_KEYS("x", "bins", "low", "high"), compile_histogram, call_histogram,
     .layout = OP_DENSE},
    {"softmax", OP_KEYS("x"), compile_rows, call_softmax, .layout = OP_DENSE},
    {"layer_norm", OP_KEYS("x", "weight", "bias", "epsilon"), compile_rows, call_layer_norm,
     .layout = OP_DENSE},
    {"rms_norm", OP_KEYS("x", "weight", "epsilon"), compile_rows, call_rms_norm,
     .layout = OP_DENSE},
    {0},
};

const op_family axis_ops = {kinds, sizeof(along_axis)};
