/* Defines the map op, and works out the outputs of any op that is computed as a formula. */
#include "tools/cli/ops/op.h"

#include <string.h>

typedef struct result {
    const char *name;
    const cJSON *node; /* NULL for "out", which goes to the op's own view */
    view *place;
    op_result value;
} result;

typedef struct formula {
    const char *text;
    op_inputs inputs; /* with room for one more */
    result *results;
    size_t result_count;
    uint64_t sizes[MILLRACE_MAX_RANK];
    shape whole; /* what the formula runs over */
    /* These are filled in for each call. The variables are the inputs, and then the outputs. */
    millrace_variable *variables;
    millrace_map_input *map_inputs;
} formula;

/* ---- Shapes --------------------------------------------------------------------------------- */

static bool broadcast_inputs(formula *job)
{
    const op_scalar *inputs = job->inputs.each;
    uint64_t sizes[MILLRACE_MAX_RANK];
    shape pair;
    job->whole = (shape){.sizes = job->sizes};
    for (const op_scalar *input = inputs; input < inputs + job->inputs.count; input++) {
        for (const op_scalar *earlier = inputs; earlier < input; earlier++)
            if (!op_broadcast(&earlier->source.shape, &input->source.shape, sizes, &pair))
                return op_misfit(&input->source, &earlier->source, "the shapes do not broadcast");
        op_broadcast(&job->whole, &input->source.shape, job->sizes, &job->whole);
    }
    return true;
}

/* The library learns of the step's "shape" from one more input, which the formula does not read. */
static bool add_shape(op *work, const cJSON *node)
{
    static const int64_t no_strides[MILLRACE_MAX_RANK];
    formula *job = work->details;
    shape given;
    if (!field_shape(node, &work->batch->memory, &given))
        return false;
    if (given.rank > MILLRACE_MAX_RANK)
        return fail_at(node, "an op takes at most %d dimensions", MILLRACE_MAX_RANK);
    if (!op_broadcast(&job->whole, &given, job->sizes, &job->whole))
        return fail_at(node, "%s does not broadcast with the inputs, whose shape is %s",
                       shape_format(given).text, shape_format(job->whole).text);
    op_scalar *carrier = &job->inputs.each[job->inputs.count++];
    carrier->name = "_shape";
    if (!op_scratch(work, "shape", MILLRACE_U32, (shape){0}, &carrier->source))
        return false;
    carrier->source.shape = given;
    carrier->source.strides = no_strides;
    return true;
}

/* The inputs may broadcast further, to an output that is declared larger. */
static void grow_to_output(const op *work, const result *output)
{
    formula *job = work->details;
    uint64_t sizes[MILLRACE_MAX_RANK];
    view declared = {0};
    shape both;
    if (!output->value.is_reduced &&
        op_is_declared(work, output->node ? output->node : work->out_node, &declared) &&
        op_broadcast(&job->whole, &declared.shape, sizes, &both) &&
        shape_make(&work->batch->memory, both.sizes, both.rank, &both) &&
        both.count == declared.shape.count)
        job->whole = both;
}

static bool place_result(op *work, const result *output, shape wanted)
{
    return output->node
               ? op_output_at(work, output->node, output->value.dtype, wanted, output->place)
               : op_output(work, output->value.dtype, wanted);
}

/* The library reduces over the axes on which an output has a 1, whatever its buffer's shape is. */
static bool place_reduced(op *work, const result *output)
{
    const formula *job = work->details;
    const cJSON *node = field_find(work->node, "axis");
    op_axes axes = {0};
    bool keeps_axes = false;
    const view *first = &job->inputs.each[0].source;
    bool is_like_first = first->buffer && first->shape.rank == job->whole.rank;
    if (!op_flag(work, "keepdims", &keeps_axes) ||
        (node &&
         !op_read_axes(node, is_like_first ? first->buffer->name : "expr", job->whole, &axes)))
        return false;
    if (node && axes.count == 0)
        return field_mismatch(node, "at least one axis");
    uint32_t reduced = node ? 0 : UINT32_MAX;
    for (uint32_t i = 0; i < axes.count; i++)
        reduced |= 1U << axes.each[i];
    uint64_t kept_sizes[MILLRACE_MAX_RANK], rest_sizes[MILLRACE_MAX_RANK];
    shape kept = {.sizes = kept_sizes, .rank = job->whole.rank}, rest = {.sizes = rest_sizes};
    for (uint32_t axis = 0; axis < kept.rank; axis++) {
        kept_sizes[axis] = reduced >> axis & 1 ? 1 : job->whole.sizes[axis];
        if (!(reduced >> axis & 1))
            rest_sizes[rest.rank++] = kept_sizes[axis];
    }
    return (keeps_axes || place_result(work, output, rest)) && place_result(work, output, kept);
}

/* A value that does not vary along the reduced axes, such as a quotient of two scalars, may go to
 * a declared output that lacks them. The library judges whether it varies. */
static bool place_unreduced(op *work, const result *output, bool reduces)
{
    const formula *job = work->details;
    view declared = {0};
    uint64_t count = 1;
    for (uint32_t axis = 0; axis < job->whole.rank; axis++)
        count *= job->whole.sizes[axis];
    bool is_smaller =
        reduces && op_is_declared(work, output->node, &declared) && declared.shape.count < count;
    return place_result(work, output, is_smaller ? declared.shape : job->whole);
}

