/* A seeded random user of the whole API, for test_capture.py. It checks no result: the replay does.
 * Usage: captured_program random SEED | kill | stray | cross | nan | section */
#include "millrace.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OK(call) check(call, #call)
#define HEAD "#version 450\n#extension GL_EXT_buffer_reference : require\n"

enum {
    SIZE = 4096,
    BUFFERS = 5,
    SIDE = 8,
    ROUNDS = 150
};

static const char mix_code[] = HEAD
    "layout(local_size_x = 16) in; layout(constant_id = 3) const float scale = 1;"
    "layout(constant_id = 4) const int shift = 0; layout(constant_id = 5) const bool odd = false;"
    "layout(binding = 0) readonly buffer A { uint a[]; }; layout(binding = 1) buffer U { uint u; };"
    "layout(binding = 2) buffer B { uint b[]; }; layout(push_constant) uniform P { uint k; };"
    "void main() { uint i = gl_GlobalInvocationID.x;"
    "b[i] = b[i] * 3 + a[i] + k + floatBitsToUint(scale) + shift + uint(odd); }";
static const char texel_code[] = HEAD
    "layout(local_size_x = 64) in; layout(binding = 0) uniform usampler2DArray image;"
    "layout(binding = 1) uniform usamplerBuffer texels; layout(binding = 2) buffer B { uint b[]; };"
    "void main() { int i = int(gl_GlobalInvocationID.x);"
    "b[i] += textureLod(image, vec3(i / 16.0 + 0.01, 0.3, 1), 0).x + texelFetch(texels, i).y; }";
static const char pointer_code[] = HEAD
    "layout(local_size_x = 16) in; layout(buffer_reference, buffer_reference_align = 4) buffer W { "
    "uint w[]; };"
    "layout(push_constant) uniform P { W p; }; void main() { p.w[gl_GlobalInvocationID.x] += 7; }";

static millrace_device device;
static millrace_kernel mix, texel, pointer;
static millrace_buffer shared;
static bool has_addresses;
static _Thread_local unsigned seed;

static void check(millrace_status status, const char *call)
{
    if (status == MILLRACE_OK)
        return;
    fprintf(stderr, "%s: %s\n", call, millrace_last_error());
    exit(1);
}

static uint32_t below(uint32_t bound)
{
    return (uint32_t)rand_r(&seed) % bound;
}

static millrace_buffer create(uint64_t memory, uint64_t size)
{
    millrace_buffer made;
    OK(millrace_buffer_create(device,
                              MILLRACE_DESC(millrace_buffer_desc, .label = "../\"a\\\n\xff\xc3\xa9",
                                            .size = size, .memory = memory),
                              &made));
    return made;
}

static void open_device(void)
{
    const millrace_constant constants[] = {
        {.id = 3, .value = 0.1}, {.id = 4, .value = -5}, {.id = 5, .value = 1}};
    OK(millrace_device_open(NULL, &device));
    OK(millrace_kernel_create(device,
                              MILLRACE_DESC(millrace_kernel_desc, .glsl = mix_code,
                                            .constants = constants, .constant_count = 3),
                              &mix));
    OK(millrace_kernel_create(device, MILLRACE_DESC(millrace_kernel_desc, .glsl = texel_code),
                              &texel));
    has_addresses =
        millrace_kernel_create(
            device, MILLRACE_DESC(millrace_kernel_desc, .label = "chase", .glsl = pointer_code),
            &pointer) == MILLRACE_OK;
    shared = create(MILLRACE_MEMORY_DEVICE, SIZE);
}

typedef struct actor {
    millrace_stream stream;
    millrace_buffer a, b;
    millrace_image image;
    uint32_t offset, size;
    unsigned char bytes[SIZE];
} actor;

static void launch(actor *x)
{
    millrace_arg args[] = {millrace_slice(x->a, 256, 512), {.size = 0}, millrace_whole(x->b)};
    millrace_prepared prepared;
    millrace_buffer grid = create(MILLRACE_MEMORY_DEVICE, 16);
    OK(millrace_launch(x->stream, mix, (millrace_grid){8, 1, 1}, args, 3, x->bytes, 4));
    OK(millrace_upload(x->stream, grid, 4, &(millrace_grid){1 + below(4), 1, 1}, 12));
    OK(millrace_launch_indirect(x->stream, mix, grid, 4, args, 3, x->bytes + 4, 4));
    OK(millrace_buffer_destroy(grid));
    args[2] = millrace_whole(shared);
    OK(millrace_prepared_create(
        device, MILLRACE_DESC(millrace_prepared_desc, .kernel = mix, .args = args, .arg_count = 3),
        &prepared));
    OK(millrace_prepared_launch(x->stream, prepared, (millrace_grid){2, 1, 1}, x->bytes, 4));
    OK(millrace_prepared_destroy(prepared));
}

