/* Checks transpose, gemv, gemm, spmv and spmv_dot. */
#include "tools/cli/selftest/tensor.h"

#include <math.h>

/* A sample's variant is a set of these. */
enum {
    TRANSPOSE_A = 1 << 0,
    TRANSPOSE_B = 1 << 1,
    NO_BETA = 1 << 2,
    TF32 = 1 << 3,
    EPILOGUE = 1 << 4,
    NORM = 1 << 5,
    DOT = 1 << 6
};

enum {
    ALPHA = 2,
    BETA = 3
};

static millrace_scalar beta_of(const trial *t)
{
    return millrace_number(t->sample->variant & NO_BETA ? 0 : BETA);
}

/* With a beta of 0 the old values must not count, not even if they are NaN. */
static tensor *new_output(trial *t, const uint32_t *shape)
{
    tensor *out = tensor_random(t, output_dtype(t), shape);
    for (size_t i = 0; t->non_finite && t->sample->variant & NO_BETA && i < out->count; i++)
        out->values[i] = NAN;
    tensor_send(t, out);
    return out;
}

static double finish(const trial *t, const tensor *out, size_t index, double sum)
{
    return ALPHA * sum + (t->sample->variant & NO_BETA ? 0 : BETA * out->values[index]);
}

/* Returns the error of an element that sums k products of at most 1. */
static double product_error(const trial *t, size_t k)
{
    double magnitude = ALPHA * (double)k + BETA;
    if (t->sample->flags & EXACT_SUMS)
        return 0;
    return (roundings(t, (double)k + 4) + (t->sample->variant & TF32 ? 0x1p-9 : 0)) * magnitude;
}

/* ---- Transpose ------------------------------------------------------------------------------ */

static const sample transposes[] = {
    {"tiles", {2, 67, 45}, .dtypes = ARITHMETIC},
    {"blocks of 4 x 4", {1, 132, 72}, .dtypes = F32},
    {"many small matrices", {100, 3, 5}, .dtypes = F32},
    {0},
};

static void check_transpose(trial *t)
{
    const uint32_t *size = t->sample->size;
    size_t rows = size[1], columns = size[2];
    tensor *x = tensor_random(t, t->dtype, size);
    tensor *out = tensor_blank(t, t->dtype, SHAPE(size[0], size[2], size[1]));
    tensor_spoil(t, x, columns, 1);
    must(t, millrace_transpose(t->streams[0], out->array, tensor_send(t, x)));
    for (size_t i = 0; i < x->count; i++) {
        size_t within = i % (rows * columns);
        tensor_expect(t, out, i, x->values[i - within + within % rows * columns + within / rows],
                      0);
    }
}

/* ---- Gemv ----------------------------------------------------------------------------------- */

/* The sizes are the lengths of y and x. */
static const sample gemvs[] = {
    {"rows", {67, 256}, .dtypes = ARITHMETIC},
    {"columns, unaligned", {131, 77}, F32, TRANSPOSE_A | NO_BETA, .flags = OFF_ALIGNMENT},
    {"a few long rows", {6, 70001}, F32, .flags = EXACT_SUMS},
    {"columns, into f32", {136, 300}, F16, TRANSPOSE_A, .flags = WIDE_OUTPUT},
    {"many rows", {2048, 1024}, F16, .flags = GPU_ONLY | EXACT_SUMS},
    {0},
};
static const sample gemvs_with_norm[] = {{"rows", {67, 256}, F32, .variant = NORM}, {0}};
static const sample gemvs_with_epilogue[] = {{"a gate", {67, 64}, F32, .variant = EPILOGUE}, {0}};

static double row_times(const trial *t, const tensor *a, size_t row, const tensor *x)
{
    bool is_transposed = t->sample->variant & TRANSPOSE_A;
    double sum = 0;
    for (size_t i = 0; i < x->count; i++)
        sum += a->values[is_transposed ? i * t->sample->size[0] + row : row * x->count + i] *
               x->values[i];
    return sum;
}

