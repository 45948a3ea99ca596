/* A second, plain VkDevice imports a buffer and an image, knowing only their export infos. */
#include "tests/streams/vulkan/scene.h"

#include <unistd.h>

#define EXTERNAL VK_QUEUE_FAMILY_EXTERNAL
#define GENERAL VK_IMAGE_LAYOUT_GENERAL

enum {
    ROUNDS = 6
};

/* Here the application's device is not Millrace's. */
static scene s;
static millrace_buffer data;
static millrace_image image;

static struct {
    VkBuffer buffer;
    VkImage image;
    VkDeviceMemory memories[2];
} imported;

static void create_exportable_objects(VkFlags buffer_usage, VkFlags image_usage)
{
    static const uint32_t zeros[WORDS];
    require_feature(&s.f, "externalMemoryFd");
    OK(millrace_vulkan_buffer_create(s.f.device,
                                     MILLRACE_DESC(millrace_buffer_desc, .size = BYTES,
                                                   .data = zeros,
                                                   .flags = MILLRACE_BUFFER_EXPORTABLE),
                                     buffer_usage, &data));
    OK(millrace_vulkan_image_create(
        s.f.device,
        MILLRACE_DESC(millrace_image_desc, .format = MILLRACE_FORMAT_R32UI, .width = SIDE,
                      .height = SIDE, .data = zeros, .flags = MILLRACE_IMAGE_EXPORTABLE),
        image_usage, &image));
}

static void expect_same_adapter(const millrace_vulkan_export_info *info)
{
    VkPhysicalDeviceIDProperties ids = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &ids};
    s.app->vk.vkGetPhysicalDeviceProperties2(s.app->physical_device, &all);
    ck_assert_mem_eq(info->device_uuid, ids.deviceUUID, VK_UUID_SIZE);
    ck_assert_mem_eq(info->driver_uuid, ids.driverUUID, VK_UUID_SIZE);
}

static VkDeviceMemory import_memory(const millrace_vulkan_export_info *info, VkBuffer buffer,
                                    VkImage picture)
{
    VkMemoryRequirements needs;
    if (buffer)
        s.app->vk.vkGetBufferMemoryRequirements(s.app->device, buffer, &needs);
    else
        s.app->vk.vkGetImageMemoryRequirements(s.app->device, picture, &needs);
    ck_assert_uint_eq(info->allocation_size, needs.size);
    ck_assert(needs.memoryTypeBits >> info->memory_type_index & 1);
    expect_same_adapter(info);
    VkMemoryDedicatedAllocateInfo dedicated = {VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                               NULL, picture, buffer};
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, &dedicated,
                                       info->allocate_flags, 0};
    VkImportMemoryFdInfoKHR import = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, &flags,
                                      info->handle_type, info->fd};
    VkMemoryAllocateInfo wanted = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &import,
                                   info->allocation_size, info->memory_type_index};
    VkDeviceMemory memory;
    VK_OK(s.app->vk.vkAllocateMemory(s.app->device, &wanted, NULL, &memory));
    return memory;
}

static void import_objects(void)
{
    const application_functions *vk = &s.app->vk;
    millrace_vulkan_export_info info = {.struct_size = sizeof info};
    OK(millrace_vulkan_buffer_export(data, &info));
    VkExternalMemoryBufferCreateInfo of_buffer = {
        VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL, info.handle_type};
    info.buffer_info.pNext = &of_buffer;
    VK_OK(vk->vkCreateBuffer(s.app->device, &info.buffer_info, NULL, &imported.buffer));
    imported.memories[0] = import_memory(&info, imported.buffer, VK_NULL_HANDLE);
    VK_OK(vk->vkBindBufferMemory(s.app->device, imported.buffer, imported.memories[0], 0));

    OK(millrace_vulkan_image_export(image, &info));
    VkExternalMemoryImageCreateInfo of_image = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO,
                                                NULL, info.handle_type};
    info.image_info.pNext = &of_image;
    VK_OK(vk->vkCreateImage(s.app->device, &info.image_info, NULL, &imported.image));
    imported.memories[1] = import_memory(&info, VK_NULL_HANDLE, imported.image);
    VK_OK(vk->vkBindImageMemory(s.app->device, imported.image, imported.memories[1], 0));
}

static void destroy_imports(void)
{
    s.app->vk.vkDestroyBuffer(s.app->device, imported.buffer, NULL);
    s.app->vk.vkDestroyImage(s.app->device, imported.image, NULL);
    for (size_t i = 0; i < COUNT_OF(imported.memories); i++)
        s.app->vk.vkFreeMemory(s.app->device, imported.memories[i], NULL);
}