static void move_bytes(actor *x)
{
    OK(millrace_buffer_write(x->a, x->offset, x->bytes, x->size));
    OK(millrace_fill(x->stream, x->a, below(SIZE / 2), below(SIZE / 2), x->bytes, 1 + below(9)));
    OK(millrace_copy(x->stream, x->b, below(SIZE / 2), x->a, x->offset, x->size));
    millrace_block block = {x->offset, 1 + below(9), below(40), 9 + below(4), 9 + below(4)};
    OK(millrace_upload_block(x->stream, x->a, block, x->bytes));
    OK(millrace_download_block(x->stream, x->b, block, x->bytes));
    OK(millrace_stream_synchronize(x->stream));
}

static void read_bytes(actor *x)
{
    millrace_event event;
    millrace_stream other;
    OK(millrace_event_create(device, NULL, &event));
    OK(millrace_stream_default(device, &other));
    OK(millrace_stream_wait_event(other, event));
    OK(millrace_download(x->stream, x->a, x->offset, x->bytes, x->size));
    OK(millrace_event_record(event, x->stream));
    OK(millrace_stream_wait_event(other, event));
    OK(millrace_event_wait(event, MILLRACE_FOREVER));
    OK(millrace_event_destroy(event));
    while (millrace_buffer_try_read(x->b, 0, x->bytes, SIZE) == MILLRACE_NOT_READY)
        OK(millrace_stream_synchronize(x->stream));
    OK(millrace_buffer_read(shared, 0, x->bytes, SIZE));
}

static void write_mapped(actor *x)
{
    void *mapped;
    if (millrace_buffer_map(x->a, &mapped) != MILLRACE_OK)
        return;
    OK(millrace_buffer_wait(x->a, 0, MILLRACE_WHOLE, MILLRACE_ACCESS_WRITE, MILLRACE_FOREVER));
    memcpy((char *)mapped + x->offset, x->bytes, x->size);
    OK(millrace_copy(x->stream, x->b, 0, x->a, 0, SIZE));
}

static void import(actor *x)
{
    millrace_adapter_info info = {.struct_size = sizeof info};
    millrace_buffer imported;
    OK(millrace_device_describe(device, &info));
    if (!info.import_alignment)
        return;
    void *memory = aligned_alloc(info.import_alignment, info.import_alignment);
    memset(memory, x->bytes[0], info.import_alignment);
    OK(millrace_buffer_create(
        device,
        MILLRACE_DESC(millrace_buffer_desc, .size = info.import_alignment, .host_memory = memory),
        &imported));
    OK(millrace_copy(x->stream, x->b, x->offset, imported, 0, 64));
    OK(millrace_buffer_destroy(imported));
    free(memory);
}

static void use_image(actor *x)
{
    millrace_region box = {below(4), below(4), 0, 1 + below(4), 1 + below(4), 2};
    millrace_layout gaps = {40, 400};
    millrace_sampler sampler;
    OK(millrace_image_write(x->image, &box, x->bytes, SIZE, &gaps));
    box.x = below(4);
    OK(millrace_copy_to_image(x->stream, x->image, &box, x->a, 8, &gaps));
    OK(millrace_copy_image(x->stream, x->image, &(millrace_region){4, 1, 1, 3, 2, 1}, x->image,
                           &(millrace_region){1, 2, 0, 3, 2, 1}));
    OK(millrace_copy_from_image(x->stream, x->b, 12, &gaps, x->image, &box));
    OK(millrace_sampler_create(
        device, MILLRACE_DESC(millrace_sampler_desc, .address_mode = below(4), .border = below(3)),
        &sampler));
    millrace_arg args[] = {millrace_sampled(x->image, sampler),
                           millrace_texels(x->a, MILLRACE_FORMAT_RG16UI), millrace_whole(x->b)};
    OK(millrace_launch(x->stream, texel, (millrace_grid){1, 1, 1}, args, 3, NULL, 0));
    OK(millrace_sampler_destroy(sampler));
    OK(millrace_image_read(x->image, NULL, x->bytes, SIZE, &gaps));
}

