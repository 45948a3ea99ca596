/* Goes through every kind of call on a buffer and on an image. Each needs a certain usage of a
 * wrapped object and no other, and each is refused while the application has the object. */
#include "tests/streams/vulkan/scene.h"

static scene s;
static millrace_buffer spare;
static millrace_image spare_image;
static uint32_t host[WORDS];

typedef struct target {
    millrace_buffer buffer;
    millrace_image image;
} target;

typedef struct use {
    const char *name;
    millrace_status (*run)(target t);
    bool on_image;
    bool by_host; /* A graph cannot record it. */
    VkFlags usage;
    const char *usage_name;
} use;

#define SOURCE(declaration, value)                   \
    KERNEL_START "WORDS(0, to);\n" declaration ";\n" \
                 "void main() { to[i] = amount + " value "; }"

/* Launches a kernel that reads `arg`. Its source is its key, so that it is compiled only once. */
static millrace_status read_by_kernel(const char *glsl, millrace_arg arg)
{
    millrace_kernel kernel;
    OK(millrace_kernel_shared(s.f.device, glsl, strlen(glsl),
                              MILLRACE_DESC(millrace_kernel_desc, .glsl = glsl), &kernel));
    const uint32_t amount = 1;
    return millrace_launch(s.solver, kernel, ONE_GROUP,
                           (millrace_arg[]){millrace_whole(spare), arg}, 2, &amount, sizeof amount);
}

static millrace_status in_section(millrace_buffer word, millrace_buffer data)
{
    millrace_status status = millrace_condition_begin(s.solver, word, 0);
    if (status != MILLRACE_OK)
        return status;
    status = launch_on(s.solver, s.f.add, millrace_whole(data), 0);
    OK(millrace_condition_end(s.solver));
    return status;
}

static VkResult record_nothing(VkCommandBuffer commands, const millrace_vulkan_arg *args,
                               void *context)
{
    (void)commands, (void)args, (void)context;
    return VK_SUCCESS;
}

static millrace_status declare(millrace_arg arg)
{
    return millrace_vulkan_record(s.solver,
                                  MILLRACE_DESC(millrace_vulkan_record_desc, .args = &arg,
                                                .arg_count = 1, .callback = record_nothing));
}

#define ROWS ((millrace_block){.row_size = 8, .row_count = 2, .buffer_pitch = 16})
#define BUFFER(usage) false, false, VK_BUFFER_USAGE_##usage, #usage
#define HOST_BUFFER(usage) false, true, VK_BUFFER_USAGE_##usage, #usage
#define IMAGE(usage) true, false, VK_IMAGE_USAGE_##usage, #usage
#define HOST_IMAGE(usage) true, true, VK_IMAGE_USAGE_##usage, #usage

