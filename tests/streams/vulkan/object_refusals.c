/* What wrapping, describing and handing over refuse, and that each refusal changes nothing. */
#include "tests/streams/vulkan/scene.h"

static scene s;

static void must_not_run(void *context)
{
    (void)context;
    ck_abort_msg("`done` ran for an object that was never wrapped");
}

static void expect_buffer_refused(millrace_vulkan_buffer_wrap_desc desc, millrace_status status,
                                  const char *text)
{
    millrace_buffer wrapped = {1};
    desc.struct_size = sizeof desc;
    desc.done = must_not_run;
    FAILS(millrace_vulkan_buffer_wrap(s.f.device, &desc, &wrapped), status, text);
    ck_assert_uint_eq(wrapped.id, 0);
}

#define REFUSES_BUFFER(status, text, ...) \
    expect_buffer_refused((millrace_vulkan_buffer_wrap_desc){__VA_ARGS__}, status, text)

TEST(a_buffer_that_cannot_be_wrapped_is_refused_with_the_reason)
{
    const uint64_t size = 4 * (uint64_t)BYTES;
    s = scene_open(APPLICATION_QUEUES_APART);
    application_buffer *good = application_new_buffer(s.app, size, APPLICATION_BUFFER_USAGE);
    application_buffer *vertices =
        application_new_buffer(s.app, size, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT);
    millrace_buffer wrapped;
#define GOOD .buffer = good->buffer, .create_info = &good->info
    FAILS(millrace_vulkan_buffer_wrap(s.f.device, NULL, &wrapped), INVALID, NULL);
    FAILS(millrace_vulkan_buffer_wrap(s.f.device,
                                      MILLRACE_DESC(millrace_vulkan_buffer_wrap_desc, GOOD), NULL),
          INVALID, "NULL");
    FAILS(millrace_vulkan_buffer_wrap((millrace_device){0},
                                      MILLRACE_DESC(millrace_vulkan_buffer_wrap_desc, GOOD),
                                      &wrapped),
          INVALID, "device");
    REFUSES_BUFFER(INVALID, "`buffer`", .create_info = &good->info);
    REFUSES_BUFFER(INVALID, "`create_info`", .buffer = good->buffer);
    REFUSES_BUFFER(INVALID, "VK_BUFFER_USAGE_STORAGE_BUFFER_BIT", .buffer = vertices->buffer,
                   .create_info = &vertices->info);
    REFUSES_BUFFER(INVALID, "256", GOOD, .offset = 4);
    REFUSES_BUFFER(OUT_OF_RANGE, "1024", GOOD, .size = size + 1);
    REFUSES_BUFFER(OUT_OF_RANGE, "1024", GOOD, .offset = BYTES, .size = size);
    REFUSES_BUFFER(OUT_OF_RANGE, "1024", GOOD, .offset = size + BYTES);
    REFUSES_BUFFER(OUT_OF_RANGE, "1024", GOOD, .offset = size);
    REFUSES_BUFFER(OUT_OF_RANGE, "1024", GOOD, .offset = BYTES, .size = UINT64_MAX - 1);

    VkBufferCreateInfo info = good->info;
    info.flags = VK_BUFFER_CREATE_PROTECTED_BIT;
    REFUSES_BUFFER(UNSUPPORTED, "protected", .buffer = good->buffer, .create_info = &info);
    const uint32_t others[] = {20, 21};
    info = good->info;
    info.sharingMode = VK_SHARING_MODE_CONCURRENT;
    info.queueFamilyIndexCount = 2;
    REFUSES_BUFFER(INVALID, "famil", .buffer = good->buffer, .create_info = &info);
    info.pQueueFamilyIndices = others;
    REFUSES_BUFFER(INVALID, "famil", .buffer = good->buffer, .create_info = &info);

    void *pointer;
    millrace_buffer_export_info export = {.struct_size = sizeof export};
    wrapped = scene_take(&s, scene_wrap(&s, good, 0, 0));
    FAILS(millrace_buffer_map(wrapped, &pointer), INVALID, "\"wrapped\" is wrapped");
    FAILS(millrace_buffer_export(wrapped, &export), INVALID, "\"wrapped\"");
    scene_close(&s);
}
END_TEST

static void expect_image_refused(VkImage image, const VkImageCreateInfo *info,
                                 millrace_status status, const char *text)
{
    millrace_image wrapped = {1};
    FAILS(millrace_vulkan_image_wrap(s.f.device,
                                     MILLRACE_DESC(millrace_vulkan_image_wrap_desc, .image = image,
                                                   .create_info = info, .done = must_not_run),
                                     &wrapped),
          status, text);
    ck_assert_uint_eq(wrapped.id, 0);
}

#define REFUSES_IMAGE(member, value, status, text) \
    info = good->info;                             \
    info.member = value;                           \
    expect_image_refused(good->image, &info, status, text)