static void replay_graph(actor *x)
{
    millrace_arg args[] = {millrace_whole(x->a), {.size = 0}, millrace_whole(x->b)};
    millrace_buffer_update swap[] = {{x->a, x->b}, {x->b, x->a}};
    millrace_push_update push = {0, &x->offset, 4};
    millrace_graph graph;
    OK(millrace_graph_begin(x->stream));
    OK(millrace_upload(x->stream, x->a, x->offset, x->bytes, x->size));
    OK(millrace_launch(x->stream, mix, (millrace_grid){4, 1, 1}, args, 3, x->bytes, 4));
    OK(millrace_download(x->stream, x->b, 0, x->bytes, 512));
    OK(millrace_image_download(x->stream, x->image, NULL, x->bytes + 512, 1024,
                               &(millrace_layout){40, 400}));
    OK(millrace_graph_end(x->stream, &graph));
    OK(millrace_graph_launch(x->stream, graph));
    OK(millrace_graph_update(graph,
                             MILLRACE_DESC(millrace_graph_update_desc, .buffers = swap,
                                           .buffer_count = 2, .pushes = &push, .push_count = 1)));
    OK(millrace_graph_launch(x->stream, graph));
    OK(millrace_graph_destroy(graph));
    OK(millrace_stream_synchronize(x->stream));
}

static void launch_by_address(millrace_stream on, millrace_buffer target, size_t listed)
{
    millrace_arg tracked = {
        .buffer = target, .size = MILLRACE_WHOLE, .flags = MILLRACE_ARG_TRACKED};
    uint64_t address;
    if (!has_addresses)
        return;
    OK(millrace_buffer_address(target, &address));
    address += (uint64_t)below(100) * 4;
    OK(millrace_launch(on, pointer, (millrace_grid){1, 1, 1}, &tracked, listed, &address, 8));
}

static void use_address(actor *x)
{
    launch_by_address(x->stream, x->a, 1);
}

static void *act(void *first_seed)
{
    void (*const actions[])(actor *) = {launch, move_bytes, read_bytes,   write_mapped,
                                        import, use_image,  replay_graph, use_address};
    millrace_buffer buffers[BUFFERS];
    actor x;
    seed = *(unsigned *)first_seed;
    OK(millrace_stream_create(device, NULL, &x.stream));
    OK(millrace_image_create(device,
                             MILLRACE_DESC(millrace_image_desc, .format = MILLRACE_FORMAT_R32UI,
                                           .width = SIDE, .height = SIDE, .layers = 2),
                             &x.image));
    for (int i = 0; i < BUFFERS; i++)
        buffers[i] = create(i % 3, SIZE);
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t first = below(BUFFERS);
        if (below(8) == 0) {
            OK(millrace_buffer_read(buffers[first], 0, x.bytes, SIZE));
            OK(millrace_buffer_destroy(buffers[first]));
            buffers[first] = create(below(3), SIZE);
        }
        x.a = buffers[first];
        x.b = buffers[(first + 1 + below(BUFFERS - 1)) % BUFFERS];
        x.offset = below(SIZE / 2);
        x.size = 1 + below(SIZE / 2);
        for (int i = 0; i < SIZE; i++)
            x.bytes[i] = (unsigned char)below(256);
        actions[below(sizeof actions / sizeof *actions)](&x);
    }
    for (int i = 0; i < BUFFERS; i++)
        OK(millrace_buffer_read(buffers[i], 0, x.bytes, SIZE));
    return NULL;
}

/* The second device is still open at the exit. */
static void act_on_two_devices(unsigned first_seed)
{
    unsigned seeds[] = {first_seed, first_seed + 1000, first_seed + 2000};
    pthread_t other;
    if (pthread_create(&other, NULL, act, &seeds[0]) != 0)
        exit(1);
    act(&seeds[1]);
    pthread_join(other, NULL);
    OK(millrace_device_close(device));
    open_device();
    act(&seeds[2]);
    OK(millrace_device_synchronize(device));
}

static void copy_from_another_device(millrace_stream stream)
{
    millrace_device other;
    millrace_buffer letters;
    OK(millrace_device_open(NULL, &other));
    OK(millrace_buffer_create(
        other, MILLRACE_DESC(millrace_buffer_desc, .size = 8, .data = "abcdefgh"), &letters));
    OK(millrace_copy_between_devices(stream, shared, 1, letters, 2, 5));
    OK(millrace_device_close(other));
}