/* clang-format off */
#define USES(X)                                                                                    \
    X(launch, BUFFER(STORAGE_BUFFER_BIT),                                                          \
      launch_on(s.solver, s.f.add, millrace_whole(t.buffer), 0))                                   \
    X(record, BUFFER(STORAGE_BUFFER_BIT), declare(millrace_whole(t.buffer)))                       \
    X(condition, BUFFER(CONDITIONAL_RENDERING_BIT_EXT),                                            \
      in_section(t.buffer, spare))                                                                 \
    X(copy_from, BUFFER(TRANSFER_SRC_BIT), millrace_copy(s.solver, spare, 0, t.buffer, 0, BYTES))  \
    X(copy_to, BUFFER(TRANSFER_DST_BIT), millrace_copy(s.solver, t.buffer, 0, spare, 0, BYTES))    \
    X(fill, BUFFER(TRANSFER_DST_BIT), millrace_fill(s.solver, t.buffer, 0, BYTES, "", 1))          \
    X(upload, BUFFER(TRANSFER_DST_BIT), millrace_upload(s.solver, t.buffer, 0, host, BYTES))       \
    X(download, BUFFER(TRANSFER_SRC_BIT), millrace_download(s.solver, t.buffer, 0, host, BYTES))   \
    X(upload_rows, BUFFER(TRANSFER_DST_BIT),                                                       \
      millrace_upload_block(s.solver, t.buffer, ROWS, host))                                       \
    X(download_rows, BUFFER(TRANSFER_SRC_BIT),                                                     \
      millrace_download_block(s.solver, t.buffer, ROWS, host))                                     \
    X(write, HOST_BUFFER(TRANSFER_DST_BIT), millrace_buffer_write(t.buffer, 0, host, BYTES))       \
    X(read, HOST_BUFFER(TRANSFER_SRC_BIT), millrace_buffer_read(t.buffer, 0, host, BYTES))         \
    X(try_read, HOST_BUFFER(TRANSFER_SRC_BIT), millrace_buffer_try_read(t.buffer, 0, host, BYTES)) \
    X(texels_from, BUFFER(TRANSFER_SRC_BIT),                                                       \
      millrace_copy_to_image(s.solver, spare_image, NULL, t.buffer, 0, NULL))                      \
    X(texels_to, BUFFER(TRANSFER_DST_BIT),                                                         \
      millrace_copy_from_image(s.solver, t.buffer, 0, NULL, spare_image, NULL))                    \
    X(grid, BUFFER(INDIRECT_BUFFER_BIT),                                                           \
      millrace_launch_indirect(s.solver, s.f.add, t.buffer, 0,                                     \
                               (millrace_arg[]){millrace_whole(spare)}, 1, host, 4))               \
    X(uniform, BUFFER(UNIFORM_BUFFER_BIT),                                                         \
      read_by_kernel(SOURCE("layout(binding = 1) uniform U { uvec4 u[16]; }", "u[0].x"),           \
                     millrace_whole(t.buffer)))                                                    \
    X(uniform_texels, BUFFER(UNIFORM_TEXEL_BUFFER_BIT),                                            \
      read_by_kernel(SOURCE("layout(binding = 1) uniform usamplerBuffer u", "texelFetch(u, 0).x"), \
                     millrace_texels(t.buffer, MILLRACE_FORMAT_R32UI)))                            \
    X(storage_texels, BUFFER(STORAGE_TEXEL_BUFFER_BIT),                                            \
      read_by_kernel(SOURCE("layout(binding = 1, r32ui) uniform uimageBuffer u",                   \
                            "imageLoad(u, 0).x"), millrace_whole(t.buffer)))                       \
    X(storage_image, IMAGE(STORAGE_BIT),                                                           \
      read_by_kernel(SOURCE("layout(binding = 1, r32ui) uniform uimage2D u",                       \
                            "imageLoad(u, ivec2(0)).x"), millrace_whole_image(t.image)))           \
    X(sampled_image, IMAGE(SAMPLED_BIT),                                                           \
      read_by_kernel(SOURCE("layout(binding = 1) uniform usampler2D u",                            \
                            "texelFetch(u, ivec2(0), 0).x"), millrace_whole_image(t.image)))       \
    X(image_upload, IMAGE(TRANSFER_DST_BIT),                                                       \
      millrace_image_upload(s.solver, t.image, NULL, host, BYTES, NULL))                           \
    X(image_download, IMAGE(TRANSFER_SRC_BIT),                                                     \
      millrace_image_download(s.solver, t.image, NULL, host, BYTES, NULL))                         \
    X(image_write, HOST_IMAGE(TRANSFER_DST_BIT),                                                   \
      millrace_image_write(t.image, NULL, host, BYTES, NULL))                                      \
    X(image_read, HOST_IMAGE(TRANSFER_SRC_BIT),                                                    \
      millrace_image_read(t.image, NULL, host, BYTES, NULL))                                       \
    X(buffer_to_image, IMAGE(TRANSFER_DST_BIT),                                                    \
      millrace_copy_to_image(s.solver, t.image, NULL, spare, 0, NULL))                             \
    X(image_to_buffer, IMAGE(TRANSFER_SRC_BIT),                                                    \
      millrace_copy_from_image(s.solver, spare, 0, NULL, t.image, NULL))                           \
    X(image_copy_to, IMAGE(TRANSFER_DST_BIT),                                                      \
      millrace_copy_image(s.solver, t.image, NULL, spare_image, NULL))                             \
    X(image_copy_from, IMAGE(TRANSFER_SRC_BIT),                                                    \
      millrace_copy_image(s.solver, spare_image, NULL, t.image, NULL))