TEST(an_image_that_cannot_be_wrapped_is_refused_with_the_reason)
{
    s = scene_open(APPLICATION_QUEUES_APART);
    application_image *good =
        application_new_image(s.app, VK_FORMAT_R32_UINT, SIDE, SIDE, APPLICATION_IMAGE_USAGE);
    millrace_image wrapped;
    VkImageCreateInfo info;
    FAILS(millrace_vulkan_image_wrap(s.f.device, NULL, &wrapped), INVALID, NULL);
    expect_image_refused(VK_NULL_HANDLE, &good->info, INVALID, "`image`");
    expect_image_refused(good->image, NULL, INVALID, "`create_info`");
    REFUSES_IMAGE(tiling, VK_IMAGE_TILING_LINEAR, UNSUPPORTED, "tiling");
    REFUSES_IMAGE(samples, VK_SAMPLE_COUNT_4_BIT, UNSUPPORTED, "sample");
    REFUSES_IMAGE(format, VK_FORMAT_D32_SFLOAT, UNSUPPORTED, "format");
    REFUSES_IMAGE(format, VK_FORMAT_UNDEFINED, UNSUPPORTED, "format");
    REFUSES_IMAGE(flags, VK_IMAGE_CREATE_PROTECTED_BIT, UNSUPPORTED, "protected");
    REFUSES_IMAGE(usage, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT, INVALID, "usage");
    REFUSES_IMAGE(extent.width, 0, INVALID, NULL);
    REFUSES_IMAGE(arrayLayers, 0, INVALID, NULL);
    scene_close(&s);
}
END_TEST

/* ---- Handovers ------------------------------------------------------------------------------ */

static VkCommandBuffer commands;

/* All four calls check a description in the same way. */
static void expect_all_refuse(const millrace_vulkan_handover_desc *desc, millrace_status status,
                              const char *text)
{
    millrace_vulkan_point ready;
    FAILS(millrace_vulkan_release(s.solver, desc, &ready), status, text);
    FAILS(millrace_vulkan_acquire(s.solver, desc, NO_POINT), status, text);
    FAILS(millrace_vulkan_cmd_acquire(commands, desc), status, text);
    FAILS(millrace_vulkan_cmd_release(commands, desc), status, text);
}

#define HANDOVER(...) MILLRACE_DESC(millrace_vulkan_handover_desc, __VA_ARGS__)

TEST(a_bad_description_of_a_handover_is_refused_with_the_reason)
{
    const VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
    s = scene_open(APPLICATION_QUEUES_APART);
    const uint32_t family = s.app->family;
    commands = application_begin(s.app);
    millrace_buffer data = new_words(&s.f, "data", WORDS, 0), none = {0};
    millrace_buffer gone = new_words(&s.f, "gone", WORDS, 0);
    millrace_image image = scene_new_image(&s, "picture"), no_image = {0};
    OK(millrace_buffer_destroy(gone));
    millrace_vulkan_point ready;

    expect_all_refuse(NULL, INVALID, NULL);
    expect_all_refuse(HANDOVER(.buffer_count = 1), INVALID, "NULL");
    expect_all_refuse(HANDOVER(.image_count = 1), INVALID, "NULL");
    expect_all_refuse(OF_BUFFER(none, family), INVALID, "buffer");
    expect_all_refuse(OF_IMAGE(no_image, general, family), INVALID, "image");
    expect_all_refuse(OF_BUFFER(gone, family), DESTROYED, "buffer");
    expect_all_refuse(OF_BUFFER(data, 99), INVALID, "99");
    expect_all_refuse(HANDOVER(.buffers = &data, .buffer_count = 1, .reserved = 1), UNSUPPORTED,
                      "reserved");
    FAILS(millrace_vulkan_release(s.solver, OF_BUFFER(data, family), NULL), INVALID, "NULL");
    FAILS(millrace_vulkan_release((millrace_stream){0}, OF_BUFFER(data, family), &ready), INVALID,
          "stream");
    FAILS(millrace_vulkan_cmd_acquire(VK_NULL_HANDLE, OF_BUFFER(data, family)), INVALID, "command");
    FAILS(millrace_vulkan_cmd_release(VK_NULL_HANDLE, OF_BUFFER(data, family)), INVALID, "command");
    FAILS(millrace_vulkan_release(s.solver, OF_BUFFER(data, UNUSED_SO_FAR), &ready), INVALID,
          "queue_family");
    FAILS(millrace_vulkan_release(s.solver, OF_IMAGE(image, VK_IMAGE_LAYOUT_UNDEFINED, family),
                                  &ready),
          INVALID, "layout");
    FAILS(millrace_vulkan_release(s.solver, OF_IMAGE(image, VK_IMAGE_LAYOUT_PREINITIALIZED, family),
                                  &ready),
          INVALID, "layout");
    FAILS(millrace_vulkan_release(s.solver, OF_BUFFER(data, VK_QUEUE_FAMILY_EXTERNAL), &ready),
          INVALID, "EXPORTABLE");
    millrace_vulkan_image_layout two_ways[] = {{image, general, 0},
                                               {image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, 0}};
    expect_all_refuse(HANDOVER(.images = two_ways, .image_count = 2, .queue_family = family),
                      INVALID, "twice");

    fixture foreign = fixture_open();
    millrace_buffer mixed[] = {data, new_words(&foreign, "theirs", WORDS, 0)};
    const uint32_t own_family = s.app->adoption.queue_family;
    expect_all_refuse(HANDOVER(.buffers = mixed, .buffer_count = 2, .queue_family = own_family),
                      INVALID, "another device");
    FAILS(millrace_vulkan_release(s.solver, OF_BUFFER(mixed[1], own_family), &ready), INVALID,
          "another device");
    fixture_close(&foreign);

    add(&s.f, s.solver, data, 1);
    EXPECT_WORDS(data, 1);
    OK(millrace_image_destroy(image));
    scene_finish(&s, commands, NO_POINT);
    ck_assert_uint_eq(spy_pending_transfers(), 0);
    scene_close(&s);
}
END_TEST

