/* Checks the ways of moving bytes, with random moves that are also made on copies on the host. */
#include "runtime/base/arithmetic.h"
#include "tools/cli/selftest/trial.h"

#include <string.h>

/* ---- Buffers -------------------------------------------------------------------------------- */

/* A sample's variant is a set of these. */
enum {
    WRITE = 1 << 0,
    UPLOAD = 1 << 1,
    COPY = 1 << 2,
    FILL = 1 << 3,
    MAP = 1 << 4,
    DOWNLOAD = 1 << 5,
    READ = 1 << 6,
    TO_AND_FROM_HOST = WRITE | UPLOAD | DOWNLOAD | READ,
    EVERY_WAY = TO_AND_FROM_HOST | COPY | FILL | MAP
};

enum {
    IMPORTED = MILLRACE_MEMORY_READBACK + 1 /* beside the kinds of memory */
};

typedef struct bytes {
    millrace_buffer buffer;
    uint8_t *model;
} bytes;

static bytes new_bytes(trial *t, size_t size, uint32_t memory)
{
    bytes b = {.model = draw_bytes(t, size)};
    millrace_buffer_desc desc = {.struct_size = sizeof desc, .size = size};
    if (memory == IMPORTED) {
        uint64_t alignment = t->adapter.import_alignment;
        desc.size = round_up(size, alignment);
        uint8_t *block = trial_memory(t, (size_t)(desc.size + alignment), 1);
        desc.host_memory = block + (alignment - (uintptr_t)block % alignment);
        memcpy(desc.host_memory, b.model, size);
    } else {
        desc.memory = memory;
        desc.data = b.model;
    }
    b.buffer = trial_buffer(t, &desc);
    return b;
}

/* `data` is room for `size` bytes, and holds random ones for the ways that write. */
static void move(trial *t, unsigned way, bytes b, size_t at, uint8_t *data, size_t size)
{
    millrace_stream stream = t->streams[draw_below(t, STREAM_COUNT)];
    if (way == WRITE) {
        must(t, millrace_buffer_write(b.buffer, at, data, size));
    } else if (way == UPLOAD) {
        must(t, millrace_upload(stream, b.buffer, at, data, size));
    } else if (way == FILL) {
        static const size_t periods[] = {1, 2, 3, 4, 4, 8, 12, 16};
        size_t period = (size_t)smaller(periods[draw_below(t, 8)], size);
        must(t, millrace_fill(stream, b.buffer, at, size, data, period));
        for (size_t i = period; i < size; i++)
            data[i] = data[i - period];
    } else if (way == MAP) {
        void *mapped;
        must(t, millrace_buffer_map(b.buffer, &mapped));
        must(t, millrace_buffer_wait(b.buffer, at, size, MILLRACE_ACCESS_WRITE, MILLRACE_FOREVER));
        expect_bytes(t, "a mapping", (uint8_t *)mapped + at, b.model + at, size);
        memcpy((uint8_t *)mapped + at, data, size);
    } else if (way == DOWNLOAD) {
        must(t, millrace_download(stream, b.buffer, at, data, size));
        must(t, millrace_stream_synchronize(stream));
        expect_bytes(t, "a download", data, b.model + at, size);
    } else {
        must(t, millrace_buffer_read(b.buffer, at, data, size));
        expect_bytes(t, "a read", data, b.model + at, size);
    }
    memcpy(b.model + at, data, size);
}

static void copy_bytes(trial *t, bytes to, size_t at, bytes from, size_t from_at, size_t size)
{
    must(t, millrace_copy(t->streams[draw_below(t, STREAM_COUNT)], to.buffer, at, from.buffer,
                          from_at, size));
    memcpy(to.model + at, from.model + from_at, size);
}

/* The sizes are the longest move, what every offset and length is a multiple of, how often each way
 * is taken, and the kind of memory. */
static void check_moves(trial *t)
{
    const uint32_t *sizes = t->sample->size;
    size_t longest = sizes[0], unit = sizes[1], total = longest + 256;
    bytes b = new_bytes(t, total, sizes[3]);
    bytes other = new_bytes(t, t->sample->variant & COPY ? total : 1, MILLRACE_MEMORY_DEVICE);
    const uint8_t *noise = draw_bytes(t, total);
    uint8_t *data = trial_memory(t, total, 1);
    for (uint32_t round = 0; round < sizes[2]; round++) {
        for (unsigned way = WRITE; way <= READ; way *= 2) {
            if (!(t->sample->variant & way))
                continue;
            size_t size = round ? unit * (1 + draw_below(t, longest / unit)) : longest;
            size_t at = unit * draw_below(t, (total - size) / unit + 1);
            size_t from_at = unit * draw_below(t, (total - size) / unit + 1);
            if (way == COPY) {
                copy_bytes(t, round % 2 ? other : b, at, round % 2 ? b : other, from_at, size);
            } else {
                memcpy(data, noise + from_at, size);
                move(t, way, b, at, data, size);
            }
        }
        /* Reading it all shows a stray byte before a later move can cover it. */
        move(t, READ, b, 0, data, total);
        if (t->sample->variant & COPY)
            move(t, READ, other, 0, data, total);
    }
}