/* clang-format on */

#define DEFINE_USE(name, needs, call)           \
    static millrace_status use_##name(target t) \
    {                                           \
        return call;                            \
    }
#define LIST_USE(name, needs, call) {#name, use_##name, needs},

USES(DEFINE_USE)
static use uses[] = {USES(LIST_USE)};

enum {
    EVERY_BUFFER_USAGE = APPLICATION_BUFFER_USAGE | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
                         VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                         VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
                         VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT
};

static void start(void)
{
    s = scene_open(APPLICATION_QUEUES_APART);
    spare = new_words(&s.f, "spare", WORDS, 0);
    spare_image = scene_new_image(&s, "spare");
    /* Without that feature, a kernel reads a section's word. */
    for (use *u = uses; u < uses + COUNT_OF(uses); u++) {
        if (u->run == use_condition && !has_feature(&s.f, "conditionalRendering"))
            u->usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    }
}

/* A buffer has zeros, which makes it a valid grid. */
static target wrap_with(const use *u, VkFlags usage)
{
    target t = {0};
    if (u->on_image) {
        application_image *image =
            application_new_image(s.app, VK_FORMAT_R32_UINT, SIDE, SIDE, usage);
        t.image = scene_take_image(&s, scene_wrap_image(&s, image));
    } else {
        application_buffer *buffer = application_new_mapped_buffer(
            s.app, 2 * (uint64_t)BYTES, usage | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
        memset(buffer->words, 0, buffer->info.size);
        t.buffer = scene_take(&s, scene_wrap(&s, buffer, BYTES, 0));
    }
    OK(millrace_device_synchronize(s.f.device));
    return t;
}

/* It has all other usages, or as few as can be wrapped, with which no view of it can be made. */
static target wrap_lacking(const use *u, bool all_others)
{
    const VkFlags transfers = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    VkFlags of_image = all_others ? APPLICATION_IMAGE_USAGE : transfers;
    VkFlags of_buffer = all_others ? EVERY_BUFFER_USAGE : 0;
    return wrap_with(u, (u->on_image ? of_image : of_buffer) & ~u->usage);
}

static void expect(const use *u, millrace_status got, millrace_status wanted, const char *text)
{
    test_expect_status(got, wanted, text, u->name, __FILE__, __LINE__);
}

static millrace_graph record(const use *u, target t)
{
    OK(millrace_graph_begin(s.solver));
    add(&s.f, s.solver, spare, 0);
    expect(u, u->run(t), MILLRACE_OK, NULL);
    return end_graph(s.solver);
}

static millrace_status replace(millrace_graph graph, target recorded, target replacement)
{
    millrace_buffer_update buffer = {recorded.buffer, replacement.buffer};
    millrace_image_update image = {recorded.image, replacement.image};
    return millrace_graph_update(
        graph, MILLRACE_DESC(millrace_graph_update_desc, .buffers = &buffer,
                             .buffer_count = recorded.buffer.id != 0, .images = &image,
                             .image_count = recorded.image.id != 0));
}

static uint64_t count_batches(void)
{
    millrace_counters_info counters = {.struct_size = sizeof counters};
    OK(millrace_device_synchronize(s.f.device));
    OK(millrace_device_counters(s.f.device, &counters));
    return counters.batches;
}

/* The validation layer objects if an accepted call needs more usage than the object has. */
TEST_REPEATED(each_call_needs_one_usage_and_is_refused_by_name_without_it, 2)
{
    start();
    for (const use *u = uses; u < uses + COUNT_OF(uses); u++) {
        bool has_lacking = u->on_image || u->usage != VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
        target enough = wrap_with(u, u->usage),
               lacking = has_lacking ? wrap_lacking(u, _i) : enough;
        millrace_graph graph = u->by_host ? (millrace_graph){0} : record(u, enough);
        uint64_t batches = count_batches();
        if (has_lacking)
            expect(u, u->run(lacking), INVALID, u->usage_name);
        if (has_lacking && graph.id) {
            expect(u, replace(graph, enough, lacking), INVALID, u->usage_name);
            OK(millrace_graph_begin(s.solver));
            expect(u, u->run(lacking), INVALID, u->usage_name);
            OK(millrace_graph_end(s.solver, NULL));
        }
        ck_assert_msg(count_batches() == batches, "%s queued work though it was refused", u->name);
        expect(u, u->run(enough), MILLRACE_OK, NULL);
        if (graph.id)
            expect(u, millrace_graph_launch(s.solver, graph), MILLRACE_OK, NULL);
    }
    scene_close(&s);
}
END_TEST

/* Each of these calls takes several commands, and only a later one is at fault. */
TEST(a_transfer_in_several_steps_is_refused_before_the_first)
{
    const uint64_t size = 20001;
    start();
    application_buffer *buffer = application_new_buffer(
        s.app, size, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    millrace_buffer wrapped = scene_take(&s, scene_wrap(&s, buffer, 0, 0));
    uint64_t batches = count_batches();
    FAILS(millrace_fill(s.solver, wrapped, 0, size, "abc", 3), INVALID, "TRANSFER_SRC_BIT");
    OK(millrace_condition_begin(s.solver, spare, 0));
    FAILS(millrace_fill(s.solver, wrapped, 1, size - 1, "a", 1), INVALID, "multiple of 4");
    OK(millrace_condition_end(s.solver));
    ck_assert_uint_eq(count_batches(), batches);
    scene_close(&s);
}
END_TEST

static const millrace_vulkan_handover_desc *handover_of(const target *t, uint32_t family)
{
    static millrace_vulkan_image_layout image;
    static millrace_vulkan_handover_desc desc;
    image = (millrace_vulkan_image_layout){t->image, VK_IMAGE_LAYOUT_GENERAL, 0};
    desc = *MILLRACE_DESC(millrace_vulkan_handover_desc, .buffers = &t->buffer,
                          .buffer_count = t->buffer.id != 0, .images = &image,
                          .image_count = t->image.id != 0, .queue_family = family);
    return &desc;
}

static target new_own(const use *u)
{
    return u->on_image ? (target){.image = scene_new_image(&s, "own")}
                       : (target){.buffer = new_words(&s.f, "own", WORDS, 0)};
}

/* An application that does nothing with an object may as well be in Millrace's family. */
TEST_REPEATED(each_call_and_each_graph_is_refused_while_the_application_has_the_object, 2)
{
    start();
    uint32_t family = s.app->adoption.queue_family;
    for (const use *u = uses; u < uses + COUNT_OF(uses); u++) {
        target t = _i ? wrap_with(u, u->usage) : new_own(u);
        millrace_graph graph = u->by_host ? (millrace_graph){0} : record(u, t);
        millrace_vulkan_point ready = release(s.other, handover_of(&t, family));
        uint64_t batches = count_batches();
        expect(u, u->run(t), INVALID, "application");
        if (graph.id)
            expect(u, millrace_graph_launch(s.solver, graph), INVALID, "application");
        ck_assert_msg(count_batches() == batches, "%s queued work though it was refused", u->name);

        OK(millrace_vulkan_acquire(s.other, handover_of(&t, family), ready));
        OK(millrace_stream_synchronize(s.other));
        expect(u, u->run(t), MILLRACE_OK, NULL);
        if (graph.id)
            expect(u, millrace_graph_launch(s.solver, graph), MILLRACE_OK, NULL);
    }
    scene_close(&s);
}
END_TEST
