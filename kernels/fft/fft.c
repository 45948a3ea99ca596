/* Implements millrace_fft. It checks the call, and transforms one axis after another. */
#include "kernels/elementwise/assign.h"
#include "kernels/fft/axis.h"
#include "runtime/base/desc.h"

#include <math.h>

enum {
    FFT_DTYPES = COMPLEX_DTYPES | DTYPE_BIT(MILLRACE_F32) | DTYPE_BIT(MILLRACE_F64) | ANY_SIZE
};

typedef struct fft_job {
    strided out, x;
    uint32_t axis_count;
    fft_axis axes[MILLRACE_MAX_RANK]; /* in the caller's order */
} fft_job;

static bool is_real(const strided *s)
{
    return !(DTYPE_BIT(s->o.array.dtype) & COMPLEX_DTYPES);
}

static uint32_t real_dtype_of(const strided *s)
{
    return dtype_of_parts(s->o.array.dtype);
}

static millrace_status read_desc(const millrace_fft_desc *given, millrace_fft_desc *desc)
{
    static const int32_t last_axis = -1;
    TRY(DESC_READ(millrace_fft_desc, given, desc));
    if (desc->flags & ~(uint32_t)MILLRACE_FFT_INVERSE)
        return FAIL_INVALID("the flags 0x%x are not all known", desc->flags);
    if (desc->norm > MILLRACE_FFT_NORM_FORWARD)
        return FAIL_INVALID("the norm %u is not a millrace_fft_norm", desc->norm);
    if (!desc->axes && desc->axis_count > 1)
        return FAIL_INVALID("`axis_count` is %zu, but `axes` is NULL", desc->axis_count);
    if (!desc->axes) {
        desc->axes = &last_axis;
        desc->axis_count = 1;
    }
    return MILLRACE_OK;
}

static double scale_for(const millrace_fft_desc *desc, uint64_t size)
{
    if (desc->norm == MILLRACE_FFT_NORM_ORTHO)
        return 1 / sqrt((double)size);
    bool is_inverse = desc->flags & MILLRACE_FFT_INVERSE;
    return is_inverse == (desc->norm == MILLRACE_FFT_NORM_BACKWARD) ? 1 / (double)size : 1;
}

static millrace_status read_axes(fft_job *job, const millrace_fft_desc *desc)
{
    const operand *sized = is_real(&job->out) ? &job->out.o : &job->x.o;
    int32_t rank = (int32_t)sized->array.rank;
    uint32_t seen = 0;
    for (job->axis_count = 0; job->axis_count < desc->axis_count; job->axis_count++) {
        int32_t named = desc->axes[job->axis_count];
        if (named < -rank || named >= rank)
            return FAIL_INVALID("%s has no axis %d", operand_describe(&job->x.o).text, named);
        uint32_t index = (uint32_t)(named < 0 ? named + rank : named);
        if (seen >> index & 1)
            return FAIL_INVALID("`axes` names axis %u of %s twice", index,
                                operand_describe(&job->x.o).text);
        seen |= 1U << index;
        uint64_t size = sized->array.shape[index];
        job->axes[job->axis_count] =
            (fft_axis){index, size, real_dtype_of(&job->x), desc->flags & MILLRACE_FFT_INVERSE,
                       scale_for(desc, larger(size, 1))};
    }
    return MILLRACE_OK;
}

static millrace_status check_shapes(const fft_job *job)
{
    const operand *out = &job->out.o, *x = &job->x.o;
    if (job->axis_count == 0 || is_real(&job->out) == is_real(&job->x))
        return operand_check_same_shape(out, x);
    const fft_axis *last = &job->axes[job->axis_count - 1];
    for (uint32_t axis = 0; axis < x->array.rank; axis++) {
        if (axis != last->index && out->array.shape[axis] != x->array.shape[axis])
            return FAIL_MISMATCH(out, x, "only the last of the transformed axes may differ");
    }
    uint64_t held = (is_real(&job->x) ? out : x)->array.shape[last->index];
    if (held == last->size / 2 + 1 || (held == last->size && (is_real(&job->x) || held == 0)))
        return MILLRACE_OK;
    return FAIL_MISMATCH(out, x,
                         is_real(&job->x) ? "n real points give n / 2 + 1 complex ones, or all n"
                                          : "n real points come from n / 2 + 1 complex ones");
}

