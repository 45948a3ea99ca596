/* Launches a kernel on each point of a shape, and tells it where that point is in three views.
 * walk.glsl is the kernel's side. */
#ifndef KERNELS_INDEX_WALK_H
#define KERNELS_INDEX_WALK_H

#include "kernels/common/strided.h"

enum {
    WALK_MOVED,   /* the view with an element for each point */
    WALK_INDEXED, /* the one that also has an axis along which the kernel finds its own way */
    WALK_KEYS,    /* the one that tells it that way: indices, or values to search for */
    WALK_VIEWS
};

typedef struct walk {
    uint32_t rank; /* at least 1 */
    struct walk_axis {
        uint64_t extent;
        int64_t strides[WALK_VIEWS];
    } axes[MILLRACE_MAX_RANK + 1]; /* the fastest first; walk_split_elements adds one */
    uint32_t origins[WALK_VIEWS];  /* the first point's index in each binding */
    uint64_t indexed_length;
    int64_t indexed_stride;
    uint32_t bytes; /* of an element of the moved and the indexed view */
} walk;

/* Plans a walk over a shape that is not empty, and to which the views broadcast. It is in row-major
 * order with `keeps_order`, and otherwise in the order of the moved view's strides. The caller sets
 * the origins and the indexed axis. */
walk walk_plan(const millrace_array *shape, strided *const views[WALK_VIEWS], bool keeps_order);

uint64_t walk_count(const walk *w);

/* Takes neighbouring elements that move together as one, of up to 16 bytes, where they are aligned
 * for that. */
void walk_join_elements(walk *w);

/* Takes each element as two of half the size, such as the parts of a complex number. */
void walk_split_elements(walk *w);

/* Launches `l`, after setting its first two constants, its workgroups and its push constants. */
millrace_status walk_launch(const call *c, const walk *w, launch l);

#endif
