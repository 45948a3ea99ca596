/* Implements millrace_gather, millrace_scatter and millrace_scatter_add.
 *
 * All three have an indexed view, indices, and a moved view with an element for each element that
 * the indices pick. A gather writes the moved view, and a scatter reads it. */
#include "kernels/elementwise/assign.h"
#include "kernels/index/bits.h"
#include "kernels/index/buckets.h"
#include "kernels/index/walk.h"

#include "kernels/index/follow_indices.inc"

/* Matches the constants in follow_indices.comp. */
typedef enum action {
    GATHER,
    ADD_INTEGERS,
    LIST_PLACES,
    LIST_VALUES,
    LIST_SOURCES
} action;

enum {
    ADDED_DTYPES = FLOAT_DTYPES | COMPLEX_DTYPES | POSITION_DTYPES
};

typedef struct job {
    strided indexed, moved, indices;
    axis_split split; /* of the indexed view */
    bool along_axis;
    operand picked; /* only a name, a dtype and a shape: those of what the indices pick */
} job;

/* Returns how many axes of the picked shape stand for the indexed one. */
static uint32_t replacing_axes(const job *j)
{
    return j->along_axis ? 1 : j->indices.o.array.rank;
}

static millrace_status find_picked_shape(job *j, const char *name)
{
    const millrace_array *indexed = &j->indexed.o.array, *indices = &j->indices.o.array;
    uint32_t begin = j->split.begin, end = begin + replacing_axes(j);
    millrace_array shape = {.dtype = indexed->dtype, .rank = end + indexed->rank - j->split.end};
    if (j->along_axis && indices->rank != shape.rank)
        return FAIL_MISMATCH(&j->indices.o, &j->indexed.o,
                             "along an axis they need the same rank, and a flat array has rank 1");
    if (shape.rank > MILLRACE_MAX_RANK)
        return FAIL_MISMATCH(&j->indices.o, &j->indexed.o, "what they pick has too many axes");
    uint64_t count = 1;
    for (uint32_t axis = 0; axis < shape.rank; axis++) {
        uint64_t extent = axis < begin ? indexed->shape[axis]
                          : axis < end ? indices->shape[j->along_axis ? axis : axis - begin]
                                       : indexed->shape[axis - end + j->split.end];
        if (j->along_axis && extent == 1)
            extent = indices->shape[axis];
        if (j->along_axis && indices->shape[axis] != 1 && indices->shape[axis] != extent)
            return FAIL_MISMATCH(&j->indices.o, &j->indexed.o,
                                 "each of the other axes must be as long in both, or 1 in either");
        shape.shape[axis] = extent;
        count = saturating_product(count, extent);
    }
    j->picked = (operand){name, shape, .count = count};
    return MILLRACE_OK;
}

/* Tells whether the indexed view must be copied, for one stride to lead through all of it. */
static bool needs_flat_copy(const job *j)
{
    return j->split.end - j->split.begin > 1 && !strided_is_dense(&j->indexed);
}

/* Does the checks that gathers and scatters share, once the job has its other two views. */
static millrace_status read_indices(const call *c, job *j, const millrace_view *indices,
                                    int32_t axis, uint32_t flags, const char *picked_name)
{
    if (flags & ~(uint32_t)MILLRACE_INDEX_ALONG_AXIS)
        return FAIL_INVALID("the flags 0x%x are not all MILLRACE_INDEX_...", flags);
    j->along_axis = flags & MILLRACE_INDEX_ALONG_AXIS;
    TRY(strided_init(&j->indices, c->traits, "indices", indices, POSITION_DTYPES));
    TRY(operand_split(&j->indexed.o, axis, &j->split));
    TRY(find_picked_shape(j, picked_name));
    if (needs_flat_copy(j))
        TRY(operand_check_copy_fits(c->traits, &j->indexed.o, j->indexed.o.array.dtype));
    if (j->split.length > UINT32_MAX)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE, "the indexed axis of %s has 2^32 elements or more",
                    operand_describe(&j->indexed.o).text);
    return check_countable(&j->picked);
}

