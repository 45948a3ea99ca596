/* Implements the public calls of the dense solvers, from the steps in steps.h.
 *
 * Each makes all its workspaces before its first launch, so one that is too large queues nothing.
 */
#include "kernels/solve/problem.h"
#include "kernels/solve/steps.h"
#include "kernels/solve/workspace.h"

/* A call in progress, on matrices that are not empty. */
typedef struct solver {
    call c;
    problem p;
    uint32_t flags;
    bool is_small; /* one launch factors the matrices, so no product is needed */
    workspace status;
} solver;

/* Makes the workspace for a status or pivots, which the caller may not have given. */
static millrace_status place_indices(workspace *w, solver *s, const strided *view)
{
    return workspace_init(w, &s->c, view, problem_has(view) ? LAYOUT_ANY : LAYOUT_COPY, 0);
}

/* Makes the workspace for the solution, unless that is empty. */
static millrace_status place_solution(workspace *x, solver *s)
{
    workspace_layout layout = s->p.out_is_a ? LAYOUT_COPY
                              : s->is_small ? LAYOUT_ANY
                                            : LAYOUT_FOR_PRODUCTS;
    return s->p.out.o.count == 0 ? MILLRACE_OK
                                 : workspace_init(x, &s->c, &s->p.out, layout, s->p.folded_axes);
}

/* Makes the workspace for triangles or factors that a solve only reads. */
static millrace_status place_input(workspace *a, solver *s)
{
    return workspace_init(a, &s->c, &s->p.a, s->is_small ? LAYOUT_ANY : LAYOUT_FOR_PRODUCTS, 0);
}

/* Gives the matrices that a factorization into `factors` reads. Only small ones need no copy. */
static millrace_status load_for_factoring(solver *s, const workspace *factors, blocks *a)
{
    if (s->is_small && !strided_is_same(&factors->elements, &s->p.a) &&
        workspace_fits(&s->p.a, LAYOUT_ANY, a))
        return MILLRACE_OK;
    *a = factors->matrices;
    return workspace_load(&s->c, factors, &s->p.a);
}

static millrace_status cholesky(solver *s)
{
    workspace out;
    TRY(workspace_init(&out, &s->c, &s->p.out, s->is_small ? LAYOUT_ANY : LAYOUT_FOR_PRODUCTS, 0));
    blocks a, factors = out.matrices;
    TRY(load_for_factoring(s, &out, &a));
    if (s->flags & MILLRACE_TRIANGLE_UPPER) {
        a = blocks_transposed(a);
        factors = blocks_transposed(factors);
    }
    TRY(cholesky_factor(&s->c, factors, s->status.matrices, a));
    return workspace_store(&s->c, &out, &s->p.out);
}

static millrace_status factor_lu(solver *s, const workspace *factors, const workspace *pivots)
{
    blocks a;
    TRY(load_for_factoring(s, factors, &a));
    return lu_factor(&s->c, factors->matrices, pivots->matrices, s->status.matrices, a);
}

static millrace_status lu_into_out(solver *s)
{
    workspace out, pivots;
    /* One workgroup reads all of a panel, and is several times faster down columns. */
    TRY(workspace_init(&out, &s->c, &s->p.out, s->is_small ? LAYOUT_ANY : LAYOUT_COLUMN_MAJOR, 0));
    TRY(place_indices(&pivots, s, &s->p.pivots));
    TRY(factor_lu(s, &out, &pivots));
    TRY(workspace_store(&s->c, &out, &s->p.out));
    return workspace_store(&s->c, &pivots, &s->p.pivots);
}

static millrace_status solve_with_factors(solver *s, const workspace *x, blocks factors,
                                          blocks pivots)
{
    if (s->p.out.o.count == 0)
        return MILLRACE_OK;
    TRY(workspace_load(&s->c, x, &s->p.b));
    TRY(lu_permute(&s->c, x->matrices, pivots));
    TRY(triangular_solve(&s->c, x->matrices, factors, MILLRACE_TRIANGLE_UNIT_DIAGONAL, NULL));
    TRY(triangular_solve(&s->c, x->matrices, factors, MILLRACE_TRIANGLE_UPPER,
                         &s->status.matrices));
    return workspace_store(&s->c, x, &s->p.out);
}

