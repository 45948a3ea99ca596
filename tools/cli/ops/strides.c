/* Reads the views that ops take, which may be strided. "strides", "slice" and "transpose" apply in
 * that order, and mean what as_strided, indexing and transposing do in NumPy. */
#include "tools/cli/ops/op.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SLICE_FORM "a slice in quotes, such as \"1:-1, ::2\""

/* One of the items between a slice's commas. */
typedef struct slice_item {
    enum {
        ITEM_RANGE,
        ITEM_INDEX,
        ITEM_NEW_AXIS, /* None */
        ITEM_REST      /* ... */
    } kind;
    bool has_start, has_stop;
    int64_t start, stop, step;
} slice_item;

static shape shape_of(const millrace_view *layout)
{
    return (shape){.sizes = layout->shape, .rank = layout->rank};
}

static bool check_usable(const cJSON *node, const view *read)
{
    if (read->buffer->is_image)
        return fail_at(node, "\"%s\" is an image, and an op takes buffers; copy it to one",
                       read->buffer->name);
    return read->shape.rank <= MILLRACE_MAX_RANK ||
           fail_at(node, "\"%s\" has %u dimensions, and an op takes at most %d", read->buffer->name,
                   read->shape.rank, MILLRACE_MAX_RANK);
}

/* Tells whether all elements of a view that has any lie among the `total` of its buffer. */
static bool lies_within(const millrace_view *layout, uint64_t total)
{
    if (layout->offset >= total)
        return false;
    uint64_t before = layout->offset, after = total - 1 - layout->offset;
    for (uint32_t axis = 0; axis < layout->rank; axis++) {
        int64_t stride = layout->strides[axis];
        uint64_t *room = stride < 0 ? &before : &after, reach;
        if (__builtin_mul_overflow(stride < 0 ? 0 - (uint64_t)stride : (uint64_t)stride,
                                   layout->shape[axis] - 1, &reach) ||
            reach > *room)
            return false;
        *room -= reach;
    }
    return true;
}

/* `read` is the whole buffer. */
static bool read_strides(plan *batch, const cJSON *node, view *read, millrace_view *layout)
{
    const cJSON *list = field_find(node, "strides"), *chosen;
    uint64_t total = read->shape.count;
    if (!field_one_of(node, KEYS("strides", "count"), &chosen) || !field_list(list) ||
        !field_shape(field_find(node, "shape"), &batch->memory, &read->shape) ||
        !check_usable(node, read))
        return false;
    *layout = op_view(read);
    if ((uint32_t)cJSON_GetArraySize(list) != layout->rank)
        return fail_at(list, "the shape %s needs %u strides, not %d",
                       shape_format(read->shape).text, layout->rank, cJSON_GetArraySize(list));
    int64_t *stride = layout->strides;
    FOR_EACH_CHILD (item, list)
        if (!field_element(item, MILLRACE_I64, stride++))
            return false;
    if (!field_count(field_find(node, "offset"), &layout->offset))
        return false;
    return (read->shape.count ? lies_within(layout, total) : layout->offset <= total) ||
           fail_at(list,
                   "with these strides, the shape %s from offset %" PRIu64
                   " reaches outside buffer \"%s\", which has %" PRIu64 " elements",
                   shape_format(read->shape).text, layout->offset, read->buffer->name, total);
}

static bool take(const char **at, const char *token)
{
    *at += strspn(*at, " ");
    if (strncmp(*at, token, strlen(token)) != 0)
        return false;
    *at += strlen(token);
    return true;
}

/* A number that is too large becomes the largest, which selects the same elements. */
static bool take_integer(const char **at, int64_t *value)
{
    char *end;
    long long taken = strtoll(*at, &end, 10);
    if (end == *at)
        return false;
    *at = end;
    *value = taken < -INT64_MAX ? -INT64_MAX : taken;
    return true;
}

static bool take_item(const char **at, slice_item *item)
{
    *item = (slice_item){.step = 1};
    if (take(at, "None")) {
        item->kind = ITEM_NEW_AXIS;
    } else if (take(at, "...")) {
        item->kind = ITEM_REST;
    } else {
        item->has_start = take_integer(at, &item->start);
        item->kind = take(at, ":") ? ITEM_RANGE : ITEM_INDEX;
        item->has_stop = item->kind == ITEM_RANGE && take_integer(at, &item->stop);
        if (item->kind == ITEM_RANGE && take(at, ":"))
            take_integer(at, &item->step);
    }
    return (item->kind != ITEM_INDEX || item->has_start) && (take(at, ",") || !**at);
}

static bool is_at_end(const char *at)
{
    return !at[strspn(at, " ")];
}

/* Checks a slice's syntax, and counts the axes that its items select from. */
static bool count_sliced_axes(const cJSON *node, const char *text, size_t *count)
{
    bool has_rest = false;
    *count = 0;
    for (slice_item item; !is_at_end(text);) {
        if (!take_item(&text, &item) || (item.kind == ITEM_REST && has_rest))
            return field_mismatch(node, SLICE_FORM);
        if (item.step == 0)
            return fail_at(node, "the step of a slice cannot be 0");
        has_rest |= item.kind == ITEM_REST;
        *count += item.kind == ITEM_RANGE || item.kind == ITEM_INDEX;
    }
    return true;
}

/* As in Python, an end of a range counts back if it is negative, and stops at the axis's end. */
static int64_t place_end(int64_t end, int64_t length, int64_t lowest)
{
    end += end < 0 ? length : 0;
    return end < lowest ? lowest : end > lowest + length ? lowest + length : end;
}