static VkSemaphore import_timeline(int fd)
{
    VkImportSemaphoreFdInfoKHR import = {
        VK_STRUCTURE_TYPE_IMPORT_SEMAPHORE_FD_INFO_KHR,
        .semaphore = application_new_timeline(s.app),
        .handleType = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT, .fd = fd};
    VK_OK(APPLICATION_FUNCTION(s.app, vkImportSemaphoreFdKHR)(s.app->device, &import));
    return import.semaphore;
}

/* The importing device cannot ask Millrace to record its halves of the handovers. */
static void move_imports(VkCommandBuffer commands, uint32_t from, uint32_t to)
{
    const VkAccessFlags all = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    const VkAccessFlags before = to == EXTERNAL ? all : 0, after = to == EXTERNAL ? 0 : all;
    VkBufferMemoryBarrier buffer = {VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                    NULL,
                                    before,
                                    after,
                                    from,
                                    to,
                                    imported.buffer,
                                    0,
                                    VK_WHOLE_SIZE};
    VkImageMemoryBarrier picture = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    NULL,
                                    before,
                                    after,
                                    GENERAL,
                                    GENERAL,
                                    from,
                                    to,
                                    imported.image,
                                    {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    s.app->vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                   VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 1, &buffer, 1,
                                   &picture);
}

/* Logs both objects, and overwrites them with 100 times the round's number. */
static VkCommandBuffer record_round(const application_buffer *findings, uint32_t round)
{
    VkBufferCopy region = {0, (uint64_t)round * 2 * BYTES, BYTES};
    VkCommandBuffer commands = application_begin(s.app);
    move_imports(commands, EXTERNAL, s.app->family);
    s.app->vk.vkCmdCopyBuffer(commands, imported.buffer, findings->buffer, 1, &region);
    scene_read_image(&s, commands, imported.image, GENERAL, 0, findings->buffer,
                     region.dstOffset + BYTES);
    application_barrier(s.app, commands);
    s.app->vk.vkCmdFillBuffer(commands, imported.buffer, 0, BYTES, 100 * (round + 1));
    scene_clear_image(&s, commands, imported.image, GENERAL, 100 * (round + 1));
    move_imports(commands, s.app->family, EXTERNAL);
    return commands;
}

