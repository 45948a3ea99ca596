/* Implements millrace_cast. One kernel, cast.comp, serves every pair of dtypes. */
#include "kernels/elementwise/vec4s.h"

#include "kernels/elementwise/cast.inc"

typedef struct cast_job {
    operand out, x;
} cast_job;

static millrace_status launch_piece(call *c, void *context, const piece *p)
{
    const cast_job *job = context;
    const operand *out = &job->out, *x = &job->x;
    uint32_t from_bits = 8 * dtype_bytes(x->array.dtype),
             to_bits = 8 * dtype_bytes(out->array.dtype);
    uint32_t vec4s_per_thread = choose_vec4s_per_thread(from_bits > to_bits ? x : out);
    uint32_t push[] = {(uint32_t)p->extents[0], out->first, x->first};
    /* Choose the variant that asks the least of the device: 8-bit and 16-bit storage are each
     * needed only if one of the two dtypes has that size. */
    return call_launch(
        c, &(launch){&cast_shader, from_bits == 8 || to_bits == 8 ? MILLRACE_U8 : MILLRACE_U32,
                     .option = from_bits == 16 || to_bits == 16,
                     .constants = {ELEMENTWISE_THREADS, vec4s_per_thread, x->array.dtype,
                                   out->array.dtype, from_bits, to_bits, vec4s_aligned(out, x)},
                     .workgroups = elementwise_workgroups(out, vec4s_per_thread),
                     LAUNCH_ARGS(out->arg, x->arg), LAUNCH_PUSH(push)});
}

static millrace_status cast(call *c, millrace_array out, millrace_array x)
{
    cast_job job;
    TRY(operand_init(&job.out, c->traits, "out", out, ALL_DTYPES | ANY_SIZE));
    TRY(operand_init(&job.x, c->traits, "x", x, ALL_DTYPES | ANY_SIZE));
    TRY(operand_check_same_shape(&job.out, &job.x));
    TRY(operand_check_no_overlap(&job.out, &job.x, true));
    return elementwise_launch(c, &job.out, &job.x, launch_piece, &job);
}

millrace_status millrace_cast(millrace_stream stream, millrace_array out, millrace_array x)
{
    call c;
    TRY(call_begin(&c, stream, "cast"));
    return call_end(&c, cast(&c, out, x));
}
