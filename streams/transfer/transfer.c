/* Implements copies, fills, uploads and downloads of buffers. Each is checked whole, and then
 * queued as one or more commands that the device can do directly. */
#include "streams/transfer/transfer.h"

#include "streams/core/device.h"
#include "streams/launcher/device_copy.h"
#include "streams/launcher/launcher.h"
#include "streams/transfer/staged.h"

#include <inttypes.h>
#include <string.h>

millrace_status transfer_check_arguments(const char *verb, millrace_stream on,
                                         const millrace_arg *args, size_t count)
{
    millrace_status status =
        launcher_check(on, &(command){COMMAND_CHECK, .args = args, .arg_count = count}, NULL, NULL);
    return status == MILLRACE_OK ? status : FAIL(status, "%s: %s", verb, millrace_last_error());
}

millrace_status transfer_check_range(const char *verb, millrace_stream on, millrace_buffer which,
                                     uint64_t offset, uint64_t *size)
{
    millrace_arg arg = millrace_slice(which, offset, *size);
    return launcher_check(on, &(command){COMMAND_CHECK, .args = &arg, .arg_count = 1}, verb, size);
}

static millrace_arg range_to(uint32_t access, millrace_buffer which, uint64_t offset, uint64_t size)
{
    return (millrace_arg){.buffer = which, .offset = offset, .size = size, .access = access};
}

static millrace_status queue_copy(millrace_stream on, millrace_buffer to, uint64_t to_offset,
                                  millrace_buffer from, uint64_t from_offset, uint64_t size)
{
    millrace_arg args[] = {range_to(MILLRACE_ACCESS_WRITE, to, to_offset, size),
                           range_to(MILLRACE_ACCESS_READ, from, from_offset, size)};
    TRY(device_copy_prepare(on, size));
    return launcher_queue(on, &(command){COMMAND_COPY, .args = args, .arg_count = 2});
}

millrace_status millrace_copy(millrace_stream on, millrace_buffer to, uint64_t to_offset,
                              millrace_buffer from, uint64_t from_offset, uint64_t size)
{
    HOOK_CALL();
    TRY(transfer_check_range("copy from", on, from, from_offset, &size));
    TRY(transfer_check_range("copy to", on, to, to_offset, &size));
    if (size == 0)
        return MILLRACE_OK;
    if (to.id == from.id && to_offset < from_offset + size && from_offset < to_offset + size)
        return FAIL_INVALID("copy: the %" PRIu64 " bytes at offsets %" PRIu64 " and %" PRIu64
                            " of one buffer overlap; go through a second buffer",
                            size, from_offset, to_offset);
    return queue_copy(on, to, to_offset, from, from_offset, size);
}

millrace_status transfer_queue_staged(millrace_stream on, command_kind kind, millrace_buffer which,
                                      uint64_t offset, const void *host, pitched_layout layout)
{
    uint32_t access = kind == COMMAND_UPLOAD ? MILLRACE_ACCESS_WRITE : MILLRACE_ACCESS_READ;
    millrace_arg arg = range_to(access, which, offset, pitched_size(&layout));
    TRY(device_copy_prepare(on, arg.size));
    return staged_queue(on, &(command){kind, .staged = {.host = (char *)host, .layout = layout},
                                       .args = &arg, .arg_count = 1});
}

millrace_status transfer_queue_chunks(millrace_stream on, command_kind kind, millrace_buffer which,
                                      uint64_t offset, const void *host, uint64_t size)
{
    for (uint64_t done = 0; done < size; done += STAGING_CHUNK) {
        uint64_t part = smaller(size - done, STAGING_CHUNK);
        TRY(transfer_queue_staged(on, kind, which, offset + done, (const char *)host + done,
                                  (pitched_layout){part, part, part, 1, 1}));
    }
    return MILLRACE_OK;
}

millrace_status transfer_check_host_memory(const char *verb, const void *data, uint64_t size)
{
    if (size == MILLRACE_WHOLE)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "%s: the size is MILLRACE_WHOLE; give the size of the host's memory", verb);
    return data || size == 0 ? MILLRACE_OK : FAIL_INVALID("%s: `data` is NULL", verb);
}

