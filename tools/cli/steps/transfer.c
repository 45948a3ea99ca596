/* The copy and fill steps. A copy moves bytes, so it is refused wherever that would change values.
 */
#include "tools/cli/plan/images.h"
#include "tools/cli/steps/step.h"

typedef struct copy {
    view from, to;
} copy;

typedef struct fill {
    view target;
    pattern value;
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
    if (from->buffer->is_image && to->buffer->is_image &&
        (from->shape.rank != to->shape.rank ||
         !image_forms_match(&from->buffer->form, &to->buffer->form)))
        return fail("the images \"%s\" and \"%s\" differ in shape; copy through a buffer",
                    from->buffer->name, to->buffer->name);
    uint32_t texel_size = from->buffer->first.texel.texel_size | to->buffer->first.texel.texel_size;
    if (texel_size && (from->offset + to->offset) % texel_size)
        return fail("the view must start at a whole texel, a multiple of %u bytes", texel_size);
    if (from->buffer == to->buffer && from->offset < to->offset + to->size &&
        to->offset < from->offset + from->size)
        return fail("the two parts of \"%s\" overlap; copy through another buffer",
                    from->buffer->name);
    return true;
}

static bool run_copy(execution *run, const step *compiled)
{
    const copy *work = compiled->details;
    const buffer_storage *from = &work->from.buffer->storage, *to = &work->to.buffer->storage;
    millrace_stream stream = step_stream(run, compiled);
    if (from->image.id && to->image.id)
        return succeeded(millrace_copy_image(stream, to->image, NULL, from->image, NULL));
    if (from->image.id)
        return succeeded(
            millrace_copy_from_image(stream, to->handle, work->to.offset, NULL, from->image, NULL));
    if (to->image.id)
        return succeeded(
            millrace_copy_to_image(stream, to->image, NULL, from->handle, work->from.offset, NULL));
    return succeeded(millrace_copy(stream, to->handle, work->to.offset, from->handle,
                                   work->from.offset, work->from.size));
}

static bool compile_fill(plan *batch, const cJSON *subject, step *compiled)
{
    fill *work = compiled->details;
    const cJSON *value = field_require(compiled->node, "value");
    if (!value || !view_compile(batch, subject, &work->target))
        return false;
    work->target.buffer->keeps_staging = true;
    return pattern_compile(value, &work->target.buffer->first, &work->value);
}

static bool run_fill(execution *run, const step *compiled)
{
    const fill *work = compiled->details;
    const named_buffer *target = work->target.buffer;
    millrace_stream stream = step_stream(run, compiled);
    millrace_buffer filled = target->is_image ? target->staging : target->storage.handle;
    return succeeded(millrace_fill(stream, filled, work->target.offset, work->target.size,
                                   work->value.data, work->value.size)) &&
           (!target->is_image || succeeded(millrace_copy_to_image(stream, target->storage.image,
                                                                  NULL, filled, 0, NULL)));
}

const step_kind copy_step = {KEYS("copy", "to", "stream"), sizeof(copy), compile_copy, run_copy,
                             STEP_ON_DEVICE};
const step_kind fill_step = {KEYS("fill", "value", "stream"), sizeof(fill), compile_fill, run_fill,
                             STEP_ON_DEVICE};
