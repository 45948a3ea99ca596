/* Implements millrace_spmv, the product of a sparse matrix in CSR form and a vector.
 *
 * It is one launch with no analysis before it, so all that the host knows of the rows is their mean
 * length. That sets how many threads share a row. The kernel itself deals with rows that are much
 * longer. Only a matrix with more entries than fit in a binding takes a launch for each piece of
 * them.
 */
#include "kernels/common/pieces.h"
#include "kernels/linear/output.h"
#include "kernels/linear/workgroup_size.h"

#include "kernels/linear/spmv.inc"

enum {
    /* A thread loads this many entries at once. So many f64 products for each thread fit in any
     * device's shared memory. */
    ENTRIES_IN_FLIGHT = 6
};

typedef struct spmv_push {
    output_push out;
    uint32_t starts_first, columns_first, values_first, earlier_entries, entries, x_first, x_count;
} spmv_push;

typedef struct sparse_product {
    matvec_output out;
    operand row_starts, columns, values, x;
    uint32_t team_size;
    matvec_output sums; /* where the pieces add up their sums, if there are several */
} sparse_product;

static millrace_status launch_rows(const call *c, const sparse_product *p, const matvec_output *out,
                                   uint64_t earlier_entries)
{
    /* If x is empty, every column is out of range, so the kernel is told of no entries. */
    uint64_t entries = p->x.count ? p->values.count : 0;
    uint32_t threads = workgroup_threads(c), team = p->team_size;
    spmv_push push = {output_push_of(out), p->row_starts.first,       p->columns.first,
                      p->values.first,     (uint32_t)earlier_entries, (uint32_t)entries,
                      p->x.first,          (uint32_t)p->x.count};
    return call_launch(
        c, &(launch){
               .shader = &spmv_shader,
               .dtype = p->values.array.dtype,
               .constants = {threads, team, traits_loads(c->traits, ENTRIES_IN_FLIGHT)},
               .workgroups = divide_up(out->y.count, threads / team),
               LAUNCH_ARGS(OUTPUT_ARGS(out), p->row_starts.arg, input_arg(out, &p->columns),
                           input_arg(out, &p->values), input_arg(out, &p->x)),
               LAUNCH_PUSH(push),
           });
}

static millrace_status add_piece(call *c, void *context, const piece *at)
{
    sparse_product *p = context;
    TRY(scalar_bind(&p->sums.beta, c->traits, "beta", millrace_number(at->start[0] > 0), &p->values,
                    &p->sums.y));
    return launch_rows(c, p, &p->sums, at->start[0]);
}

static millrace_status launch_product(call *c, sparse_product *p)
{
    uint64_t mean = divide_up(p->values.count, p->out.y.count);
    /* In a row of the mean length, a thread gets an entry less than it could load at once. That
     * leaves room for rows above the mean. */
    uint64_t mean_entries = larger(traits_loads(c->traits, ENTRIES_IN_FLIGHT) - 1, 1);
    p->team_size = power_of_two_for(divide_up(mean, mean_entries), workgroup_threads(c));
    if (!p->values.needs_cutting && !p->columns.needs_cutting)
        return launch_rows(c, p, &p->out, 0);
    TRY(call_scratch(c, dtype_widened(p->out.dtype), p->out.y.count, &p->sums.y));
    TRY(output_init(&p->sums, c->traits, millrace_number(1), &p->values, &p->x,
                    millrace_number(0)));
    cut_work work = {1, {p->values.count}, .operands = {{&p->values, {1}}, {&p->columns, {1}}}};
    TRY(pieces_launch(c, &work, add_piece, p));
    return output_finish(c, &p->out, &p->sums.y, 1, NULL);
}

static millrace_status spmv(call *c, millrace_array y, millrace_scalar alpha, const millrace_csr *a,
                            millrace_array x, millrace_scalar beta)
{
    if (!a)
        return FAIL_INVALID("`a` is NULL");
    sparse_product p;
    TRY(vector_init(&p.row_starts, c->traits, "row_starts", a->row_starts, INDEX_DTYPES));
    TRY(vector_init(&p.columns, c->traits, "columns", a->columns, INDEX_DTYPES | ANY_SIZE));
    TRY(vector_init(&p.values, c->traits, "values", a->values, NUMBER_DTYPES | ANY_SIZE));
    TRY(vector_init(&p.x, c->traits, "x", x, NUMBER_DTYPES));
    TRY(operand_check_same_dtype(&p.values, &p.x));
    TRY(vector_init(&p.out.y, c->traits, "y", y, NUMBER_DTYPES));
    TRY(output_init(&p.out, c->traits, alpha, &p.values, &p.x, beta));
    TRY(operand_check_same_shape(&p.columns, &p.values));
    if (p.values.count > UINT32_MAX)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE, "%s has more entries than `row_starts` can count",
                    operand_describe(&p.values).text);
    if (p.row_starts.count != p.out.y.count + 1)
        return FAIL_MISMATCH(&p.row_starts, &p.out.y,
                             "it needs one element more than there are rows");
    TRY(operand_check_no_overlap(&p.out.y, &p.row_starts, false));
    TRY(operand_check_no_overlap(&p.out.y, &p.columns, false));
    return p.out.y.count == 0 ? MILLRACE_OK : launch_product(c, &p);
}

millrace_status millrace_spmv(millrace_stream stream, millrace_array y, millrace_scalar alpha,
                              const millrace_csr *a, millrace_array x, millrace_scalar beta)
{
    call c;
    TRY(call_begin(&c, stream, "spmv"));
    return call_end(&c, spmv(&c, y, alpha, a, x, beta));
}