TEST(only_the_side_that_has_an_object_can_hand_it_over_and_a_refusal_hands_over_nothing)
{
    s = scene_open(APPLICATION_QUEUES_SHARED);
    const uint32_t family = s.app->family;
    millrace_buffer ours = new_words(&s.f, "ours", WORDS, 0);
    FAILS(millrace_vulkan_acquire(s.solver, OF_BUFFER(ours, family), NO_POINT), INVALID, "already");
    millrace_buffer theirs =
        scene_wrap(&s, application_new_buffer(s.app, BYTES, APPLICATION_BUFFER_USAGE), 0, 0);
    millrace_buffer orders[2][2] = {{ours, theirs}, {theirs, ours}};
    millrace_vulkan_point ready;
    for (size_t i = 0; i < 2; i++) {
        const millrace_vulkan_handover_desc *both =
            HANDOVER(.buffers = orders[i], .buffer_count = 2, .queue_family = family);
        FAILS(millrace_vulkan_release(s.solver, both, &ready), INVALID, "\"wrapped\"");
        FAILS(millrace_vulkan_acquire(s.solver, both, NO_POINT), INVALID, "\"ours\"");
    }
    FAILS(millrace_vulkan_acquire(s.solver, OF_BUFFER(theirs, family),
                                  (millrace_vulkan_point){.value = 1}),
          INVALID, "EXPORTABLE");
    ck_assert_ptr_nonnull(strstr(millrace_last_error(), "`finished` has no semaphore"));
    OK(millrace_graph_begin(s.solver));
    FAILS(millrace_vulkan_release(s.solver, OF_BUFFER(ours, family), &ready), INVALID, "recording");
    FAILS(millrace_vulkan_acquire(s.solver, OF_BUFFER(theirs, family), NO_POINT), INVALID,
          "recording");
    OK(millrace_graph_end(s.solver, NULL));

    FAILS(launch_on(s.solver, s.f.add, millrace_whole(theirs), 1), INVALID,
          "millrace_vulkan_acquire");
    add(&s.f, s.solver, ours, 1);
    EXPECT_WORDS(ours, 1);
    scene_close(&s);
}
END_TEST

TEST(millraces_own_objects_are_neither_destroyed_nor_used_in_other_ways_while_they_are_away)
{
    s = scene_open(APPLICATION_QUEUES_SHARED);
    fixture foreign = fixture_open();
    millrace_buffer far = new_words(&foreign, "far", WORDS, 0);
    millrace_buffer data = new_words(&s.f, "data", WORDS, 0);
    millrace_vulkan_image_layout picture = {scene_new_image(&s, "picture"), VK_IMAGE_LAYOUT_GENERAL,
                                            0};
    millrace_arg arg = millrace_whole(data);
    millrace_prepared prepared;
    OK(millrace_prepared_create(
        s.f.device,
        MILLRACE_DESC(millrace_prepared_desc, .kernel = s.f.add, .args = &arg, .arg_count = 1),
        &prepared));
    const millrace_vulkan_handover_desc *desc =
        HANDOVER(.buffers = &data, .buffer_count = 1, .images = &picture, .image_count = 1,
                 .queue_family = s.app->family);
    millrace_vulkan_point ready = release(s.solver, desc);

    const uint32_t one = 1;
    FAILS(millrace_buffer_destroy(data), INVALID, "application");
    FAILS(millrace_image_destroy(picture.image), INVALID, "application");
    FAILS(millrace_prepared_launch(s.other, prepared, ONE_GROUP, &one, sizeof one), INVALID,
          "application");
    FAILS(millrace_buffer_wait(data, 0, BYTES, MILLRACE_ACCESS_READ, 0), INVALID, "application");
    FAILS(millrace_copy_between_devices(foreign.stream, far, 0, data, 0, BYTES), INVALID,
          "application");
    FAILS(millrace_copy_between_devices(s.other, data, 0, far, 0, BYTES), INVALID, "application");

    OK(millrace_vulkan_acquire(s.solver, desc, ready));
    OK(millrace_prepared_launch(s.other, prepared, ONE_GROUP, &one, sizeof one));
    EXPECT_WORDS(data, 1);
    OK(millrace_buffer_destroy(data));
    OK(millrace_image_destroy(picture.image));
    fixture_close(&foreign);
    scene_close(&s);
}
END_TEST