static void run_rounds(bool with_semaphores)
{
    static const char *const extensions[] = {VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME,
                                             VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME};
    s.app = application_open(&(application_options){
        .real_families = true, .extensions = extensions, .extension_count = 1 + with_semaphores});
    import_objects();
    OK(millrace_stream_create(
        s.f.device,
        MILLRACE_DESC(millrace_stream_desc, .slot_count = 8,
                      .flags = with_semaphores ? MILLRACE_STREAM_EXPORTABLE : 0),
        &s.solver));
    VkSemaphore progress = VK_NULL_HANDLE, signal = VK_NULL_HANDLE;
    if (with_semaphores) {
        millrace_stream_export_info timelines = {.struct_size = sizeof timelines};
        OK(millrace_stream_export(s.solver, &timelines));
        progress = import_timeline(timelines.progress_fd);
        signal = import_timeline(timelines.signal_fd);
    }
    application_buffer *findings = application_new_mapped_buffer(
        s.app, (uint64_t)ROUNDS * 2 * BYTES, VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    millrace_kernel step_image = new_kernel(&s.f, "step image", step_image_source);
    const millrace_vulkan_handover_desc *desc =
        MILLRACE_DESC(millrace_vulkan_handover_desc, .buffers = &data, .buffer_count = 1,
                      .images = &(millrace_vulkan_image_layout){image, GENERAL, 0},
                      .image_count = 1, .queue_family = EXTERNAL);

    for (uint32_t round = 0; round < ROUNDS; round++) {
        add(&s.f, s.f.stream, data, 1);
        OK(launch_on(s.f.stream, step_image, millrace_whole_image(image), 1));
        millrace_vulkan_point ready = release(s.solver, desc), done = NO_POINT;
        if (with_semaphores) {
            done.value = round + 1;
            application_submit_until(s.app, record_round(findings, round),
                                     (millrace_vulkan_point){progress, ready.value},
                                     (millrace_vulkan_point){signal, done.value});
        } else {
            OK(millrace_stream_synchronize(s.solver));
            scene_finish(&s, record_round(findings, round), NO_POINT);
        }
        OK(millrace_vulkan_acquire(s.solver, desc, done));
    }

    uint32_t texels[WORDS];
    OK(millrace_image_read(image, NULL, texels, BYTES, NULL));
    EXPECT_ARRAY(texels, WORDS, 100 * ROUNDS);
    EXPECT_WORDS(data, 100 * ROUNDS);
    scene_finish(&s, application_begin(s.app), NO_POINT);
    for (size_t round = 0; round < ROUNDS; round++)
        EXPECT_ARRAY(findings->words + round * 2 * WORDS, 2 * (size_t)WORDS, 100 * round + 1);
    destroy_imports();
    scene_close(&s);
}

TEST_REPEATED(another_device_sees_and_changes_what_it_has_imported, 2)
{
    s.f = fixture_open();
    create_exportable_objects(_i ? VK_BUFFER_USAGE_VERTEX_BUFFER_BIT : 0,
                              _i ? VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT : 0);
    run_rounds(false);
}
END_TEST

TEST(two_devices_take_turns_by_exported_semaphores)
{
    s.f = fixture_open();
    require_feature(&s.f, "externalSemaphoreFd");
    create_exportable_objects(0, 0);
    run_rounds(true);
}
END_TEST

/* The host plays the other device, so this runs where semaphores cannot be exported. */
TEST(a_value_with_no_semaphore_is_one_of_the_streams_signal)
{
    spy_fake_exportable_timelines();
    s.f = fixture_open();
    require_feature(&s.f, "externalSemaphoreFd");
    create_exportable_objects(0, 0);
    OK(millrace_stream_create(
        s.f.device, MILLRACE_DESC(millrace_stream_desc, .flags = MILLRACE_STREAM_EXPORTABLE),
        &s.solver));
    release(s.solver, OF_BUFFER(data, EXTERNAL));
    OK(millrace_stream_synchronize(s.solver));
    OK(millrace_vulkan_acquire(s.solver, OF_BUFFER(data, EXTERNAL),
                               (millrace_vulkan_point){.value = 5}));
    add(&s.f, s.solver, data, 2);
    OK(millrace_stream_signal(s.solver, 4));
    FAILS(millrace_stream_wait(s.solver, 10000000), MILLRACE_NOT_READY, NULL);
    OK(millrace_stream_signal(s.solver, 5));
    EXPECT_WORDS(data, 2);
    fixture_close(&s.f);
}
END_TEST

TEST(each_export_has_a_new_descriptor_and_the_usage_of_its_object)
{
    s.f = fixture_open();
    create_exportable_objects(VK_BUFFER_USAGE_VERTEX_BUFFER_BIT,
                              VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT);
    millrace_vulkan_export_info first = {.struct_size = sizeof first}, second = first,
                                third = first;
    OK(millrace_vulkan_buffer_export(data, &first));
    OK(millrace_vulkan_buffer_export(data, &second));
    OK(millrace_vulkan_image_export(image, &third));
    ck_assert(first.buffer_info.usage & VK_BUFFER_USAGE_VERTEX_BUFFER_BIT);
    ck_assert_uint_eq(third.image_info.usage,
                      APPLICATION_IMAGE_USAGE | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT);
    ck_assert(close(first.fd) == 0 && close(second.fd) == 0 && close(third.fd) == 0);
    fixture_close(&s.f);
}
END_TEST

TEST(only_exportable_objects_are_exported)
{
    test_disable("externalMemoryFd");
    s.f = fixture_open();
    millrace_vulkan_export_info info = {.struct_size = sizeof info};
    FAILS(millrace_vulkan_buffer_export(new_words(&s.f, "plain", WORDS, 0), &info), INVALID,
          "MILLRACE_BUFFER_EXPORTABLE");
    FAILS(millrace_vulkan_image_export(scene_new_image(&s, "plain"), &info), INVALID,
          "MILLRACE_IMAGE_EXPORTABLE");
    FAILS(millrace_vulkan_buffer_export((millrace_buffer){0}, &info), INVALID, "buffer");
    FAILS(millrace_vulkan_image_export((millrace_image){0}, &info), INVALID, "image");
    FAILS(millrace_image_create(s.f.device,
                                MILLRACE_DESC(millrace_image_desc, .format = MILLRACE_FORMAT_R32UI,
                                              .width = SIDE, .flags = MILLRACE_IMAGE_EXPORTABLE),
                                &image),
          UNSUPPORTED, "externalMemoryFd");
    fixture_close(&s.f);
}
END_TEST
