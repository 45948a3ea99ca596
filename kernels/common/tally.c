/* Makes a tally, whose counters start at 0. */
#include "kernels/common/tally.h"

#include <stdlib.h>

millrace_status tally_create(call *c, uint64_t counters, uint64_t parts, uint32_t part_size,
                             millrace_arg *made)
{
    uint64_t size = (counters + parts) * part_size;
    bool is_recording;
    TRY(millrace_stream_is_recording(c->stream, &is_recording));
    /* Each launch leaves the counters at 0, so a graph needs no command to clear them. */
    void *zeros = is_recording ? calloc(1, (size_t)size) : NULL;
    if (is_recording && !zeros)
        return FAIL_HOST_MEMORY("a reduction's counters");
    millrace_buffer buffer;
    millrace_status status = call_scratch_buffer(c, size, zeros, &buffer);
    free(zeros);
    TRY(status);
    *made = millrace_slice(buffer, 0, size);
    if (is_recording)
        return MILLRACE_OK;
    return millrace_fill(c->stream, buffer, 0, counters * sizeof(uint32_t), &(uint32_t){0},
                         sizeof(uint32_t));
}