static bool place_results(op *work)
{
    formula *job = work->details;
    const cJSON *given = field_find(work->node, "shape"), *option = field_find(work->node, "axis");
    option = option ? option : field_find(work->node, "keepdims");
    if (!broadcast_inputs(job) || (given && !add_shape(work, given)))
        return false;
    bool reduces = false;
    for (const result *each = job->results; each < job->results + job->result_count; each++) {
        grow_to_output(work, each);
        reduces |= each->value.is_reduced;
    }
    if (option && !reduces)
        return fail_at(option,
                       "it is for a reduction, and no output of the formula comes from one");
    for (const result *each = job->results; each < job->results + job->result_count; each++)
        if (!(each->value.is_reduced ? place_reduced(work, each)
                                     : place_unreduced(work, each, reduces)))
            return false;
    return true;
}

/* ---- The op --------------------------------------------------------------------------------- */

static millrace_status call_evaluate(millrace_stream stream, const op *work)
{
    const formula *job = work->details;
    millrace_variable *outputs = job->variables + job->inputs.count;
    for (size_t i = 0; i < job->inputs.count; i++) {
        const op_scalar *input = &job->inputs.each[i];
        job->variables[i] = (millrace_variable){input->name, op_view(&input->source), input->value};
    }
    for (size_t i = 0; i < job->result_count; i++)
        outputs[i] =
            (millrace_variable){job->results[i].name, .view = op_view(job->results[i].place)};
    return millrace_evaluate(stream, outputs, job->result_count, job->text, job->variables,
                             job->inputs.count);
}

static millrace_status call_map(millrace_stream stream, const op *work)
{
    const formula *job = work->details;
    return millrace_map(stream, op_array(&work->out), job->text,
                        op_bind_inputs(job->inputs, job->map_inputs), job->inputs.count);
}

static const op_kind evaluation = {.call = call_evaluate, .layout = OP_STRIDED};

/* Gives the op the details of a formula. Its first result is "out". */
static bool start_formula(op *work, const char *text, op_inputs inputs, size_t most_results)
{
    arena *memory = &work->batch->memory;
    formula *job = work->details = ARENA_NEW(memory, formula);
    if (!job)
        return false;
    size_t most_inputs = inputs.count + 1;
    *job = (formula){text,
                     {arena_array(memory, most_inputs, sizeof *inputs.each), inputs.count},
                     arena_array(memory, most_results, sizeof *job->results),
                     .result_count = 1,
                     .variables =
                         arena_array(memory, most_inputs + most_results, sizeof *job->variables),
                     .map_inputs = arena_array(memory, most_inputs, sizeof *job->map_inputs)};
    if (!job->inputs.each || !job->results || !job->variables || !job->map_inputs)
        return false;
    memcpy(job->inputs.each, inputs.each, inputs.count * sizeof *inputs.each);
    job->results[0] = (result){"out", .place = &work->out};
    return true;
}

bool op_become_formula(op *work, const char *text, op_inputs inputs, const view *like)
{
    work->kind = &evaluation;
    if (!start_formula(work, text, inputs, 1))
        return false;
    const formula *job = work->details;
    if (like)
        job->results->value.dtype = like->dtype;
    return (like || op_formula_result(text, inputs, "out", &job->results->value)) &&
           place_results(work);
}

static bool read_outputs(op *work, const cJSON *outputs)
{
    formula *job = work->details;
    const cJSON *chosen;
    if (!field_one_of(work->node, KEYS("outputs", "out", "dtype"), &chosen) ||
        !field_object(outputs))
        return false;
    job->result_count = 0;
    FOR_EACH_CHILD (node, outputs) {
        if (field_is_remark(node))
            continue;
        result *next = &job->results[job->result_count++];
        *next = (result){node->string, node, .place = ARENA_NEW(&work->batch->memory, view)};
        if (!next->place || !op_formula_result(job->text, job->inputs, next->name, &next->value))
            return false;
    }
    return job->result_count || fail_at(outputs, "it names no output");
}

static bool compile_map(op *work)
{
    const cJSON *expression = field_require(work->node, "expr");
    const cJSON *outputs = field_find(work->node, "outputs");
    const char *text = NULL;
    op_inputs inputs = {0};
    if (!expression || !field_text(expression, &text) || !op_named_inputs(work, &inputs) ||
        !start_formula(work, text, inputs, (size_t)cJSON_GetArraySize(outputs) + 1))
        return false;
    if (!outputs && !op_require_out(work))
        return false;
    const formula *job = work->details;
    if (!(outputs ? read_outputs(work, outputs)
                  : op_map_result(work, text, inputs, &job->results->value)))
        return blame(expression);
    if (!place_results(work))
        return false;
    /* What millrace_map can take goes there, since only it has version 1's rules for integers. */
    if (outputs || job->results->value.is_reduced || work->out.strides ||
        op_any_is_strided(job->inputs))
        work->kind = &evaluation;
    return true;
}

static const op_kind kinds[] = {
    {"map", OP_KEYS("expr", "inputs", "outputs", "axis", "keepdims", "shape"), compile_map,
     call_map, .layout = OP_STRIDED},
    {0},
};

/* A formula makes its own details, since other ops can become one. */
const op_family formula_ops = {kinds, 0};
