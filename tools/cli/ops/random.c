/* Defines the ops that make random numbers. */
#include "tools/cli/ops/op.h"

typedef struct draw {
    uint64_t seed, first_position;
    view counter; /* with a buffer, it holds the position in place of `first_position` */
    double low, high, mean, deviation;
} draw;

static bool read_counter(op *work)
{
    draw *job = work->details;
    const cJSON *node = field_find(work->node, "counter");
    number position;
    /* In version 1 a number in quotes is a number here, even if a buffer has that name. */
    if (!op_is_place(work, node) ||
        (cJSON_IsString(node) && number_parse(node->valuestring, &position)))
        return field_count(node, &job->first_position);
    if (!op_output_at(work, node, MILLRACE_U64, (shape){0}, &job->counter))
        return false;
    return job->counter.dtype == MILLRACE_U64 ||
           fail_at(node, "\"%s\" is %s, but a counter is u64", job->counter.buffer->name,
                   dtype_describe(job->counter.dtype)->name);
}

static bool compile_random(op *work)
{
    draw *job = work->details;
    const cJSON *node = work->node;
    view out = {0};
    job->high = job->deviation = 1;
    return (op_is_declared(work, work->out_node, &out) || field_require(node, "shape")) &&
           field_shape(field_find(node, "shape"), &work->batch->memory, &out.shape) &&
           field_count(field_find(node, "seed"), &job->seed) && read_counter(work) &&
           op_real(work, "low", &job->low) && op_real(work, "high", &job->high) &&
           op_real(work, "mean", &job->mean) && op_real(work, "deviation", &job->deviation) &&
           op_output(work, MILLRACE_F32, out.shape);
}

static millrace_status call_uniform(millrace_stream stream, const op *work)
{
    const draw *job = work->details;
    millrace_array out = op_array(&work->out);
    if (job->counter.buffer)
        return millrace_random_uniform_next(stream, out, job->seed, op_array(&job->counter),
                                            job->low, job->high);
    return millrace_random_uniform(stream, out, job->seed, job->first_position, job->low,
                                   job->high);
}

static millrace_status call_normal(millrace_stream stream, const op *work)
{
    const draw *job = work->details;
    millrace_array out = op_array(&work->out);
    if (job->counter.buffer)
        return millrace_random_normal_next(stream, out, job->seed, op_array(&job->counter),
                                           job->mean, job->deviation);
    return millrace_random_normal(stream, out, job->seed, job->first_position, job->mean,
                                  job->deviation);
}

static const op_kind kinds[] = {
    {"random_uniform", OP_KEYS("shape", "seed", "counter", "low", "high"), compile_random,
     call_uniform, .layout = OP_DENSE},
    {"random_normal", OP_KEYS("shape", "seed", "counter", "mean", "deviation"), compile_random,
     call_normal, .layout = OP_DENSE},
    {0},
};

const op_family random_ops = {kinds, sizeof(draw)};
