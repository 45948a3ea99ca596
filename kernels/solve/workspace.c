/* Finds the matrices in a view, or lays out scratch memory for a copy of them. */
#include "kernels/solve/workspace.h"

#include "kernels/elementwise/assign.h"

#include <inttypes.h>

enum {
    COLUMN_MULTIPLE = 4 /* a product loads vec4s from columns that are padded to this */
};

bool workspace_fits(const strided *view, workspace_layout layout, blocks *matrices)
{
    const uint64_t *shape = view->o.array.shape;
    uint32_t row_axis = view->o.array.rank - 2, column_axis = row_axis + 1;
    if (layout == LAYOUT_COPY || view->o.needs_cutting || view->o.count > UINT32_MAX)
        return false;

    int64_t count = 1, matrix_stride = 0;
    for (uint32_t axis = row_axis; axis-- > 0;) {
        if (count == 1)
            matrix_stride = view->strides[axis];
        else if (shape[axis] > 1 && view->strides[axis] != matrix_stride * count)
            return false;
        count *= (int64_t)shape[axis];
    }
    /* One column is row-major at any distance between its elements. */
    uint32_t column_stride = shape[column_axis] == 1 ? 1 : (uint32_t)view->strides[column_axis];
    blocks found = {&view->o,
                    {strided_origin(view), (uint32_t)view->strides[row_axis], column_stride,
                     (uint32_t)matrix_stride},
                    (uint32_t)count,
                    (uint32_t)shape[row_axis],
                    (uint32_t)shape[column_axis]};
    if ((layout != LAYOUT_ANY && !blocks_suit_products(&found)) ||
        (layout == LAYOUT_COLUMN_MAJOR && found.at.row_stride != 1))
        return false;
    *matrices = found;
    return true;
}

/* Gives each batch axis whose bit is set in `axes` a stride, the shortest of which is `size`.
 * Returns the size of all of them together. */
static uint64_t lay_out_batch_axes(millrace_view *copy, uint32_t axes, uint64_t size)
{
    for (uint32_t axis = copy->rank - 2; axis-- > 0;) {
        if (axes >> axis & 1) {
            copy->strides[axis] = (int64_t)size;
            size = saturating_product(size, copy->shape[axis]);
        }
    }
    return size;
}

static millrace_status make_copy(workspace *w, call *c, const operand *like, uint32_t folded_axes)
{
    millrace_view copy = millrace_view_of(like->array);
    uint32_t row_axis = copy.rank - 2, column_axis = row_axis + 1;
    uint64_t rows = copy.shape[row_axis];
    uint64_t leading = rows < COLUMN_MULTIPLE ? rows : round_up(rows, COLUMN_MULTIPLE);
    copy.offset = 0;
    copy.strides[row_axis] = 1;
    copy.strides[column_axis] = (int64_t)leading;
    uint64_t matrix_size = lay_out_batch_axes(&copy, folded_axes,
                                              saturating_product(leading, copy.shape[column_axis]));
    uint64_t size = lay_out_batch_axes(&copy, ~folded_axes, matrix_size);

    uint64_t bytes = saturating_product(size, dtype_bytes(copy.dtype));
    if (bytes > c->traits->info.max_storage_binding)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "%s needs a binding of %" PRIu64 " bytes; this device's limit "
                    "(max_storage_binding) is %" PRIu64,
                    operand_describe(like).text, bytes, c->traits->info.max_storage_binding);
    TRY(call_scratch_buffer(c, bytes, NULL, &copy.buffer));
    uint32_t count = (uint32_t)(size / matrix_size);
    w->matrices = (blocks){&w->elements.o,
                           {0, 1, (uint32_t)leading, count > 1 ? (uint32_t)matrix_size : 0},
                           count,
                           (uint32_t)rows,
                           (uint32_t)(matrix_size / leading)};
    return strided_init(&w->elements, c->traits, like->name, &copy, DTYPE_BIT(copy.dtype));
}

millrace_status workspace_init(workspace *w, call *c, const strided *view, workspace_layout layout,
                               uint32_t folded_axes)
{
    w->elements = *view;
    if (folded_axes == 0 && workspace_fits(&w->elements, layout, &w->matrices))
        return MILLRACE_OK;
    return make_copy(w, c, &view->o, folded_axes);
}

millrace_status workspace_load(call *c, const workspace *w, const strided *x)
{
    return strided_is_same(&w->elements, x) ? MILLRACE_OK : assign_launch(c, &w->elements, x);
}

millrace_status workspace_store(call *c, const workspace *w, const strided *out)
{
    return strided_is_same(&w->elements, out) ? MILLRACE_OK : assign_launch(c, out, &w->elements);
}
