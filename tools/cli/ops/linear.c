/* Defines the products of matrices, and works out the shapes of their results. */
#include "tools/cli/ops/op.h"

#include <string.h>

typedef struct product {
    view a, b, x, gate, norm_weight;
    view row_starts, columns, values, w, dot; /* of a sparse product */
    op_scalar alpha, beta;
    bool transpose_a, transpose_b;
    uint32_t flags;
    double norm_epsilon;
    const char *epilogue;
    op_inputs inputs;
    millrace_map_input *bound_inputs; /* filled in for each call */
} product;

static uint64_t rows_of(const view *matrix, bool transposed)
{
    return matrix->shape.sizes[matrix->shape.rank - (transposed ? 1 : 2)];
}

static uint64_t columns_of(const view *matrix, bool transposed)
{
    return rows_of(matrix, !transposed);
}

static bool read_factors(op *work)
{
    product *job = work->details;
    return op_scalar_compile(work, "alpha", 1, &job->alpha) &&
           op_scalar_compile(work, "beta", 0, &job->beta) &&
           op_flag(work, "transpose_a", &job->transpose_a) &&
           op_flag(work, "transpose_b", &job->transpose_b);
}

static bool output_vector(op *work, uint64_t count)
{
    const product *job = work->details;
    return op_output(work, job->x.dtype, (shape){.sizes = &count, .rank = 1});
}

static bool read_epilogue(op *work)
{
    product *job = work->details;
    if ((field_find(work->node, "inputs") && !field_require(work->node, "epilogue")) ||
        !field_text(field_find(work->node, "epilogue"), &job->epilogue) ||
        !op_named_inputs(work, &job->inputs))
        return false;
    job->bound_inputs =
        arena_array(&work->batch->memory, job->inputs.count, sizeof *job->bound_inputs);
    return job->bound_inputs;
}

static millrace_epilogue epilogue_of(const product *job)
{
    return (millrace_epilogue){job->epilogue, op_bind_inputs(job->inputs, job->bound_inputs),
                               job->inputs.count};
}

static bool read_norm(op *work)
{
    product *job = work->details;
    const cJSON *option = field_find(work->node, "norm_weight");
    option = option ? option : field_find(work->node, "norm_epsilon");
    job->norm_epsilon = 1e-5;
    return op_flag_bit(work, "rms_norm", MILLRACE_GEMV_RMS_NORM, &job->flags) &&
           (!option || job->flags || fail_at(option, "it needs \"rms_norm\": true")) &&
           op_optional_input(work, "norm_weight", &job->norm_weight) &&
           op_real(work, "norm_epsilon", &job->norm_epsilon);
}

/* Weights of 16 bits may multiply f32. */
static bool check_weights(const view *weights, const view *other)
{
    bool is_narrow = weights->dtype == MILLRACE_F16 || weights->dtype == MILLRACE_BF16;
    return (is_narrow && other->dtype == MILLRACE_F32) || op_check_same_dtype(weights, other);
}

static bool compile_gemv(op *work)
{
    product *job = work->details;
    view *a = &job->a, *x = &job->x;
    if (!read_factors(work) || !op_matrices(work, "a", a) || !op_input(work, "x", x) ||
        !check_weights(a, x) || !read_norm(work) || !op_optional_input(work, "gate", &job->gate) ||
        !read_epilogue(work))
        return false;
    if (x->shape.count != columns_of(a, job->transpose_a))
        return op_misfit(a, x, "the inner sizes must agree");
    return output_vector(work, rows_of(a, job->transpose_a));
}

static millrace_status call_gemv(millrace_stream stream, const op *work)
{
    const product *job = work->details;
    millrace_array weight = op_array(&job->norm_weight), gate = op_array(&job->gate);
    millrace_gemv_desc desc = {sizeof desc,
                               .transpose_a = job->transpose_a,
                               .flags = job->flags,
                               .epilogue = epilogue_of(job),
                               .norm_weight = job->norm_weight.buffer ? &weight : NULL,
                               .norm_epsilon = job->norm_epsilon,
                               .gate = job->gate.buffer ? &gate : NULL};
    return millrace_gemv(stream, op_array(&work->out), op_number(&job->alpha), op_array(&job->a),
                         op_array(&job->x), op_number(&job->beta), &desc);
}

