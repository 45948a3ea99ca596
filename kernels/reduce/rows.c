/* Implements millrace_softmax, millrace_layer_norm and millrace_rms_norm, which all run rows.glsl.
 * A row that fits in one team's registers takes one launch, and a longer row takes two or three. */
#include "kernels/common/pieces.h"
#include "kernels/common/scalar.h"
#include "kernels/reduce/team.h"

#include "kernels/reduce/rows.inc"
#include "kernels/reduce/rows_narrowing.inc"
#include "kernels/reduce/rows_native.inc"

/* This enum and the next match the constants in rows.glsl, which explains the phases. */
typedef enum row_kind {
    SOFTMAX,
    LAYER_NORM,
    RMS_NORM
} row_kind;
typedef enum row_phase {
    WHOLE,
    MEASURE,
    MERGE,
    APPLY,
    MERGE_AND_APPLY
} row_phase;

enum {
    /* With this many vec4s for each thread, enough loads are in flight to saturate the memory. */
    USUAL_VEC4S = 4,
    /* This many vec4s of 32-bit numbers take half the registers that a thread has in a large
     * workgroup. */
    MOST_VEC4S = 8,
    /* A short row gets up to this many threads, because a vec4 for each of them fills a memory
     * transaction. */
    SHORT_ROW_TEAM = 8,
    /* Up to this many elements, the time of a call is that of its waits, not of its bytes. */
    SMALL_ARRAY = 1 << 22,
    /* Up to this many, threads are to spare, so each takes fewer vec4s. */
    TINY_ARRAY = 1 << 18,
    SUMMARY_NUMBERS = 4 /* the members of `summary` in rows.glsl */
};

typedef struct rows_job {
    row_kind kind;
    operand out, x, weight, bias;
    bool has_weight, has_bias;
    uint32_t epsilon[2];
    uint32_t length, parts;
    uint32_t team_size, vec4s_per_thread;
} rows_job;

/* Checks the weight or the bias, which may be NULL. */
static millrace_status read_vector(const call *c, const rows_job *job, const char *name,
                                   const millrace_array *given, operand *vector)
{
    if (!given)
        return MILLRACE_OK;
    TRY(operand_init(vector, c->traits, name, *given, FLOAT_DTYPES));
    TRY(operand_check_same_dtype(vector, &job->x));
    if (given->rank != 1 || given->shape[0] != job->x.array.shape[job->x.array.rank - 1])
        return FAIL_MISMATCH(vector, &job->x, "it must be a vector as long as the last axis");
    return operand_check_no_overlap(&job->out, vector, false);
}

/* Sets the size of a team, the vec4s of each thread, and so how many parts a row has. */
static void choose_parts(const adapter_traits *traits, rows_job *job)
{
    uint64_t vec4s = divide_up(job->length, 4);
    uint64_t most_vec4s =
        traits_fit(traits, job->x.array.dtype == MILLRACE_F64 ? MOST_VEC4S / 2 : MOST_VEC4S);
    if (vec4s > most_vec4s * traits->most_threads) {
        job->team_size = team_usual_threads(traits);
        job->vec4s_per_thread = (uint32_t)smaller(USUAL_VEC4S, most_vec4s);
    } else {
        uint64_t each =
            smaller(job->x.count <= TINY_ARRAY ? USUAL_VEC4S / 2 : USUAL_VEC4S, most_vec4s);
        uint64_t wanted = larger(divide_up(vec4s, each), smaller(vec4s, SHORT_ROW_TEAM));
        job->team_size = power_of_two_for(wanted, traits->most_threads);
        job->vec4s_per_thread = (uint32_t)divide_up(vec4s, job->team_size);
    }
    job->parts = (uint32_t)divide_up(vec4s, (uint64_t)job->team_size * job->vec4s_per_thread);
}

static const embedded_shader *choose_shader(const adapter_traits *traits, const rows_job *job)
{
    if (job->out.array.dtype != job->x.array.dtype)
        return &rows_narrowing_shader;
    bool is_native = job->x.array.dtype == MILLRACE_F16 && traits->has_native_f16;
    return is_native ? &rows_native_shader : &rows_shader;
}

/* Launches one phase, which writes `to`. WHOLE and MEASURE read no `summaries`, and
 * pass x to stand in on that binding. */
static millrace_status launch_phase(const call *c, const rows_job *job, row_phase phase,
                                    const operand *to, const operand *summaries)
{
    uint64_t rows = job->x.count / job->length;
    teams t = {phase == MERGE ? rows : rows * job->parts, job->team_size, 1};
    /* x stands in for a weight or a bias that is not given. */
    const operand *weight = job->has_weight ? &job->weight : &job->x;
    const operand *bias = job->has_bias ? &job->bias : &job->x;
    bool aligned =
        (job->length | job->out.first | job->x.first | weight->first | bias->first) % 4 == 0;
    uint32_t push[] = {job->epsilon[0],   job->epsilon[1], job->out.first,
                       job->x.first,      weight->first,   bias->first,
                       (uint32_t)t.count, job->length,     job->parts};
    /* The weight and the bias each take as many registers as the row. */
    bool loads_early = phase == WHOLE && (job->has_weight || job->has_bias) &&
                       job->x.count <= SMALL_ARRAY &&
                       3 * job->vec4s_per_thread <= traits_fit(c->traits, 3 * USUAL_VEC4S) &&
                       job->x.array.dtype != MILLRACE_F64;
    return team_launch(
        c, t,
        (launch){choose_shader(c->traits, job), job->out.array.dtype,
                 .constants = {[TEAM_CONSTANTS] = job->kind,
                               phase,
                               job->vec4s_per_thread,
                               aligned,
                               job->has_weight,
                               job->has_bias,
                               job->team_size * job->vec4s_per_thread * 4,
                               loads_early,
                               c->traits->keeps_nan_unaided},
                 LAUNCH_ARGS(to->arg, job->x.arg, weight->arg, bias->arg, summaries->arg),
                 LAUNCH_PUSH(push)});
}

