/* The numeric rows through millrace_kernels.h. Closing the device frees what is kept here. */
#include "bench/kernels/job.h"
#include "bench/meter.h"
#include "kernels/millrace_kernels.h"

static const uint32_t random_words[] =
#include "bench/kernels/random.inc"
    ;
static const uint32_t sparse_words[] =
#include "bench/kernels/sparse.inc"
    ;

enum {
    FILL_THREADS = 128, /* as in both shaders */
    FILL_GROUPS = 8192
};

/* The iterative solver's scalars. */
enum {
    RESIDUAL, /* squared */
    CURVATURE,
    DECAY /* of that, in the last iteration */
};

static millrace_device device;
static millrace_stream stream;
static millrace_kernel random_kernel, sparse_kernel;
static millrace_graph replay;
static millrace_buffer buffers[KERNELS_ARRAYS];
static size_t sizes[KERNELS_ARRAYS];

static void reserve(kernels_array array, size_t size)
{
    if (size <= sizes[array])
        return;
    if (sizes[array])
        bench_require(millrace_buffer_destroy(buffers[array]));
    bench_require(millrace_buffer_create(device, MILLRACE_DESC(millrace_buffer_desc, .size = size),
                                         &buffers[array]));
    sizes[array] = size;
}

static void set_bytes(kernels_array array, uint8_t byte, size_t size)
{
    bench_require(millrace_fill(stream, buffers[array], 0, size, &byte, 1));
}

static millrace_arg whole(kernels_array array)
{
    return (millrace_arg){.buffer = buffers[array], .size = sizes[array]};
}

static millrace_grid fill_grid(uint32_t items)
{
    uint32_t groups = items / FILL_THREADS + 1;
    return (millrace_grid){groups < FILL_GROUPS ? groups : FILL_GROUPS, 1, 1};
}

static void randomize(kernels_array array, uint32_t kind, uint32_t seed, uint32_t words)
{
    millrace_arg filled = whole(array);
    uint32_t push[] = {kind, seed, words};
    bench_require(
        millrace_launch(stream, random_kernel, fill_grid(words), &filled, 1, push, sizeof push));
}

static void make_sparse(uint32_t rows, uint32_t side)
{
    millrace_arg args[] = {whole(KERNELS_ROW_STARTS), whole(KERNELS_COLUMNS), whole(KERNELS_A)};
    uint32_t push[] = {rows, side};
    bench_require(
        millrace_launch(stream, sparse_kernel, fill_grid(rows), args, 3, push, sizeof push));
}

static millrace_dtype dtype_of(const kernels_problem *problem, kernels_array array)
{
    static const millrace_dtype dtypes[] = {[DATA_F32] = MILLRACE_F32,
                                            [DATA_F16] = MILLRACE_F16,
                                            [DATA_BF16] = MILLRACE_BF16,
                                            [DATA_F64] = MILLRACE_F64,
                                            [DATA_KEYS] = MILLRACE_U32};
    if (array == KERNELS_B && kernels_is_indexed(problem))
        return MILLRACE_I32;
    return array == KERNELS_ROW_STARTS || array == KERNELS_COLUMNS ? MILLRACE_U32
                                                                   : dtypes[problem->kind];
}

static millrace_array vector(const kernels_problem *problem, kernels_array array)
{
    return millrace_vector(buffers[array], dtype_of(problem, array), problem->counts[array]);
}

static millrace_array matrix(const kernels_problem *problem, kernels_array array, uint32_t rows)
{
    return millrace_matrix(buffers[array], dtype_of(problem, array), rows,
                           problem->counts[array] / rows);
}

static millrace_array element(kernels_array array, uint32_t index)
{
    return millrace_element(buffers[array], MILLRACE_F32, index);
}

static millrace_csr sparse(const kernels_problem *problem)
{
    return (millrace_csr){vector(problem, KERNELS_ROW_STARTS), vector(problem, KERNELS_COLUMNS),
                          vector(problem, KERNELS_A)};
}

static millrace_array batch(const kernels_problem *problem, kernels_array array, uint32_t rows,
                            uint32_t columns)
{
    return (millrace_array){
        buffers[array], 0, dtype_of(problem, array), 3, {problem->size.batch, rows, columns}};
}

static millrace_status multiply(const kernels_problem *problem)
{
    uint32_t m = problem->size.m, n = problem->size.n, k = problem->size.k;
    millrace_map_input bias = {"bias", vector(problem, KERNELS_BIAS), 0};
    millrace_gemm_desc desc = {sizeof desc, .flags = problem->job->tf32 ? MILLRACE_GEMM_TF32 : 0};
    if (problem->job->work == KERNELS_LAYER)
        desc.epilogue = (millrace_epilogue){"gelu(product + bias)", &bias, 1};
    return millrace_gemm(stream, batch(problem, KERNELS_OUT, m, n), millrace_number(1),
                         batch(problem, KERNELS_A, m, k), batch(problem, KERNELS_B, k, n),
                         millrace_number(0), &desc);
}