static const sample small_moves[] = {
    {"up to 64 bytes", {64, 4, 32}, .variant = TO_AND_FROM_HOST},
    {"up to 256 KiB", {1 << 18, 4, 16}, .variant = TO_AND_FROM_HOST},
    {0},
};
static const sample unaligned_moves[] = {
    {"up to 9 bytes", {9, 1, 48}, .variant = TO_AND_FROM_HOST},
    {"up to 100,001 bytes", {100001, 1, 16}, .variant = TO_AND_FROM_HOST},
    {0},
};
/* A move of more than 8 MiB passes through the staging memory in several chunks. */
static const sample large_moves[] = {
    {"9 MiB", {(9 << 20) + 3, 1, 1}, .variant = TO_AND_FROM_HOST},
    {"up to 40 MiB", {40 << 20, 16, 2}, .variant = TO_AND_FROM_HOST | COPY, .flags = GPU_ONLY},
    {0},
};
static const sample mapped_moves[] = {
    {"upload memory", {5000, 1, 12, MILLRACE_MEMORY_UPLOAD}, .variant = EVERY_WAY},
    {"readback memory", {5000, 1, 12, MILLRACE_MEMORY_READBACK}, .variant = EVERY_WAY},
    {0},
};
static const sample imported_moves[] = {
    {"the host's memory", {70000, 1, 12, IMPORTED}, .variant = EVERY_WAY},
    {0},
};
static const sample fills[] = {
    {"a few bytes", {40, 1, 48}, .variant = FILL},
    {"whole words", {1 << 20, 4, 8}, .variant = FILL},
    {"any alignment", {300001, 1, 16}, .variant = FILL},
    {0},
};
static const sample copies[] = {
    {"a few bytes", {40, 1, 48}, .variant = COPY},
    {"multiples of 16 bytes", {2 << 20, 16, 6}, .variant = COPY},
    {"any alignment", {300001, 1, 16}, .variant = COPY},
    {0},
};

/* ---- Blocks --------------------------------------------------------------------------------- */

/* The sizes are the bytes of a row, the rows, and the pitches in the buffer and on the host. The
 * variant is the offset. */
static const sample blocks[] = {
    {"a few odd rows", {7, 5, 13, 9}, .variant = 3},
    {"many rows of words", {40, 3001, 64, 48}, .variant = 16},
    {"many odd rows", {37, 3001, 41, 37}, .variant = 1},
    {"long rows", {70001, 5, 70100, 70003}, .variant = 2},
    {0},
};

static void copy_rows(uint8_t *to, uint64_t to_pitch, const uint8_t *from, uint64_t from_pitch,
                      const millrace_block *block)
{
    for (uint64_t row = 0; row < block->row_count; row++)
        memcpy(to + row * to_pitch, from + row * from_pitch, (size_t)block->row_size);
}

/* Both sides are compared whole, since the gaps between the rows must keep their bytes. */
static void check_blocks(trial *t)
{
    const uint32_t *sizes = t->sample->size;
    millrace_block block = {t->sample->variant, sizes[0], sizes[1], sizes[2], sizes[3]};
    size_t total = t->sample->variant + (size_t)sizes[1] * sizes[2];
    size_t host_total = (size_t)sizes[1] * sizes[3];
    bytes b = new_bytes(t, total, MILLRACE_MEMORY_DEVICE);
    uint8_t *sent = draw_bytes(t, host_total), *expected = draw_bytes(t, host_total);
    uint8_t *got = memcpy(trial_memory(t, host_total, 1), expected, host_total);
    must(t, millrace_upload_block(t->streams[0], b.buffer, block, sent));
    must(t, millrace_download_block(t->streams[1], b.buffer, block, got));
    must(t, millrace_stream_synchronize(t->streams[1]));
    copy_rows(b.model + block.offset, block.buffer_pitch, sent, block.host_pitch, &block);
    copy_rows(expected, block.host_pitch, sent, block.host_pitch, &block);
    move(t, READ, b, 0, trial_memory(t, total, 1), total);
    expect_bytes(t, "a download", got, expected, host_total);
}

