/* Implements millrace_reduce and millrace_dot.
 *
 * A team of threads reduces each line along the axis. A long axis is split into parts with a team
 * for each, and a second launch reduces their results. The split depends only on the shape and the
 * device, and so does the order of every addition.
 *
 * An array that is larger than a binding is cut into pieces. Where that cuts the axis, each piece
 * adds its parts to the same partial results, and the second launch follows the last of them. */
#include "kernels/common/pieces.h"
#include "kernels/reduce/team.h"

#include <inttypes.h>

#include "kernels/reduce/reduce.inc"

enum {
    OPERATION_DOT = MILLRACE_REDUCE_NORM + 1, /* DOT in team.glsl */
    LOADS_IN_FLIGHT = 4,                      /* vec4s that a thread loads before it uses one */
    FEWEST_PER_THREAD = 16,                   /* elements: one round of those loads */
    /* A thread takes at most this many elements of a part. That bounds the rounding error, and how
     * long the last workgroups run after the rest. */
    MOST_PER_THREAD = 128,
    /* This many teams read enough neighbouring elements to fill a memory transaction. */
    MOST_INTERLEAVED = 32,
    /* An array of up to this many elements gains more from busy compute units than from full
     * transactions. */
    SMALL_ARRAY = 1 << 22,
    /* A compute unit needs this many threads to hide the memory's latency. */
    BUSY_THREADS = 1024,
    /* A thread loads this many elements in the time that a second launch takes. */
    ONE_LAUNCH_LOADS = 128
};

/* The most memory for the partial results of pieces. */
#define MOST_PARTIAL_BYTES (64 * MIB)

/* The axes of the work that is cut into pieces. The reduced one is last, so that the pieces of one
 * result follow each other. */
enum {
    OUTER,
    INNER,
    LENGTH
};

/* What one launch of reduce.comp reads and writes. */
typedef enum reduction_pass {
    WHOLE_AXIS, /* from x to the output */
    TO_PARTS,   /* from x to a partial result for each part of the axis */
    FROM_PARTS  /* from the partial results to the output */
} reduction_pass;

/* x is seen as [outer, length, inner], and its middle axis is reduced. Only a dot product reads y;
 * otherwise x stands in on its binding. */
typedef struct reduction_job {
    operand out, x, y;
    uint32_t operation;
    uint64_t outer, length, inner; /* those of the current piece, if x is cut */
    uint64_t pitch;                /* elements of x from one index of the axis to the next */
    uint64_t first_index;          /* where the current piece starts on the axis */
    uint64_t part_length;
    operand partials;     /* each is a value and a tag, padded to the size of two values */
    uint64_t parts_done;  /* by the earlier pieces of the axis */
    uint64_t full_length; /* of the axis, in all its pieces */
} reduction_job;

static bool gives_index(uint32_t operation)
{
    return operation == MILLRACE_REDUCE_ARGMIN || operation == MILLRACE_REDUCE_ARGMAX;
}

static bool is_zero_when_empty(uint32_t operation)
{
    return operation == MILLRACE_REDUCE_SUM || operation == MILLRACE_REDUCE_NORM ||
           operation == OPERATION_DOT;
}

/* Tells whether `out` has the shape of x with the axes from `begin` up to `end` removed, or with a
 * 1 for each of them. */
static bool has_reduced_shape(const millrace_array *out, const millrace_array *x, uint32_t begin,
                              uint32_t end)
{
    bool keeps_axes = out->rank == x->rank;
    if (!keeps_axes && out->rank != x->rank - (end - begin))
        return false;
    for (uint32_t axis = 0, out_axis = 0; axis < x->rank; axis++) {
        bool reduced = axis >= begin && axis < end;
        if ((keeps_axes || !reduced) && out->shape[out_axis++] != (reduced ? 1 : x->shape[axis]))
            return false;
    }
    return true;
}

static millrace_status read_axis(reduction_job *job, int32_t axis)
{
    axis_split split;
    TRY(operand_split(&job->x, axis, &split));
    job->outer = split.outer;
    job->length = job->full_length = split.length;
    job->inner = job->pitch = split.inner;
    bool one_result = job->out.count == 1 && job->outer == 1 && job->inner == 1;
    if (!one_result && !has_reduced_shape(&job->out.array, &job->x.array, split.begin, split.end))
        return FAIL_MISMATCH(&job->out, &job->x,
                             "it needs that shape without the reduced axis, or with a 1 there");
    /* The kernel counts in 32 bits, even for an output of 64. */
    uint64_t most_index = job->out.array.dtype == MILLRACE_I32 ? INT32_MAX : UINT32_MAX;
    if (gives_index(job->operation) && job->length > most_index + 1)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "%s has %" PRIu64 " elements on that axis, but %s holds no index past %" PRIu64
                    "; reduce it as shorter rows",
                    operand_describe(&job->x).text, job->length, operand_describe(&job->out).text,
                    most_index);
    return MILLRACE_OK;
}

static uint64_t count_results(const reduction_job *job)
{
    return job->outer * job->inner;
}

