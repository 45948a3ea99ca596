/* Defines the ops that move elements by indices or by a mask, and the search in sorted data. */
#include "tools/cli/ops/op.h"

#include <string.h>

typedef struct indexing {
    view x, indices, values, mask, count;
    int32_t axis;
    uint32_t flags;
} indexing;

static bool read_indices(op *work, const view *indexed)
{
    indexing *job = work->details;
    const view *indices = &job->indices;
    if (!op_input(work, "indices", &job->indices) || !op_axis(work, indexed, &job->axis) ||
        !op_flag_bit(work, "along_axis", MILLRACE_INDEX_ALONG_AXIS, &job->flags))
        return false;
    const dtype_info *type = dtype_describe(indices->dtype);
    if (!strchr("iu", type->kind) || type->size < sizeof(uint32_t))
        return op_misfit(indices, indexed,
                         "indices are i32, u32, i64 or u64; declare their \"dtype\"");
    if (job->flags & MILLRACE_INDEX_ALONG_AXIS)
        return indices->shape.rank == indexed->shape.rank ||
               op_misfit(indices, indexed, "with \"along_axis\" both need as many axes");
    return indexed->shape.rank - 1 + indices->shape.rank <= MILLRACE_MAX_RANK ||
           op_misfit(indices, indexed, "together they have too many axes");
}

/* Gives the shape of the elements that the indices pick from `indexed`, in `sizes`. */
static bool find_picked_shape(const indexing *job, const view *indexed, uint64_t *sizes,
                              shape *picked)
{
    const shape *from = &indexed->shape, *indices = &job->indices.shape;
    bool is_along_axis = job->flags & MILLRACE_INDEX_ALONG_AXIS;
    *picked = (shape){.sizes = sizes};
    for (uint32_t axis = 0; axis < from->rank; axis++) {
        if (axis != (uint32_t)job->axis)
            sizes[picked->rank++] = from->sizes[axis];
        else if (is_along_axis)
            sizes[picked->rank++] = 1;
        else
            for (uint32_t i = 0; i < indices->rank; i++)
                sizes[picked->rank++] = indices->sizes[i];
    }
    return !is_along_axis || op_broadcast(picked, indices, sizes, picked) ||
           op_misfit(&job->indices, indexed, "their other axes must broadcast");
}

static bool compile_gather(op *work)
{
    indexing *job = work->details;
    uint64_t sizes[MILLRACE_MAX_RANK];
    shape picked;
    return op_input(work, "x", &job->x) && read_indices(work, &job->x) &&
           find_picked_shape(job, &job->x, sizes, &picked) && op_output(work, job->x.dtype, picked);
}

static millrace_status call_gather(millrace_stream stream, const op *work)
{
    const indexing *job = work->details;
    return millrace_gather(stream, op_view(&work->out), op_view(&job->x), op_view(&job->indices),
                           job->axis, job->flags);
}

/* The output is like x, if there is one; else as it was declared; else zeros of the "shape". */
static bool compile_scatter(op *work)
{
    indexing *job = work->details;
    const cJSON *values = field_find(work->node, "values");
    view like = {.dtype = MILLRACE_F32};
    bool has_array = op_is_place(work, values);
    if ((has_array && !op_input(work, "values", &job->values)) ||
        !op_optional_input(work, "x", &job->x))
        return false;
    if (job->x.buffer)
        like = job->x;
    else if (!op_is_declared(work, work->out_node, &like) && !field_find(work->node, "shape"))
        return fail("a new \"out\" needs a \"shape\", or an \"x\" to start from");
    if (!field_shape(field_find(work->node, "shape"), &work->batch->memory, &like.shape) ||
        !op_output(work, has_array && !like.buffer ? job->values.dtype : like.dtype, like.shape))
        return false;
    uint64_t sizes[MILLRACE_MAX_RANK];
    view picked = work->out;
    if ((!has_array && !op_input_or_constant(work, "values", work->out.dtype, &job->values)) ||
        (job->x.buffer && !op_check_broadcast(&job->x, &work->out)) ||
        !read_indices(work, &work->out) ||
        !find_picked_shape(job, &work->out, sizes, &picked.shape))
        return false;
    if (op_check_broadcast(&job->values, &picked))
        return true;
    failure_append(", which is the part of \"%s\" that the indices pick", picked.buffer->name);
    return false;
}