static millrace_status check_job(const call *c, fft_job *job, const millrace_fft_desc *desc)
{
    const operand *out = &job->out.o, *x = &job->x.o;
    if (real_dtype_of(&job->out) != real_dtype_of(&job->x))
        return FAIL_MISMATCH(out, x, "they need the same precision; cast one of them");
    if (is_real(&job->out) && is_real(&job->x))
        return FAIL_MISMATCH(out, x, "at least one of them must be complex");
    if (out->array.rank != x->array.rank)
        return FAIL_MISMATCH(out, x, "they need the same number of axes");
    TRY(read_axes(job, desc));
    TRY(check_shapes(job));
    TRY(strided_check_no_overlap(&job->out, &job->x, out->array.dtype == x->array.dtype));
    for (uint32_t i = 0; i < job->axis_count && out->count > 0 && x->count > 0; i++)
        TRY(fft_check_axis(c, &job->axes[i], &job->out, &job->x));
    return MILLRACE_OK;
}

/* The transform of no real points has one term, which is an empty sum. */
static millrace_status write_zeros(call *c, const strided *out)
{
    static const double zero[2];
    millrace_buffer buffer;
    TRY(call_scratch_buffer(c, sizeof zero, zero, &buffer));
    millrace_view view = millrace_view_of(millrace_element(buffer, out->o.array.dtype, 0));
    strided zeros;
    TRY(strided_init(&zeros, c->traits, "scratch", &view, COMPLEX_DTYPES));
    return assign_launch(c, out, &zeros);
}

/* The last axis goes first, because it makes real points complex. */
static millrace_status transform_to_complex(const call *c, const fft_job *job)
{
    for (uint32_t i = job->axis_count; i-- > 0;)
        TRY(fft_along_axis(c, &job->axes[i], &job->out,
                           i == job->axis_count - 1 ? &job->x : &job->out));
    return MILLRACE_OK;
}

/* The last axis goes last. The others need room of their own, since x must stay as it is. */
static millrace_status transform_to_real(call *c, const fft_job *job)
{
    const millrace_array *x = &job->x.o.array;
    uint32_t last = job->axis_count - 1;
    strided between;
    if (last > 0)
        TRY(strided_scratch(c, x->dtype, x->rank, x->shape, &between));
    for (uint32_t i = 0; i <= last; i++)
        TRY(fft_along_axis(c, &job->axes[i], i == last ? &job->out : &between,
                           i == 0 ? &job->x : &between));
    return MILLRACE_OK;
}

static millrace_status fft(call *c, const millrace_view *out, const millrace_view *x,
                           const millrace_fft_desc *given)
{
    fft_job job;
    millrace_fft_desc desc;
    TRY(read_desc(given, &desc));
    TRY(strided_init(&job.x, c->traits, "x", x, FFT_DTYPES));
    TRY(strided_init_output(&job.out, c->traits, "out", out, FFT_DTYPES));
    TRY(check_job(c, &job, &desc));
    if (job.out.o.count == 0)
        return MILLRACE_OK;
    if (job.x.o.count == 0)
        return write_zeros(c, &job.out);
    if (job.axis_count == 0)
        return assign_launch(c, &job.out, &job.x);
    return is_real(&job.out) ? transform_to_real(c, &job) : transform_to_complex(c, &job);
}

millrace_status millrace_fft(millrace_stream stream, millrace_view out, millrace_view x,
                             const millrace_fft_desc *desc)
{
    call c;
    TRY(call_begin(&c, stream, "fft"));
    return call_end(&c, fft(&c, &out, &x, desc));
}