static walk plan_walk(const job *j, bool keeps_order)
{
    /* These two get the axes of the picked shape, with a stride of 0 on those that they lack. */
    strided moved = j->moved, indexed = j->indexed, indices = j->indices;
    uint32_t begin = j->split.begin, end = begin + replacing_axes(j);
    indexed.o.array.rank = indices.o.array.rank = j->picked.array.rank;
    for (uint32_t axis = 0; axis < j->picked.array.rank; axis++) {
        bool replaces = axis >= begin && axis < end;
        indexed.strides[axis] =
            replaces ? 0 : j->indexed.strides[axis < begin ? axis : axis - end + j->split.end];
        if (!j->along_axis)
            indices.strides[axis] = replaces ? j->indices.strides[axis - begin] : 0;
    }
    walk w = walk_plan(&j->picked.array, (strided *[]){&moved, &indexed, &indices}, keeps_order);
    w.origins[WALK_MOVED] = strided_origin(&j->moved);
    w.origins[WALK_INDEXED] = j->indexed.o.count ? strided_origin(&j->indexed) : 0;
    w.origins[WALK_KEYS] = strided_origin(&j->indices);
    w.indexed_length = j->split.length;
    w.indexed_stride = j->split.end == begin + 1 ? j->indexed.strides[begin] : 1;
    return w;
}

/* Launches follow_indices.comp. Another operand stands in for any that the action does not use. */
static millrace_status follow_indices(const call *c, const job *j, const walk *w, action which,
                                      const operand *to, const operand *from, const operand *places)
{
    uint32_t index_dtype = j->indices.o.array.dtype;
    uint32_t bytes = which == LIST_PLACES || which == LIST_SOURCES ? 4 : w->bytes;
    return walk_launch(
        c, w,
        bits_launch(bytes,
                    (launch){&follow_indices_shader,
                             .constants = {[2] = which,
                                           bytes,
                                           dtype_bytes(index_dtype),
                                           (DTYPE_BIT(index_dtype) & SIGNED_DTYPES) != 0},
                             LAUNCH_ARGS(to->arg, from->arg, j->indices.o.arg, places->arg)}));
}

static millrace_status gather(call *c, const millrace_view *out, const millrace_view *x,
                              const millrace_view *indices, int32_t axis, uint32_t flags)
{
    job j;
    TRY(strided_init(&j.indexed, c->traits, "x", x, ALL_DTYPES));
    TRY(strided_init_output(&j.moved, c->traits, "out", out, ALL_DTYPES));
    TRY(operand_check_same_dtype(&j.moved.o, &j.indexed.o));
    TRY(read_indices(c, &j, indices, axis, flags, "x[indices]"));
    TRY(operand_check_same_shape(&j.moved.o, &j.picked));
    TRY(strided_check_no_overlap(&j.moved, &j.indexed, false));
    TRY(strided_check_no_overlap(&j.moved, &j.indices, false));
    if (j.picked.count == 0)
        return MILLRACE_OK;
    if (needs_flat_copy(&j)) {
        strided original = j.indexed;
        TRY(assign_to_dense(c, &original, &j.indexed));
    }
    walk w = plan_walk(&j, false);
    walk_join_elements(&w);
    const operand *from = j.indexed.o.count ? &j.indexed.o : &j.indices.o;
    return follow_indices(c, &j, &w, GATHER, &j.moved.o, from, &j.moved.o);
}

