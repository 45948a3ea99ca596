/* The kernels move whole vectors from an aligned start; transfer commands do the ends. */
#include "streams/mover.h"

#include "streams/device.h"

#include <stdlib.h>
#include <string.h>

/* Below this, either way takes about as long as the barrier after it. */
#define SMALLEST_SIZE (256 * KIB)
/* What every device can bind, in fewer workgroups than every device can launch. */
#define PIECE_SIZE (128 * MIB)

enum {
    VECTOR_SIZE = 16,
    GROUP_SIZE = 128 * 2 * VECTOR_SIZE /* bytes, as in mover.glsl */
};

static const uint32_t copy_code[] =
#include "streams/mover_copy.inc"
    ;
static const uint32_t fill_code[] =
#include "streams/mover_fill.inc"
    ;

typedef struct mover {
    program copy, fill;
} mover;

static millrace_status build(device *d, program *p, const uint32_t *code, size_t size,
                             const char *label)
{
    millrace_kernel_desc desc = {sizeof desc, .spirv = code, .spirv_size = size};
    return program_init(p, d->gpu, d->adapter, &desc, label);
}

static void destroy(device *d, mover *m)
{
    program_finish(&m->fill, d->gpu);
    program_finish(&m->copy, d->gpu);
    free(m);
}

static millrace_status create(device *d)
{
    mover *m = calloc(1, sizeof *m), *none = NULL;
    if (!m)
        return FAIL_HOST_MEMORY("the transfer kernels");
    millrace_status status = build(d, &m->copy, copy_code, sizeof copy_code, "copy");
    if (status == MILLRACE_OK)
        status = build(d, &m->fill, fill_code, sizeof fill_code, "fill");
    if (status != MILLRACE_OK || !atomic_compare_exchange_strong(&d->mover, &none, m))
        destroy(d, m);
    return status;
}

millrace_status mover_prepare(millrace_stream on, uint64_t size)
{
    stream *s;
    if (size < SMALLEST_SIZE)
        return MILLRACE_OK;
    TRY(stream_enter(on, &s));
    /* A CPU driver's transfer commands are memcpy, which no kernel beats. */
    if (atomic_load(&s->device->mover) || s->device->adapter->info.kind == MILLRACE_ADAPTER_CPU)
        return stream_leave(s, MILLRACE_OK);
    device *d = stream_leave_for_device(s);
    /* Without the kernels, transfers are only slower. */
    millrace_status status = create(d);
    return device_leave(d, status == MILLRACE_ERROR_DEVICE_LOST ? status : MILLRACE_OK);
}

void mover_finish(device *d)
{
    mover *m = atomic_load(&d->mover);
    if (m)
        destroy(d, m);
}

static gpu_descriptor part_of(const command *c, size_t index, uint64_t start, uint64_t size)
{
    return (gpu_descriptor){.buffer = c->descriptors[index].buffer,
                            .offset = c->descriptors[index].offset + start,
                            .size = size};
}

static uint32_t word_of(const command *c)
{
    uint32_t word = 0;
    if (c->kind == COMMAND_FILL)
        memcpy(&word, c->data, sizeof word);
    return word;
}

static void transfer_part(gpu_commands *commands, const command *c, uint64_t start, uint64_t size)
{
    if (c->kind == COMMAND_COPY)
        gpu_copy(commands, part_of(c, 0, start, size), part_of(c, 1, start, size));
    else
        gpu_fill(commands, part_of(c, 0, start, size), word_of(c));
}

static void launch_part(const mover *m, gpu_commands *commands, const command *c, uint64_t start,
                        uint64_t size)
{
    gpu_descriptor ranges[] = {part_of(c, 0, start, size),
                               part_of(c, c->binding_count - 1, start, size)};
    uint32_t push[] = {(uint32_t)(size / VECTOR_SIZE), word_of(c)};
    millrace_grid groups = {(uint32_t)(round_up(size, GROUP_SIZE) / GROUP_SIZE), 1, 1};
    gpu_dispatch(commands, c->kind == COMMAND_COPY ? m->copy.pipeline : m->fill.pipeline, ranges,
                 push, groups);
}

static bool suits_a_kernel(const command *c, uint64_t alignment)
{
    for (size_t i = 0; i < c->binding_count; i++) {
        if (c->bindings[i].buffer->kind != GPU_MEMORY_DEVICE ||
            (c->descriptors[i].offset - c->descriptors[0].offset) % alignment != 0)
            return false;
    }
    return c->descriptors[0].size >= SMALLEST_SIZE;
}

void mover_encode(const device *d, gpu_commands *commands, const command *c)
{
    const mover *m = atomic_load_explicit(&d->mover, memory_order_acquire);
    uint64_t alignment = larger(VECTOR_SIZE, d->adapter->info.binding_alignment);
    uint64_t size = c->descriptors[0].size, done = 0;
    if (m && suits_a_kernel(c, alignment)) {
        done = -c->descriptors[0].offset % alignment;
        transfer_part(commands, c, 0, done);
        for (uint64_t piece; size - done >= VECTOR_SIZE; done += piece) {
            piece = smaller(size - done, PIECE_SIZE) / VECTOR_SIZE * VECTOR_SIZE;
            launch_part(m, commands, c, done, piece);
        }
    }
    transfer_part(commands, c, done, size - done);
}