static void check_gemv(trial *t)
{
    unsigned variant = t->sample->variant;
    uint32_t m = t->sample->size[0], k = t->sample->size[1];
    const uint32_t *shape = variant & TRANSPOSE_A ? SHAPE(k, m) : SHAPE(m, k);
    tensor *a = tensor_random(t, t->dtype, shape), *x = tensor_random(t, t->dtype, SHAPE(k));
    tensor *y = new_output(t, SHAPE(m)), *gate = NULL;
    tensor_spoil(t, a, k, variant & TRANSPOSE_A ? m : 1);
    tensor_send(t, x);
    millrace_gemv_desc desc = {sizeof desc, .transpose_a = variant & TRANSPOSE_A};
    double scale = 1, error = product_error(t, k);
    if (variant & NORM) {
        desc.flags = MILLRACE_GEMV_RMS_NORM;
        double squares = 0;
        for (size_t i = 0; i < k; i++)
            squares += x->values[i] * x->values[i];
        scale = 1 / sqrt(squares / k);
        error *= 3 * scale;
    }
    if (variant & EPILOGUE) {
        gate = tensor_random(t, t->dtype, shape);
        tensor_send(t, gate);
        desc.gate = &gate->array;
        desc.epilogue.expression = "product - abs(gate)";
        error *= 2;
    }
    must(t, millrace_gemv(t->streams[0], y->array, millrace_number(ALPHA), tensor_send(t, a),
                          x->array, beta_of(t), &desc));
    for (size_t i = 0; i < m; i++) {
        double product = finish(t, y, i, scale * row_times(t, a, i, x));
        tensor_expect(t, y, i, gate ? product - fabs(row_times(t, gate, i, x)) : product, error);
    }
}

/* ---- Gemm ----------------------------------------------------------------------------------- */

/* The sizes are the batch, m, n and k. Tiles of f16, bf16, f64 and TF32 go to tensor cores where
 * the device has them, and the small and thin products never do. */
static const sample gemms[] = {
    {"tiles", {1, 136, 72, 96}, .dtypes = ARITHMETIC},
    {"small matrices", {50, 5, 7, 6}, .dtypes = F32 | F16},
    {"thin", {1, 3, 201, 301}, F32 | F16, .variant = TRANSPOSE_B | NO_BETA},
    {"ragged tiles", {2, 67, 45, 51}, F32 | F16, TRANSPOSE_A | NO_BETA, .flags = OFF_ALIGNMENT},
    {"a long k", {1, 40, 48, 4400}, F32, .flags = EXACT_SUMS},
    {"a long k", {1, 40, 48, 4400}, F16, TRANSPOSE_B, GPU_ONLY | EXACT_SUMS | WIDE_OUTPUT},
    {"the largest tiles", {1, 1160, 1288, 72}, F32 | F16, NO_BETA, .flags = GPU_ONLY},
    {0},
};
static const sample gemms_in_tf32[] = {{"tiles", {1, 136, 72, 96}, F32, .variant = TF32}, {0}};
static const sample gemms_with_epilogue[] = {
    {"a bias", {1, 136, 72, 96}, F32 | F16, .variant = EPILOGUE}, {0}};

/* Adds the products of one row of a matrix of `a` with a matrix of `b` to `sums`. */
static void multiply_row(const sample *s, const double *a, const double *b, size_t row,
                         double *sums)
{
    size_t m = s->size[1], n = s->size[2], k = s->size[3];
    size_t across = s->variant & TRANSPOSE_B ? k : 1, down = s->variant & TRANSPOSE_B ? 1 : n;
    for (size_t i = 0; i < k; i++) {
        double factor = a[s->variant & TRANSPOSE_A ? i * m + row : row * k + i];
        for (size_t j = 0; j < n; j++)
            sums[j] += factor * b[i * down + j * across];
    }
}

static void check_gemm(trial *t)
{
    const sample *s = t->sample;
    uint32_t batch = s->size[0], m = s->size[1], n = s->size[2], k = s->size[3];
    bool turns_a = s->variant & TRANSPOSE_A, turns_b = s->variant & TRANSPOSE_B;
    tensor *a = tensor_random(t, t->dtype, turns_a ? SHAPE(batch, k, m) : SHAPE(batch, m, k));
    tensor *b = tensor_random(t, t->dtype, turns_b ? SHAPE(batch, n, k) : SHAPE(batch, k, n));
    tensor *bias = tensor_random(t, t->dtype, SHAPE(n)), *out = new_output(t, SHAPE(batch, m, n));
    tensor_spoil(t, a, k, turns_a ? m : 1);
    millrace_map_input input = {.name = "bias", .array = tensor_send(t, bias)};
    millrace_gemm_desc desc = {sizeof desc, turns_a, turns_b,
                               .flags = s->variant & TF32 ? MILLRACE_GEMM_TF32 : 0};
    if (s->variant & EPILOGUE)
        desc.epilogue = (millrace_epilogue){"abs(product + bias)", &input, 1};
    must(t, millrace_gemm(t->streams[0], out->array, millrace_number(ALPHA), tensor_send(t, a),
                          tensor_send(t, b), beta_of(t), &desc));
    double *sums = trial_memory(t, out->count, sizeof *sums), error = product_error(t, k);
    for (size_t row = 0; row < (size_t)batch * m; row++)
        multiply_row(s, a->values + row / m * m * k, b->values + row / m * k * n, row % m,
                     sums + row * n);
    for (size_t i = 0; i < out->count; i++) {
        double product = finish(t, out, i, sums[i]);
        tensor_expect(t, out, i,
                      s->variant & EPILOGUE ? fabs(product + bias->values[i % n]) : product, error);
    }
}