/* Calls millrace_scatter or millrace_scatter_add, after making `out` a copy of any x. */
static millrace_status scatter_with(__typeof__(millrace_scatter) *scatter, millrace_stream stream,
                                    const op *work)
{
    const indexing *job = work->details;
    millrace_view out = op_view(&work->out);
    millrace_status status =
        job->x.buffer ? millrace_assign(stream, out, op_view(&job->x)) : MILLRACE_OK;
    if (status != MILLRACE_OK)
        return status;
    return scatter(stream, out, op_view(&job->values), op_view(&job->indices), job->axis,
                   job->flags);
}

static millrace_status call_scatter(millrace_stream stream, const op *work)
{
    return scatter_with(millrace_scatter, stream, work);
}

static millrace_status call_scatter_add(millrace_stream stream, const op *work)
{
    return scatter_with(millrace_scatter_add, stream, work);
}

/* A new output has room for every element of x. */
static bool output_selection(op *work, millrace_dtype dtype)
{
    indexing *job = work->details;
    const cJSON *count = field_find(work->node, "count");
    view room = job->x;
    op_is_declared(work, work->out_node, &room);
    return op_output(work, dtype, (shape){.sizes = &room.shape.count, .rank = 1}) &&
           (count ? op_output_at(work, count, MILLRACE_U32, (shape){0}, &job->count)
                  : op_scratch(work, "count", MILLRACE_U32, (shape){0}, &job->count));
}

static bool compile_select(op *work)
{
    indexing *job = work->details;
    return op_input(work, "x", &job->x) && op_input(work, "mask", &job->mask) &&
           op_check_same_shape(&job->mask, &job->x) && output_selection(work, job->x.dtype);
}

static millrace_status call_select(millrace_stream stream, const op *work)
{
    const indexing *job = work->details;
    return millrace_select(stream, op_view(&work->out), op_view(&job->count), op_view(&job->x),
                           op_view(&job->mask));
}

static bool compile_nonzero(op *work)
{
    indexing *job = work->details;
    return op_input(work, "x", &job->x) && output_selection(work, MILLRACE_U32);
}

static millrace_status call_nonzero(millrace_stream stream, const op *work)
{
    const indexing *job = work->details;
    return millrace_nonzero(stream, op_view(&work->out), op_view(&job->count), op_view(&job->x));
}

static bool compile_search(op *work)
{
    indexing *job = work->details;
    return op_input(work, "x", &job->x) &&
           op_input_or_constant(work, "values", job->x.dtype, &job->values) &&
           op_check_same_dtype(&job->values, &job->x) &&
           op_flag_bit(work, "right", MILLRACE_SEARCH_RIGHT, &job->flags) &&
           op_output(work, MILLRACE_U32, job->values.shape);
}

static millrace_status call_search(millrace_stream stream, const op *work)
{
    const indexing *job = work->details;
    return millrace_search_sorted(stream, op_view(&work->out), op_view(&job->x),
                                  op_view(&job->values), job->flags);
}

static const op_kind kinds[] = {
    {"gather", OP_KEYS("x", "indices", "axis", "along_axis"), compile_gather, call_gather,
     .layout = OP_STRIDED},
    {"scatter", OP_KEYS("values", "indices", "axis", "along_axis", "x", "shape"), compile_scatter,
     call_scatter, .layout = OP_STRIDED},
    {"scatter_add", OP_KEYS("values", "indices", "axis", "along_axis", "x", "shape"),
     compile_scatter, call_scatter_add, .layout = OP_STRIDED},
    {"select", OP_KEYS("x", "mask", "count"), compile_select, call_select, .layout = OP_STRIDED},
    {"nonzero", OP_KEYS("x", "count"), compile_nonzero, call_nonzero, .layout = OP_STRIDED},
    {"search_sorted", OP_KEYS("x", "values", "right"), compile_search, call_search,
     .layout = OP_STRIDED},
    {0},
};

const op_family indexing_ops = {kinds, sizeof(indexing)};