static bool is_one_matrix(const view *matrices)
{
    bool is_one = true;
    for (uint32_t i = 0; i + 2 < matrices->shape.rank; i++)
        is_one &= matrices->shape.sizes[i] == 1;
    return is_one;
}

static bool compile_gemm(op *work)
{
    product *job = work->details;
    view *a = &job->a, *b = &job->b;
    if (!read_factors(work) || !op_matrices(work, "a", a) || !op_matrices(work, "b", b) ||
        !(a->dtype == MILLRACE_F32 ? check_weights(b, a) : check_weights(a, b)) ||
        !op_flag_bit(work, "tf32", MILLRACE_GEMM_TF32, &job->flags) || !read_epilogue(work))
        return false;
    if (columns_of(a, job->transpose_a) != rows_of(b, job->transpose_b))
        return op_misfit(a, b, "the inner sizes must agree");
    /* The output has the axes that count matrices of the input that leads. */
    bool b_leads = is_one_matrix(a) && (!is_one_matrix(b) || b->shape.rank > a->shape.rank);
    shape leader = b_leads ? b->shape : a->shape;
    uint64_t sizes[MILLRACE_MAX_RANK];
    memcpy(sizes, leader.sizes, leader.rank * sizeof *sizes);
    sizes[leader.rank - 2] = rows_of(a, job->transpose_a);
    sizes[leader.rank - 1] = columns_of(b, job->transpose_b);
    return op_output(work, b->dtype == MILLRACE_F32 ? b->dtype : a->dtype,
                     (shape){.sizes = sizes, .rank = leader.rank});
}

static millrace_status call_gemm(millrace_stream stream, const op *work)
{
    const product *job = work->details;
    return millrace_gemm(stream, op_array(&work->out), op_number(&job->alpha), op_array(&job->a),
                         op_array(&job->b), op_number(&job->beta),
                         MILLRACE_DESC(millrace_gemm_desc, .transpose_a = job->transpose_a,
                                       .transpose_b = job->transpose_b, .flags = job->flags,
                                       .epilogue = epilogue_of(job)));
}

static bool read_dot(op *work)
{
    product *job = work->details;
    const cJSON *chosen;
    if (!field_find(work->node, "dot") && !field_find(work->node, "w"))
        return true;
    return field_one_of(work->node, KEYS("dot", "alpha", "beta"), &chosen) &&
           op_input(work, "w", &job->w) &&
           op_output_at(work, field_require(work->node, "dot"), job->x.dtype, (shape){0},
                        &job->dot);
}

static bool compile_spmv(op *work)
{
    product *job = work->details;
    if (!read_factors(work) || !op_input(work, "row_starts", &job->row_starts) ||
        !op_input(work, "columns", &job->columns) || !op_input(work, "values", &job->values) ||
        !op_input(work, "x", &job->x) || !op_check_same_dtype(&job->values, &job->x) ||
        !read_dot(work))
        return false;
    if (!job->row_starts.shape.count)
        return fail_at(field_find(work->node, "row_starts"),
                       "it is empty, and needs one element more than there are rows");
    return output_vector(work, job->row_starts.shape.count - 1);
}

static millrace_status call_spmv(millrace_stream stream, const op *work)
{
    const product *job = work->details;
    millrace_csr a = {op_array(&job->row_starts), op_array(&job->columns), op_array(&job->values)};
    millrace_array out = op_array(&work->out), x = op_array(&job->x);
    if (job->dot.buffer)
        return millrace_spmv_dot(stream, out, op_array(&job->dot), &a, x, op_array(&job->w));
    return millrace_spmv(stream, out, op_number(&job->alpha), &a, x, op_number(&job->beta));
}

static const op_kind kinds[] = {
    {"gemv",
     OP_KEYS("a", "x", "alpha", "beta", "transpose_a", "rms_norm", "norm_weight", "norm_epsilon",
             "gate", "epilogue", "inputs"),
     compile_gemv, call_gemv, .layout = OP_DENSE},
    {"gemm",
     OP_KEYS("a", "b", "alpha", "beta", "transpose_a", "transpose_b", "tf32", "epilogue", "inputs"),
     compile_gemm, call_gemm, .layout = OP_DENSE},
    {"spmv", OP_KEYS("row_starts", "columns", "values", "x", "alpha", "beta", "w", "dot"),
     compile_spmv, call_spmv, .layout = OP_DENSE},
    {0},
};

const op_family linear_ops = {kinds, sizeof(product)};