static millrace_variable named(const char *name, millrace_array array)
{
    return (millrace_variable){name, millrace_view_of(array), 0};
}

static void iterate(const kernels_problem *problem)
{
    millrace_array x = vector(problem, KERNELS_OUT), r = vector(problem, KERNELS_B);
    millrace_array p = vector(problem, KERNELS_DIRECTION), q = vector(problem, KERNELS_PRODUCT);
    millrace_array curvature = element(KERNELS_SCALARS, CURVATURE),
                   decay = element(KERNELS_SCALARS, DECAY);
    millrace_csr a = sparse(problem);
    bench_require(millrace_spmv_dot(stream, q, curvature, &a, p, p));
    /* The first four are the outputs, and all but the first are the inputs. */
    millrace_variable names[] = {
        named("decay", decay), named("rr", element(KERNELS_SCALARS, RESIDUAL)),
        named("x", x),         named("r", r),
        named("p", p),         named("q", q),
        named("pq", curvature)};
    bench_require(millrace_evaluate(stream, names, 4,
                                    "step = rr / pq; x = x + step * p; r = r - step * q;"
                                    "next = sum(r * r); decay = next / rr; rr = next",
                                    names + 1, 6));
    millrace_map_input inputs[] = {{"r", r, 0}, {"p", p, 0}, {"decay", decay, 0}};
    bench_require(millrace_map(stream, p, "r + decay * p", inputs, 3));
}

static millrace_status evaluate(millrace_array out, const char *text, millrace_array a,
                                millrace_view b)
{
    millrace_variable output = named("out", out), inputs[] = {named("a", a), {"b", b, 0}};
    return millrace_evaluate(stream, &output, 1, text, inputs, 2);
}

static millrace_view matrices(const kernels_problem *problem, kernels_array array)
{
    millrace_array all = batch(problem, array, problem->size.m, problem->size.n);
    all.dtype = problem->job->work == KERNELS_FFT ? MILLRACE_C64 : all.dtype;
    return millrace_view_of(all);
}

/* Does the work of the calls that take views. */
static millrace_status pass_on_views(const kernels_problem *problem)
{
    millrace_view a = millrace_view_of(vector(problem, KERNELS_A)),
                  b = millrace_view_of(vector(problem, KERNELS_B));
    millrace_view out = millrace_view_of(vector(problem, KERNELS_OUT));
    millrace_view status = millrace_view_of(
        millrace_vector(buffers[KERNELS_SCALARS], MILLRACE_I32, problem->size.batch));
    uint32_t m = problem->size.m;
    switch (problem->job->work) {
    case KERNELS_ADD_TURNED:
        b = millrace_view_of(matrix(problem, KERNELS_B, m));
        bench_require(millrace_view_transpose(&b, 0, 1));
        return evaluate(matrix(problem, KERNELS_OUT, m), "a + b", matrix(problem, KERNELS_A, m), b);
    case KERNELS_SQUARED_ERROR:
        return evaluate(element(KERNELS_OUT, 0), "sum((a - b) ** 2)", vector(problem, KERNELS_A),
                        b);
    case KERNELS_GATHER:
        return millrace_gather(stream, out, a, b, 0, 0);
    case KERNELS_SCATTER_ADD:
        return millrace_scatter_add(stream, out, a, b, 0, 0);
    case KERNELS_FFT:
        return millrace_fft(stream, matrices(problem, KERNELS_OUT), matrices(problem, KERNELS_A),
                            MILLRACE_DESC(millrace_fft_desc, .axes = (int32_t[]){-1, -2},
                                          .axis_count = m > 1 ? 2 : 1));
    case KERNELS_CHOLESKY:
        return millrace_cholesky(stream, matrices(problem, KERNELS_OUT), status,
                                 matrices(problem, KERNELS_A), 0);
    default:
        status.rank = 0;
        return millrace_solve(stream, out, status, millrace_view_of(matrix(problem, KERNELS_A, m)),
                              millrace_view_of(vector(problem, KERNELS_PRODUCT)));
    }
}

