/* Shares buffers and streams with another API, such as CUDA. It exports their memory and timeline
 * semaphores as file descriptors, and hands buffers over and back. A handover is a command that
 * counts as a write to all of its buffers. */
#include "runtime/base/desc.h"
#include "runtime/base/files.h"
#include "streams/core/device.h"
#include "streams/core/failure.h"
#include "streams/core/hooks.h"
#include "streams/launcher/launcher.h"
#include "streams/resources/lifetime.h"

#include <stdlib.h>

/* A thread that waits for a signal wakes this often, because the device may be closing. */
#define SLEEP_NS (20 * MILLISECOND)

static millrace_status enter_exportable_buffer(millrace_buffer which, resource **result)
{
    TRY(buffer_enter(which, result));
    if ((*result)->kind == RESOURCE_EXPORTABLE_BUFFER)
        return MILLRACE_OK;
    return resource_leave(*result, FAIL_INVALID("buffer \"%s\" cannot be shared; create it with "
                                                "MILLRACE_BUFFER_EXPORTABLE",
                                                (*result)->handle.label));
}

/* Refuses a locked stream that is not exportable, and unlocks it in that case. */
static millrace_status require_exportable(stream *s)
{
    if (s->exportable)
        return MILLRACE_OK;
    return stream_leave(s, FAIL_INVALID("stream \"%s\" cannot be shared; create it with "
                                        "MILLRACE_STREAM_EXPORTABLE",
                                        s->handle.label));
}

/* Refuses an info struct that is too short to receive its file descriptors, which would leak. */
static millrace_status check_info(const size_t *struct_size, size_t least)
{
    if (!struct_size)
        return FAIL_NULL(info);
    if (*struct_size < least)
        return FAIL_INVALID("the info's struct_size is %zu; set it to the struct's size",
                            *struct_size);
    return MILLRACE_OK;
}

millrace_status millrace_buffer_export(millrace_buffer which, millrace_buffer_export_info *info)
{
    EXIT_GUARD();
    millrace_buffer_export_info full = {.fd = -1, .dedicated = 1};
    resource *b;
    TRY(check_info((const size_t *)info,
                   offsetof(millrace_buffer_export_info, size) + sizeof full.size));
    TRY(enter_exportable_buffer(which, &b));
    device *d = b->device;
    full.size = b->size;
    resource_hold(b);
    spinlock_release(&b->lock);
    int fd = -1;
    millrace_status status = memory_export(&d->memory, &b->memory, &fd, &full.allocation_size);
    full.fd = status == MILLRACE_OK ? fd : -1;
    resource_drop_hold(b);
    status = device_leave(d, status);
    if (status == MILLRACE_OK)
        status = DESC_WRITE(millrace_buffer_export_info, info, &full);
    if (status != MILLRACE_OK && full.fd >= 0)
        FILE_CALL(uv_fs_close, full.fd);
    return status;
}

millrace_status millrace_stream_export(millrace_stream which, millrace_stream_export_info *info)
{
    EXIT_GUARD();
    int fds[2];
    size_t made = 0;
    stream *s;
    TRY(check_info((const size_t *)info,
                   offsetof(millrace_stream_export_info, signal_fd) + sizeof(int32_t)));
    TRY(stream_enter(which, &s));
    TRY(require_exportable(s));
    gpu_timeline timelines[] = {s->progress.timeline, s->signal};
    millrace_status status = MILLRACE_OK;
    while (made < COUNT_OF(fds) && status == MILLRACE_OK) {
        status = gpu_timeline_export(s->device->gpu, timelines[made], &fds[made]);
        made += status == MILLRACE_OK;
    }
    status = stream_leave(s, status);
    if (status == MILLRACE_OK && made == COUNT_OF(fds)) {
        millrace_stream_export_info full = {.progress_fd = fds[0], .signal_fd = fds[1]};
        status = DESC_WRITE(millrace_stream_export_info, info, &full);
    }
    while (status != MILLRACE_OK && made > 0)
        FILE_CALL(uv_fs_close, fds[--made]);
    return status;
}

