/* Implements the op step, which calls a built-in kernel. To check one, its call is recorded into a
 * graph that is then abandoned: so the library's own refusals come before anything runs, and its
 * rules need no second copy here. */
#include "tools/cli/ops/op.h"

#include "tools/cli/steps/step.h"

#include <string.h>

static const op_kind *find_kind(const cJSON *subject)
{
    static const op_kind *const tables[] = {elementwise_ops, axis_ops, linear_ops, NULL};
    suggestion guess = {0};
    if (!field_text(subject, &guess.given))
        return NULL;
    for (const op_kind *const *table = tables; *table; table++) {
        for (const op_kind *kind = *table; kind->name; kind++) {
            if (strcmp(kind->name, guess.given) == 0)
                return kind;
            suggestion_offer(&guess, kind->name);
        }
    }
    failure_record(EXIT_BAD_INPUT, subject, "there is no op \"%s\"", guess.given);
    suggest(&guess);
    return NULL;
}

/* It has the buffer's size, and no contents. */
static bool create_stand_in(const plan *batch, named_buffer *buffer)
{
    return buffer->storage.handle.id ||
           succeeded(
               millrace_buffer_create(batch->device,
                                      MILLRACE_DESC(millrace_buffer_desc, .label = buffer->name,
                                                    .size = array_size(&buffer->first.values)),
                                      &buffer->storage.handle));
}

static bool destroy_stand_in(const plan *batch, named_buffer *buffer)
{
    (void)batch;
    millrace_buffer handle = buffer->storage.handle;
    buffer->storage.handle = (millrace_buffer){0};
    return !handle.id || succeeded(millrace_buffer_destroy(handle));
}

static bool for_each_buffer(const plan *batch, const op *work,
                            bool (*visit)(const plan *, named_buffer *))
{
    const view *views[] = {&work->out,         &work->x,       &work->y,
                           &work->a,           &work->b,       &work->values,
                           &work->weight,      &work->bias,    &work->out_values,
                           &work->row_starts,  &work->columns, &work->alpha.source,
                           &work->beta.source, &work->gate};
    size_t fixed = sizeof views / sizeof(const view *);
    for (size_t i = 0; i < fixed + work->input_count; i++) {
        const view *next = i < fixed ? views[i] : &work->inputs[i - fixed].source;
        if (next->buffer && !visit(batch, next->buffer))
            return false;
    }
    return true;
}

static bool record_and_abandon(plan *batch, const op *work)
{
    if ((!batch->rehearsals.id &&
         !succeeded(millrace_stream_create(batch->device, NULL, &batch->rehearsals))) ||
        !succeeded(millrace_graph_begin(batch->rehearsals)))
        return false;
    bool done = succeeded(work->kind->call(batch->rehearsals, work));
    millrace_status ended = millrace_graph_end(batch->rehearsals, NULL);
    return done && succeeded(ended);
}

static bool rehearse(plan *batch, const op *work)
{
    bool done = for_each_buffer(batch, work, create_stand_in) && record_and_abandon(batch, work);
    return for_each_buffer(batch, work, destroy_stand_in) && done;
}

static bool compile_op(plan *batch, const cJSON *subject, step *compiled)
{
    op *work = compiled->details;
    work->node = compiled->node;
    work->kind = find_kind(subject);
    return work->kind && field_check_keys(work->node, work->kind->keys) &&
           work->kind->compile(batch, work) && (!batch->device.id || rehearse(batch, work));
}

static bool run_op(execution *run, const step *compiled)
{
    const op *work = compiled->details;
    return succeeded(work->kind->call(step_stream(run, compiled), work));
}

const step_kind op_step = {KEYS("op", "out", "dtype", "stream", "x", "y", "a", "b", "alpha", "beta",
                                "expr", "inputs", "axis", "exclusive", "descending", "values",
                                "out_values", "bins", "low", "high", "weight", "bias", "epsilon",
                                "transpose_a", "transpose_b", "row_starts", "columns", "shape",
                                "seed", "counter", "mean", "deviation", "rms_norm", "norm_weight",
                                "norm_epsilon", "gate", "epilogue", "tf32"),
                           sizeof(op), compile_op, run_op, STEP_ON_DEVICE};