millrace_status millrace_upload(millrace_stream on, millrace_buffer which, uint64_t offset,
                                const void *data, uint64_t size)
{
    HOOK_CALL();
    TRY(transfer_check_host_memory("upload", data, size));
    TRY(transfer_check_range("upload", on, which, offset, &size));
    return transfer_queue_chunks(on, COMMAND_UPLOAD, which, offset, data, size);
}

millrace_status millrace_download(millrace_stream on, millrace_buffer which, uint64_t offset,
                                  void *data, uint64_t size)
{
    HOOK_CALL();
    TRY(transfer_check_host_memory("download", data, size));
    TRY(transfer_check_range("download", on, which, offset, &size));
    return transfer_queue_chunks(on, COMMAND_DOWNLOAD, which, offset, data, size);
}

typedef struct fill {
    millrace_stream on;
    millrace_buffer buffer;
    uint64_t offset, size;
    const char *pattern;
    size_t period;
} fill;

/* Returns whether the filled bytes repeat with this period. */
static bool repeats_every(const fill *f, size_t period)
{
    return period % f->period == 0 ||
           (f->period % period == 0 &&
            memcmp(f->pattern, f->pattern + period, f->period - period) == 0);
}

/* Writes the bytes that the fill has from `position` on. */
static void expand(const fill *f, uint64_t position, char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = f->pattern[(position + i) % f->period];
}

enum {
    /* The most bytes of a repeated pattern that a fill builds on the stack and uploads. */
    SEED_SIZE = 4096
};

static millrace_status upload_part(const fill *f, uint64_t position, size_t size)
{
    char bytes[SEED_SIZE];
    expand(f, position, bytes, size);
    return transfer_queue_chunks(f->on, COMMAND_UPLOAD, f->buffer, f->offset + position, bytes,
                                 size);
}

/* Fills with a pattern that repeats every four bytes. The device fills the whole, aligned words,
 * and the bytes around them are uploaded. */
static millrace_status fill_by_words(const fill *f)
{
    uint32_t word;
    uint64_t head = smaller(-f->offset % sizeof word, f->size);
    uint64_t body = (f->size - head) / sizeof word * sizeof word;
    TRY(upload_part(f, 0, head));
    TRY(upload_part(f, head + body, f->size - head - body));
    if (body == 0)
        return MILLRACE_OK;
    expand(f, head, (char *)&word, sizeof word);
    millrace_arg arg = range_to(MILLRACE_ACCESS_WRITE, f->buffer, f->offset + head, body);
    TRY(device_copy_prepare(f->on, body));
    return launcher_queue(
        f->on, &(command){COMMAND_FILL, .fill_word = word, .args = &arg, .arg_count = 1});
}

/* Fills with any other pattern. The start is uploaded, and then each copy doubles the part that is
 * filled. */
static millrace_status fill_by_doubling(const fill *f)
{
    uint64_t done = smaller(f->size, larger(SEED_SIZE / f->period, 1) * f->period);
    /* A wrapped buffer may allow the upload and not the copies, which must be known beforehand. */
    millrace_arg both[] = {range_to(MILLRACE_ACCESS_WRITE, f->buffer, f->offset, f->size),
                           range_to(MILLRACE_ACCESS_READ, f->buffer, f->offset, f->size)};
    if (done < f->size)
        TRY(launcher_check(f->on, &(command){COMMAND_COPY, .args = both, .arg_count = 2}, "fill",
                           NULL));
    if (f->period > SEED_SIZE)
        TRY(transfer_queue_chunks(f->on, COMMAND_UPLOAD, f->buffer, f->offset, f->pattern, done));
    else
        TRY(upload_part(f, 0, done));
    for (; done < f->size; done *= 2)
        TRY(queue_copy(f->on, f->buffer, f->offset + done, f->buffer, f->offset,
                       smaller(done, f->size - done)));
    return MILLRACE_OK;
}

millrace_status millrace_fill(millrace_stream on, millrace_buffer which, uint64_t offset,
                              uint64_t size, const void *pattern, size_t pattern_size)
{
    HOOK_CALL();
    TRY(transfer_check_range("fill", on, which, offset, &size));
    if (size == 0)
        return MILLRACE_OK;
    if (!pattern || pattern_size == 0)
        return FAIL_INVALID("fill: the pattern is %s", pattern ? "empty" : "NULL");
    fill f = {on, which, offset, size, pattern, pattern_size};
    return repeats_every(&f, 4) ? fill_by_words(&f) : fill_by_doubling(&f);
}
