/* Creates and destroys samplers. */
#include "streams/resources/sampler.h"

#include "runtime/base/desc.h"
#include "streams/core/device.h"

typedef struct sampler {
    handle handle;
    device *device;
    gpu_sampling how;
} sampler;

static void release(void *entry)
{
    device_object_freed(((sampler *)entry)->device);
}

handle_table sampler_table = {
    .kind = HANDLE_SAMPLER, .entry_size = HANDLE_ENTRY_SIZE(sampler), .release = release};

millrace_status sampler_read(const device *d, millrace_sampler which, gpu_sampling *how)
{
    handle *entry;
    TRY(device_pin_object(d, &sampler_table, which.id, &entry));
    *how = ((sampler *)entry)->how;
    handle_unpin(entry);
    return MILLRACE_OK;
}

static millrace_status create(device *d, const millrace_sampler_desc *desc,
                              millrace_sampler *result)
{
    bool unnormalized = desc->flags & MILLRACE_SAMPLER_UNNORMALIZED;
    if (desc->flags & ~MILLRACE_SAMPLER_UNNORMALIZED)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED, "sampler flags 0x%x are unknown",
                    desc->flags & ~MILLRACE_SAMPLER_UNNORMALIZED);
    if (desc->filter > MILLRACE_FILTER_LINEAR)
        return FAIL_INVALID("`filter` is %u, which is no millrace_filter", desc->filter);
    if (desc->address_mode > MILLRACE_ADDRESS_BORDER)
        return FAIL_INVALID("`address_mode` is %u, which is no millrace_address_mode",
                            desc->address_mode);
    if (desc->border > MILLRACE_BORDER_WHITE)
        return FAIL_INVALID("`border` is %u, which is no millrace_border", desc->border);
    if (unnormalized && (desc->address_mode == MILLRACE_ADDRESS_REPEAT ||
                         desc->address_mode == MILLRACE_ADDRESS_MIRROR))
        return FAIL_INVALID("an unnormalized sampler cannot repeat or mirror");
    handle *entry;
    TRY(handle_take(&sampler_table, &entry));
    ((sampler *)entry)->device = d;
    ((sampler *)entry)->how = (gpu_sampling){.linear = desc->filter == MILLRACE_FILTER_LINEAR,
                                             .unnormalized = unnormalized,
                                             .address_mode = (uint8_t)desc->address_mode,
                                             .border = (uint8_t)desc->border};
    handle_set_label(entry, desc->label);
    result->id = device_publish_object(d, entry);
    return MILLRACE_OK;
}

millrace_status millrace_sampler_create(millrace_device which, const millrace_sampler_desc *desc,
                                        millrace_sampler *result)
{
    EXIT_GUARD();
    millrace_sampler_desc given;
    device *d;
    if (!result)
        return FAIL_NULL(sampler);
    *result = (millrace_sampler){0};
    TRY(DESC_READ(millrace_sampler_desc, desc, &given));
    TRY(device_enter(which.id, &d));
    return device_leave(d, create(d, &given, result));
}

millrace_status millrace_sampler_destroy(millrace_sampler which)
{
    EXIT_GUARD();
    return device_destroy_object(&sampler_table, which.id);
}
