/* Creates an image. Creating waits until the image has its Vulkan layout, so that no later work
 * depends on a batch which might yet fail. */
#include "runtime/base/desc.h"
#include "streams/core/device.h"
#include "streams/core/hooks.h"
#include "streams/launcher/launcher.h"
#include "streams/resources/buffer_pool.h"
#include "streams/resources/image.h"
#include "streams/resources/lifetime.h"
#include "streams/transfer/creation.h"
#include "streams/transfer/host_access.h"

enum {
    CUBE_FACES = 6
};

/* Checks a description, and turns it into a shape with every default filled in. */
static millrace_status read_shape(const millrace_image_desc *desc, millrace_image_info *shape)
{
    bool cube = desc->flags & MILLRACE_IMAGE_CUBE;
    uint32_t unknown = desc->flags & ~(MILLRACE_IMAGE_CUBE | MILLRACE_IMAGE_EXPORTABLE);
    if (unknown)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED, "image flags 0x%x are unknown", unknown);
    TRY(format_check(desc->format));
    if (desc->width == 0)
        return FAIL_INVALID("`width` is 0");
    if (desc->depth && (!desc->height || desc->layers > 1))
        return FAIL_INVALID("it has a `depth`, so it needs a `height` and can have no `layers`");
    if (cube && (desc->width != desc->height || desc->depth || desc->layers % CUBE_FACES))
        return FAIL_INVALID("a cube is square, with no `depth` and a multiple of 6 `layers`");
    *shape = (millrace_image_info){
        .struct_size = sizeof *shape,
        .format = desc->format,
        .dimensions = cube ? MILLRACE_DIMENSIONS_CUBE
                           : MILLRACE_DIMENSIONS_1D + (desc->height > 0) + (desc->depth > 0),
        .width = desc->width,
        .height = larger(desc->height, 1),
        .depth = larger(desc->depth, 1),
        .layers = larger(desc->layers, cube ? CUBE_FACES : 1),
    };
    /* This product can wrap only for sizes past the device's limits, which are refused before it is
     * used. */
    shape->size = (uint64_t)formats[desc->format].texel_size * shape->width * shape->height *
                  shape->depth * shape->layers;
    return MILLRACE_OK;
}

static millrace_status create_native(device *d, const millrace_image_info *shape,
                                     image_resource *made)
{
    allocation *memory = &made->base.memory;
    gpu_object_options options = made->base.sharing.options;
    if (options.exportable)
        TRY(resource_check_can_export(d));
    TRY(gpu_image_create(d->gpu, shape, options, made->base.handle.label, &made->native));
    buffer_pool_sweep_images(d);
    millrace_status status = memory_place_image(&d->memory, &made->native, memory);
    if (status != MILLRACE_ERROR_OUT_OF_MEMORY)
        return status;
    TRY(buffer_pool_reclaim(d));
    return memory_place_image(&d->memory, &made->native, memory);
}

static millrace_status queue_initialization(millrace_stream host, const void *whole)
{
    return launcher_queue(host,
                          &(command){COMMAND_INITIALIZE_IMAGE, .args = whole, .arg_count = 1});
}

static millrace_status create(device *d, const millrace_image_desc *desc, uint32_t usage,
                              millrace_image *result)
{
    millrace_image_info shape;
    resource *r;
    TRY(read_shape(desc, &shape));
    TRY(resource_take(d, RESOURCE_IMAGE, GPU_MEMORY_DEVICE, &r));
    handle_set_label(&r->handle, desc->label);
    r->size = shape.size;
    r->sharing.options = (gpu_object_options){usage, desc->flags & MILLRACE_IMAGE_EXPORTABLE};
    millrace_status status = create_native(d, &shape, (image_resource *)r);
    if (status != MILLRACE_OK) {
        resource_free(r);
        return status;
    }
    memory_count_used(&d->memory, r->memory_kind, (int64_t)r->size);
    millrace_arg whole = {.image = {handle_publish(&r->handle, d->id)}, .size = shape.size};
    status = host_access_run(d, queue_initialization, &whole);
    if (status == MILLRACE_OK && !desc->data)
        hook_created(r);
    if (status == MILLRACE_OK && desc->data)
        status = millrace_image_write(whole.image, NULL, desc->data, shape.size, NULL);
    if (status == MILLRACE_OK) {
        *result = whole.image;
        return status;
    }
    spinlock_take(&r->lock);
    resource_revoke(r, whole.image.id);
    return status;
}

millrace_status image_create(millrace_device which, const millrace_image_desc *desc, uint32_t usage,
                             millrace_image *result)
{
    millrace_image_desc given;
    device *d;
    if (!result)
        return FAIL_NULL(image);
    *result = (millrace_image){0};
    if (!desc)
        return FAIL_NULL(desc);
    TRY(DESC_READ(millrace_image_desc, desc, &given));
    TRY(device_enter(which.id, &d));
    millrace_status status = create(d, &given, usage, result);
    if (status != MILLRACE_OK)
        status_set_text("image \"%s\": %s", given.label ? given.label : "", millrace_last_error());
    return device_leave(d, status);
}

millrace_status millrace_image_create(millrace_device which, const millrace_image_desc *desc,
                                      millrace_image *result)
{
    HOOK_CALL();
    return image_create(which, desc, 0, result);
}
