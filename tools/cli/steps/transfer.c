/* The copy and fill steps. A copy moves bytes, so it is refused wherever that would change values.
 */
#include "tools/cli/steps/step.h"

typedef struct copy {
    view from, to;
} copy;

typedef struct fill {
    view target;
    char element[LARGEST_ELEMENT];
} fill;

static bool compile_copy(plan *batch, const cJSON *subject, step *compiled)
{
    copy *work = compiled->details;
    const view *from = &work->from, *to = &work->to;
    if (!view_compile(batch, subject, &work->from) ||
        !view_compile(batch, field_require(compiled->node, "to"), &work->to))
        return false;
    if (from->dtype != to->dtype || from->size != to->size)
        return fail("cannot copy %s %s of \"%s\" to %s %s of \"%s\"; the dtypes and the counts "
                    "must agree",
                    dtype_describe(from->dtype)->name, shape_format(from->shape).text,
                    from->buffer->name, dtype_describe(to->dtype)->name,
                    shape_format(to->shape).text, to->buffer->name);
    if (from->buffer == to->buffer && from->offset < to->offset + to->size &&
        to->offset < from->offset + from->size)
        return fail("the two parts of \"%s\" overlap; copy through another buffer",
                    from->buffer->name);
    return true;
}

static bool run_copy(execution *run, const step *compiled)
{
    const copy *work = compiled->details;
    return succeeded(millrace_copy(step_stream(run, compiled), work->to.buffer->storage.handle,
                                   work->to.offset, work->from.buffer->storage.handle,
                                   work->from.offset, work->from.size));
}

static bool compile_fill(plan *batch, const cJSON *subject, step *compiled)
{
    fill *work = compiled->details;
    const cJSON *value = field_require(compiled->node, "value");
    return value && view_compile(batch, subject, &work->target) &&
           field_element(value, work->target.dtype, work->element);
}

static bool run_fill(execution *run, const step *compiled)
{
    const fill *work = compiled->details;
    const view *target = &work->target;
    return succeeded(millrace_fill(step_stream(run, compiled), target->buffer->storage.handle,
                                   target->offset, target->size, work->element,
                                   dtype_size(target->dtype)));
}

const step_kind copy_step = {KEYS("copy", "to", "stream"), sizeof(copy), compile_copy, run_copy,
                             STEP_ON_DEVICE};
const step_kind fill_step = {KEYS("fill", "value", "stream"), sizeof(fill), compile_fill, run_fill,
                             STEP_ON_DEVICE};
