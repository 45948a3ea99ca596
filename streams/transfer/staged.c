/* Queues an upload or a download, and breaks it down where a graph is being recorded.
 *
 * A slot's staging memory lasts for one batch, so a graph needs a buffer of its own for each such
 * transfer. An upload's bytes are written to that buffer now, and every replay copies from it. A
 * download is a copy to that buffer, and a trailing download from it after the rest of the
 * graph. */
#include "streams/transfer/staged.h"

#include "streams/core/device.h"
#include "streams/launcher/launcher.h"
#include "streams/resources/buffer_allocation.h"
#include "streams/resources/lifetime.h"

/* Records the copy between the transfer's buffer or image and `own`, where bytes have no gaps. */
static millrace_status record_copy(millrace_stream on, const command *c, millrace_arg own)
{
    bool up = command_is_upload(c);
    own.access = up ? MILLRACE_ACCESS_READ : MILLRACE_ACCESS_WRITE;
    millrace_arg args[] = {up ? c->args[0] : own, up ? own : c->args[0]};
    command copy = {COMMAND_COPY, .args = args, .arg_count = COUNT_OF(args)};
    if (command_is_staged_image(c)) {
        copy.kind = up ? COMMAND_COPY_TO_IMAGE : COMMAND_COPY_FROM_IMAGE;
        copy.texels.box = c->staged.box;
        copy.texels.layout = pitched_without_gaps(&c->staged.layout);
    }
    return launcher_queue(on, &copy);
}

static millrace_status record_through(millrace_stream on, const command *c, const resource *own,
                                      millrace_buffer own_handle)
{
    millrace_arg all = millrace_slice(own_handle, 0, own->size);
    if (command_is_upload(c)) {
        pitched_gather(&c->staged.layout, own->memory.mapped, c->staged.host);
        if (c->kind == COMMAND_UPLOAD) /* The counters take this for a host write of a buffer. */
            atomic_fetch_add(&own->device->bytes_written_in_place, own->size);
        return record_copy(on, c, all);
    }
    TRY(record_copy(on, c, all));
    all.access = MILLRACE_ACCESS_READ;
    return launcher_queue(on, &(command){COMMAND_DOWNLOAD, .trailing = true, .staged = c->staged,
                                         .args = &all, .arg_count = 1});
}

static millrace_status record_in_graph(device *d, millrace_stream on, const command *c)
{
    millrace_buffer_desc desc = {.label = "a graph's transfer",
                                 .size = pitched_size(&c->staged.layout),
                                 .memory = command_is_upload(c) ? MILLRACE_MEMORY_UPLOAD
                                                                : MILLRACE_MEMORY_DEVICE};
    resource *own;
    millrace_buffer own_handle;
    TRY(buffer_allocate(d, &desc, 0, &own, &own_handle));
    millrace_status status = record_through(on, c, own, own_handle);
    /* A buffer that is destroyed during the recording becomes the graph's. */
    spinlock_take(&own->lock);
    resource_revoke(own, own_handle.id);
    return status;
}

millrace_status staged_queue(millrace_stream on, const command *c)
{
    bool declined;
    stream *s;
    TRY(launcher_try_queue(on, c, &declined));
    if (!declined)
        return MILLRACE_OK;
    TRY(stream_enter(on, &s));
    device *d = stream_leave_for_device(s);
    return device_leave(d, record_in_graph(d, on, c));
}
