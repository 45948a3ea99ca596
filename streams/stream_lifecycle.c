/* Creates and destroys streams. Destroying one never waits: its work still runs, and the registry
 * passes its entry to a new stream once that work is complete. */
#include "streams/stream_lifecycle.h"

#include "runtime/base/desc.h"
#include "streams/core/device.h"
#include "streams/launcher/launcher.h"
#include "streams/sync/callback_thread.h"

#include <inttypes.h>

millrace_status stream_check_options(const millrace_stream_desc *desc)
{
    const struct {
        const char *name;
        uint32_t value, most;
    } options[] = {
        {"priority", desc->priority, MILLRACE_PRIORITY_HIGH},
        {"wait_policy", desc->wait_policy, MILLRACE_WAIT_SLEEP},
        {"slot_count", desc->slot_count, MOST_SLOTS},
        {"batch_cap", desc->batch_cap, PACING_LARGEST_CAP},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (options[i].value > options[i].most)
            return FAIL(MILLRACE_ERROR_OUT_OF_RANGE, "a stream's %s is at most %u, not %u",
                        options[i].name, options[i].most, options[i].value);
    }
    uint64_t unknown = desc->flags & ~(uint64_t)MILLRACE_STREAM_EXPORTABLE;
    if (unknown)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED, "stream flags 0x%" PRIx64 " are unknown", unknown);
    return MILLRACE_OK;
}

millrace_status millrace_stream_create(millrace_device which, const millrace_stream_desc *desc,
                                       millrace_stream *result)
{
    EXIT_GUARD();
    millrace_stream_desc given;
    device *d;
    if (!result)
        return FAIL_NULL(stream);
    *result = (millrace_stream){0};
    TRY(DESC_READ(millrace_stream_desc, desc, &given));
    TRY(stream_check_options(&given));
    TRY(device_enter(which.id, &d));
    return device_leave(d, registry_add(d, &given, STREAM_USER, result));
}

millrace_status millrace_stream_destroy(millrace_stream which)
{
    EXIT_GUARD();
    stream *s;
    TRY(stream_enter(which, &s));
    if (s->role != STREAM_USER)
        return stream_leave(s, FAIL_INVALID("the default stream cannot be destroyed; closing its "
                                            "device does that"));
    slots_submit(s);
    launcher_finish_stream(s);
    handle_revoke(&s->handle, which.id);
    registry_vacate(s);
    callback_thread_dismiss(which);
    return stream_leave(s, MILLRACE_OK);
}