static millrace_status solve_lu(solver *s)
{
    workspace x, factors, pivots;
    TRY(place_input(&factors, s));
    TRY(place_indices(&pivots, s, &s->p.pivots));
    TRY(place_solution(&x, s));
    TRY(workspace_load(&s->c, &factors, &s->p.a));
    TRY(workspace_load(&s->c, &pivots, &s->p.pivots));
    TRY(triangular_check(&s->c, s->status.matrices, &factors.matrices, &pivots.matrices));
    return solve_with_factors(s, &x, factors.matrices, pivots.matrices);
}

static millrace_status solve(solver *s)
{
    workspace x, factors, pivots;
    TRY(workspace_init(&factors, &s->c, &s->p.a, LAYOUT_COPY, 0));
    TRY(place_indices(&pivots, s, &s->p.pivots));
    TRY(place_solution(&x, s));
    TRY(factor_lu(s, &factors, &pivots));
    return solve_with_factors(s, &x, factors.matrices, pivots.matrices);
}

static millrace_status solve_triangular(solver *s)
{
    workspace x, triangle;
    TRY(place_input(&triangle, s));
    TRY(place_solution(&x, s));
    TRY(workspace_load(&s->c, &triangle, &s->p.a));
    bool is_unit = s->flags & MILLRACE_TRIANGLE_UNIT_DIAGONAL;
    TRY(triangular_check(&s->c, s->status.matrices, is_unit ? NULL : &triangle.matrices, NULL));
    if (s->p.out.o.count == 0)
        return MILLRACE_OK;
    TRY(workspace_load(&s->c, &x, &s->p.b));
    TRY(triangular_solve(&s->c, x.matrices, triangle.matrices, s->flags, &s->status.matrices));
    return workspace_store(&s->c, &x, &s->p.out);
}

typedef millrace_status solver_method(solver *s);

static millrace_status check_and_launch(solver *s, solver_method *method,
                                        const solver_arguments *given)
{
    TRY(problem_init(&s->p, &s->c, given));
    const operand *a = &s->p.a.o;
    if (a->count == 0 && s->p.status.o.count == 0)
        return MILLRACE_OK;
    s->flags = given->flags;
    s->is_small = extent_from_end(a, 0) <= blocks_side(s->c.traits, a->array.dtype);
    TRY(place_indices(&s->status, s, &s->p.status));
    /* A matrix of order 0 cannot fail, and has no other result than that status. */
    TRY(a->count ? method(s) : triangular_check(&s->c, s->status.matrices, NULL, NULL));
    return problem_has(&s->p.status) ? workspace_store(&s->c, &s->status, &s->p.status)
                                     : MILLRACE_OK;
}

static millrace_status run(millrace_stream stream, const char *name, solver_method *method,
                           const solver_arguments *given)
{
    solver s;
    TRY(call_begin(&s.c, stream, name));
    return call_end(&s.c, check_and_launch(&s, method, given));
}

millrace_status millrace_cholesky(millrace_stream stream, millrace_view out, millrace_view status,
                                  millrace_view a, uint32_t flags)
{
    return run(
        stream, "cholesky", cholesky,
        &(solver_arguments){&out, &status, &a, .a_name = "a", flags, MILLRACE_TRIANGLE_UPPER});
}

millrace_status millrace_lu(millrace_stream stream, millrace_view out, millrace_view pivots,
                            millrace_view status, millrace_view a)
{
    return run(stream, "lu", lu_into_out,
               &(solver_arguments){&out, &status, &a, &pivots, .a_name = "a"});
}

millrace_status millrace_solve_lu(millrace_stream stream, millrace_view out, millrace_view lu,
                                  millrace_view pivots, millrace_view b)
{
    return run(stream, "solve_lu", solve_lu,
               &(solver_arguments){&out, NULL, &lu, &pivots, &b, .a_name = "lu"});
}

millrace_status millrace_solve_triangular(millrace_stream stream, millrace_view out,
                                          millrace_view status, millrace_view a, millrace_view b,
                                          uint32_t flags)
{
    return run(stream, "solve_triangular", solve_triangular,
               &(solver_arguments){&out, &status, &a, .b = &b, "a", flags,
                                   MILLRACE_TRIANGLE_UPPER | MILLRACE_TRIANGLE_UNIT_DIAGONAL});
}

millrace_status millrace_solve(millrace_stream stream, millrace_view out, millrace_view status,
                               millrace_view a, millrace_view b)
{
    return run(stream, "solve", solve, &(solver_arguments){&out, &status, &a, .b = &b, "a"});
}
