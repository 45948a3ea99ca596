/* Implements millrace_spmv, the product of a sparse matrix in CSR form and a vector, and
 * millrace_spmv_dot.
 *
 * It is one launch with no analysis before it, so all that the host knows of the rows is their mean
 * length. That sets how many threads share a row. The kernel itself deals with rows that are much
 * longer. Only a matrix with more entries than fit in a binding takes a launch for each piece of
 * them.
 */
#include "kernels/common/pieces.h"
#include "kernels/common/tally.h"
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
    uint32_t w_first, dot_first, dot_is_wide;
} spmv_push;

typedef struct sparse_product {
    matvec_output out;
    operand row_starts, columns, values, x;
    uint32_t team_size;
    matvec_output sums; /* where the pieces add up their sums, if there are several */
    operand w, dot;
    millrace_arg tally; /* its size is 0 unless the launch also makes the dot product */
} sparse_product;

static uint64_t count_workgroups(const call *c, const sparse_product *p)
{
    return divide_up(p->out.y.count, workgroup_threads(c) / p->team_size);
}

static millrace_status launch_rows(const call *c, const sparse_product *p, const matvec_output *out,
                                   uint64_t earlier_entries)
{
    /* If x is empty, every column is out of range, so the kernel is told of no entries. */
    uint64_t entries = p->x.count ? p->values.count : 0;
    uint32_t threads = workgroup_threads(c), team = p->team_size;
    spmv_push push = {output_push_of(out),
                      p->row_starts.first,
                      p->columns.first,
                      p->values.first,
                      (uint32_t)earlier_entries,
                      (uint32_t)entries,
                      p->x.first,
                      .x_count = (uint32_t)p->x.count};
    millrace_arg args[] = {
        OUTPUT_ARGS(out),           p->row_starts.arg,     input_arg(out, &p->columns),
        input_arg(out, &p->values), input_arg(out, &p->x), p->tally};
    bool with_dot = p->tally.size > 0;
    if (with_dot) {
        args[1] = p->w.arg;
        args[2] = p->dot.arg;
        push.w_first = p->w.first;
        push.dot_first = p->dot.first;
        push.dot_is_wide = p->dot.array.dtype != out->dtype;
    }
    return call_launch(c,
                       &(launch){
                           .shader = &spmv_shader,
                           .dtype = p->values.array.dtype,
                           .option = with_dot,
                           .constants = {threads, team, traits_loads(c->traits, ENTRIES_IN_FLIGHT)},
                           .workgroups = count_workgroups(c, p),
                           .args = args,
                           .arg_count = COUNT_OF(args) - !with_dot,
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
    if (p->out.y.count == 0)
        return MILLRACE_OK;
    if (!p->values.needs_cutting && !p->columns.needs_cutting)
        return launch_rows(c, p, &p->out, 0);
    TRY(call_scratch(c, dtype_widened(p->out.dtype), p->out.y.count, &p->sums.y));
    TRY(output_init(&p->sums, c->traits, millrace_number(1), &p->values, &p->x,
                    millrace_number(0)));
    cut_work work = {1, {p->values.count}, .operands = {{&p->values, {1}}, {&p->columns, {1}}}};
    TRY(pieces_launch(c, &work, add_piece, p));
    return output_finish(c, &p->out, &p->sums.y, 1, NULL);
}

static millrace_status prepare(const call *c, sparse_product *p, millrace_array y,
                               millrace_scalar alpha, const millrace_csr *a, millrace_array x,
                               millrace_scalar beta)
{
    if (!a)
        return FAIL_INVALID("`a` is NULL");
    p->tally.size = 0;
    TRY(vector_init(&p->row_starts, c->traits, "row_starts", a->row_starts, INDEX_DTYPES));
    TRY(vector_init(&p->columns, c->traits, "columns", a->columns, INDEX_DTYPES | ANY_SIZE));
    TRY(vector_init(&p->values, c->traits, "values", a->values, NUMBER_DTYPES | ANY_SIZE));
    TRY(vector_init(&p->x, c->traits, "x", x, NUMBER_DTYPES));
    TRY(operand_check_same_dtype(&p->values, &p->x));
    TRY(vector_init(&p->out.y, c->traits, "y", y, NUMBER_DTYPES));
    TRY(output_init(&p->out, c->traits, alpha, &p->values, &p->x, beta));
    TRY(operand_check_same_shape(&p->columns, &p->values));
    if (p->values.count > UINT32_MAX)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE, "%s has more entries than `row_starts` can count",
                    operand_describe(&p->values).text);
    if (p->row_starts.count != p->out.y.count + 1)
        return FAIL_MISMATCH(&p->row_starts, &p->out.y,
                             "it needs one element more than there are rows");
    TRY(operand_check_no_overlap(&p->out.y, &p->row_starts, false));
    TRY(operand_check_no_overlap(&p->out.y, &p->columns, false));
    uint64_t mean = divide_up(p->values.count, larger(p->out.y.count, 1));
    /* In a row of the mean length, a thread gets an entry less than it could load at once. That
     * leaves room for rows above the mean. */
    uint64_t mean_entries = larger(traits_loads(c->traits, ENTRIES_IN_FLIGHT) - 1, 1);
    p->team_size = power_of_two_for(divide_up(mean, mean_entries), workgroup_threads(c));
    return MILLRACE_OK;
}

millrace_status millrace_spmv(millrace_stream stream, millrace_array y, millrace_scalar alpha,
                              const millrace_csr *a, millrace_array x, millrace_scalar beta)
{
    call c;
    sparse_product p;
    TRY(call_begin(&c, stream, "spmv"));
    millrace_status status = prepare(&c, &p, y, alpha, a, x, beta);
    return call_end(&c, status == MILLRACE_OK ? launch_product(&c, &p) : status);
}

static millrace_status check_dot(const call *c, sparse_product *p, millrace_array dot,
                                 millrace_array w)
{
    TRY(vector_init(&p->w, c->traits, "w", w, NUMBER_DTYPES));
    TRY(operand_init(&p->dot, c->traits, "dot", dot, NUMBER_DTYPES));
    TRY(operand_check_same_dtype(&p->out.y, &p->values));
    TRY(operand_check_same_dtype(&p->w, &p->out.y));
    TRY(operand_check_same_shape(&p->w, &p->out.y));
    TRY(operand_check_result_dtype(&p->dot, &p->w));
    if (p->dot.count != 1)
        return FAIL_MISMATCH(&p->dot, &p->w, "a dot product has one element");
    const operand *others[] = {&p->out.y, &p->w, &p->x, &p->values, &p->columns, &p->row_starts};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        TRY(operand_check_no_overlap(&p->dot, others[i], false));
    return operand_check_no_overlap(&p->out.y, &p->w, false);
}

static millrace_status spmv_dot(call *c, millrace_array y, millrace_array dot,
                                const millrace_csr *a, millrace_array x, millrace_array w)
{
    sparse_product p;
    TRY(prepare(c, &p, y, millrace_number(1), a, x, millrace_number(0)));
    TRY(check_dot(c, &p, dot, w));
    if (p.values.needs_cutting || p.columns.needs_cutting || p.out.y.count == 0 ||
        !c->traits->workgroups_share_memory) {
        TRY(launch_product(c, &p));
        return millrace_dot(c->stream, dot, y, w, MILLRACE_ALL_AXES);
    }
    TRY(tally_create(c, 1, count_workgroups(c, &p), dtype_bytes(dtype_widened(y.dtype)), &p.tally));
    return launch_rows(c, &p, &p.out, 0);
}

millrace_status millrace_spmv_dot(millrace_stream stream, millrace_array y, millrace_array dot,
                                  const millrace_csr *a, millrace_array x, millrace_array w)
{
    call c;
    TRY(call_begin(&c, stream, "spmv_dot"));
    return call_end(&c, spmv_dot(&c, y, dot, a, x, w));
}