static uint32_t team_interleave(const adapter_traits *traits, const reduction_job *job)
{
    bool leaves_units_idle =
        count_results(job) < (uint64_t)MOST_INTERLEAVED * traits->compute_units;
    bool spreads = leaves_units_idle && count_results(job) * job->length <= SMALL_ARRAY;
    return power_of_two_for(job->inner, spreads ? MOST_INTERLEAVED / 2 : MOST_INTERLEAVED);
}

static uint64_t busy_threads(const adapter_traits *traits)
{
    return (uint64_t)traits->compute_units * BUSY_THREADS;
}

/* Sizes `count` teams. They grow past the usual workgroup only if there are too few of them to keep
 * the device busy. */
static teams choose_teams(const adapter_traits *traits, const reduction_job *job, uint64_t count,
                          uint64_t wanted_size)
{
    uint32_t interleave = team_interleave(traits, job),
             usual = team_usual_threads(traits) / interleave;
    uint32_t limit =
        count * usual < busy_threads(traits) ? traits->most_threads / interleave : usual;
    return (teams){count, power_of_two_for(wanted_size, limit), interleave};
}

/* Returns how many elements of the axis one team takes. That is all of them if a second launch
 * would cost more than it saves. */
static uint64_t choose_part_length(const adapter_traits *traits, const reduction_job *job)
{
    /* A second input, or a tag beside each value, doubles the time that an element takes. */
    uint64_t cost = job->operation == OPERATION_DOT || job->operation == MILLRACE_REDUCE_NORM ||
                            gives_index(job->operation)
                        ? 2
                        : 1;
    uint64_t largest_team = choose_teams(traits, job, count_results(job), job->length).size;
    if (job->length * cost <= largest_team * ONE_LAUNCH_LOADS)
        return job->length;
    uint64_t per_thread =
        power_of_two_for(count_results(job) * job->length / busy_threads(traits), MOST_PER_THREAD);
    return larger(per_thread, FEWEST_PER_THREAD) *
           (team_usual_threads(traits) / team_interleave(traits, job));
}

static millrace_status launch_pass(const call *c, const reduction_job *job, reduction_pass pass)
{
    bool from_parts = pass == FROM_PARTS, to_parts = pass == TO_PARTS;
    const operand *to = to_parts ? &job->partials : &job->out;
    const operand *x = from_parts ? &job->partials : &job->x, *y = from_parts ? x : &job->y;
    uint64_t length = from_parts ? job->parts_done : job->length;
    uint64_t part_length = to_parts ? job->part_length : length;
    uint64_t pitch = from_parts ? job->inner : job->pitch, parts = divide_up(length, part_length);
    teams t =
        choose_teams(c->traits, job, count_results(job) * parts,
                     divide_up(part_length, from_parts ? LOADS_IN_FLIGHT : FEWEST_PER_THREAD));
    bool aligned = !from_parts && pitch == 1 && x->first % 4 == 0 && y->first % 4 == 0 &&
                   (job->outer == 1 || length % 4 == 0);
    bool long_index = gives_index(job->operation) && dtype_bytes(job->out.array.dtype) == 8;
    uint32_t push[] = {to_parts ? (uint32_t)(job->parts_done * job->inner) : to->first,
                       x->first,
                       y->first,
                       (uint32_t)t.count,
                       (uint32_t)length,
                       (uint32_t)job->inner,
                       (uint32_t)parts,
                       (uint32_t)part_length,
                       (uint32_t)pitch,
                       from_parts ? 0 : (uint32_t)job->first_index};
    return team_launch(c, t,
                       (launch){&reduce_shader, job->x.array.dtype,
                                .constants = {[TEAM_CONSTANTS] = job->operation,
                                              aligned,
                                              from_parts,
                                              to_parts,
                                              job->out.array.dtype != job->x.array.dtype,
                                              traits_loads(c->traits, LOADS_IN_FLIGHT),
                                              long_index},
                                LAUNCH_ARGS(to->arg, x->arg, y->arg), LAUNCH_PUSH(push)});
}

/* Reduces the current piece to partial results. After the axis's last piece, it reduces those. */
static millrace_status launch_parts(const call *c, reduction_job *job)
{
    if (job->first_index == 0)
        job->parts_done = 0;
    TRY(launch_pass(c, job, TO_PARTS));
    job->parts_done += divide_up(job->length, job->part_length);
    bool is_last = job->first_index + job->length == job->full_length;
    return is_last ? launch_pass(c, job, FROM_PARTS) : MILLRACE_OK;
}

static millrace_status make_partials(call *c, reduction_job *job, uint64_t count)
{
    return call_scratch(c, dtype_widened(job->x.array.dtype), 2 * count, &job->partials);
}

static millrace_status launch_whole_axis(call *c, reduction_job *job)
{
    job->part_length = choose_part_length(c->traits, job);
    uint64_t parts = divide_up(job->length, job->part_length);
    if (parts == 1)
        return launch_pass(c, job, WHOLE_AXIS);
    TRY(make_partials(c, job, parts * count_results(job)));
    return launch_parts(c, job);
}

