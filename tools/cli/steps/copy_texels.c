/* Implements the copy_texels step, which copies a region of an image bit for bit. All that the
 * library would refuse is refused here, before anything has run. */
#include "runtime/base/arithmetic.h"
#include "tools/cli/steps/step.h"

#include <inttypes.h>

typedef struct side {
    view place;
    millrace_region box; /* of an image */
} side;

typedef struct texel_copy {
    side from, to;
    millrace_layout layout;
} texel_copy;

static bool read_side(plan *batch, const cJSON *place, const cJSON *region, side *read)
{
    if (!view_compile(batch, place, &read->place))
        return false;
    const named_buffer *image = read->place.buffer;
    if (!image->is_image)
        return !region || fail_at(region, "\"%s\" is a buffer, which has no regions", image->name);
    const millrace_image_desc *desc = &image->form.desc;
    const uint32_t sizes[3] = {desc->width, larger(desc->height, 1),
                               larger(larger(desc->depth, desc->layers), 1)};
    uint32_t box[6] = {0, 0, 0, sizes[0], sizes[1], sizes[2]}, *next = box;
    if (region && (!cJSON_IsArray(region) || cJSON_GetArraySize(region) != 6))
        return field_mismatch(region, "[x, y, z, width, height, depth]");
    FOR_EACH_CHILD (item, region)
        if (!field_element(item, MILLRACE_U32, next++))
            return false;
    for (int axis = 0; axis < 3; axis++)
        if (box[axis + 3] == 0 || (uint64_t)box[axis] + box[axis + 3] > sizes[axis])
            return fail_at(region, "the region is empty or outside \"%s\", which is %u x %u x %u",
                           image->name, sizes[0], sizes[1], sizes[2]);
    read->box = (millrace_region){box[0], box[1], box[2], box[3], box[4], box[5]};
    return true;
}

static bool read_layout(const cJSON *node, const side *image, const view *memory,
                        millrace_layout *layout)
{
    uint32_t texel_size = image->place.buffer->first.texel.texel_size;
    millrace_region box = image->box;
    uint64_t row_size = (uint64_t)box.width * texel_size, rows, slices, span;
    layout->row_pitch = row_size;
    if (!field_count(field_find(node, "row_pitch"), &layout->row_pitch))
        return false;
    layout->slice_pitch = layout->row_pitch * box.height;
    if (!field_count(field_find(node, "slice_pitch"), &layout->slice_pitch))
        return false;
    if ((memory->offset | layout->row_pitch | layout->slice_pitch) % texel_size)
        return fail("the view's start and the pitches must be multiples of a texel's %u bytes",
                    texel_size);
    if (__builtin_mul_overflow(layout->row_pitch, box.height - 1, &rows) ||
        __builtin_mul_overflow(layout->slice_pitch, box.depth - 1, &slices) ||
        __builtin_add_overflow(rows, row_size, &rows) ||
        __builtin_add_overflow(rows, slices, &span) || span > memory->size)
        return fail("the region's texels do not fit in the %" PRIu64 " bytes of \"%s\"",
                    memory->size, memory->buffer->name);
    return (layout->row_pitch >= row_size && layout->slice_pitch >= rows) ||
           fail("the pitches make rows or slices overlap");
}

static uint32_t axes_of(const named_buffer *image)
{
    return image->form.dimensions == MILLRACE_DIMENSIONS_CUBE ? 2 : image->form.dimensions;
}

static bool check_images(const cJSON *node, const texel_copy *work)
{
    const named_buffer *from = work->from.place.buffer, *to = work->to.place.buffer;
    millrace_region a = work->from.box, b = work->to.box;
    if (field_find(node, "row_pitch") || field_find(node, "slice_pitch"))
        return fail("pitches describe a buffer, but both sides are images");
    if (axes_of(from) != axes_of(to) || from->first.texel.texel_size != to->first.texel.texel_size)
        return fail("\"%s\" and \"%s\" need the same dimensions and texel size", from->name,
                    to->name);
    if (a.width != b.width || a.height != b.height || a.depth != b.depth)
        return fail("one region is %u x %u x %u and the other %u x %u x %u", a.width, a.height,
                    a.depth, b.width, b.height, b.depth);
    bool overlap = larger(a.x, b.x) - smaller(a.x, b.x) < a.width &&
                   larger(a.y, b.y) - smaller(a.y, b.y) < a.height &&
                   larger(a.z, b.z) - smaller(a.z, b.z) < a.depth;
    return from != to || !overlap || fail("the two regions of \"%s\" overlap", from->name);
}

static bool compile_copy_texels(plan *batch, const cJSON *subject, step *compiled)
{
    texel_copy *work = compiled->details;
    const cJSON *node = compiled->node;
    if (!read_side(batch, subject, field_find(node, "region"), &work->from) ||
        !read_side(batch, field_require(node, "to"), field_find(node, "to_region"), &work->to))
        return false;
    bool from_image = work->from.place.buffer->is_image, to_image = work->to.place.buffer->is_image;
    if (from_image == to_image)
        return to_image ? check_images(node, work) : fail("neither side is an image; use \"copy\"");
    return to_image ? read_layout(node, &work->to, &work->from.place, &work->layout)
                    : read_layout(node, &work->from, &work->to.place, &work->layout);
}

static bool run_copy_texels(execution *run, const step *compiled)
{
    const texel_copy *work = compiled->details;
    return places_copy(step_stream(run, compiled), &work->to.place, &work->to.box,
                       &work->from.place, &work->from.box, &work->layout);
}

const step_kind copy_texels_step = {
    KEYS("copy_texels", "to", "region", "to_region", "row_pitch", "slice_pitch", "stream"),
    sizeof(texel_copy), compile_copy_texels, run_copy_texels, STEP_ON_DEVICE};
