/* Defines the ops on matrices, and works out the shapes of their results. */
#include "tools/cli/ops/op.h"

#include <string.h>

static bool read_matrix(plan *batch, const op *work, const char *key, view *read)
{
    return op_input(batch, work, key, read) &&
           (read->shape.rank >= 2 ||
            fail_at(field_find(work->node, key),
                    "\"%s\" has the shape %s, and a matrix needs two axes; give a view a \"shape\"",
                    read->buffer->name, shape_format(read->shape).text));
}

static uint64_t rows_of(const view *matrix, bool transposed)
{
    return matrix->shape.sizes[matrix->shape.rank - (transposed ? 1 : 2)];
}

static uint64_t columns_of(const view *matrix, bool transposed)
{
    return rows_of(matrix, !transposed);
}

static bool read_factors(plan *batch, op *work)
{
    return op_scalar_compile(batch, work, "alpha", 1, &work->alpha) &&
           op_scalar_compile(batch, work, "beta", 0, &work->beta) &&
           op_flag(work, "transpose_a", &work->transpose_a) &&
           op_flag(work, "transpose_b", &work->transpose_b);
}

/* The output has the axes of `batched` before its last two. */
static bool output_matrices(plan *batch, op *work, const view *batched, uint32_t dtype,
                            uint64_t rows, uint64_t columns)
{
    uint64_t sizes[MILLRACE_MAX_RANK];
    uint32_t rank = batched->shape.rank;
    memcpy(sizes, batched->shape.sizes, rank * sizeof *sizes);
    sizes[rank - 2] = rows;
    sizes[rank - 1] = columns;
    return op_output(batch, work, dtype, (shape){.sizes = sizes, .rank = rank});
}

static bool output_vector(plan *batch, op *work, uint64_t count)
{
    return op_output(batch, work, work->x.dtype, (shape){.sizes = &count, .rank = 1});
}

static bool compile_transpose(plan *batch, op *work)
{
    view *x = &work->x;
    return read_matrix(batch, work, "x", x) &&
           output_matrices(batch, work, x, x->dtype, rows_of(x, true), columns_of(x, true));
}

static millrace_status call_transpose(millrace_stream stream, const op *work)
{
    return millrace_transpose(stream, op_array(&work->out), op_array(&work->x));
}

static bool read_epilogue(plan *batch, op *work)
{
    if (field_find(work->node, "inputs") && !field_require(work->node, "epilogue"))
        return false;
    return field_text(field_find(work->node, "epilogue"), &work->expression) &&
           op_named_inputs(batch, work);
}

static millrace_epilogue epilogue_of(const op *work)
{
    return (millrace_epilogue){work->expression, op_bind_inputs(work), work->input_count};
}

static bool read_norm(plan *batch, op *work)
{
    const cJSON *option = field_find(work->node, "norm_weight");
    option = option ? option : field_find(work->node, "norm_epsilon");
    work->epsilon = 1e-5;
    return op_flag(work, "rms_norm", &work->rms_norm) &&
           (!option || work->rms_norm || fail_at(option, "it needs \"rms_norm\": true")) &&
           op_optional_input(batch, work, "norm_weight", &work->weight) &&
           op_real(work, "norm_epsilon", &work->epsilon);
}

/* Weights of 16 bits may multiply f32. */
static bool check_weights(const view *weights, const view *other)
{
    bool is_narrow = weights->dtype == MILLRACE_F16 || weights->dtype == MILLRACE_BF16;
    return (is_narrow && other->dtype == MILLRACE_F32) || op_check_same_dtype(weights, other);
}

static bool compile_gemv(plan *batch, op *work)
{
    view *a = &work->a, *x = &work->x;
    if (!read_factors(batch, work) || !read_matrix(batch, work, "a", a) ||
        !op_input(batch, work, "x", x) || !check_weights(a, x) || !read_norm(batch, work) ||
        !op_optional_input(batch, work, "gate", &work->gate) || !read_epilogue(batch, work))
        return false;
    if (x->shape.count != columns_of(a, work->transpose_a))
        return op_misfit(a, x, "the inner sizes must agree");
    return output_vector(batch, work, rows_of(a, work->transpose_a));
}

