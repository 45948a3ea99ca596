/* Makes a millrace_view, and slices, transposes and broadcasts it. None of this needs a device. */
#include "kernels/common/sizes.h"
#include "kernels/millrace_kernels.h"
#include "runtime/base/status.h"

#include <inttypes.h>
#include <string.h>

millrace_view millrace_view_of(millrace_array array)
{
    millrace_view view = {array.buffer, array.offset, array.dtype, array.rank, {0}, {0}};
    memcpy(view.shape, array.shape, sizeof view.shape);
    uint64_t stride = 1;
    for (uint64_t axis = smaller(array.rank, MILLRACE_MAX_RANK); axis-- > 0;) {
        view.strides[axis] = (int64_t)smaller(stride, INT64_MAX);
        stride = saturating_product(stride, array.shape[axis]);
    }
    return view;
}

static millrace_status check_view(const char *call, const millrace_view *view)
{
    if (!view)
        return FAIL_INVALID("%s: `view` is NULL", call);
    if (view->rank > MILLRACE_MAX_RANK)
        return FAIL_INVALID("%s: the view has rank %u; the most is %d", call, view->rank,
                            MILLRACE_MAX_RANK);
    return MILLRACE_OK;
}

/* Makes an axis count from the first. */
static millrace_status find_axis(const char *call, const millrace_view *view, int32_t *axis)
{
    TRY(check_view(call, view));
    int32_t rank = (int32_t)view->rank;
    if (*axis < -rank || *axis >= rank)
        return FAIL_INVALID("%s: a view of rank %d has no axis %d", call, rank, *axis);
    *axis += *axis < 0 ? rank : 0;
    return MILLRACE_OK;
}

millrace_status millrace_view_slice(millrace_view *view, int32_t axis, int64_t start,
                                    uint64_t count, int64_t step)
{
    TRY(find_axis("view_slice", view, &axis));
    uint64_t length = view->shape[axis], first = (uint64_t)start + (start < 0 ? length : 0);
    uint64_t room = step < 0 ? first : length - 1 - first;
    if (count > 0 && (first >= length || saturating_product(count - 1, magnitude(step)) > room))
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "view_slice: %" PRIu64 " indices from %" PRId64 " in steps of %" PRId64
                    " do not fit axis %d, which has %" PRIu64,
                    count, start, step, axis, length);
    uint64_t stride = (uint64_t)view->strides[axis];
    view->offset += count > 0 ? first * stride : 0;
    view->strides[axis] = (int64_t)(count > 1 ? stride * (uint64_t)step : stride);
    view->shape[axis] = count;
    return MILLRACE_OK;
}

millrace_status millrace_view_transpose(millrace_view *view, int32_t axis, int32_t other)
{
    TRY(find_axis("view_transpose", view, &axis));
    TRY(find_axis("view_transpose", view, &other));
    millrace_view old = *view;
    view->shape[axis] = old.shape[other];
    view->strides[axis] = old.strides[other];
    view->shape[other] = old.shape[axis];
    view->strides[other] = old.strides[axis];
    return MILLRACE_OK;
}

millrace_status millrace_view_broadcast(millrace_view *view, const uint64_t *shape, uint32_t rank)
{
    TRY(check_view("view_broadcast", view));
    if (rank < view->rank || rank > MILLRACE_MAX_RANK)
        return FAIL_INVALID("view_broadcast: `rank` is %u, but must be from the view's, %u, to %d",
                            rank, view->rank, MILLRACE_MAX_RANK);
    if (rank > 0 && !shape)
        return FAIL_INVALID("view_broadcast: `shape` is NULL");
    millrace_view made = {view->buffer, view->offset, view->dtype, rank, {0}, {0}};
    for (uint32_t axis = 0, added = rank - view->rank; axis < rank; axis++) {
        uint64_t length = axis < added ? 1 : view->shape[axis - added];
        if (length != 1 && length != shape[axis])
            return FAIL_INVALID("view_broadcast: the view's axis %u has length %" PRIu64
                                ", but the shape's axis %u has %" PRIu64
                                "; it must be as long, or 1",
                                axis - added, length, axis, shape[axis]);
        made.shape[axis] = shape[axis];
        made.strides[axis] = length == 1 ? 0 : view->strides[axis - added];
    }
    *view = made;
    return MILLRACE_OK;
}
