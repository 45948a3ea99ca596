/* Checks the views of a call, and orders their axes for a kernel. overlap.c compares two views. */
#include "kernels/common/strided.h"

#include <string.h>

millrace_status strided_init(strided *s, const adapter_traits *traits, const char *name,
                             const millrace_view *view, uint32_t dtypes)
{
    TRY(operand_init_view(&s->o, traits, name, view, dtypes));
    for (uint32_t axis = 0; axis < MILLRACE_MAX_RANK; axis++) {
        bool moves = axis < view->rank && view->shape[axis] > 1 && s->o.count > 0;
        s->strides[axis] = moves ? view->strides[axis] : 0;
    }
    return MILLRACE_OK;
}

/* Tells whether each axis steps over all that the axes with shorter strides reach. Every slice and
 * transpose of an array does. */
static bool axes_nest(const strided *s)
{
    const millrace_array *array = &s->o.array;
    for (uint32_t axis = 0; axis < array->rank; axis++) {
        uint64_t stride = magnitude(s->strides[axis]), reach = 0;
        for (uint32_t other = 0; other < array->rank; other++) {
            if (other != axis && magnitude(s->strides[other]) <= stride)
                reach += (array->shape[other] - 1) * magnitude(s->strides[other]);
        }
        if (array->shape[axis] > 1 && stride <= reach)
            return false;
    }
    return true;
}

millrace_status strided_init_output(strided *s, const adapter_traits *traits, const char *name,
                                    const millrace_view *view, uint32_t dtypes)
{
    TRY(strided_init(s, traits, name, view, dtypes));
    if (s->o.count > 0 && !axes_nest(s))
        return FAIL_INVALID("%s is an output, but its strides may name an element twice; each "
                            "must step over all that the shorter ones reach",
                            operand_describe(&s->o).text);
    return MILLRACE_OK;
}

/* Returns how many elements lie between the view's lowest and its element [0, 0, ...]. */
static uint64_t elements_below(const strided *s)
{
    uint64_t below = 0;
    for (uint32_t axis = 0; axis < s->o.array.rank; axis++)
        below +=
            s->strides[axis] < 0 ? (s->o.array.shape[axis] - 1) * magnitude(s->strides[axis]) : 0;
    return below;
}

millrace_view strided_view(const strided *s)
{
    millrace_view view = millrace_view_of(s->o.array);
    view.offset += elements_below(s);
    memcpy(view.strides, s->strides, sizeof view.strides);
    return view;
}

uint32_t strided_origin(const strided *s)
{
    return s->o.first + (uint32_t)elements_below(s);
}

bool strided_is_dense(const strided *s)
{
    uint64_t stride = 1;
    for (uint32_t axis = s->o.array.rank; axis-- > 0 && s->o.count > 0;) {
        if (s->o.array.shape[axis] > 1 && s->strides[axis] != (int64_t)stride)
            return false;
        stride *= s->o.array.shape[axis];
    }
    return true;
}

millrace_status strided_scratch(call *c, uint32_t dtype, uint32_t rank, const uint64_t *shape,
                                strided *result)
{
    millrace_array array = {.dtype = dtype, .rank = rank};
    uint64_t bytes = dtype_bytes(dtype);
    for (uint32_t axis = 0; axis < rank; axis++) {
        array.shape[axis] = shape[axis];
        bytes = saturating_product(bytes, shape[axis]);
    }
    TRY(call_scratch_buffer(c, bytes, NULL, &array.buffer));
    millrace_view view = millrace_view_of(array);
    return strided_init(result, c->traits, "scratch", &view, DTYPE_BIT(dtype) | ANY_SIZE);
}

/* Returns the view's stride on the axis that is `back` before the last. */
static int64_t stride_from_end(const strided *s, uint32_t back)
{
    return back < s->o.array.rank ? s->strides[s->o.array.rank - 1 - back] : 0;
}

bool strided_is_same(const strided *one, const strided *other)
{
    const millrace_array *a = &one->o.array, *b = &other->o.array;
    bool same = a->buffer.id == b->buffer.id && a->offset == b->offset &&
                dtype_bytes(a->dtype) == dtype_bytes(b->dtype);
    for (uint32_t back = 0; same && back < larger(a->rank, b->rank); back++)
        same = stride_from_end(one, back) == stride_from_end(other, back) &&
               extent_from_end(&one->o, back) == extent_from_end(&other->o, back);
    return same;
}

/* Compares two axes, counted from the last, by the first view that has both. */
static bool has_longer_stride(strided *const *views, size_t count, uint32_t one, uint32_t other)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t a = magnitude(stride_from_end(views[i], one));
        uint64_t b = magnitude(stride_from_end(views[i], other));
        if (a && b)
            return a > b;
    }
    return false;
}

/* Adds an axis after the work's last one, or merges it into that one. */
static void append_axis(cut_work *work, strided *const *views, size_t count, uint32_t back,
                        uint64_t extent)
{
    bool merges = work->rank > 0;
    for (size_t i = 0; merges && i < count; i++)
        merges = work->operands[i].strides[work->rank - 1] ==
                 stride_from_end(views[i], back) * (int64_t)extent;
    if (!merges)
        work->extents[work->rank++] = 1;
    work->extents[work->rank - 1] *= extent;
    for (size_t i = 0; i < count; i++)
        work->operands[i].strides[work->rank - 1] = stride_from_end(views[i], back);
}

void strided_walk(cut_work *work, uint32_t rank, const uint64_t *shape, strided *const *views,
                  size_t count)
{
    /* The work is too large to clear on every call. */
    work->rank = work->whole_axes = 0;
    memset(work->most, 0, sizeof work->most);
    for (size_t i = 0; i <= count && i < PIECES_MOST_OPERANDS; i++)
        work->operands[i].o = i < count ? &views[i]->o : NULL;

    /* `order` lists the axes, each counted from the last, with the longest stride first. */
    uint32_t order[MILLRACE_MAX_RANK], length = 0;
    for (uint32_t back = rank; back-- > 0;) {
        uint64_t extent = shape[rank - 1 - back];
        if (extent == 0) {
            append_axis(work, views, count, back, 0);
            return;
        }
        if (extent == 1)
            continue;
        uint32_t place = length++;
        for (; place > 0 && has_longer_stride(views, count, back, order[place - 1]); place--)
            order[place] = order[place - 1];
        order[place] = back;
    }
    for (uint32_t i = 0; i < length; i++)
        append_axis(work, views, count, order[i], shape[rank - 1 - order[i]]);
}