static millrace_status call_gemv(millrace_stream stream, const op *work)
{
    millrace_array weight = op_array(&work->weight), gate = op_array(&work->gate);
    millrace_gemv_desc desc = {sizeof desc,
                               .transpose_a = work->transpose_a,
                               .flags = work->rms_norm ? MILLRACE_GEMV_RMS_NORM : 0,
                               .epilogue = epilogue_of(work),
                               .norm_weight = work->weight.buffer ? &weight : NULL,
                               .norm_epsilon = work->epsilon,
                               .gate = work->gate.buffer ? &gate : NULL};
    return millrace_gemv(stream, op_array(&work->out), op_number(&work->alpha), op_array(&work->a),
                         op_array(&work->x), op_number(&work->beta), &desc);
}

static bool is_one_matrix(const view *matrices)
{
    bool is_one = true;
    for (uint32_t i = 0; i + 2 < matrices->shape.rank; i++)
        is_one &= matrices->shape.sizes[i] == 1;
    return is_one;
}

static bool compile_gemm(plan *batch, op *work)
{
    view *a = &work->a, *b = &work->b;
    if (!read_factors(batch, work) || !read_matrix(batch, work, "a", a) ||
        !read_matrix(batch, work, "b", b) ||
        !(a->dtype == MILLRACE_F32 ? check_weights(b, a) : check_weights(a, b)) ||
        !op_flag(work, "tf32", &work->tf32) || !read_epilogue(batch, work))
        return false;
    if (columns_of(a, work->transpose_a) != rows_of(b, work->transpose_b))
        return op_misfit(a, b, "the inner sizes must agree");
    bool b_leads = is_one_matrix(a) && (!is_one_matrix(b) || b->shape.rank > a->shape.rank);
    return output_matrices(batch, work, b_leads ? b : a,
                           b->dtype == MILLRACE_F32 ? b->dtype : a->dtype,
                           rows_of(a, work->transpose_a), columns_of(b, work->transpose_b));
}

static millrace_status call_gemm(millrace_stream stream, const op *work)
{
    return millrace_gemm(stream, op_array(&work->out), op_number(&work->alpha), op_array(&work->a),
                         op_array(&work->b), op_number(&work->beta),
                         MILLRACE_DESC(millrace_gemm_desc, .transpose_a = work->transpose_a,
                                       .transpose_b = work->transpose_b,
                                       .flags = work->tf32 ? MILLRACE_GEMM_TF32 : 0,
                                       .epilogue = epilogue_of(work)));
}

static bool compile_spmv(plan *batch, op *work)
{
    if (!read_factors(batch, work) || !op_input(batch, work, "row_starts", &work->row_starts) ||
        !op_input(batch, work, "columns", &work->columns) ||
        !op_input(batch, work, "values", &work->values) || !op_input(batch, work, "x", &work->x) ||
        !op_check_same_dtype(&work->values, &work->x))
        return false;
    if (!work->row_starts.shape.count)
        return fail_at(field_find(work->node, "row_starts"),
                       "it is empty, and needs one element more than there are rows");
    return output_vector(batch, work, work->row_starts.shape.count - 1);
}

static millrace_status call_spmv(millrace_stream stream, const op *work)
{
    millrace_csr a = {op_array(&work->row_starts), op_array(&work->columns),
                      op_array(&work->values)};
    return millrace_spmv(stream, op_array(&work->out), op_number(&work->alpha), &a,
                         op_array(&work->x), op_number(&work->beta));
}

const op_kind linear_ops[] = {
    {"transpose", OP_KEYS("x"), compile_transpose, .call = call_transpose},
    {"gemv",
     OP_KEYS("a", "x", "alpha", "beta", "transpose_a", "rms_norm", "norm_weight", "norm_epsilon",
             "gate", "epilogue", "inputs"),
     compile_gemv, .call = call_gemv},
    {"gemm",
     OP_KEYS("a", "b", "alpha", "beta", "transpose_a", "transpose_b", "tf32", "epilogue", "inputs"),
     compile_gemm, .call = call_gemm},
    {"spmv", OP_KEYS("row_starts", "columns", "values", "x", "alpha", "beta"), compile_spmv,
     .call = call_spmv},
    {0},
};