/* Lists the places and the values of a scatter in row-major order, and applies them. */
static millrace_status scatter_in_order(call *c, const job *j, bool adds)
{
    const operand *out = &j->indexed.o, *values = &j->moved.o;
    uint32_t dtype = out->array.dtype;
    walk w = plan_walk(j, true);
    if (!adds) {
        walk_join_elements(&w);
    } else if (DTYPE_BIT(dtype) & COMPLEX_DTYPES) {
        walk_split_elements(&w);
        dtype = dtype_of_parts(dtype);
    }
    w.origins[WALK_INDEXED] -= out->first * dtype_bytes(out->array.dtype) / w.bytes;

    bool values_are_a_list = adds && dtype == values->array.dtype &&
                             values->count == j->picked.count && strided_is_dense(&j->moved);
    updates u = {out, w.bytes, .may_overwrite_values = !values_are_a_list,
                 .replacements = adds ? NULL : values};
    TRY(call_scratch(c, MILLRACE_U32, walk_count(&w), &u.list.keys));
    if (values_are_a_list) {
        u.list.values = *values;
        TRY(follow_indices(c, j, &w, LIST_PLACES, &u.list.keys, values, &u.list.keys));
    } else {
        TRY(call_scratch(c, adds ? dtype : MILLRACE_U32, walk_count(&w), &u.list.values));
        TRY(follow_indices(c, j, &w, adds ? LIST_VALUES : LIST_SOURCES, &u.list.values, values,
                           &u.list.keys));
    }
    return buckets_launch(c, &u);
}

static millrace_status scatter(call *c, bool adds, const millrace_view *out,
                               const millrace_view *values, const millrace_view *indices,
                               int32_t axis, uint32_t flags)
{
    job j;
    uint32_t dtypes = adds ? ADDED_DTYPES : ALL_DTYPES;
    TRY(strided_init_output(&j.indexed, c->traits, "out", out, dtypes));
    TRY(strided_init(&j.moved, c->traits, "values", values, dtypes));
    TRY(operand_check_same_dtype(&j.moved.o, &j.indexed.o));
    TRY(read_indices(c, &j, indices, axis, flags, "out[indices]"));
    TRY(operand_check_broadcast(&j.moved.o, &j.picked));
    TRY(strided_check_no_overlap(&j.indexed, &j.moved, false));
    TRY(strided_check_no_overlap(&j.indexed, &j.indices, false));
    /* The order in which integers are added does not matter. */
    bool is_atomic = adds && DTYPE_BIT(out->dtype) & INTEGER_DTYPES;
    if (!is_atomic)
        TRY(operand_check_copy_fits(c->traits, &j.picked,
                                    adds ? dtype_widened(out->dtype) : MILLRACE_U32));
    if (j.picked.count == 0 || j.indexed.o.count == 0)
        return MILLRACE_OK;

    strided original = j.indexed;
    bool is_copied = needs_flat_copy(&j);
    if (is_copied)
        TRY(assign_to_dense(c, &original, &j.indexed));
    if (is_atomic) {
        walk w = plan_walk(&j, false);
        TRY(follow_indices(c, &j, &w, ADD_INTEGERS, &j.indexed.o, &j.moved.o, &j.indexed.o));
    } else {
        TRY(scatter_in_order(c, &j, adds));
    }
    return is_copied ? assign_launch(c, &original, &j.indexed) : MILLRACE_OK;
}

millrace_status millrace_gather(millrace_stream stream, millrace_view out, millrace_view x,
                                millrace_view indices, int32_t axis, uint32_t flags)
{
    call c;
    TRY(call_begin(&c, stream, "gather"));
    return call_end(&c, gather(&c, &out, &x, &indices, axis, flags));
}

millrace_status millrace_scatter(millrace_stream stream, millrace_view out, millrace_view values,
                                 millrace_view indices, int32_t axis, uint32_t flags)
{
    call c;
    TRY(call_begin(&c, stream, "scatter"));
    return call_end(&c, scatter(&c, false, &out, &values, &indices, axis, flags));
}

millrace_status millrace_scatter_add(millrace_stream stream, millrace_view out,
                                     millrace_view values, millrace_view indices, int32_t axis,
                                     uint32_t flags)
{
    call c;
    TRY(call_begin(&c, stream, "scatter_add"));
    return call_end(&c, scatter(&c, true, &out, &values, &indices, axis, flags));
}
