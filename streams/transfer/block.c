/* Implements uploads and downloads of blocks, which are rows with gaps between them.
 *
 * Staging memory takes out the host's gaps, as it does for images. If the buffer has gaps too, the
 * packed rows pass through a scratch buffer, and a kernel moves them between that and their places.
 * Each step is an ordinary command, so ordering, graphs and captures need nothing special. */
#include "streams/core/device.h"
#include "streams/launcher/checks.h"
#include "streams/transfer/transfer.h"

#include <inttypes.h>

/* Rows of this size, or no more rows than FEW_ROWS, cost less as one transfer each. */
#define LONG_ROW (256 * KIB)
/* The most bytes that one launch spans, so that the kernel's 32-bit sums cannot wrap. */
#define MOST_SPAN (1024 * MIB)

enum {
    FEW_ROWS = 4,
    MOST_ROWS = 1 << 20, /* of one launch, whose grid every device then allows */
    THREADS = 128,       /* as in copy_rows.comp */
    WORD_SIZE = 4
};

static const uint32_t copy_rows_code[] =
#include "streams/transfer/copy_rows.inc"
    ;

typedef struct block_transfer {
    millrace_stream on;
    command_kind kind; /* COMMAND_UPLOAD or COMMAND_DOWNLOAD */
    millrace_buffer buffer;
    millrace_block rest; /* the rows that are not queued yet; neither pitch is 0 */
    char *host;          /* where those start; an upload only reads this memory */
} block_transfer;

/* What a block needs if the kernel is to move its rows. */
typedef struct row_copier {
    millrace_kernel kernel;
    millrace_buffer packed;
    uint64_t alignment; /* of a binding */
} row_copier;

static void drop_rows(block_transfer *t, uint64_t rows)
{
    t->rest.row_count -= rows;
    if (t->rest.row_count == 0)
        return;
    t->rest.offset += rows * t->rest.buffer_pitch;
    t->host += rows * t->rest.host_pitch;
}

/* Moves the next rows between the host and a range that holds them with no gaps. */
static millrace_status stage_rows(const block_transfer *t, millrace_buffer which, uint64_t offset,
                                  uint64_t rows)
{
    const millrace_block *b = &t->rest;
    pitched_layout layout = {b->row_size, b->host_pitch, b->row_size * rows, (uint32_t)rows, 1};
    return transfer_queue_staged(t->on, t->kind, which, offset, t->host, layout);
}

static millrace_status queue_row_by_row(block_transfer *t)
{
    for (; t->rest.row_count > 0; drop_rows(t, 1))
        TRY(transfer_queue_chunks(t->on, t->kind, t->buffer, t->rest.offset, t->host,
                                  t->rest.row_size));
    return MILLRACE_OK;
}

static millrace_status queue_without_buffer_gaps(block_transfer *t)
{
    while (t->rest.row_count > 0) {
        uint64_t rows = smaller(t->rest.row_count, STAGING_CHUNK / t->rest.row_size);
        TRY(stage_rows(t, t->buffer, t->rest.offset, rows));
        drop_rows(t, rows);
    }
    return MILLRACE_OK;
}

/* Launches the kernel that moves the next rows between their places and the scratch buffer. */
static millrace_status launch_rows(const block_transfer *t, const row_copier *copier, uint64_t rows)
{
    const millrace_block *b = &t->rest;
    uint64_t before = b->offset % copier->alignment;
    uint64_t span = before + (rows - 1) * b->buffer_pitch + b->row_size;
    const struct side {
        millrace_arg arg;
        uint32_t first, pitch;
    } spread = {millrace_slice(t->buffer, b->offset - before, round_up(span, WORD_SIZE)),
                (uint32_t)before, (uint32_t)b->buffer_pitch},
      packed = {millrace_whole(copier->packed), 0, (uint32_t)b->row_size};
    const struct side *to = t->kind == COMMAND_UPLOAD ? &spread : &packed;
    const struct side *from = to == &spread ? &packed : &spread;
    uint64_t lead = (to->first | to->pitch) % WORD_SIZE ? WORD_SIZE - 1 : 0;
    uint32_t words_per_row = (uint32_t)(round_up(lead + b->row_size, WORD_SIZE) / WORD_SIZE);
    const uint32_t push[] = {to->first,    to->pitch,      from->first,  from->pitch,
                             packed.pitch, (uint32_t)rows, words_per_row};
    millrace_grid grid = {(uint32_t)(round_up(rows * words_per_row, THREADS) / THREADS), 1, 1};
    return millrace_launch(t->on, copier->kernel, grid, (millrace_arg[]){to->arg, from->arg}, 2,
                           push, sizeof push);
}

/* Queues the next `count` rows, in chunks of `most`. */
static millrace_status queue_launches(block_transfer *t, const row_copier *copier, uint64_t count,
                                      uint64_t most)
{
    for (uint64_t done = 0; done < count; done += most) {
        uint64_t rows = smaller(most, count - done);
        if (t->kind == COMMAND_DOWNLOAD)
            TRY(launch_rows(t, copier, rows));
        TRY(stage_rows(t, copier->packed, 0, rows));
        if (t->kind == COMMAND_UPLOAD)
            TRY(launch_rows(t, copier, rows));
        drop_rows(t, rows);
    }
    return MILLRACE_OK;
}

