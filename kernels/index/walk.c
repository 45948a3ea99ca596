/* Plans a walk through three views, and launches it. */
#include "kernels/index/walk.h"

enum {
    PUSHED_AXES = 6, /* as many as fit in the 128 bytes of push constants that Vulkan guarantees */
    WIDEST_ELEMENT = 16,
    ITEMS = 4 /* a thread's loads that are in flight together */
};

/* Matches the push constants in walk.glsl. */
typedef struct walk_push {
    struct {
        uint32_t strides[WALK_VIEWS], extent;
    } axes[PUSHED_AXES];
    uint32_t origins[WALK_VIEWS];
    uint32_t rank;
    uint32_t point_count, earlier_points;
    uint32_t indexed_length, indexed_stride;
} walk_push;

walk walk_plan(const millrace_array *shape, strided *const views[WALK_VIEWS], bool keeps_order)
{
    /* The first view decides the order, so a row-major one goes first to keep it. */
    strided row_major;
    row_major.o.array.rank = shape->rank;
    int64_t stride = 1;
    for (uint32_t axis = shape->rank; axis-- > 0; stride *= (int64_t)shape->shape[axis])
        row_major.strides[axis] = stride;
    strided *const all[] = {keeps_order ? &row_major : views[0], views[0], views[1], views[2]};
    cut_work work;
    strided_walk(&work, shape->rank, shape->shape, all, COUNT_OF(all));

    walk w = {(uint32_t)larger(work.rank, 1), .axes = {{.extent = 1}},
              .bytes = dtype_bytes(views[WALK_INDEXED]->o.array.dtype)};
    for (uint32_t axis = 0; axis < work.rank; axis++) {
        struct walk_axis *to = &w.axes[work.rank - 1 - axis];
        to->extent = work.extents[axis];
        for (size_t view = 0; view < WALK_VIEWS; view++)
            to->strides[view] = work.operands[1 + view].strides[axis];
    }
    return w;
}

static uint64_t count_points(const walk *w, uint32_t rank)
{
    uint64_t count = 1;
    for (uint32_t axis = 0; axis < rank; axis++)
        count *= w->axes[axis].extent;
    return count;
}

uint64_t walk_count(const walk *w)
{
    return count_points(w, w->rank);
}

static bool can_join_pairs(const walk *w)
{
    const struct walk_axis *fastest = &w->axes[0];
    uint64_t all = fastest->extent | w->origins[WALK_MOVED] | w->origins[WALK_INDEXED] |
                   (uint64_t)w->indexed_stride;
    for (uint32_t axis = 1; axis < w->rank; axis++)
        all |= (uint64_t)(w->axes[axis].strides[WALK_MOVED] | w->axes[axis].strides[WALK_INDEXED]);
    return all % 2 == 0 && fastest->strides[WALK_MOVED] == 1 &&
           fastest->strides[WALK_INDEXED] == 1 && fastest->strides[WALK_KEYS] == 0;
}

void walk_join_elements(walk *w)
{
    for (; w->bytes < WIDEST_ELEMENT && can_join_pairs(w); w->bytes *= 2) {
        w->axes[0].extent /= 2;
        w->indexed_stride /= 2;
        for (size_t view = WALK_MOVED; view <= WALK_INDEXED; view++) {
            w->origins[view] /= 2;
            for (uint32_t axis = 1; axis < w->rank; axis++)
                w->axes[axis].strides[view] /= 2;
        }
    }
}

void walk_split_elements(walk *w)
{
    for (uint32_t axis = w->rank++; axis > 0; axis--) {
        w->axes[axis] = w->axes[axis - 1];
        w->axes[axis].strides[WALK_MOVED] *= 2;
        w->axes[axis].strides[WALK_INDEXED] *= 2;
    }
    w->axes[0] = (struct walk_axis){2, {[WALK_MOVED] = 1, [WALK_INDEXED] = 1}};
    w->origins[WALK_MOVED] *= 2;
    w->origins[WALK_INDEXED] *= 2;
    w->indexed_stride *= 2;
    w->bytes /= 2;
}

millrace_status walk_launch(const call *c, const walk *w, launch l)
{
    walk_push push = {.rank = (uint32_t)smaller(w->rank, PUSHED_AXES),
                      .indexed_length = (uint32_t)w->indexed_length,
                      .indexed_stride = (uint32_t)w->indexed_stride};
    push.point_count = (uint32_t)count_points(w, push.rank);
    for (uint32_t axis = 0; axis < push.rank; axis++) {
        push.axes[axis].extent = (uint32_t)w->axes[axis].extent;
        for (size_t view = 0; view < WALK_VIEWS; view++)
            push.axes[axis].strides[view] = (uint32_t)w->axes[axis].strides[view];
    }
    l.constants[0] = PORTABLE_THREADS;
    l.constants[1] = traits_loads(c->traits, ITEMS);
    l.workgroups = divide_up(push.point_count, (uint64_t)l.constants[0] * l.constants[1]);
    l.push = &push;
    l.push_size = sizeof push;

    /* Each point of any further axes takes a launch of its own. */
    for (uint64_t count = walk_count(w); push.earlier_points < count;
         push.earlier_points += push.point_count) {
        for (size_t view = 0; view < WALK_VIEWS; view++) {
            uint64_t rest = push.earlier_points / push.point_count, origin = w->origins[view];
            for (uint32_t axis = push.rank; axis < w->rank; rest /= w->axes[axis++].extent)
                origin += rest % w->axes[axis].extent * (uint64_t)w->axes[axis].strides[view];
            push.origins[view] = (uint32_t)origin;
        }
        TRY(call_launch(c, &l));
    }
    return MILLRACE_OK;
}
