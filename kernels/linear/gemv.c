/* Implements millrace_gemv, the product of a dense matrix and a vector.
 *
 * A team of threads shares the sums for four elements of y. If y is too short for its teams to fill
 * the device, the sums are also split into parts for different workgroups (split-K), and
 * gemv_finish.comp adds those up. */
#include "kernels/linear/output.h"
#include "kernels/linear/workgroup_size.h"
#include "kernels/map/epilogue.h"
#include "runtime/base/desc.h"

#include "kernels/linear/gemv.inc"
#include "kernels/linear/gemv_finish.inc"

enum {
    BLOCK = 4, /* the side of the blocks that gemv.comp reads the matrix in */
    /* With a transposed matrix, this many interleaved teams read 512 consecutive bytes of f32. */
    TRANSPOSED_TEAMS = 32,
    /* This many workgroups run at once on a compute unit, so no half-empty last wave follows. */
    WORKGROUPS_PER_UNIT = 4,
    /* A round is one block for each thread. A part of fewer rounds saves less time than the second
     * launch costs. */
    FEWEST_SPLIT_ROUNDS = 8,
    /* This keeps a thread far below a CPU driver's limit on loop iterations. */
    MOST_ROUNDS = 4096
};

typedef struct gemv_push {
    output_push out;
    uint32_t a_first, leading, x_first, x_count;
    uint32_t workgroups_per_part, part_length, parts;
} gemv_push;

typedef struct dense_product {
    matvec_output out;
    operand a, x;
    bool transposed;
    bound_epilogue epilogue;
} dense_product;

/* Returns how many threads share each sum. */
static uint32_t team_size(const call *c, const dense_product *p)
{
    uint32_t threads = workgroup_threads(c);
    uint64_t teams = divide_up(p->out.y.count, BLOCK), blocks = divide_up(p->x.count, BLOCK);
    if (p->transposed)
        return power_of_two_for(blocks, threads / power_of_two_for(teams, TRANSPOSED_TEAMS));
    /* If there is enough work to fill the device anyway, smaller teams with longer loops spend less
     * time adding up between threads. */
    bool fills_device = teams * blocks >=
                        (uint64_t)BLOCK * threads * WORKGROUPS_PER_UNIT * c->traits->compute_units;
    return fills_device ? power_of_two_for(blocks / BLOCK, threads / 2)
                        : power_of_two_for(blocks, threads);
}

/* Returns how many blocks a thread takes in one part, given that it would take `rounds` without a
 * split, in a launch of `workgroups`. */
static uint64_t rounds_per_part(const call *c, uint64_t rounds, uint64_t workgroups)
{
    uint64_t parts =
        larger(1, (uint64_t)WORKGROUPS_PER_UNIT * c->traits->compute_units / workgroups);
    parts = larger(1, smaller(parts, rounds / FEWEST_SPLIT_ROUNDS));
    return smaller(divide_up(rounds, parts), MOST_ROUNDS);
}

static millrace_status launch_finish(const call *c, const dense_product *p, const operand *partial,
                                     uint32_t parts)
{
    uint32_t threads = workgroup_threads(c), team = power_of_two_for(parts / 4, threads);
    struct {
        output_push out;
        uint32_t parts;
    } push = {p->out.push, parts};
    return epilogue_launch(c,
                           &(launch){
                               .shader = &gemv_finish_shader,
                               .dtype = p->a.array.dtype,
                               .constants = {threads, team},
                               .workgroups = divide_up(p->out.y.count, threads / team),
                               LAUNCH_ARGS(OUTPUT_ARGS(&p->out), partial->arg),
                               LAUNCH_PUSH(push),
                           },
                           &p->epilogue);
}

static millrace_status launch_product(call *c, const dense_product *p)
{
    uint32_t threads = workgroup_threads(c), team = team_size(c, p);
    uint64_t workgroups = divide_up(divide_up(p->out.y.count, BLOCK), threads / team);
    uint64_t round_length = (uint64_t)BLOCK * team, length = larger(1, p->x.count);
    uint64_t part_length =
        round_length * rounds_per_part(c, divide_up(length, round_length), workgroups);
    uint32_t parts = (uint32_t)divide_up(length, part_length);

    /* With one part there are no partial sums, and y stands in on their binding. */
    operand partial = p->out.y;
    if (parts > 1)
        TRY(call_scratch(c, dtype_widened(p->a.array.dtype), parts * p->out.y.count, &partial));
    gemv_push push = {
        p->out.push,          p->a.first,           (uint32_t)p->a.leading, p->x.first,
        (uint32_t)p->x.count, (uint32_t)workgroups, (uint32_t)part_length,  parts};
    TRY(epilogue_launch(
        c,
        &(launch){
            .shader = &gemv_shader,
            .dtype = p->a.array.dtype,
            .constants = {threads, team, p->transposed, (p->a.first | p->a.leading) % BLOCK == 0,
                          p->x.first % BLOCK == 0},
            .workgroups = workgroups * parts,
            LAUNCH_ARGS(OUTPUT_ARGS(&p->out), input_arg(&p->out, &p->a), input_arg(&p->out, &p->x),
                        partial.arg),
            LAUNCH_PUSH(push),
        },
        parts > 1 ? NULL : &p->epilogue));
    return parts > 1 ? launch_finish(c, p, &partial, parts) : MILLRACE_OK;
}

static millrace_status gemv(call *c, millrace_array y, millrace_scalar alpha, millrace_array a,
                            millrace_array x, millrace_scalar beta, const millrace_gemv_desc *desc)
{
    millrace_gemv_desc given;
    TRY(DESC_READ(millrace_gemv_desc, desc, &given));
    dense_product p = {.transposed = given.transpose_a != 0};
    TRY(operand_init_strided(&p.a, c->traits, "a", a, NUMBER_DTYPES, given.leading_a, 0));
    if (a.rank != 2)
        return FAIL_INVALID("%s is not one matrix; millrace_gemm takes batches",
                            operand_describe(&p.a).text);
    TRY(vector_init(&p.x, c->traits, "x", x, NUMBER_DTYPES));
    TRY(output_init(&p.out, c->traits, y, alpha, &p.a, &p.x, beta));
    if (p.x.count != a.shape[!p.transposed])
        return FAIL_MISMATCH(&p.x, &p.a,
                             "after any transpose, it needs an element for each column");
    if (p.out.y.count != a.shape[p.transposed])
        return FAIL_MISMATCH(&p.out.y, &p.a,
                             "after any transpose, it needs an element for each row");
    TRY(epilogue_bind(&p.epilogue, c->traits, &given.epilogue, &p.a, &p.out.y, false));
    return p.out.y.count == 0 ? MILLRACE_OK : launch_product(c, &p);
}

millrace_status millrace_gemv(millrace_stream stream, millrace_array y, millrace_scalar alpha,
                              millrace_array a, millrace_array x, millrace_scalar beta,
                              const millrace_gemv_desc *desc)
{
    call c;
    TRY(call_begin(&c, stream, "gemv"));
    return call_end(&c, gemv(&c, y, alpha, a, x, beta, desc));
}