static void launch_with_nans(millrace_stream stream)
{
    static const char code[] = HEAD
        "layout(constant_id = 0) const float plain = 0; layout(constant_id = 1) const float marked "
        "= 0;"
        "layout(binding = 0) buffer B { float b[]; }; void main() { b[0] = plain; b[1] = marked; }";
    millrace_constant nans[] = {{.id = 0, .use_bits = 1, .bits = 0xffc00000},
                                {.id = 1, .use_bits = 1, .bits = 0x7fc00123}};
    millrace_kernel kernel;
    millrace_arg arg = millrace_whole(shared);
    OK(millrace_kernel_create(
        device,
        MILLRACE_DESC(millrace_kernel_desc, .glsl = code, .constants = nans, .constant_count = 2),
        &kernel));
    OK(millrace_launch(stream, kernel, (millrace_grid){1, 1, 1}, &arg, 1, NULL, 0));
}

/* The kernel follows its address only if that is not null. */
static void launch_with_plain_addresses(millrace_stream stream)
{
    static const char code[] = HEAD
        "#extension GL_EXT_buffer_reference_uvec2 : require\n"
        "layout(buffer_reference) buffer W { uint w; };"
        "layout(binding = 0) buffer B { uint b; }; layout(push_constant) uniform P { uvec2 at; };"
        "void main() { b += at == uvec2(0) ? 7 : W(at).w; }";
    millrace_kernel kernel;
    millrace_arg arg = millrace_whole(shared);
    uint64_t addresses[2] = {0};
    if (!has_addresses)
        return;
    OK(millrace_kernel_create(device, MILLRACE_DESC(millrace_kernel_desc, .glsl = code), &kernel));
    OK(millrace_buffer_address(create(MILLRACE_MEMORY_DEVICE, SIZE), &addresses[1]));
    addresses[1] += 4; /* its start may also be the end of the listed buffer */
    for (int i = 0; i < 2; i++)
        OK(millrace_launch(stream, kernel, (millrace_grid){1, 1, 1}, &arg, 1, &addresses[i], 8));
    puts("launched");
}

/* The graph ends up with the only hold on its word's buffer. Of each section's three launches, only
 * the first runs. */
static void launch_in_sections(void)
{
    millrace_stream stream;
    millrace_graph graph;
    millrace_buffer word = create(MILLRACE_MEMORY_DEVICE, 8);
    millrace_arg args[] = {
        millrace_slice(shared, 0, 64), {.size = 0}, millrace_slice(shared, 256, 64)};
    OK(millrace_stream_create(device, NULL, &stream));
    for (uint32_t round = 0; round < 2; round++) {
        if (round == 1)
            OK(millrace_graph_begin(stream));
        OK(millrace_fill(stream, word, 0, 8, "\1", 1));
        OK(millrace_condition_begin(stream, word, 4));
        for (uint32_t i = 0; i < 3; i++) {
            OK(millrace_launch(stream, mix, (millrace_grid){1, 1, 1}, args, 3, &i, sizeof i));
            OK(millrace_upload(stream, shared, 1 + i + round, "xyz", 3));
            OK(millrace_fill(stream, word, 4, 4, "", 1));
        }
        OK(millrace_condition_end(stream));
    }
    OK(millrace_buffer_destroy(word));
    OK(millrace_graph_end(stream, &graph));
    OK(millrace_graph_launch(stream, graph));
}

int main(int count, char **words)
{
    const char *mode = count > 1 ? words[1] : "";
    char bytes[SIZE];
    millrace_stream stream;
    open_device();
    OK(millrace_stream_default(device, &stream));
    OK(millrace_buffer_write(shared, 0, "\x93NUMPY, but only bytes", 22));
    if (strcmp(mode, "cross") == 0)
        copy_from_another_device(stream);
    if (strcmp(mode, "nan") == 0)
        launch_with_nans(stream);
    if (strcmp(mode, "section") == 0)
        launch_in_sections();
    if (strcmp(mode, "null") == 0)
        launch_with_plain_addresses(stream);
    if (strcmp(mode, "stray") == 0) {
        launch_by_address(stream, shared, 0);
        OK(millrace_device_synchronize(device));
        puts(has_addresses ? "launched" : "no addresses");
    }
    OK(millrace_buffer_read(shared, 0, bytes, SIZE));
    if (strcmp(mode, "kill") == 0)
        raise(SIGKILL);
    if (count > 2) {
        act_on_two_devices((unsigned)strtoul(words[2], NULL, 10));
        return 0;
    }
    OK(millrace_device_close(device));
    return 0;
}