/* ---- Images --------------------------------------------------------------------------------- */

static const uint32_t image_spirv[] =
#include "tools/cli/selftest/image.inc"
    ;

/* The sizes are the width, the height, the depth and the bytes of a texel. Every device has these
 * formats. */
static const sample images[] = {
    {"r32ui, 2-D", {67, 45, 0, 4}, .variant = MILLRACE_FORMAT_R32UI},
    {"r8, 2-D", {131, 33, 0, 1}, .variant = MILLRACE_FORMAT_R8},
    {"rgba16ui, 3-D", {19, 11, 7, 8}, .variant = MILLRACE_FORMAT_RGBA16UI},
    {0},
};

static void expect_image(trial *t, const char *what, millrace_image image, const void *model,
                         size_t size)
{
    uint8_t *got = trial_memory(t, size, 1);
    must(t, millrace_image_read(image, NULL, got, size, NULL));
    expect_bytes(t, what, got, model, size);
}

/* The texels go from the host to one image, on to another, through a buffer, and back. */
static void check_images(trial *t)
{
    const uint32_t *sizes = t->sample->size;
    uint32_t width = sizes[0], height = sizes[1], depth = (uint32_t)larger(sizes[2], 1);
    size_t texel = sizes[3], size = texel * width * height * depth;
    uint8_t *model = draw_bytes(t, size), *patch = draw_bytes(t, size);
    millrace_image_desc desc = {sizeof desc, .format = t->sample->variant, .width = width,
                                .height = height, .depth = sizes[2]};
    millrace_image a, b;
    must(t, millrace_image_create(t->device, &desc, &b));
    desc.data = model;
    must(t, millrace_image_create(t->device, &desc, &a));
    expect_image(t, "the first contents", a, model, size);

    millrace_region box = {3, 2, depth / 2, width - 5, height - 3, depth - depth / 2};
    must(t, millrace_image_upload(t->streams[0], a, &box, patch, size, NULL));
    for (size_t z = box.z; z < depth; z++)
        for (size_t y = box.y; y < box.y + box.height; y++, patch += box.width * texel)
            memcpy(model + ((z * height + y) * width + box.x) * texel, patch, box.width * texel);
    must(t, millrace_copy_image(t->streams[1], b, NULL, a, NULL));
    expect_image(t, "the copy of an upload", b, model, size);

    bytes between = new_bytes(t, size, MILLRACE_MEMORY_DEVICE);
    uint8_t *got = trial_memory(t, size, 1);
    must(t, millrace_copy_to_image(t->streams[0], a, NULL, between.buffer, 0, NULL));
    must(t, millrace_copy_from_image(t->streams[1], between.buffer, 0, NULL, b, NULL));
    must(t, millrace_image_download(t->streams[2], a, NULL, got, size, NULL));
    must(t, millrace_stream_synchronize(t->streams[2]));
    expect_bytes(t, "the copy from a buffer", got, between.model, size);
    must(t, millrace_buffer_read(between.buffer, 0, got, size));
    expect_bytes(t, "the copy to a buffer", got, model, size);

    if (desc.format == MILLRACE_FORMAT_R32UI) {
        millrace_arg args[] = {millrace_whole_image(a), millrace_whole_image(b)};
        millrace_kernel kernel = trial_kernel(t, "selftest image", image_spirv, sizeof image_spirv);
        must(t, millrace_launch(t->streams[0], kernel, (millrace_grid){width, height, 1}, args, 2,
                                NULL, 0));
        uint32_t *texels = trial_memory(t, size, 1);
        memcpy(texels, model, size);
        for (uint32_t i = 0; i < width * height; i++)
            texels[i] += i % width;
        expect_image(t, "what a kernel stored", a, texels, size);
    }
    must(t, millrace_image_destroy(a));
    must(t, millrace_image_destroy(b));
}

const family transfer_families[] = {
    {"transfer/small", check_moves, .samples = small_moves},
    {"transfer/unaligned", check_moves, .samples = unaligned_moves},
    {"transfer/large", check_moves, .samples = large_moves},
    {"transfer/mapped", check_moves, .samples = mapped_moves},
    {"transfer/imported", check_moves, imported_moves, .feature = "externalMemoryHost"},
    {"transfer/fill", check_moves, .samples = fills},
    {"transfer/copy", check_moves, .samples = copies},
    {"transfer/block", check_blocks, .samples = blocks},
    {"transfer/image", check_images, .samples = images},
    {0},
};
