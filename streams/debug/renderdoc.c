/* Begins and ends a RenderDoc capture. Both calls first wait for the device, so the capture holds
 * just the work between them. */
#include "streams/core/device.h"

millrace_status millrace_renderdoc_begin(millrace_device which)
{
    EXIT_GUARD();
    device *d;
    TRY(device_enter(which.id, &d));
    millrace_status status = registry_synchronize(d);
    return device_leave(d, status == MILLRACE_OK ? gpu_renderdoc_begin(d->gpu) : status);
}

millrace_status millrace_renderdoc_end(millrace_device which)
{
    EXIT_GUARD();
    device *d;
    TRY(device_enter(which.id, &d));
    millrace_status status = registry_synchronize(d);
    char cause[STATUS_TEXT_SIZE] = "";
    text_append(cause, sizeof cause, "%s", millrace_last_error());
    millrace_status ended = gpu_renderdoc_end(d->gpu);
    return device_leave(d, status == MILLRACE_OK ? ended : FAIL(status, "%s", cause));
}