/* Makes a handover's arguments. A buffer that is listed twice is handed over once. */
static millrace_status list_arguments(const millrace_buffer *buffers, size_t count,
                                      millrace_arg *args, size_t *arg_count)
{
    for (size_t i = 0; i < count; i++) {
        resource *b;
        size_t place = 0;
        while (place < *arg_count && args[place].buffer.id != buffers[i].id)
            place++;
        TRY(enter_exportable_buffer(buffers[i], &b));
        args[place] =
            (millrace_arg){.buffer = buffers[i], .size = b->size, .access = MILLRACE_ACCESS_WRITE};
        *arg_count += place == *arg_count;
        TRY(resource_leave(b, MILLRACE_OK));
    }
    return MILLRACE_OK;
}

/* Queues a release or an acquire of the buffers. Unlike other work, a handover whose submission
 * fails reports that at once, because the other API would wait for ever. */
static millrace_status hand_over(millrace_stream on, const millrace_buffer *buffers, size_t count,
                                 command c)
{
    stream *s;
    if (!buffers && count > 0)
        return FAIL_NULL(buffers);
    TRY(stream_enter_unless_recording(on, "a handover", &s));
    TRY(require_exportable(s));
    gpu_point awaited = {s->signal, c.handover.signal};
    TRY(stream_leave(s, gpu_timeline_check_reach(s->device->gpu, awaited)));
    millrace_arg *args = calloc(larger(count, 1), sizeof *args);
    if (!args)
        return FAIL_HOST_MEMORY("a list of buffers");
    c.args = args;
    millrace_status status = list_arguments(buffers, count, args, &c.arg_count);
    if (status == MILLRACE_OK)
        status = launcher_queue(on, &c);
    free(args);
    if (status != MILLRACE_OK || *c.handover.serial != 0)
        return status;
    TRY(stream_enter_unless_recording(on, "a handover", &s));
    return stream_leave(s, failure_report(s));
}

millrace_status millrace_stream_release(millrace_stream on, const millrace_buffer *buffers,
                                        size_t buffer_count, uint64_t *progress)
{
    HOOK_CALL();
    if (!progress)
        return FAIL_NULL(progress);
    *progress = 0;
    return hand_over(on, buffers, buffer_count,
                     (command){COMMAND_RELEASE, .handover.serial = progress});
}

millrace_status millrace_stream_acquire(millrace_stream on, const millrace_buffer *buffers,
                                        size_t buffer_count, uint64_t signal)
{
    HOOK_CALL();
    uint64_t serial = 0;
    TRY(hand_over(on, buffers, buffer_count,
                  (command){COMMAND_ACQUIRE, .handover = {signal, &serial}}));
    if (buffer_count > 0)
        hook_acquired();
    return MILLRACE_OK;
}

millrace_status millrace_stream_wait_signal(millrace_stream on, uint64_t signal,
                                            uint64_t timeout_ns)
{
    HOOK_CALL();
    uint64_t deadline = ticket_deadline(timeout_ns);
    for (;; exit_guard_yield()) {
        stream *s;
        TRY(stream_enter(on, &s));
        TRY(require_exportable(s));
        gpu_point awaited = {s->signal, signal};
        s->signal_waiters++;
        device *d = stream_leave_for_device(s);
        uint64_t now = process_now(), left = deadline > now ? deadline - now : 0;
        millrace_status status = gpu_timeline_wait(d->gpu, awaited, smaller(left, SLEEP_NS));
        uv_mutex_lock(&s->lock);
        s->signal_waiters--;
        uv_mutex_unlock(&s->lock);
        status = device_leave(d, status);
        if (status != MILLRACE_NOT_READY || left <= SLEEP_NS)
            return status;
    }
}

millrace_status millrace_stream_signal(millrace_stream on, uint64_t signal)
{
    EXIT_GUARD();
    stream *s;
    uint64_t reached = 0;
    TRY(stream_enter(on, &s));
    TRY(require_exportable(s));
    millrace_status status = gpu_timeline_read(s->device->gpu, s->signal, &reached);
    gpu_point wanted = {s->signal, signal};
    if (status == MILLRACE_OK)
        status = gpu_timeline_check_reach(s->device->gpu, wanted);
    if (status == MILLRACE_OK && signal > reached)
        status = gpu_timeline_signal(s->device->gpu, wanted);
    return stream_leave(s, status);
}
