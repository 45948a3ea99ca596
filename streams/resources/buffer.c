/* Answers the public queries on a buffer: its size, its device address and its mapping. */
#include "streams/core/device.h"
#include "streams/resources/resource.h"

/* Reads the size of a live buffer on a working device. The numeric kernels ask that of every array,
 * so this does not pin the device, which cannot be freed while a live buffer is locked. */
static bool peek_size(millrace_buffer which, uint64_t *size)
{
    resource *b = (resource *)handle_find(&buffer_table, which.id);
    if (!b || process_check() != MILLRACE_OK)
        return false;
    spinlock_take(&b->lock);
    bool usable = handle_is(&b->handle, which.id) && !device_is_lost(b->device);
    if (usable)
        *size = b->size;
    spinlock_release(&b->lock);
    return usable;
}

millrace_status millrace_buffer_size(millrace_buffer which, uint64_t *size)
{
    resource *b;
    if (!size)
        return FAIL_NULL(size);
    if (peek_size(which, size))
        return MILLRACE_OK;
    TRY(buffer_enter(which, &b));
    *size = b->size;
    return resource_leave(b, MILLRACE_OK);
}

millrace_status millrace_buffer_address(millrace_buffer which, uint64_t *address)
{
    EXIT_GUARD();
    resource *b;
    if (!address)
        return FAIL_NULL(address);
    TRY(buffer_enter(which, &b));
    if (!b->device->adapter->features.has[FEATURE_bufferDeviceAddress])
        return resource_leave(b, FAIL(MILLRACE_ERROR_UNSUPPORTED,
                                      "buffer \"%s\" has no address: this device lacks "
                                      "bufferDeviceAddress",
                                      b->handle.label));
    millrace_status status = resource_check_use(b, GPU_USE_ADDRESS);
    b->private_to = NULL;
    if (status == MILLRACE_OK)
        *address = b->memory.buffer.address + b->memory.offset;
    return resource_leave(b, status);
}

millrace_status millrace_buffer_map(millrace_buffer which, void **pointer)
{
    HOOK_CALL();
    resource *b;
    if (!pointer)
        return FAIL_NULL(pointer);
    *pointer = NULL;
    TRY(buffer_enter(which, &b));
    if (b->sharing.wrapped)
        return resource_leave(
            b, FAIL_INVALID("buffer \"%s\" is wrapped, so only the application can map its memory",
                            b->handle.label));
    /* Device memory is refused even where it could be mapped, so that a program which works here
     * also works on a discrete GPU. */
    if (b->memory_kind == GPU_MEMORY_DEVICE)
        return resource_leave(
            b, FAIL_INVALID("buffer \"%s\" is in device memory, which does not map; create it "
                            "with MILLRACE_MEMORY_UPLOAD or MILLRACE_MEMORY_READBACK",
                            b->handle.label));
    *pointer = b->memory.mapped;
    return resource_leave(b, MILLRACE_OK);
}
