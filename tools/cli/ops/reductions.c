/* Defines the reductions. The library has precompiled kernels for plain arrays and one axis; the
 * other cases are formulas. */
#include "tools/cli/ops/op.h"

typedef struct reducer {
    bool is_precompiled; /* and then, except for a dot product: */
    millrace_reduction which;
    const char *formula; /* NULL if the language cannot say it */
} reducer;

typedef struct reduction {
    view x, y;
    int32_t axis;
} reduction;

static bool needs_formula(const op *work)
{
    const reducer *form = work->kind->variant;
    const reduction *job = work->details;
    view out = {0};
    op_is_declared(work, work->out_node, &out);
    return form->formula && (!form->is_precompiled || !op_is_plain(&job->x) || job->y.strides ||
                             out.strides || cJSON_IsArray(field_find(work->node, "axis")));
}

static bool compile_reduction(op *work)
{
    const reducer *form = work->kind->variant;
    reduction *job = work->details;
    if (!op_input(work, "x", &job->x) || (job->y.buffer && !op_check_alike(&job->x, &job->y)))
        return false;
    if (needs_formula(work)) {
        op_scalar inputs[] = {{.name = "x", .source = job->x}, {.name = "y", .source = job->y}};
        return op_become_formula(work, form->formula, (op_inputs){inputs, job->y.buffer ? 2 : 1},
                                 NULL);
    }
    job->axis = MILLRACE_ALL_AXES;
    if (!op_axis(work, &job->x, &job->axis))
        return false;
    uint64_t sizes[MILLRACE_MAX_RANK];
    shape rest = {.sizes = sizes};
    for (uint32_t i = 0; job->axis != MILLRACE_ALL_AXES && i < job->x.shape.rank; i++)
        if (i != (uint32_t)job->axis)
            sizes[rest.rank++] = job->x.shape.sizes[i];
    bool is_index = form->which == MILLRACE_REDUCE_ARGMIN || form->which == MILLRACE_REDUCE_ARGMAX;
    return op_output(work, is_index ? MILLRACE_U32 : job->x.dtype, rest);
}

static bool compile_dot(op *work)
{
    reduction *job = work->details;
    return op_input(work, "y", &job->y) && compile_reduction(work);
}

static millrace_status call_reduction(millrace_stream stream, const op *work)
{
    const reducer *form = work->kind->variant;
    const reduction *job = work->details;
    millrace_array out = op_array(&work->out), x = op_array(&job->x);
    return job->y.buffer ? millrace_dot(stream, out, x, op_array(&job->y), job->axis)
                         : millrace_reduce(stream, out, form->which, x, job->axis);
}

#define REDUCTION(name, ...)                                                                  \
    name, OP_KEYS("x", "axis"), compile_reduction, call_reduction, OP_DENSE, &(const reducer) \
    {                                                                                         \
        __VA_ARGS__                                                                           \
    }

static const op_kind kinds[] = {
    {REDUCTION("sum", true, MILLRACE_REDUCE_SUM, "sum(x)")},
    {REDUCTION("min", true, MILLRACE_REDUCE_MIN, "min(x)")},
    {REDUCTION("max", true, MILLRACE_REDUCE_MAX, "max(x)")},
    {REDUCTION("argmin", true, MILLRACE_REDUCE_ARGMIN, NULL)},
    {REDUCTION("argmax", true, MILLRACE_REDUCE_ARGMAX, NULL)},
    {REDUCTION("norm", true, MILLRACE_REDUCE_NORM, NULL)},
    {REDUCTION("product", .formula = "product(x)")},
    {REDUCTION("any", .formula = "any(x)")},
    {REDUCTION("all", .formula = "all(x)")},
    {"dot", OP_KEYS("x", "y", "axis"), compile_dot, call_reduction, OP_DENSE,
     &(const reducer){true, .formula = "sum(x * y)"}},
    {0},
};

const op_family reduction_ops = {kinds, sizeof(reduction)};
