/* Implements the calls of millrace_vulkan.h that hand buffers and images to the application and
 * take them back. */
#include "runtime/base/desc.h"
#include "runtime/vulkan/application.h"
#include "streams/core/device.h"
#include "streams/resources/image.h"
#include "streams/sync/handover.h"
#include "streams/sync/sharing.h"

enum {
    /* A larger count than this is garbage, and the array must not be read that far. */
    MOST_OBJECTS = 1 << 20
};

static millrace_status check_object(const resource *r, const handover_item *item,
                                    const gpu_handover *whole)
{
    if (whole->outward || whole->family != VK_QUEUE_FAMILY_IGNORED)
        TRY(gpu_check_family(r->device->gpu, whole->family));
    if (whole->family == VK_QUEUE_FAMILY_EXTERNAL && !r->sharing.wrapped)
        TRY(sharing_check_exportable(r));
    millrace_status status =
        item->is_image ? gpu_check_layout(image_of(r), item->layout, whole->outward) : MILLRACE_OK;
    if (status == MILLRACE_OK)
        return status;
    return FAIL(status, "image \"%s\": %s", r->handle.label, millrace_last_error());
}

static millrace_status check_lists(const millrace_vulkan_handover_desc *desc)
{
    if (desc->buffer_count > MOST_OBJECTS || desc->image_count > MOST_OBJECTS)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "a handover has at most %d buffers, and as many images", MOST_OBJECTS);
    if (desc->buffer_count > 0 && !desc->buffers)
        return FAIL_NULL(buffers);
    if (desc->image_count > 0 && !desc->images)
        return FAIL_NULL(images);
    uint32_t reserved = desc->reserved;
    for (size_t i = 0; i < desc->image_count; i++)
        reserved |= desc->images[i].reserved;
    return reserved ? FAIL(MILLRACE_ERROR_UNSUPPORTED, "`reserved` is not zero") : MILLRACE_OK;
}

/* If this succeeds, the caller has a handover to finish. */
static millrace_status read_handover(const millrace_vulkan_handover_desc *desc, bool outward,
                                     handover *result)
{
    millrace_vulkan_handover_desc given;
    if (!desc)
        return FAIL_NULL(desc);
    TRY(DESC_READ(millrace_vulkan_handover_desc, desc, &given));
    TRY(check_lists(&given));
    TRY(handover_start(result, given.buffer_count + given.image_count, given.queue_family,
                       outward));
    handover_item *next = result->items;
    for (size_t i = 0; i < given.buffer_count; i++)
        *next++ = (handover_item){.id = given.buffers[i].id};
    for (size_t i = 0; i < given.image_count; i++)
        *next++ = (handover_item){given.images[i].image.id, true, given.images[i].layout};
    millrace_status status = handover_find_objects(result, check_object);
    if (status != MILLRACE_OK)
        handover_finish(result);
    return status;
}

millrace_status millrace_vulkan_release(millrace_stream on,
                                        const millrace_vulkan_handover_desc *desc,
                                        millrace_vulkan_point *ready)
{
    HOOK_CALL();
    handover made;
    gpu_point reached = {0};
    if (!ready)
        return FAIL_NULL(ready);
    *ready = (millrace_vulkan_point){0};
    TRY(read_handover(desc, true, &made));
    millrace_status status = handover_queue(&made, on, (gpu_point){0}, true, &reached);
    handover_finish(&made);
    *ready = (millrace_vulkan_point){(VkSemaphore)reached.timeline.native, reached.value};
    return status;
}

millrace_status millrace_vulkan_acquire(millrace_stream on,
                                        const millrace_vulkan_handover_desc *desc,
                                        millrace_vulkan_point finished)
{
    HOOK_CALL();
    handover made;
    gpu_point awaited = {{(uint64_t)finished.semaphore}, finished.value};
    millrace_status status = !finished.semaphore && finished.value
                                 ? sharing_find_signal(on, &awaited.timeline)
                                 : MILLRACE_OK;
    if (status != MILLRACE_OK)
        return FAIL(status,
                    "`finished` has no semaphore, so it is a value of the stream's signal: %s",
                    millrace_last_error());
    TRY(read_handover(desc, false, &made));
    status = handover_queue(&made, on, awaited, true, NULL);
    handover_finish(&made);
    return status;
}

static millrace_status record_other_half(VkCommandBuffer command_buffer,
                                         const millrace_vulkan_handover_desc *desc, bool outward)
{
    EXIT_GUARD();
    handover made;
    device *d = NULL;
    if (!command_buffer)
        return FAIL_NULL(command_buffer);
    TRY(read_handover(desc, outward, &made));
    millrace_status status = MILLRACE_OK;
    if (made.barriers.family >= VK_QUEUE_FAMILY_EXTERNAL)
        status =
            FAIL_INVALID("`queue_family` must be the command buffer's, on Millrace's VkDevice");
    else if (made.device_id)
        status = device_pin(made.device_id, &d);
    if (d) {
        gpu_record_other_half(d->gpu, command_buffer, &made.barriers);
        handle_unpin(&d->handle);
    }
    handover_finish(&made);
    return status;
}

millrace_status millrace_vulkan_cmd_acquire(VkCommandBuffer command_buffer,
                                            const millrace_vulkan_handover_desc *desc)
{
    return record_other_half(command_buffer, desc, true);
}

millrace_status millrace_vulkan_cmd_release(VkCommandBuffer command_buffer,
                                            const millrace_vulkan_handover_desc *desc)
{
    return record_other_half(command_buffer, desc, false);
}