static millrace_status pass(const kernels_problem *problem)
{
    millrace_array a = vector(problem, KERNELS_A), b = vector(problem, KERNELS_B);
    millrace_array out = vector(problem, KERNELS_OUT);
    millrace_scalar one = millrace_number(1), zero = millrace_number(0);
    uint32_t m = problem->size.m;
    switch (problem->job->work) {
    case KERNELS_AXPY:
        return millrace_axpy(stream, out, millrace_number(KERNELS_ALPHA), a);
    case KERNELS_SUM:
        return millrace_reduce(stream, element(KERNELS_OUT, 0), MILLRACE_REDUCE_SUM, a,
                               MILLRACE_ALL_AXES);
    case KERNELS_DOT:
        return millrace_dot(stream, element(KERNELS_OUT, 0), a, b, MILLRACE_ALL_AXES);
    case KERNELS_SCAN:
        return millrace_scan(stream, out, a, 0, 0);
    case KERNELS_SORT:
        return millrace_sort(stream, out, a, 0);
    case KERNELS_GELU:
        return millrace_map(stream, out, "gelu(x)", &(millrace_map_input){"x", a, 0}, 1);
    case KERNELS_SOFTMAX:
        return millrace_softmax(stream, matrix(problem, KERNELS_OUT, m),
                                matrix(problem, KERNELS_A, m));
    case KERNELS_TRANSPOSE:
        return millrace_transpose(stream, matrix(problem, KERNELS_OUT, problem->size.n),
                                  matrix(problem, KERNELS_A, m));
    case KERNELS_GEMV:
        return millrace_gemv(stream, out, one, matrix(problem, KERNELS_A, m), b, zero, NULL);
    case KERNELS_GEMM:
    case KERNELS_LAYER:
        return multiply(problem);
    case KERNELS_SPMV: {
        millrace_csr compressed = sparse(problem);
        return millrace_spmv(stream, out, one, &compressed, b, zero);
    }
    case KERNELS_SOLVE:
        for (uint32_t i = 0; i < KERNELS_ITERATIONS; i++)
            iterate(problem);
        return MILLRACE_OK;
    default:
        return pass_on_views(problem);
    }
}

/* Adds the large entries that job.h describes, and makes a solve's right-hand side. */
static void finish_dense_matrices(const kernels_problem *problem)
{
    uint32_t m = problem->size.m;
    bool solves = problem->job->work == KERNELS_LU_SOLVE;
    millrace_array a = batch(problem, KERNELS_A, m, m);
    millrace_map_input inputs[] = {{"a", a, 0}, {"m", .value = m}};
    reserve(KERNELS_SCALARS, problem->size.batch * sizeof(int32_t));
    bench_require(millrace_map(stream, a,
                               solves ? "a + (index(2) == (5 * index(1) + 1) % m) * m"
                                      : "a + (index(2) == index(1)) * m",
                               inputs, 2));
    if (solves)
        bench_require(millrace_gemv(stream, vector(problem, KERNELS_PRODUCT), millrace_number(1),
                                    matrix(problem, KERNELS_A, m), vector(problem, KERNELS_B),
                                    millrace_number(0), NULL));
}

static millrace_kernel create_kernel(const uint32_t *words, size_t size)
{
    millrace_kernel kernel;
    bench_require(millrace_kernel_create(
        device, MILLRACE_DESC(millrace_kernel_desc, .spirv = words, .spirv_size = size), &kernel));
    return kernel;
}

static void prepare(const bench_context *context, const kernels_problem *problem)
{
    if (!device.id) {
        device = context->device;
        bench_require(millrace_stream_create(device, NULL, &stream));
        random_kernel = create_kernel(random_words, sizeof random_words);
        sparse_kernel = create_kernel(sparse_words, sizeof sparse_words);
    }
    kernels_fill(problem, &(kernels_filler){reserve, set_bytes, randomize, make_sparse});
    if (problem->job->work == KERNELS_SOLVE) {
        millrace_array r = vector(problem, KERNELS_B);
        bench_require(
            millrace_dot(stream, element(KERNELS_SCALARS, RESIDUAL), r, r, MILLRACE_ALL_AXES));
    }
    if (problem->job->work == KERNELS_CHOLESKY || problem->job->work == KERNELS_LU_SOLVE)
        finish_dense_matrices(problem);
    if (problem->job->millrace_graph) {
        bench_require(millrace_graph_begin(stream));
        bench_require(pass(problem));
        bench_require(millrace_graph_end(stream, &replay));
    }
}

static double run(const kernels_problem *problem, uint32_t passes)
{
    double start = meter_microseconds.start();
    for (uint32_t i = 0; i < passes; i++)
        bench_require(replay.id ? millrace_graph_launch(stream, replay) : pass(problem));
    bench_require(millrace_stream_synchronize(stream));
    return meter_microseconds.stop() - start;
}

static void read_output(const kernels_problem *problem, uint32_t index, void *value)
{
    size_t size = problem->element_size;
    bench_require(millrace_buffer_read(buffers[KERNELS_OUT], index * size, value, size));
}

static void finish(void)
{
    if (replay.id)
        bench_require(millrace_graph_destroy(replay));
    replay = (millrace_graph){0};
}

const kernels_contestant kernels_millrace = {prepare, run, read_output, finish};

double kernels_on_millrace(const bench_context *context, const void *parameters)
{
    return kernels_measure(context, parameters, &kernels_millrace);
}
