/* Records copies and fills. The kernels move whole 16-byte vectors from an aligned start, and
 * Vulkan's transfer commands do the bytes at both ends. */
#include "streams/launcher/device_copy.h"

#include "streams/core/device.h"

#include <stdlib.h>

/* Smaller transfers use no kernel, because either way they take about as long as a barrier. */
#define SMALLEST_SIZE (256 * KIB)
/* The most bytes in one dispatch. Every device can bind this many, and launch the workgroups for
 * them. */
#define PIECE_SIZE (128 * MIB)

enum {
    VECTOR_SIZE = 16,
    GROUP_SIZE = 128 * 2 * VECTOR_SIZE, /* bytes, as in device_copy.glsl */
    /* Enough workgroups to keep a bus busy, and few enough to leave the device to other streams. */
    BUS_GROUPS = 64
};

static const uint32_t copy_code[] =
#include "streams/launcher/copy.inc"
    ;
static const uint32_t fill_code[] =
#include "streams/launcher/fill.inc"
    ;

typedef struct copy_kernels {
    program copy, fill;
} copy_kernels;

static void destroy(device *d, copy_kernels *kernels)
{
    program_finish(&kernels->fill, d->gpu);
    program_finish(&kernels->copy, d->gpu);
    free(kernels);
}

static millrace_status create(device *d)
{
    copy_kernels *kernels = calloc(1, sizeof *kernels), *none = NULL;
    if (!kernels)
        return FAIL_HOST_MEMORY("the transfer kernels");
    millrace_status status = program_init_embedded(&kernels->copy, d->gpu, d->adapter, copy_code,
                                                   sizeof copy_code, "copy");
    if (status == MILLRACE_OK)
        status = program_init_embedded(&kernels->fill, d->gpu, d->adapter, fill_code,
                                       sizeof fill_code, "fill");
    if (status != MILLRACE_OK || !atomic_compare_exchange_strong(&d->copy_kernels, &none, kernels))
        destroy(d, kernels);
    return status;
}

millrace_status device_copy_prepare(millrace_stream on, uint64_t size)
{
    stream *s;
    if (size < SMALLEST_SIZE)
        return MILLRACE_OK;
    TRY(stream_enter(on, &s));
    /* A CPU driver's transfer commands are memcpy, which no kernel beats. */
    if (atomic_load(&s->device->copy_kernels) ||
        s->device->adapter->info.kind == MILLRACE_ADAPTER_CPU)
        return stream_leave(s, MILLRACE_OK);
    device *d = stream_leave_for_device(s);
    /* A failure to make the kernels is ignored, because transfers are only slower without them. */
    millrace_status status = create(d);
    return device_leave(d, status == MILLRACE_ERROR_DEVICE_LOST ? status : MILLRACE_OK);
}

void device_copy_finish(device *d)
{
    copy_kernels *kernels = atomic_load(&d->copy_kernels);
    if (kernels)
        destroy(d, kernels);
}

bool device_copy_crosses_bus(const command *c)
{
    bool crosses = command_is_staged(c);
    for (size_t i = 0; i < command_argument_count(c); i++)
        crosses |= c->bindings[i].resource->memory_kind != GPU_MEMORY_DEVICE;
    return crosses;
}

millrace_grid device_copy_grid(uint64_t tiles, bool over_bus)
{
    return (millrace_grid){(uint32_t)smaller(tiles, over_bus ? BUS_GROUPS : tiles), 1, 1};
}

float device_copy_cost(const command *c)
{
    if (c->kind == COMMAND_CALLBACK) /* It is taken for a kernel that has not been measured. */
        return pacing_launch_cost((pace){0}, 1);
    return pacing_transfer_cost(c->descriptors[0].size, device_copy_crosses_bus(c));
}

device_copy device_copy_describe(const command *c)
{
    device_copy what = {.to = c->descriptors[0],
                        .is_fill = c->kind == COMMAND_FILL,
                        .over_bus = device_copy_crosses_bus(c)};
    if (what.is_fill)
        what.word = c->fill_word;
    else
        what.from = c->descriptors[1];
    return what;
}

/* Cuts the first `size` bytes off `rest`, and returns them. */
static device_copy split_off(device_copy *rest, uint64_t size)
{
    device_copy first = *rest;
    first.to.size = first.from.size = size;
    rest->to.offset += size;
    rest->from.offset += size;
    rest->to.size -= size;
    return first;
}

static void encode_transfer_command(gpu_commands *commands, device_copy what)
{
    if (what.is_fill)
        gpu_fill(commands, what.to, what.word);
    else
        gpu_copy(commands, what.to, what.from);
}

static void encode_dispatch(const copy_kernels *kernels, gpu_commands *commands, device_copy what)
{
    uint32_t push[] = {(uint32_t)(what.to.size / VECTOR_SIZE), what.word};
    uint64_t groups = round_up(what.to.size, GROUP_SIZE) / GROUP_SIZE;
    gpu_dispatch(commands, what.is_fill ? kernels->fill.pipeline : kernels->copy.pipeline,
                 (gpu_descriptor[]){what.to, what.from}, push,
                 device_copy_grid(groups, what.over_bus));
}

void device_copy_encode(const device *d, gpu_commands *commands, device_copy what)
{
    const copy_kernels *kernels = atomic_load_explicit(&d->copy_kernels, memory_order_acquire);
    uint64_t alignment = larger(VECTOR_SIZE, d->adapter->info.binding_alignment);
    bool same_alignment = what.is_fill || (what.to.offset - what.from.offset) % alignment == 0;
    if (kernels && same_alignment && what.to.size >= SMALLEST_SIZE) {
        encode_transfer_command(commands, split_off(&what, -what.to.offset % alignment));
        while (what.to.size >= VECTOR_SIZE)
            encode_dispatch(
                kernels, commands,
                split_off(&what, smaller(what.to.size, PIECE_SIZE) / VECTOR_SIZE * VECTOR_SIZE));
    }
    encode_transfer_command(commands, split_off(&what, what.to.size));
}