/* ---- Spmv ----------------------------------------------------------------------------------- */

/* The sizes are the rows, the columns, the most entries of a usual row, and those of one other. */
static const sample spmvs[] = {
    {"short rows", {700, 500, 9, 20}, .dtypes = ARITHMETIC},
    {"long rows and a very long one", {90, 500, 200, 9000}, F32, NO_BETA, .flags = EXACT_SUMS},
    {0},
};

/* The rows are so short that even bf16 holds their sums exactly. */
static const sample spmv_dots[] = {
    {"many workgroups", {9001, 500, 4, 4}, F32 | F64 | BF16, DOT, .flags = EXACT_SUMS},
    {0},
};

static void check_spmv(trial *t)
{
    const uint32_t *size = t->sample->size;
    uint32_t rows = size[0], entries = 0;
    tensor *starts = tensor_random(t, MILLRACE_U32, SHAPE(rows + 1));
    for (uint32_t row = 0; row < rows; row++) {
        starts->values[row] = entries;
        entries += row == rows / 2 ? size[3] : draw_below(t, size[2] + 1);
    }
    starts->values[rows] = entries;
    tensor *columns = tensor_random(t, MILLRACE_U32, SHAPE(entries));
    for (size_t i = 0; i < entries; i++)
        columns->values[i] = draw_below(t, size[1]);
    tensor *a = tensor_random(t, t->dtype, SHAPE(entries));
    tensor *x = tensor_random(t, t->dtype, SHAPE(size[1])), *y = new_output(t, SHAPE(rows));
    tensor_spoil(t, a, size[2], 1);
    millrace_csr matrix = {tensor_send(t, starts), tensor_send(t, columns), tensor_send(t, a)};
    bool has_dot = t->sample->variant & DOT;
    tensor *w = tensor_random(t, t->dtype, SHAPE(rows));
    tensor *dot = tensor_blank(t, t->dtype == MILLRACE_F64 ? t->dtype : MILLRACE_F32, SHAPE(1));
    must(t, has_dot ? millrace_spmv_dot(t->streams[0], y->array, dot->array, &matrix,
                                        tensor_send(t, x), tensor_send(t, w))
                    : millrace_spmv(t->streams[0], y->array, millrace_number(ALPHA), &matrix,
                                    tensor_send(t, x), beta_of(t)));
    double total = 0;
    for (size_t row = 0; row < rows; row++) {
        size_t first = (size_t)starts->values[row], end = (size_t)starts->values[row + 1];
        double sum = 0;
        for (size_t i = first; i < end; i++)
            sum += a->values[i] * x->values[(size_t)columns->values[i]];
        tensor_expect(t, y, row, has_dot ? sum : finish(t, y, row, sum),
                      product_error(t, end - first));
        total += sum * w->values[row];
    }
    if (has_dot)
        tensor_expect(t, dot, 0, total, 0);
}

const family linear_families[] = {
    {"transpose", check_transpose, transposes, .moves_bits = true, .takes_non_finite = true},
    {"gemv", check_gemv, gemvs, .takes_non_finite = true},
    {"gemv/norm", check_gemv, gemvs_with_norm, .takes_non_finite = true},
    {"gemv/epilogue", check_gemv, gemvs_with_epilogue, .needs_glsl = true,
     .takes_non_finite = true},
    {"gemm", check_gemm, gemms, .takes_non_finite = true},
    {"gemm/tf32", check_gemm, gemms_in_tf32, .takes_non_finite = true},
    {"gemm/epilogue", check_gemm, gemms_with_epilogue, .needs_glsl = true,
     .takes_non_finite = true},
    {"spmv", check_spmv, spmvs, .takes_non_finite = true},
    {"spmv_dot", check_spmv, .samples = spmv_dots},
    {0},
};
