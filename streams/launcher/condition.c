/* Implements the public calls that begin and end a conditional section. A section is only a note on
 * its stream. While the note is there, the launcher makes each command conditional. */
#include "streams/core/device.h"
#include "streams/launcher/gating.h"
#include "streams/launcher/launcher.h"

#include <inttypes.h>

millrace_status millrace_condition_begin(millrace_stream on, millrace_buffer which, uint64_t offset)
{
    HOOK_CALL();
    stream *s;
    if (offset % sizeof(uint32_t) != 0)
        return FAIL_INVALID("a conditional section's word starts at byte %" PRIu64
                            "; it needs a multiple of 4",
                            offset);
    millrace_arg word = millrace_slice(which, offset, sizeof(uint32_t));
    word.access = MILLRACE_ACCESS_READ;
    TRY(launcher_check(on, &(command){COMMAND_CHECK, .args = &word, .arg_count = 1},
                       "a conditional section's word", NULL));
    TRY(stream_enter(on, &s));
    if (!atomic_load(&s->device->gating_kernels)) {
        device *d = stream_leave_for_device(s);
        TRY(device_leave(d, gating_prepare(d)));
        TRY(stream_enter(on, &s));
    }
    if (stream_is_conditional(s))
        return stream_leave(s, FAIL_IN_SECTION(s, "another section"));
    s->condition = word;
    return stream_leave(s, MILLRACE_OK);
}

millrace_status millrace_condition_end(millrace_stream on)
{
    stream *s;
    TRY(stream_enter(on, &s));
    if (!stream_is_conditional(s))
        return stream_leave(s, FAIL_INVALID("stream \"%s\" has no conditional section; "
                                            "millrace_condition_begin starts one",
                                            s->handle.label));
    s->condition = (millrace_arg){0};
    return stream_leave(s, MILLRACE_OK);
}

millrace_status millrace_stream_is_conditional(millrace_stream on, bool *conditional)
{
    stream *s;
    if (!conditional)
        return FAIL_NULL(conditional);
    TRY(stream_enter(on, &s));
    *conditional = stream_is_conditional(s);
    return stream_leave(s, MILLRACE_OK);
}
