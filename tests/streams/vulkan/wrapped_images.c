/* Work on the application's images: their shapes, their mip levels and their sharing. */
#include "tests/streams/vulkan/scene.h"

static scene s;

static VkImageCreateInfo usual_image(void)
{
    return (VkImageCreateInfo){VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = VK_FORMAT_R32_UINT,
                               .extent = {SIDE, SIDE, 1},
                               .mipLevels = 1,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = APPLICATION_IMAGE_USAGE};
}

/* The second level stays in the application's layout, which the validation layer checks. */
TEST(only_the_first_mip_level_changes_hands)
{
    s = scene_open(APPLICATION_QUEUES_APART);
    const VkImageLayout layout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    VkImageCreateInfo info = usual_image();
    info.extent = (VkExtent3D){2 * SIDE, 2 * SIDE, 1};
    info.mipLevels = 2;
    application_image *image = application_create_image(s.app, info);
    application_buffer *found =
        application_new_mapped_buffer(s.app, 2 * (uint64_t)BYTES, APPLICATION_BUFFER_USAGE);
    millrace_image wrapped = scene_wrap_image(&s, image);
    millrace_image_info described = {.struct_size = sizeof described};
    OK(millrace_image_describe(wrapped, &described));
    ck_assert(described.format == MILLRACE_FORMAT_R32UI && described.width == 2 * SIDE &&
              described.size == 4 * (uint64_t)BYTES);

    const millrace_vulkan_handover_desc *desc = OF_IMAGE(wrapped, layout, s.app->family);
    VkCommandBuffer commands = application_begin(s.app);
    application_change_layout(s.app, commands, image->image, VK_IMAGE_LAYOUT_UNDEFINED,
                              VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
    scene_clear_image(&s, commands, image->image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 5);
    application_change_layout(s.app, commands, image->image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL,
                              layout);
    OK(millrace_vulkan_cmd_release(commands, desc));
    OK(millrace_vulkan_acquire(s.solver, desc, application_submit(s.app, commands, NO_POINT)));
    OK(launch_on(s.solver, new_kernel(&s.f, "step", step_image_source),
                 millrace_whole_image(wrapped), 1));

    millrace_vulkan_point ready = release(s.solver, desc);
    commands = scene_begin(&s, desc);
    for (uint32_t level = 0; level < 2; level++)
        scene_read_image(&s, commands, image->image, layout, level, found->buffer,
                         (uint64_t)level * BYTES);
    scene_finish(&s, commands, ready);
    EXPECT_ARRAY(found->words, WORDS, 6);
    EXPECT_ARRAY(found->words + WORDS, WORDS, 5);
    scene_close(&s);
}
END_TEST

TEST(images_of_every_shape_are_wrapped_with_their_sizes)
{
    static const struct shape {
        VkImageType type;
        VkExtent3D extent;
        uint32_t layers;
        VkImageCreateFlags flags;
        millrace_dimensions dimensions;
    } shapes[] = {{VK_IMAGE_TYPE_1D, {5, 1, 1}, 3, 0, MILLRACE_DIMENSIONS_1D},
                  {VK_IMAGE_TYPE_2D, {5, 1, 1}, 1, 0, MILLRACE_DIMENSIONS_2D},
                  {VK_IMAGE_TYPE_2D, {5, 3, 1}, 2, 0, MILLRACE_DIMENSIONS_2D},
                  {VK_IMAGE_TYPE_3D, {5, 3, 4}, 1, 0, MILLRACE_DIMENSIONS_3D},
                  {VK_IMAGE_TYPE_3D, {5, 3, 1}, 1, 0, MILLRACE_DIMENSIONS_3D},
                  {VK_IMAGE_TYPE_2D,
                   {3, 3, 1},
                   6,
                   VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT,
                   MILLRACE_DIMENSIONS_CUBE},
                  /* Vulkan allows this, though its layers make no whole number of cubes. */
                  {VK_IMAGE_TYPE_2D,
                   {3, 3, 1},
                   7,
                   VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT,
                   MILLRACE_DIMENSIONS_2D}};
    s = scene_open(APPLICATION_QUEUES_APART);
    uint32_t written[WORDS], read[WORDS];
    for (uint32_t i = 0; i < WORDS; i++)
        written[i] = i + 1;
    for (const struct shape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
        VkImageCreateInfo info = usual_image();
        info.imageType = shape->type;
        info.extent = shape->extent;
        info.arrayLayers = shape->layers;
        info.flags = shape->flags;
        millrace_image image = scene_wrap_image(&s, application_create_image(s.app, info));
        millrace_image_info got = {.struct_size = sizeof got};
        OK(millrace_image_describe(scene_take_image(&s, image), &got));
        ck_assert_uint_eq(got.dimensions, shape->dimensions);
        ck_assert(got.width == info.extent.width && got.height == info.extent.height &&
                  got.depth == info.extent.depth && got.layers == shape->layers);
        OK(millrace_image_write(image, NULL, written, got.size, NULL));
        OK(millrace_image_read(image, NULL, memset(read, 0, sizeof read), got.size, NULL));
        ck_assert_mem_eq(read, written, got.size);
    }
    scene_close(&s);
}
END_TEST

TEST(objects_that_two_families_share_need_no_transfer_of_ownership)
{
    s = scene_open(APPLICATION_QUEUES_APART);
    const uint32_t families[] = {s.app->family, s.app->adoption.queue_family};
    if (families[0] == families[1])
        test_skip("the device has only one queue family");
    VkImageCreateInfo image_info = usual_image();
    VkBufferCreateInfo buffer_info = {.size = BYTES, .usage = APPLICATION_BUFFER_USAGE};
    image_info.sharingMode = buffer_info.sharingMode = VK_SHARING_MODE_CONCURRENT;
    image_info.queueFamilyIndexCount = buffer_info.queueFamilyIndexCount = 2;
    image_info.pQueueFamilyIndices = buffer_info.pQueueFamilyIndices = families;
    application_image *image = application_create_image(s.app, image_info);
    application_buffer *buffer = application_create_buffer(
        s.app, buffer_info,
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    millrace_buffer bytes = scene_wrap(&s, buffer, 0, 0);
    millrace_vulkan_image_layout picture = {scene_wrap_image(&s, image), VK_IMAGE_LAYOUT_UNDEFINED,
                                            0};
    const millrace_vulkan_handover_desc *desc =
        MILLRACE_DESC(millrace_vulkan_handover_desc, .buffers = &bytes, .buffer_count = 1,
                      .images = &picture, .image_count = 1, .queue_family = s.app->family);

    VkCommandBuffer commands = application_begin(s.app);
    s.app->vk.vkCmdFillBuffer(commands, buffer->buffer, 0, BYTES, 4);
    OK(millrace_vulkan_cmd_release(commands, desc));
    OK(millrace_vulkan_acquire(s.solver, desc, application_submit(s.app, commands, NO_POINT)));
    add(&s.f, s.solver, bytes, 1);
    OK(millrace_copy_to_image(s.solver, picture.image, NULL, bytes, 0, NULL));
    add(&s.f, s.solver, bytes, 1);
    picture.layout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    millrace_vulkan_point ready = release(s.solver, desc);
    commands = scene_begin(&s, desc);
    scene_read_image(&s, commands, image->image, picture.layout, 0, buffer->buffer, 0);
    scene_finish(&s, commands, ready);
    EXPECT_ARRAY(buffer->words, WORDS, 5);
    ck_assert_uint_eq(spy_completed_transfers() + spy_pending_transfers(), 0);
    scene_close(&s);
}
END_TEST