/* The kernel cannot reach a last, partial word of the buffer. Returns how many rows end before. */
static uint64_t rows_in_whole_words(const millrace_block *b, uint64_t buffer_size)
{
    uint64_t end = buffer_size - buffer_size % WORD_SIZE, first_end = b->offset + b->row_size;
    return first_end > end ? 0 : smaller(b->row_count, (end - first_end) / b->buffer_pitch + 1);
}

/* Queues the rows that the kernel should move, and leaves any others in `t->rest`. */
static millrace_status queue_by_kernel(block_transfer *t)
{
    stream *s;
    uint64_t buffer_size;
    TRY(stream_enter(t->on, &s));
    millrace_device owner = {s->device->id};
    millrace_adapter_info info = s->device->adapter->info;
    TRY(stream_leave(s, MILLRACE_OK));
    TRY(millrace_buffer_size(t->buffer, &buffer_size));
    row_copier copier = {.alignment = larger(WORD_SIZE, info.binding_alignment)};
    uint64_t room = smaller(MOST_SPAN, info.max_storage_binding) - copier.alignment - WORD_SIZE;
    uint64_t count = rows_in_whole_words(&t->rest, buffer_size);
    uint64_t most = smaller(smaller(count, MOST_ROWS),
                            smaller(STAGING_CHUNK / t->rest.row_size, room / t->rest.buffer_pitch));
    if (most <= FEW_ROWS)
        return MILLRACE_OK;

    const uintptr_t key = (uintptr_t)copy_rows_code;
    TRY(millrace_kernel_shared(owner, &key, sizeof key,
                               MILLRACE_DESC(millrace_kernel_desc, .label = "copy rows",
                                             .spirv = copy_rows_code,
                                             .spirv_size = sizeof copy_rows_code),
                               &copier.kernel));
    TRY(millrace_buffer_create(owner,
                               MILLRACE_DESC(millrace_buffer_desc, .label = "a block's rows",
                                             .size = round_up(most * t->rest.row_size, WORD_SIZE),
                                             .stream = t->on),
                               &copier.packed));
    millrace_status status = queue_launches(t, &copier, count, most);
    millrace_status destroyed = millrace_buffer_destroy(copier.packed);
    return destroyed == MILLRACE_OK ? status : destroyed;
}

static millrace_status queue_block(block_transfer *t)
{
    const millrace_block *b = &t->rest;
    if (b->row_size == 0 || b->row_count == 0)
        return MILLRACE_OK;
    if (b->buffer_pitch == b->row_size && b->host_pitch == b->row_size)
        return transfer_queue_chunks(t->on, t->kind, t->buffer, b->offset, t->host,
                                     b->row_size * b->row_count);
    if (b->row_size >= LONG_ROW)
        return queue_row_by_row(t);
    if (b->buffer_pitch == b->row_size)
        return queue_without_buffer_gaps(t);
    TRY(queue_by_kernel(t));
    return queue_row_by_row(t);
}

/* Checks one of a block's pitches, and replaces a 0. Gives the bytes from the first row's start to
 * the last row's end, which may be at most `limit`. */
static millrace_status measure_side(const char *verb, const char *name, const millrace_block *b,
                                    uint64_t *pitch, uint64_t limit, uint64_t *span)
{
    *pitch = *pitch ? *pitch : b->row_size;
    *span = 0;
    if (*pitch < b->row_size)
        return FAIL_INVALID("%s: `%s` is %" PRIu64 ", but a row has %" PRIu64 " bytes", verb, name,
                            *pitch, b->row_size);
    if (b->row_size == 0 || b->row_count == 0)
        return MILLRACE_OK;
    if (b->row_size > limit || b->row_count - 1 > (limit - b->row_size) / *pitch)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "%s: %" PRIu64 " rows with a `%s` of %" PRIu64 " are larger than any memory",
                    verb, b->row_count, name, *pitch);
    *span = (b->row_count - 1) * *pitch + b->row_size;
    return MILLRACE_OK;
}

static millrace_status transfer_block(const char *verb, block_transfer t)
{
    millrace_block *b = &t.rest;
    uint64_t buffer_span, host_span;
    TRY(measure_side(verb, "buffer_pitch", b, &b->buffer_pitch, INT64_MAX, &buffer_span));
    TRY(measure_side(verb, "host_pitch", b, &b->host_pitch, PTRDIFF_MAX, &host_span));
    TRY(transfer_check_host_memory(verb, t.host, host_span));
    TRY(transfer_check_range(verb, t.on, t.buffer, b->offset, &buffer_span));
    /* A section must refuse a download before the launch that would pack its rows. */
    bool conditional;
    TRY(millrace_stream_is_conditional(t.on, &conditional));
    if (conditional && buffer_span > 0)
        TRY(check_can_be_conditional(&(command){.kind = t.kind}));
    return queue_block(&t);
}

millrace_status millrace_upload_block(millrace_stream on, millrace_buffer which,
                                      millrace_block block, const void *data)
{
    HOOK_CALL();
    return transfer_block("upload_block",
                          (block_transfer){on, COMMAND_UPLOAD, which, block, (char *)data});
}

millrace_status millrace_download_block(millrace_stream on, millrace_buffer which,
                                        millrace_block block, void *data)
{
    HOOK_CALL();
    return transfer_block("download_block",
                          (block_transfer){on, COMMAND_DOWNLOAD, which, block, data});
}
