/* Creates a buffer and writes its first contents. */
#include "runtime/base/desc.h"
#include "streams/core/device.h"
#include "streams/launcher/scratch.h"
#include "streams/resources/buffer_allocation.h"
#include "streams/resources/lifetime.h"
#include "streams/transfer/creation.h"

static millrace_status create(device *d, const millrace_buffer_desc *desc, uint32_t usage,
                              millrace_buffer *result)
{
    resource *b;
    millrace_buffer made;
    uint32_t extra = usage & ~gpu_buffer_usage(d->gpu);
    TRY(extra ? buffer_allocate(d, desc, extra, &b, &made) : scratch_allocate(d, desc, &b, &made));
    hook_created(b);
    millrace_status status =
        desc->data ? millrace_buffer_write(made, 0, desc->data, desc->size) : MILLRACE_OK;
    if (status == MILLRACE_OK) {
        *result = made;
        return status;
    }
    spinlock_take(&b->lock);
    resource_revoke(b, made.id);
    return status;
}

millrace_status buffer_create(millrace_device which, const millrace_buffer_desc *desc,
                              uint32_t usage, millrace_buffer *result)
{
    millrace_buffer_desc given;
    device *d;
    if (!result)
        return FAIL_NULL(buffer);
    *result = (millrace_buffer){0};
    if (!desc)
        return FAIL_NULL(desc);
    TRY(DESC_READ(millrace_buffer_desc, desc, &given));
    TRY(device_enter(which.id, &d));
    return device_leave(d, create(d, &given, usage, result));
}

millrace_status millrace_buffer_create(millrace_device which, const millrace_buffer_desc *desc,
                                       millrace_buffer *result)
{
    HOOK_CALL();
    return buffer_create(which, desc, 0, result);
}
