/* Millrace's buffers and images in the application's hands: their handles, and extra usage. */
#include "tests/streams/vulkan/scene.h"
#include "tests/support/spy_hook.h"

#define SPY_LAYER SPY_LAYER_TEST

#define VERTICES VK_BUFFER_USAGE_VERTEX_BUFFER_BIT
#define BUFFER(...) MILLRACE_DESC(millrace_buffer_desc, __VA_ARGS__)
#define IMAGE(...)                                                                     \
    MILLRACE_DESC(millrace_image_desc, .format = MILLRACE_FORMAT_R32UI, .width = SIDE, \
                  .height = SIDE, __VA_ARGS__)

static scene s;

/* The application finds `value` in each word at the buffer's handle and offset. The validation
 * layer objects if it binds a VkBuffer as vertices that was not made for that. */
static void expect_application_finds(millrace_buffer buffer, uint32_t value)
{
    const millrace_vulkan_handover_desc *desc = OF_BUFFER(buffer, s.app->family);
    millrace_vulkan_buffer_info info = describe_vulkan_buffer(buffer);
    ck_assert_uint_eq(info.size, BYTES);
    application_buffer *found =
        application_new_mapped_buffer(s.app, BYTES, APPLICATION_BUFFER_USAGE);
    millrace_vulkan_point ready = release(s.other, desc);
    VkCommandBuffer commands = scene_begin(&s, desc);
    PFN_vkCmdBindVertexBuffers bind = APPLICATION_FUNCTION(s.app, vkCmdBindVertexBuffers);
    if (info.usage & VERTICES)
        bind(commands, 0, 1, &info.buffer, &info.offset);
    s.app->vk.vkCmdCopyBuffer(commands, info.buffer, found->buffer, 1,
                              &(VkBufferCopy){info.offset, 0, BYTES});
    OK(millrace_vulkan_cmd_release(commands, desc));
    scene_finish(&s, commands, ready);
    OK(millrace_vulkan_acquire(s.other, desc, NO_POINT));
    EXPECT_ARRAY(found->words, WORDS, value);
}

TEST(usage_that_every_buffer_has_takes_no_allocation_and_each_buffer_has_its_own_place)
{
    s = scene_open(APPLICATION_QUEUES_APART);
    millrace_buffer first = new_words(&s.f, "first", WORDS, 1), second;
    long allocations = spy_live(VK_OBJECT_TYPE_DEVICE_MEMORY);
    OK(millrace_vulkan_buffer_create(s.f.device, BUFFER(.size = BYTES), APPLICATION_BUFFER_USAGE,
                                     &second));
    ck_assert_int_le(spy_live(VK_OBJECT_TYPE_DEVICE_MEMORY), allocations);
    ck_assert_uint_eq(describe_vulkan_buffer(second).usage & APPLICATION_BUFFER_USAGE,
                      APPLICATION_BUFFER_USAGE);
    assign(&s.f, s.solver, second, first);
    add(&s.f, s.solver, second, 1);
    expect_application_finds(first, 1);
    expect_application_finds(second, 2);
    scene_close(&s);
}
END_TEST

/* A bit for each queue family that shares the latest buffer; 0 if that is exclusive. */
static _Atomic uint32_t sharing_families;

HOOK(VkResult, vkCreateBuffer, VkDevice device, const VkBufferCreateInfo *info,
     const VkAllocationCallbacks *allocator, VkBuffer *buffer)
{
    uint32_t families = 0;
    for (uint32_t i = 0;
         info->sharingMode == VK_SHARING_MODE_CONCURRENT && i < info->queueFamilyIndexCount; i++)
        families |= 1U << info->pQueueFamilyIndices[i];
    sharing_families = families;
    return NEXT(vkCreateBuffer)(device, info, allocator, buffer);
}

