/* Shares buffers and streams with another API, such as CUDA. It exports their memory and timeline
 * semaphores as file descriptors, and hands buffers over and back. */
#include "streams/sync/sharing.h"

#include "runtime/base/desc.h"
#include "runtime/base/files.h"
#include "streams/core/device.h"
#include "streams/resources/lifetime.h"
#include "streams/sync/handover.h"

/* A thread that waits for a signal wakes this often, because the device may be closing. */
#define SLEEP_NS (20 * MILLISECOND)

millrace_status sharing_check_exportable(const resource *r)
{
    if (r->sharing.options.exportable)
        return MILLRACE_OK;
    return FAIL_INVALID("%s \"%s\" cannot be shared; create it with %s",
                        handle_kind_name(r->handle.table->kind), r->handle.label,
                        r->kind == RESOURCE_IMAGE ? "MILLRACE_IMAGE_EXPORTABLE"
                                                  : "MILLRACE_BUFFER_EXPORTABLE");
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

millrace_status sharing_check_info(const size_t *struct_size, size_t least)
{
    if (!struct_size)
        return FAIL_NULL(info);
    if (*struct_size < least)
        return FAIL_INVALID("the info's struct_size is %zu; set it to the struct's size",
                            *struct_size);
    return MILLRACE_OK;
}

millrace_status sharing_export_memory(resource *r, int32_t *result)
{
    device *d = r->device;
    millrace_status status = sharing_check_exportable(r);
    if (status != MILLRACE_OK)
        return resource_leave(r, status);
    resource_hold(r);
    spinlock_release(&r->lock);
    int fd = -1;
    millrace_status exported = gpu_block_export(d->gpu, allocation_block(&r->memory), &fd);
    resource_drop_hold(r);
    status = device_leave(d, exported);
    if (status == MILLRACE_OK)
        *result = fd;
    else if (exported == MILLRACE_OK)
        FILE_CALL(uv_fs_close, fd);
    return status;
}

millrace_status millrace_buffer_export(millrace_buffer which, millrace_buffer_export_info *info)
{
    EXIT_GUARD();
    millrace_buffer_export_info full = {.dedicated = 1};
    resource *b;
    TRY(sharing_check_info((const size_t *)info,
                           offsetof(millrace_buffer_export_info, size) + sizeof full.size));
    TRY(buffer_enter(which, &b));
    full.size = b->size;
    if (b->sharing.options.exportable)
        full.allocation_size = allocation_block(&b->memory)->size;
    TRY(sharing_export_memory(b, &full.fd));
    millrace_status status = DESC_WRITE(millrace_buffer_export_info, info, &full);
    if (status != MILLRACE_OK)
        FILE_CALL(uv_fs_close, full.fd);
    return status;
}

millrace_status millrace_stream_export(millrace_stream which, millrace_stream_export_info *info)
{
    EXIT_GUARD();
    int fds[2];
    size_t made = 0;
    stream *s;
    TRY(sharing_check_info((const size_t *)info,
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

millrace_status sharing_find_signal(millrace_stream on, gpu_timeline *signal)
{
    stream *s;
    TRY(stream_enter_unless_recording(on, "a handover", &s));
    TRY(require_exportable(s));
    *signal = s->signal;
    return stream_leave(s, MILLRACE_OK);
}

static millrace_status check_handed(const resource *r, const handover_item *item,
                                    const gpu_handover *whole)
{
    (void)item, (void)whole;
    return sharing_check_exportable(r);
}

static millrace_status hand_over(millrace_stream on, const millrace_buffer *buffers, size_t count,
                                 bool outward, uint64_t signal, gpu_point *progress)
{
    gpu_point awaited = {.value = signal};
    handover made;
    if (!buffers && count > 0)
        return FAIL_NULL(buffers);
    TRY(sharing_find_signal(on, &awaited.timeline));
    TRY(handover_start(&made, count, GPU_EXTERNAL_FAMILY, outward));
    for (size_t i = 0; i < count; i++)
        made.items[i] = (handover_item){.id = buffers[i].id};
    millrace_status status = handover_find_objects(&made, check_handed);
    if (status == MILLRACE_OK)
        status = handover_queue(&made, on, signal ? awaited : (gpu_point){0}, false, progress);
    handover_finish(&made);
    return status;
}

millrace_status millrace_stream_release(millrace_stream on, const millrace_buffer *buffers,
                                        size_t buffer_count, uint64_t *progress)
{
    HOOK_CALL();
    gpu_point reached;
    if (!progress)
        return FAIL_NULL(progress);
    *progress = 0;
    TRY(hand_over(on, buffers, buffer_count, true, 0, &reached));
    *progress = reached.value;
    return MILLRACE_OK;
}

millrace_status millrace_stream_acquire(millrace_stream on, const millrace_buffer *buffers,
                                        size_t buffer_count, uint64_t signal)
{
    HOOK_CALL();
    return hand_over(on, buffers, buffer_count, false, signal, NULL);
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
