/* Defines the ops that factor dense matrices and solve systems with them. */
#include "tools/cli/ops/op.h"
#include "tools/cli/steps/statuses.h"

#include <string.h>

typedef struct problem {
    view a, b, pivots, status;
    view failures; /* with a buffer, it adds up the statuses of a loop's rounds */
    uint32_t flags;
} problem;

/* Returns the shape of `matrices` without its last `count` axes. */
static shape leading_axes(const view *matrices, uint32_t count)
{
    return (shape){.sizes = matrices->shape.sizes, .rank = matrices->shape.rank - count};
}

static bool read_matrices(op *work, const char *key)
{
    problem *job = work->details;
    const shape *sizes = &job->a.shape;
    if (!op_matrices(work, key, &job->a) ||
        !op_flag_bit(work, "upper", MILLRACE_TRIANGLE_UPPER, &job->flags) ||
        !op_flag_bit(work, "unit_diagonal", MILLRACE_TRIANGLE_UNIT_DIAGONAL, &job->flags))
        return false;
    return sizes->sizes[sizes->rank - 1] == sizes->sizes[sizes->rank - 2] ||
           fail_at(field_find(work->node, key), "\"%s\" has the shape %s, which is not square",
                   job->a.buffer->name, shape_format(*sizes).text);
}

/* A batch that does not ask for the status would take a failure for a result, so then the run looks
 * at the status itself. `fault` says what a failure means. */
static bool read_status(op *work, const char *fault)
{
    problem *job = work->details;
    const cJSON *node = field_find(work->node, "status");
    shape each = leading_axes(&job->a, 2);
    bool repeats = work->batch->loops;
    if (node)
        return op_output_at(work, node, MILLRACE_U32, each, &job->status);
    return op_scratch(work, "status", MILLRACE_U32, each, &job->status) &&
           (!repeats || op_scratch(work, "failures", MILLRACE_U32, each, &job->failures)) &&
           statuses_watch(work->batch, work->node, repeats ? job->failures : job->status,
                          job->a.buffer->name, fault);
}

/* Follows a solver's call, whose result is `status`. */
static millrace_status note_failures(millrace_stream stream, const problem *job,
                                     millrace_status status)
{
    if (status != MILLRACE_OK || !job->failures.buffer)
        return status;
    return millrace_axpy(stream, op_array(&job->failures), millrace_number(1),
                         op_array(&job->status));
}

static bool output_solution(op *work)
{
    problem *job = work->details;
    const view *a = &job->a, *b = &job->b;
    if (!op_input(work, "b", &job->b) || !op_check_same_dtype(b, a))
        return false;
    uint32_t own_axes = b->shape.rank > 1 ? 2 : 1;
    if (b->shape.rank == 0 ||
        b->shape.sizes[b->shape.rank - own_axes] != a->shape.sizes[a->shape.rank - 1])
        return op_misfit(b, a, "it needs as many rows, and is a vector only if it has one axis");
    uint64_t sizes[MILLRACE_MAX_RANK];
    shape of_a = leading_axes(a, 2), of_b = leading_axes(b, own_axes), solution;
    if (!op_broadcast(&of_a, &of_b, sizes, &solution))
        return op_misfit(b, a, "the axes that count matrices must broadcast");
    memcpy(sizes + solution.rank, b->shape.sizes + of_b.rank, own_axes * sizeof *sizes);
    solution.rank += own_axes;
    return op_output(work, a->dtype, solution);
}

static bool compile_cholesky(op *work)
{
    const problem *job = work->details;
    return read_matrices(work, "a") && op_output(work, job->a.dtype, job->a.shape) &&
           read_status(work, "not positive definite");
}

static millrace_status call_cholesky(millrace_stream stream, const op *work)
{
    const problem *job = work->details;
    return note_failures(stream, job,
                         millrace_cholesky(stream, op_view(&work->out), op_view(&job->status),
                                           op_view(&job->a), job->flags));
}

static bool compile_lu(op *work)
{
    problem *job = work->details;
    return read_matrices(work, "a") && op_output(work, job->a.dtype, job->a.shape) &&
           op_output_at(work, field_require(work->node, "pivots"), MILLRACE_U32,
                        leading_axes(&job->a, 1), &job->pivots) &&
           read_status(work, "singular");
}

static millrace_status call_lu(millrace_stream stream, const op *work)
{
    const problem *job = work->details;
    return note_failures(stream, job,
                         millrace_lu(stream, op_view(&work->out), op_view(&job->pivots),
                                     op_view(&job->status), op_view(&job->a)));
}

static bool compile_solve_lu(op *work)
{
    problem *job = work->details;
    return read_matrices(work, "lu") && op_input(work, "pivots", &job->pivots) &&
           output_solution(work);
}

static millrace_status call_solve_lu(millrace_stream stream, const op *work)
{
    const problem *job = work->details;
    return millrace_solve_lu(stream, op_view(&work->out), op_view(&job->a), op_view(&job->pivots),
                             op_view(&job->b));
}

static bool compile_solve(op *work)
{
    return read_matrices(work, "a") && output_solution(work) && read_status(work, "singular");
}

static millrace_status call_solve(millrace_stream stream, const op *work)
{
    const problem *job = work->details;
    return note_failures(stream, job,
                         millrace_solve(stream, op_view(&work->out), op_view(&job->status),
                                        op_view(&job->a), op_view(&job->b)));
}

static millrace_status call_solve_triangular(millrace_stream stream, const op *work)
{
    const problem *job = work->details;
    return note_failures(stream, job,
                         millrace_solve_triangular(stream, op_view(&work->out),
                                                   op_view(&job->status), op_view(&job->a),
                                                   op_view(&job->b), job->flags));
}

static const op_kind kinds[] = {
    {"solve", OP_KEYS("a", "b", "status"), compile_solve, call_solve, .layout = OP_STRIDED},
    {"solve_triangular", OP_KEYS("a", "b", "upper", "unit_diagonal", "status"), compile_solve,
     call_solve_triangular, .layout = OP_STRIDED},
    {"cholesky", OP_KEYS("a", "upper", "status"), compile_cholesky, call_cholesky,
     .layout = OP_STRIDED},
    {"lu", OP_KEYS("a", "pivots", "status"), compile_lu, call_lu, .layout = OP_STRIDED},
    {"solve_lu", OP_KEYS("lu", "pivots", "b"), compile_solve_lu, call_solve_lu,
     .layout = OP_STRIDED},
    {0},
};

const op_family solver_ops = {kinds, sizeof(problem)};