static void set_extents(reduction_job *job, const uint64_t *extents)
{
    job->outer = extents[OUTER];
    job->inner = extents[INNER];
    job->length = extents[LENGTH];
}

static millrace_status launch_piece(call *c, void *context, const piece *p)
{
    reduction_job *job = context;
    set_extents(job, p->extents);
    job->first_index = p->start[LENGTH];
    return job->length == job->full_length ? launch_whole_axis(c, job) : launch_parts(c, job);
}

/* Makes the partial results that the pieces of an axis share, and gives each piece few enough
 * results for them to fit. */
static millrace_status share_partials(call *c, reduction_job *job, cut_work *work)
{
    uint64_t *most = work->most;
    set_extents(job, most);
    job->part_length = choose_part_length(c->traits, job);
    uint64_t parts =
        divide_up(job->full_length, most[LENGTH]) * divide_up(most[LENGTH], job->part_length);
    uint64_t room = smaller(MOST_PARTIAL_BYTES, c->traits->info.max_storage_binding) / 2 /
                    dtype_bytes(dtype_widened(job->x.array.dtype));
    most[INNER] = smaller(most[INNER], larger(room / parts, 1));
    return make_partials(c, job, parts * most[INNER]);
}

static millrace_status launch_in_pieces(call *c, reduction_job *job)
{
    int64_t inner = (int64_t)job->inner, matrix = (int64_t)job->length * inner;
    cut_work work = {3,
                     {job->outer, job->inner, job->length},
                     .operands = {{&job->x, {matrix, 1, inner}},
                                  {&job->y, {matrix, 1, inner}},
                                  {&job->out, {inner, 1, 0}}}};
    TRY(pieces_plan(c->traits, &work));
    if (work.most[LENGTH] < job->length)
        TRY(share_partials(c, job, &work));
    return pieces_launch(c, &work, launch_piece, job);
}

static millrace_status reduce_empty_axis(const call *c, const reduction_job *job)
{
    if (!is_zero_when_empty(job->operation))
        return FAIL_INVALID("%s has no elements on that axis, so none is the least or the greatest",
                            operand_describe(&job->x).text);
    const millrace_array *out = &job->out.array;
    uint64_t bytes = dtype_bytes(out->dtype);
    if (job->out.count == 0)
        return MILLRACE_OK;
    return millrace_fill(c->stream, out->buffer, out->offset * bytes, job->out.count * bytes,
                         &(uint64_t){0}, bytes);
}

static millrace_status run_job(call *c, reduction_job *job, millrace_array out, int32_t axis)
{
    bool is_index = gives_index(job->operation);
    TRY(operand_init(&job->out, c->traits, "out", out,
                     (is_index ? POSITION_DTYPES : NUMBER_DTYPES) | ANY_SIZE));
    if (!is_index)
        TRY(operand_check_result_dtype(&job->out, &job->x));
    TRY(read_axis(job, axis));
    TRY(operand_check_no_overlap(&job->out, &job->x, false));
    TRY(operand_check_no_overlap(&job->out, &job->y, false));
    if (job->length == 0)
        return reduce_empty_axis(c, job);
    if (job->out.count == 0)
        return MILLRACE_OK;
    bool needs_cutting = job->x.needs_cutting || job->y.needs_cutting || job->out.needs_cutting;
    return needs_cutting ? launch_in_pieces(c, job) : launch_whole_axis(c, job);
}

static millrace_status reduce(call *c, millrace_array out, uint32_t reduction, millrace_array x,
                              int32_t axis)
{
    if (reduction > MILLRACE_REDUCE_NORM)
        return FAIL_INVALID("%u is not a millrace_reduction", reduction);
    reduction_job job = {.operation = reduction};
    TRY(operand_init(&job.x, c->traits, "x", x,
                     (reduction == MILLRACE_REDUCE_NORM ? FLOAT_DTYPES : NUMBER_DTYPES) |
                         ANY_SIZE));
    job.y = job.x;
    return run_job(c, &job, out, axis);
}

static millrace_status dot(call *c, millrace_array out, millrace_array x, millrace_array y,
                           int32_t axis)
{
    reduction_job job = {.operation = OPERATION_DOT};
    TRY(operand_init(&job.x, c->traits, "x", x, NUMBER_DTYPES | ANY_SIZE));
    TRY(operand_init(&job.y, c->traits, "y", y, NUMBER_DTYPES | ANY_SIZE));
    TRY(operand_check_same_dtype(&job.x, &job.y));
    TRY(operand_check_same_shape(&job.x, &job.y));
    return run_job(c, &job, out, axis);
}

millrace_status millrace_reduce(millrace_stream stream, millrace_array out,
                                millrace_reduction reduction, millrace_array x, int32_t axis)
{
    call c;
    TRY(call_begin(&c, stream, "reduce"));
    return call_end(&c, reduce(&c, out, reduction, x, axis));
}

millrace_status millrace_dot(millrace_stream stream, millrace_array out, millrace_array x,
                             millrace_array y, int32_t axis)
{
    call c;
    TRY(call_begin(&c, stream, "dot"));
    return call_end(&c, dot(&c, out, x, y, axis));
}