/* The operands say all that the kernels need to know of the piece. */
static millrace_status launch_rows(call *c, void *context, const piece *p)
{
    (void)p;
    rows_job *job = context;
    job->length = (uint32_t)job->x.array.shape[job->x.array.rank - 1];
    choose_parts(c->traits, job);
    if (job->parts == 1)
        return launch_phase(c, job, WHOLE, &job->out, &job->x);
    uint32_t dtype = dtype_widened(job->x.array.dtype);
    uint64_t numbers = job->x.count / job->length * SUMMARY_NUMBERS;
    operand of_parts, of_rows;
    TRY(call_scratch(c, dtype, numbers * job->parts, &of_parts));
    bool merges_apart = job->parts > job->team_size || job->x.count > SMALL_ARRAY;
    if (merges_apart)
        TRY(call_scratch(c, dtype, numbers, &of_rows));
    TRY(launch_phase(c, job, MEASURE, &of_parts, &job->x));
    if (!merges_apart)
        return launch_phase(c, job, MERGE_AND_APPLY, &job->out, &of_parts);
    TRY(launch_phase(c, job, MERGE, &of_rows, &of_parts));
    return launch_phase(c, job, APPLY, &job->out, &of_rows);
}

/* Large arrays are cut between rows, so a single row must fit in a binding. */
static millrace_status launch_in_pieces(call *c, rows_job *job)
{
    uint64_t length = job->x.array.shape[job->x.array.rank - 1];
    cut_work work = {
        2,
        {job->x.count / length, length},
        .whole_axes = 1 << 1,
        .operands = {{&job->x, {(int64_t)length, 1}}, {&job->out, {(int64_t)length, 1}}}};
    return pieces_launch(c, &work, launch_rows, job);
}

static millrace_status normalize(call *c, row_kind kind, millrace_array out, millrace_array x,
                                 const millrace_array *weight, const millrace_array *bias,
                                 double epsilon)
{
    rows_job job = {.kind = kind, .has_weight = weight != NULL, .has_bias = bias != NULL};
    TRY(operand_init(&job.x, c->traits, "x", x, FLOAT_DTYPES | ANY_SIZE));
    TRY(operand_init(&job.out, c->traits, "out", out, FLOAT_DTYPES | ANY_SIZE));
    if (x.rank == 0)
        return FAIL_INVALID("%s has no axis to work along", operand_describe(&job.x).text);
    if (out.dtype != x.dtype && dtype_widened(out.dtype) != x.dtype)
        return FAIL_MISMATCH(&job.out, &job.x, "it needs the same dtype, or f16 or bf16 for f32");
    TRY(operand_check_same_shape(&job.out, &job.x));
    TRY(operand_check_no_overlap(&job.out, &job.x, true));
    TRY(read_vector(c, &job, "weight", weight, &job.weight));
    TRY(read_vector(c, &job, "bias", bias, &job.bias));
    if (!(epsilon >= 0))
        return FAIL_INVALID("`epsilon` is %g, but must be 0 or more", epsilon);
    TRY(scalar_encode("epsilon", epsilon, x.dtype, job.epsilon));
    if (job.x.count == 0)
        return MILLRACE_OK;
    bool needs_cutting = job.x.needs_cutting || job.out.needs_cutting;
    return needs_cutting ? launch_in_pieces(c, &job) : launch_rows(c, &job, NULL);
}

millrace_status millrace_softmax(millrace_stream stream, millrace_array out, millrace_array x)
{
    call c;
    TRY(call_begin(&c, stream, "softmax"));
    return call_end(&c, normalize(&c, SOFTMAX, out, x, NULL, NULL, 0));
}

millrace_status millrace_layer_norm(millrace_stream stream, millrace_array out, millrace_array x,
                                    const millrace_array *weight, const millrace_array *bias,
                                    double epsilon)
{
    call c;
    TRY(call_begin(&c, stream, "layer_norm"));
    return call_end(&c, normalize(&c, LAYER_NORM, out, x, weight, bias, epsilon));
}

millrace_status millrace_rms_norm(millrace_stream stream, millrace_array out, millrace_array x,
                                  const millrace_array *weight, double epsilon)
{
    call c;
    TRY(call_begin(&c, stream, "rms_norm"));
    return call_end(&c, normalize(&c, RMS_NORM, out, x, weight, NULL, epsilon));
}