/* A handover records no transfer of ownership for such a buffer, so nothing else would do. */
TEST_REPEATED(both_queue_families_share_a_buffer_of_millraces, 2)
{
    s = scene_open(APPLICATION_QUEUES_APART);
    uint32_t both = 1U << s.app->family | 1U << s.app->adoption.queue_family;
    if (s.app->family == s.app->adoption.queue_family)
        test_skip("the device has one queue family");
    millrace_buffer made;
    sharing_families = 0;
    OK(millrace_vulkan_buffer_create(s.f.device, BUFFER(.size = 32 << 20), _i ? VERTICES : 0,
                                     &made));
    ck_assert_uint_eq(sharing_families, both);
    scene_close(&s);
}
END_TEST

TEST(a_buffer_in_any_memory_gets_the_usage_that_is_asked_for)
{
    uint32_t fives[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        fives[i] = 5;
    s = scene_open(APPLICATION_QUEUES_APART);
    for (uint64_t memory = MILLRACE_MEMORY_DEVICE; memory <= MILLRACE_MEMORY_READBACK; memory++) {
        millrace_buffer buffer;
        void *mapped;
        OK(millrace_vulkan_buffer_create(
            s.f.device, BUFFER(.size = BYTES, .data = fives, .memory = memory), VERTICES, &buffer));
        ck_assert(describe_vulkan_buffer(buffer).usage & VERTICES);
        add(&s.f, s.solver, buffer, 1);
        expect_application_finds(buffer, 6);
        FAILS(millrace_buffer_map(buffer, &mapped), memory ? MILLRACE_OK : INVALID, NULL);
        if (memory)
            EXPECT_ARRAY(mapped, WORDS, 6);
    }
    scene_close(&s);
}
END_TEST

/* A destroyed buffer is ready for the next creator, and in a recording a scratch buffer is. */
TEST_REPEATED(extra_usage_is_not_lost_to_a_reused_buffer_and_its_memory_is_given_back, 2)
{
    const uint64_t size = (4 << 20) + BYTES;
    s = scene_open(APPLICATION_QUEUES_APART);
    millrace_memory_info before = {.struct_size = sizeof before}, after = before;
    OK(millrace_memory_describe(s.f.device, &before));
    if (_i)
        OK(millrace_graph_begin(s.solver));
    static const VkBufferUsageFlags usages[] = {0, VERTICES, VK_BUFFER_USAGE_INDEX_BUFFER_BIT, 0};
    for (size_t i = 0; i < COUNT_OF(usages); i++) {
        millrace_buffer buffer;
        OK(millrace_vulkan_buffer_create(s.f.device, BUFFER(.size = size, .stream = s.solver),
                                         usages[i], &buffer));
        ck_assert_uint_eq(describe_vulkan_buffer(buffer).usage & usages[i], usages[i]);
        OK(millrace_memory_describe(s.f.device, &after));
        ck_assert_uint_ge(after.used, before.used + size);
        add(&s.f, s.solver, buffer, 1);
        OK(millrace_buffer_destroy(buffer));
    }
    if (_i)
        OK(millrace_graph_end(s.solver, NULL));
    OK(millrace_memory_trim(s.f.device));
    OK(millrace_memory_describe(s.f.device, &after));
    ck_assert(after.used == before.used && after.reserved <= before.reserved);
    scene_close(&s);
}
END_TEST

/* The validation layer allows that layout only to an image with that usage. */
TEST(an_image_gets_the_usage_that_is_asked_for)
{
    const VkImageUsageFlags usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    const VkImageLayout drawn = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;
    static const uint32_t zeros[WORDS];
    s = scene_open(APPLICATION_QUEUES_APART);
    millrace_image plain = scene_new_image(&s, "plain"), image;
    millrace_vulkan_point ready;
    FAILS(millrace_vulkan_release(s.solver, OF_IMAGE(plain, drawn, s.app->family), &ready), INVALID,
          "COLOR_ATTACHMENT");
    OK(millrace_image_destroy(plain));
    OK(millrace_vulkan_image_create(s.f.device, IMAGE(.data = zeros), usage, &image));
    millrace_vulkan_image_info info = describe_vulkan_image(image);
    ck_assert_int_eq(info.format, VK_FORMAT_R32_UINT);
    ck_assert_uint_eq(info.usage, APPLICATION_IMAGE_USAGE | usage);

    OK(launch_on(s.solver, new_kernel(&s.f, "step", step_image_source), millrace_whole_image(image),
                 3));
    application_buffer *found =
        application_new_mapped_buffer(s.app, BYTES, APPLICATION_BUFFER_USAGE);
    ready = release(s.solver, OF_IMAGE(image, drawn, s.app->family));
    VkCommandBuffer commands = scene_begin(&s, OF_IMAGE(image, drawn, s.app->family));
    application_change_layout(s.app, commands, info.image, drawn, VK_IMAGE_LAYOUT_GENERAL);
    scene_read_image(&s, commands, info.image, VK_IMAGE_LAYOUT_GENERAL, 0, found->buffer, 0);
    scene_finish(&s, commands, ready);
    EXPECT_ARRAY(found->words, WORDS, 3);
    scene_close(&s);
}
END_TEST

TEST(an_empty_buffer_changes_hands_like_any_other)
{
    s = scene_open(APPLICATION_QUEUES_APART);
    millrace_buffer empty;
    OK(millrace_buffer_create(s.f.device, BUFFER(.size = 0), &empty));
    ck_assert_uint_eq(describe_vulkan_buffer(empty).size, 0);
    const millrace_vulkan_handover_desc *desc = OF_BUFFER(empty, s.app->family);
    millrace_vulkan_point ready = release(s.solver, desc);
    FAILS(millrace_buffer_destroy(empty), INVALID, "application");
    VkCommandBuffer commands = scene_begin(&s, desc);
    OK(millrace_vulkan_cmd_release(commands, desc));
    OK(millrace_vulkan_acquire(s.solver, desc, application_submit(s.app, commands, ready)));
    OK(millrace_buffer_destroy(empty));
    scene_close(&s);
}
END_TEST

TEST(objects_that_cannot_have_a_usage_are_refused_with_the_reason)
{
    static _Alignas(4096) char page[4096];
    fixture f = fixture_open();
    millrace_buffer buffer;
    millrace_image image;
    FAILS(millrace_vulkan_buffer_create(f.device, BUFFER(.size = 0), VERTICES, &buffer), INVALID,
          "empty");
    FAILS(millrace_vulkan_buffer_create(f.device, BUFFER(.size = sizeof page, .host_memory = page),
                                        VERTICES, &buffer),
          INVALID, "host_memory");
    FAILS(millrace_vulkan_buffer_create(f.device, NULL, VERTICES, &buffer), INVALID, NULL);
    FAILS(millrace_vulkan_buffer_create(f.device, BUFFER(.size = BYTES), VERTICES, NULL), INVALID,
          "NULL");
    FAILS(millrace_vulkan_image_create(f.device, IMAGE(.label = "deep"),
                                       VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT, &image),
          UNSUPPORTED, "usage");

    millrace_vulkan_buffer_info bytes = {.struct_size = sizeof bytes};
    millrace_vulkan_image_info picture = {.struct_size = sizeof picture};
    FAILS(millrace_vulkan_buffer_describe((millrace_buffer){0}, &bytes), INVALID, "buffer");
    FAILS(millrace_vulkan_image_describe((millrace_image){0}, &picture), INVALID, "image");
    buffer = new_words(&f, "data", WORDS, 0);
    FAILS(millrace_vulkan_buffer_describe(buffer, NULL), INVALID, "NULL");
    bytes.struct_size = 0;
    FAILS(millrace_vulkan_buffer_describe(buffer, &bytes), INVALID, "struct_size");
    bytes.struct_size = sizeof bytes;
    OK(millrace_buffer_destroy(buffer));
    FAILS(millrace_vulkan_buffer_describe(buffer, &bytes), DESTROYED, "buffer");
    fixture_close(&f);
}
END_TEST
