/* Reports the counters of a stream or a device. A device's counters are summed from its streams'
 * when they are read, so that streams share no memory to keep them. */
#include "runtime/base/desc.h"
#include "streams/core/device.h"

millrace_status millrace_stream_counters(millrace_stream which, millrace_counters_info *info)
{
    stream *s;
    TRY(stream_enter(which, &s));
    return stream_leave(s, DESC_WRITE(millrace_counters_info, info, &s->counters));
}

millrace_status millrace_device_counters(millrace_device which, millrace_counters_info *info)
{
    device *d;
    TRY(device_enter(which.id, &d));
    millrace_counters_info sum = registry_sum_counters(d);
    sum.bytes_uploaded += atomic_load(&d->bytes_written_in_place);
    sum.bytes_downloaded += atomic_load(&d->bytes_read_in_place);
    return device_leave(d, DESC_WRITE(millrace_counters_info, info, &sum));
}
