/* Turns the other axes of two views into a batch of transforms, and cuts that into pieces. */
#include "kernels/fft/axis.h"

#include "kernels/elementwise/assign.h"
#include "kernels/fft/pass.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* A piece's scratch memory between two passes, unless one transform needs more. That is enough
     * work to hide the launches. */
    SCRATCH_BYTES = 256 << 20
};

enum {
    OUT,
    X,
    SIDE_COUNT
};

/* The work has the batch's axes, and then an axis for the points of each side, since the two sides
 * may hold different numbers of those. */
typedef struct axis_job {
    strided views[SIDE_COUNT];
    fft_form forms[SIDE_COUNT];
    uint32_t batch_rank;
    cut_work work;
    fft_transform transform;
} axis_job;

static uint32_t point_bytes(const fft_axis *axis)
{
    return 2 * dtype_bytes(axis->real_dtype);
}

millrace_status fft_check_axis(const call *c, const fft_axis *axis, const strided *out,
                               const strided *x)
{
    fft_limits limits = fft_limits_of(c->traits, axis->real_dtype);
    uint64_t bytes = saturating_product(fft_padded_size(&limits, axis->size), point_bytes(axis));
    uint64_t limit = c->traits->info.max_storage_binding;
    /* A piece may start anywhere, so its binding needs room to start before it. */
    bool is_whole = out->o.count == out->o.array.shape[axis->index] && !out->o.needs_cutting &&
                    !x->o.needs_cutting;
    if (!is_whole)
        bytes = saturating_sum(bytes, limit - operand_most_span(c->traits, MILLRACE_U8));
    if (bytes > limit)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "one transform along axis %u of %s needs a binding of %" PRIu64 " bytes; this "
                    "device's limit (max_storage_binding) is %" PRIu64,
                    axis->index, operand_describe(&x->o).text, bytes, limit);
    return MILLRACE_OK;
}

static fft_side side_of(const axis_job *job, uint32_t which, const piece *p)
{
    const cut_operand *cut = &job->work.operands[which];
    bool holds_pairs = job->forms[which == X ? OUT : X] == FFT_FORM_HALF_OF_PAIRS;
    uint32_t width = holds_pairs ? 2 : 1; /* of the kernel's elements, in the view's */
    fft_side side = {cut->o->arg, job->forms[which],
                     pieces_origin(cut, job->work.rank, p->extents) / width,
                     .step = cut->strides[job->batch_rank + which]};
    for (uint32_t axis = 0; axis < job->batch_rank; axis++)
        side.strides[axis] = cut->strides[job->batch_rank - 1 - axis] / width;
    return side;
}

static millrace_status launch_piece(call *c, void *context, const piece *p)
{
    const axis_job *job = context;
    fft_batch batch = {side_of(job, OUT, p), side_of(job, X, p), .rank = job->batch_rank};
    for (uint32_t axis = 0; axis < batch.rank; axis++)
        batch.extents[axis] = (uint32_t)p->extents[batch.rank - 1 - axis];
    return fft_launch(c, &job->transform, &batch);
}

/* Describes the work. Returns false if the kernel cannot take the views as they are, because the
 * batch has too many axes or one transform reaches over more than a binding. */
static bool describe_work(const call *c, const fft_axis *axis, axis_job *job)
{
    cut_work *work = &job->work;
    millrace_array batch = job->views[OUT].o.array;
    batch.shape[axis->index] = 1;
    strided_walk(work, batch.rank, batch.shape, (strided *[]){&job->views[OUT], &job->views[X]},
                 SIDE_COUNT);
    job->batch_rank = work->rank;
    if (job->batch_rank > FFT_BATCH_AXES)
        return false;

    bool is_cut =
        job->views[OUT].o.needs_cutting || job->views[X].o.needs_cutting || job->batch_rank > 0;
    for (uint32_t which = 0; which < SIDE_COUNT; which++) {
        const millrace_array *array = &job->views[which].o.array;
        uint64_t count = array->shape[axis->index];
        int64_t step = job->views[which].strides[axis->index];
        if (is_cut && (count - 1) * magnitude(step) >= operand_most_span(c->traits, array->dtype))
            return false;
        job->forms[which] = array->dtype == axis->real_dtype ? FFT_FORM_REAL
                            : count < axis->size             ? FFT_FORM_HALF
                                                             : FFT_FORM_COMPLEX;
        for (uint32_t side = 0; side < SIDE_COUNT; side++)
            work->operands[side].strides[work->rank] = side == which ? step : 0;
        work->whole_axes |= 1U << work->rank;
        work->extents[work->rank++] = count;
    }
    return true;
}

/* Tells whether, on either side, two transforms are nearer to each other than two points. */
static bool lies_across(const axis_job *job)
{
    for (uint32_t which = 0; which < SIDE_COUNT && job->batch_rank > 0; which++) {
        const int64_t *strides = job->work.operands[which].strides;
        uint64_t between = magnitude(strides[job->batch_rank - 1]);
        if (between > 0 && between < magnitude(strides[job->batch_rank + which]))
            return true;
    }
    return false;
}

