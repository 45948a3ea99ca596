/* Implements the public calls that report, limit and trim a device's memory. */
#include "runtime/base/desc.h"
#include "streams/core/device.h"
#include "streams/resources/buffer_pool.h"

millrace_status millrace_memory_describe(millrace_device which, millrace_memory_info *info)
{
    EXIT_GUARD();
    device *d;
    TRY(device_enter(which.id, &d));
    millrace_memory_info now = memory_describe(&d->memory);
    return device_leave(d, DESC_WRITE(millrace_memory_info, info, &now));
}

millrace_status millrace_memory_set_limit(millrace_device which, uint64_t limit)
{
    EXIT_GUARD();
    device *d;
    TRY(device_enter(which.id, &d));
    bool within = memory_set_limit(&d->memory, limit);
    if (within && limit != 0) {
        /* Blocks that were allocated before the limit was set are too large for it, and one small
         * buffer would keep such a block alive. */
        buffer_pool_sweep(d, UINT64_MAX);
        memory_trim(&d->memory);
    }
    return device_leave(d, within ? MILLRACE_OK : buffer_pool_reclaim(d));
}

millrace_status millrace_memory_trim(millrace_device which)
{
    HOOK_CALL();
    device *d;
    TRY(device_enter(which.id, &d));
    return device_leave(d, buffer_pool_reclaim(d));
}
