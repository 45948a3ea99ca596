/* Turns a list of buffers and images into a handover, and queues it. */
#include "streams/sync/handover.h"

#include "streams/core/device.h"
#include "streams/core/failure.h"
#include "streams/launcher/launcher.h"
#include "streams/resources/image.h"

#include <stdlib.h>

millrace_status handover_start(handover *h, size_t count, uint32_t family, bool outward)
{
    size_t each = sizeof *h->items + sizeof *h->args + sizeof *h->objects;
    *h = (handover){.args = calloc(larger(count, 1), each)};
    if (!h->args)
        return FAIL_HOST_MEMORY("a handover's list");
    h->objects = (gpu_handed *)(h->args + count);
    h->items = (handover_item *)(h->objects + count);
    h->barriers = (gpu_handover){h->objects, count, family, outward};
    return MILLRACE_OK;
}

void handover_finish(handover *h)
{
    free(h->args);
}

static int compare_items(const void *left, const void *right)
{
    const handover_item *one = left, *other = right;
    if (one->is_image != other->is_image)
        return one->is_image - other->is_image;
    return (one->id > other->id) - (one->id < other->id);
}

static millrace_status drop_repeats(handover *h)
{
    size_t kept = 0;
    qsort(h->items, h->barriers.count, sizeof *h->items, compare_items);
    for (const handover_item *each = h->items; each < h->items + h->barriers.count; each++) {
        if (kept == 0 || compare_items(each, &h->items[kept - 1]) != 0)
            h->items[kept++] = *each;
        else if (each->layout != h->items[kept - 1].layout)
            return FAIL_INVALID("an image is listed twice, with different layouts");
    }
    h->barriers.count = kept;
    return MILLRACE_OK;
}

static millrace_status add_object(handover *h, size_t index, resource *r)
{
    const handover_item *item = &h->items[index];
    millrace_arg *arg = &h->args[index];
    gpu_handed *handed = &h->objects[index];
    if (h->device_id && h->device_id != r->device->id)
        return FAIL_INVALID("%s \"%s\" belongs to another device",
                            handle_kind_name(r->handle.table->kind), r->handle.label);
    h->device_id = r->device->id;
    *arg = (millrace_arg){.size = r->size, .access = MILLRACE_ACCESS_WRITE};
    *handed = (gpu_handed){.layout = item->layout, .concurrent = r->sharing.concurrent};
    if (item->is_image) {
        arg->image.id = item->id;
        handed->object.image = image_of(r)->native;
        handed->layers = image_of(r)->shape.layers;
        return MILLRACE_OK;
    }
    arg->buffer.id = item->id;
    r->private_to = NULL;
    handed->usage = r->sharing.options.usage;
    handed->concurrent |= !r->sharing.wrapped && !r->sharing.options.exportable;
    /* Another device's half of the transfer knows only the whole of the exported VkBuffer. */
    handed->object.range =
        allocation_range(&r->memory, 0, r->sharing.options.exportable ? MILLRACE_WHOLE : r->size);
    return MILLRACE_OK;
}

millrace_status handover_find_objects(handover *h,
                                      millrace_status (*check)(const resource *r,
                                                               const handover_item *item,
                                                               const gpu_handover *whole))
{
    TRY(drop_repeats(h));
    for (size_t i = 0; i < h->barriers.count; i++) {
        const handover_item *item = &h->items[i];
        resource *r;
        TRY(resource_lock(item->is_image ? &image_table : &buffer_table, item->id, &r));
        millrace_status status = check(r, item, &h->barriers);
        if (status == MILLRACE_OK)
            status = add_object(h, i, r);
        spinlock_release(&r->lock);
        TRY(status);
    }
    return MILLRACE_OK;
}

millrace_status handover_queue(const handover *h, millrace_stream on, gpu_point awaited,
                               bool with_application, gpu_point *reached)
{
    stream *s;
    ticket batch = {0};
    TRY(stream_enter_unless_recording(on, "a handover", &s));
    gpu_timeline progress = s->progress.timeline;
    if (with_application) /* Even a device's first handover must be checked. */
        atomic_store(&s->device->shares_with_application, true);
    TRY(stream_leave(s, gpu_timeline_check_reach(s->device->gpu, awaited)));
    TRY(launcher_queue(on, &(command){h->barriers.outward ? COMMAND_RELEASE : COMMAND_ACQUIRE,
                                      .handover = {&h->barriers, awaited, with_application, &batch},
                                      .args = h->args, .arg_count = h->barriers.count}));
    if (!batch.stream) {
        TRY(stream_enter(on, &s));
        return stream_leave(s, failure_report(s));
    }
    if (reached)
        *reached = (gpu_point){progress, batch.serial};
    if (!h->barriers.outward && h->barriers.count > 0)
        hook_written_elsewhere();
    return MILLRACE_OK;
}