static bool select_from_axis(millrace_view *layout, uint32_t axis, const slice_item *item)
{
    int64_t length = (int64_t)layout->shape[axis], start = item->start, count = 1;
    if (item->kind == ITEM_RANGE) {
        bool falls = item->step < 0;
        int64_t lowest = falls ? -1 : 0;
        int64_t stop = item->has_stop ? place_end(item->stop, length, lowest) : falls ? -1 : length;
        start = item->has_start ? place_end(start, length, lowest) : falls ? length - 1 : 0;
        int64_t distance = falls ? start - stop : stop - start;
        count = distance > 0 ? (distance - 1) / llabs(item->step) + 1 : 0;
    } else if (start < -length || start >= length) {
        return fail("the index %" PRId64 " lies outside axis %u, which has %" PRId64 " elements",
                    start, axis, length);
    }
    return succeeded(
        millrace_view_slice(layout, (int32_t)axis, start, (uint64_t)count, item->step));
}

static bool append_axis(millrace_view *layout, uint64_t length, int64_t stride)
{
    if (layout->rank == MILLRACE_MAX_RANK)
        return fail("an op takes at most %d dimensions", MILLRACE_MAX_RANK);
    layout->shape[layout->rank] = length;
    layout->strides[layout->rank++] = stride;
    return true;
}

/* Moves the next `count` axes of `from`, starting at `axis`, to the end of `to`. */
static bool keep_axes(millrace_view *to, const millrace_view *from, uint32_t *axis, size_t count)
{
    for (; count > 0; count--, ++*axis)
        if (!append_axis(to, from->shape[*axis], from->strides[*axis]))
            return false;
    return true;
}

static bool apply_slice(const cJSON *node, millrace_view *layout)
{
    size_t sliced;
    if (!cJSON_IsString(node))
        return field_mismatch(node, SLICE_FORM);
    const char *text = node->valuestring;
    if (!count_sliced_axes(node, text, &sliced))
        return false;
    if (sliced > layout->rank)
        return fail_at(node, "the slice has %zu axes, but the shape %s has %u", sliced,
                       shape_format(shape_of(layout)).text, layout->rank);
    millrace_view old = *layout;
    uint32_t axis = 0;
    bool done = true;
    layout->rank = 0;
    for (slice_item item; done && !is_at_end(text) && take_item(&text, &item);) {
        if (item.kind == ITEM_NEW_AXIS)
            done = append_axis(layout, 1, 0);
        else if (item.kind == ITEM_REST)
            done = keep_axes(layout, &old, &axis, old.rank - sliced);
        else if (item.kind == ITEM_INDEX)
            done = select_from_axis(&old, axis++, &item);
        else
            done = select_from_axis(&old, axis, &item) && keep_axes(layout, &old, &axis, 1);
    }
    layout->offset = old.offset;
    return (done && keep_axes(layout, &old, &axis, old.rank - axis)) || blame(node);
}

static bool apply_transpose(const cJSON *node, const char *name, millrace_view *layout)
{
    shape_text sizes = shape_format(shape_of(layout));
    if (cJSON_IsFalse(node))
        return true;
    if (cJSON_IsTrue(node))
        return layout->rank >= 2
                   ? succeeded(millrace_view_transpose(layout, -2, -1))
                   : fail_at(node, "the shape %s does not have two axes to exchange", sizes.text);
    op_axes order;
    if (!cJSON_IsArray(node))
        return field_mismatch(node, "true, or a list of the axes in their new order");
    if (!op_read_axes(node, name, shape_of(layout), &order))
        return false;
    if (order.count != layout->rank)
        return fail_at(node, "the list must have each axis of the shape %s", sizes.text);
    millrace_view old = *layout;
    for (uint32_t axis = 0; axis < order.count; axis++) {
        layout->shape[axis] = old.shape[order.each[axis]];
        layout->strides[axis] = old.strides[order.each[axis]];
    }
    return true;
}

/* A view that turns out to be row-major with no gaps keeps no strides, so every call takes it. */
static bool adopt_layout(plan *batch, const millrace_view *layout, view *read)
{
    if (!shape_make(&batch->memory, layout->shape, layout->rank, &read->shape))
        return false;
    read->offset = layout->offset * dtype_size(read->dtype);
    read->size = read->shape.count * dtype_size(read->dtype);
    millrace_view dense = op_view(read);
    bool is_dense = true;
    for (uint32_t axis = 0; axis < layout->rank; axis++)
        is_dense &= layout->shape[axis] == 1 || layout->strides[axis] == dense.strides[axis];
    if (is_dense || read->size == 0)
        return true;
    int64_t *strides = arena_array(&batch->memory, layout->rank, sizeof *strides);
    read->strides = strides;
    return strides && memcpy(strides, layout->strides, layout->rank * sizeof *strides);
}

bool op_view_compile(plan *batch, const cJSON *node, view *read)
{
    const cJSON *slice = field_find(node, "slice"), *transpose = field_find(node, "transpose");
    millrace_view layout;
    if (!view_find_buffer(
            batch, node,
            KEYS("buffer", "offset", "count", "shape", "strides", "slice", "transpose"), read))
        return false;
    if (field_find(node, "strides")) {
        if (!read_strides(batch, node, read, &layout))
            return false;
    } else {
        if (!view_narrow(batch, node, read) || !check_usable(node, read))
            return false;
        if (!slice && !transpose)
            return true;
        layout = op_view(read);
    }
    return (!slice || apply_slice(slice, &layout)) &&
           (!transpose || apply_transpose(transpose, read->buffer->name, &layout)) &&
           adopt_layout(batch, &layout, read);
}