/* Limits the pieces to what their scratch memory holds. Returns whether that cuts the batch. */
static bool limit_to_scratch(const call *c, const fft_axis *axis, axis_job *job)
{
    const fft_plan *plan = &job->transform.plan;
    if (plan->pass_count == 1)
        return false;
    uint64_t bytes = smaller(SCRATCH_BYTES, c->traits->info.max_storage_binding);
    uint64_t room = larger(1, bytes / point_bytes(axis) / plan->padded_size);
    bool cuts = false;
    for (uint32_t i = job->batch_rank; i-- > 0;) {
        job->work.most[i] = smaller(room, job->work.extents[i]);
        cuts = cuts || room < job->work.extents[i];
        room /= job->work.most[i];
    }
    return cuts;
}

/* Plans a real transform as a complex one of half the size, which halves the work. That takes real
 * points that can be loaded or stored in aligned pairs. Returns false if it cannot be done. */
static bool plan_pairs(const fft_limits *limits, const fft_axis *axis, axis_job *job)
{
    uint32_t real = job->forms[X] == FFT_FORM_REAL ? X : OUT, half = real == X ? OUT : X;
    const cut_operand *cut = &job->work.operands[real];
    uint64_t places = axis->size | cut->o->array.offset;
    for (uint32_t i = 0; i < job->batch_rank; i++)
        places |= magnitude(cut->strides[i]);
    if (job->forms[half] != FFT_FORM_HALF || cut->strides[job->batch_rank + real] != 1 ||
        places % 2)
        return false;

    fft_transform *t = &job->transform;
    t->size = (uint32_t)(axis->size / 2);
    fft_plan_make(&t->plan, limits, t->size, t->across);
    if (t->plan.padded_size > t->size ||
        (half == OUT && (t->plan.pass_count > 1 || t->plan.passes[0].radices[1] == 1)))
        return false;
    job->forms[real] = FFT_FORM_COMPLEX;
    job->forms[half] = FFT_FORM_HALF_OF_PAIRS;
    return true;
}

static millrace_status launch_work(call *c, const fft_axis *axis, axis_job *job)
{
    fft_transform *t = &job->transform;
    t->real_dtype = axis->real_dtype;
    t->is_inverse = axis->is_inverse;
    t->across = lies_across(job);
    t->scale = axis->scale;
    fft_limits limits = fft_limits_of(c->traits, axis->real_dtype);
    if (!plan_pairs(&limits, axis, job)) {
        t->size = (uint32_t)axis->size;
        fft_plan_make(&t->plan, &limits, t->size, t->across);
    }
    TRY(fft_prepare(c, t));
    if (limit_to_scratch(c, axis, job) || job->views[OUT].o.needs_cutting ||
        job->views[X].o.needs_cutting)
        return pieces_launch(c, &job->work, launch_piece, job);
    piece whole;
    memcpy(whole.extents, job->work.extents, sizeof whole.extents);
    return launch_piece(c, job, &whole);
}

static millrace_status move_axis_last(const call *c, const fft_axis *axis, strided *s)
{
    millrace_view view = strided_view(s);
    TRY(millrace_view_transpose(&view, (int32_t)axis->index, -1));
    return strided_init(s, c->traits, s->o.name, &view, ALL_DTYPES | ANY_SIZE);
}

/* Transforms copies that have the axis last and no gaps, which the kernel can always take. */
static millrace_status launch_on_copies(call *c, const fft_axis *axis, axis_job *job)
{
    strided out = job->views[OUT], x = job->views[X];
    TRY(move_axis_last(c, axis, &out));
    TRY(move_axis_last(c, axis, &x));
    TRY(assign_to_dense(c, &x, &job->views[X]));
    job->views[OUT] = out;
    if (!strided_is_dense(&out))
        TRY(strided_scratch(c, out.o.array.dtype, out.o.array.rank, out.o.array.shape,
                            &job->views[OUT]));
    fft_axis last = *axis;
    last.index = out.o.array.rank - 1;
    bool is_taken = describe_work(c, &last, job);
    INVARIANT(is_taken);
    TRY(launch_work(c, &last, job));
    return strided_is_dense(&out) ? MILLRACE_OK : assign_launch(c, &out, &job->views[OUT]);
}

millrace_status fft_along_axis(const call *c, const fft_axis *axis, const strided *out,
                               const strided *x)
{
    axis_job job; /* too large to clear on every call */
    job.views[OUT] = *out;
    job.views[X] = *x;
    /* The axis has its own scratch buffers, so that the next axis can use their memory again. */
    call own = *c;
    own.scratch_count = 0;
    millrace_status status = describe_work(c, axis, &job) ? launch_work(&own, axis, &job)
                                                          : launch_on_copies(&own, axis, &job);
    millrace_status ended = call_end(&own, MILLRACE_OK);
    return ended == MILLRACE_OK ? status : ended;
}
