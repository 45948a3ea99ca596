/* Implements millrace_axpy and millrace_scale. They share axpy.comp, since a scaling is an axpy
 * that leaves out the output's old values. */
#include "kernels/common/scalar.h"
#include "kernels/elementwise/vec4s.h"

#include "kernels/elementwise/axpy.inc"

typedef struct axpy_job {
    operand out, x;
    bound_scalar alpha;
    bool adds;
} axpy_job;

static millrace_status launch_piece(call *c, void *context, const piece *p)
{
    const axpy_job *job = context;
    const operand *out = &job->out, *x = &job->x;
    struct {
        scalar_push alpha;
        uint32_t count, y_first, x_first;
    } push = {job->alpha.push, (uint32_t)p->extents[0], out->first, x->first};
    uint32_t vec4s_per_thread = choose_vec4s_per_thread(out);
    return call_launch(c,
                       &(launch){&axpy_shader, out->array.dtype,
                                 .constants = {ELEMENTWISE_THREADS, vec4s_per_thread, job->adds,
                                               vec4s_aligned(out, x)},
                                 .workgroups = elementwise_workgroups(out, vec4s_per_thread),
                                 LAUNCH_ARGS(out->arg, x->arg, job->alpha.arg), LAUNCH_PUSH(push)});
}

static millrace_status axpy(call *c, millrace_array out, millrace_scalar alpha, millrace_array x,
                            bool adds)
{
    axpy_job job;
    job.adds = adds;
    TRY(operand_init(&job.out, c->traits, adds ? "y" : "out", out, NUMBER_DTYPES | ANY_SIZE));
    TRY(operand_init(&job.x, c->traits, "x", x, NUMBER_DTYPES | ANY_SIZE));
    TRY(operand_check_same_dtype(&job.out, &job.x));
    TRY(operand_check_same_shape(&job.out, &job.x));
    TRY(operand_check_no_overlap(&job.out, &job.x, true));
    TRY(scalar_bind(&job.alpha, c->traits, "alpha", alpha, &job.x, &job.out));
    return elementwise_launch(c, &job.out, &job.x, launch_piece, &job);
}

millrace_status millrace_axpy(millrace_stream stream, millrace_array y, millrace_scalar alpha,
                              millrace_array x)
{
    call c;
    TRY(call_begin(&c, stream, "axpy"));
    return call_end(&c, axpy(&c, y, alpha, x, true));
}

millrace_status millrace_scale(millrace_stream stream, millrace_array out, millrace_scalar alpha,
                               millrace_array x)
{
    call c;
    TRY(call_begin(&c, stream, "scale"));
    return call_end(&c, axpy(&c, out, alpha, x, false));
}
