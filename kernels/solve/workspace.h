/* Gives the dense solvers' kernels the matrices of a view: where they are if their strides allow
 * that, and otherwise in a column-major copy. */
#ifndef KERNELS_SOLVE_WORKSPACE_H
#define KERNELS_SOLVE_WORKSPACE_H

#include "kernels/common/strided.h"
#include "kernels/solve/blocks.h"

/* What the kernels ask of a view, to work on it where it is. Each also needs it to fit in a
 * binding, and one stride to lead through all of its batch. */
typedef enum workspace_layout {
    LAYOUT_ANY,
    LAYOUT_FOR_PRODUCTS, /* row-major or column-major */
    LAYOUT_COLUMN_MAJOR,
    LAYOUT_COPY /* no view will do, so only its name, dtype and shape count */
} workspace_layout;

/* It points into itself, so it must not be moved. */
typedef struct workspace {
    blocks matrices;
    strided elements; /* the same, in the shape of the view */
} workspace;

/* Tells whether a view, which has at least two axes and is not empty, has a layout. If so, it sets
 * `*matrices`, which then point to the view. */
bool workspace_fits(const strided *view, workspace_layout layout, blocks *matrices);

/* Makes the workspace for such a view, and launches nothing. If bit i of `folded_axes` is set, the
 * batch axis i does not count matrices, but adds columns to them. */
millrace_status workspace_init(workspace *w, call *c, const strided *view, workspace_layout layout,
                               uint32_t folded_axes);

/* These copy x to the workspace, and the workspace to `out`, unless it already is that view. */
millrace_status workspace_load(call *c, const workspace *w, const strided *x);
millrace_status workspace_store(call *c, const workspace *w, const strided *out);

#endif
