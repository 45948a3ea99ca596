/* millrace_vulkan_open, and what any device tells and allows of its queues. */
#include "tests/streams/vulkan/device_checks.h"
#include "tests/support/spy_hook.h"

#include <unistd.h>

#define SPY_LAYER SPY_LAYER_TEST
#define INVALID MILLRACE_ERROR_INVALID_ARGUMENT
#define NO_DEVICE MILLRACE_ERROR_NO_DEVICE
#define WISHES(...) MILLRACE_DESC(millrace_vulkan_open_desc, __VA_ARGS__)

static fixture lend(const millrace_vulkan_open_desc *wishes)
{
    millrace_device device;
    OK(millrace_vulkan_open(NULL, wishes, &device));
    return fixture_on(device);
}

/* A refusal leaves nothing behind. */
static millrace_status refusal(const char *adapter, const millrace_vulkan_open_desc *wishes)
{
    millrace_device device;
    long instances = spy_live(VK_OBJECT_TYPE_INSTANCE), objects = spy_live(VK_OBJECT_TYPE_UNKNOWN);
    millrace_status status = millrace_vulkan_open(
        MILLRACE_DESC(millrace_device_desc, .adapter = adapter), wishes, &device);
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_INSTANCE), instances);
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_UNKNOWN), objects);
    return status;
}

/* The second round has the driver's own families, which may mean one queue for both. */
TEST_REPEATED(the_graphics_queue_works_beside_millrace_and_closing_destroys_all, 2)
{
    test_needs_default_path();
    if (_i == 0)
        spy_separate_families();
    fixture f = lend(NULL);
    millrace_vulkan_device_info info = describe_vulkan_device(f.device);
    application *app = application_borrow(f.device);
    VkQueueFamilyProperties graphics = application_family(app, info.graphics_family);
    ck_assert(graphics.queueFlags & VK_QUEUE_GRAPHICS_BIT);
    ck_assert_int_eq(info.shares_queue != 0,
                     info.queue_family == info.graphics_family && graphics.queueCount == 1);
    ck_assert_int_eq(info.shares_queue != 0, info.queue == info.graphics_queue);
    expect_working_queue(app);
    expect_working(&f);
    application_close(app);
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_INSTANCE), 1);
    fixture_close(&f);
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_INSTANCE), 0);
}
END_TEST

/* The instance has debug_utils anyway, and must not get it twice. A lookup finds only the functions
 * of enabled extensions, and the validation layer allows the reset only with its feature. */
TEST(extra_extensions_and_features_are_enabled_beside_millraces_own)
{
    static const char *const for_instance[] = {"VK_KHR_external_memory_capabilities",
                                               "VK_EXT_debug_utils"};
    static const char *const for_device[] = {"VK_KHR_maintenance1"};
    VkPhysicalDeviceHostQueryResetFeatures reset = {FEATURES(HOST_QUERY_RESET_FEATURES), NULL,
                                                    VK_TRUE};
    require_no_profile();
    test_needs_default_path();
    fixture f = lend(WISHES(.instance_extensions = for_instance, .instance_extension_count = 2,
                            .device_extensions = for_device, .device_extension_count = 1,
                            .features = &reset));
    millrace_vulkan_device_info info = describe_vulkan_device(f.device);
    application *app = application_borrow(f.device);
    ck_assert(info.get_instance_proc_addr(info.instance,
                                          "vkGetPhysicalDeviceExternalBufferPropertiesKHR"));
    ck_assert(APPLICATION_FUNCTION(app, vkGetDeviceProcAddr)(info.device, "vkTrimCommandPoolKHR"));

    const VkQueryPoolCreateInfo one = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryCount = 1};
    VkQueryPool pool;
    VK_OK(APPLICATION_FUNCTION(app, vkCreateQueryPool)(info.device, &one, NULL, &pool));
    APPLICATION_FUNCTION(app, vkResetQueryPool)(info.device, pool, 0, 1);
    APPLICATION_FUNCTION(app, vkDestroyQueryPool)(info.device, pool, NULL);
    application_close(app);
    expect_own_features(&f);
    expect_working(&f);
    fixture_close(&f);
}
END_TEST

TEST(a_missing_extension_or_a_malformed_wish_is_refused_by_name)
{
    static const char *const missing[] = {"VK_EXT_not_invented_yet"}, *const null[] = {NULL};
    test_needs_default_path();
    FAILS(refusal(NULL, WISHES(.instance_extensions = missing, .instance_extension_count = 1)),
          MILLRACE_ERROR_UNSUPPORTED, missing[0]);
    FAILS(refusal(NULL, WISHES(.device_extensions = missing, .device_extension_count = 1)),
          NO_DEVICE, missing[0]);
    FAILS(refusal("0", WISHES(.device_extensions = missing, .device_extension_count = 1)),
          NO_DEVICE, missing[0]);
    FAILS(refusal("no such adapter", NULL), NO_DEVICE, "no such adapter");
    FAILS(refusal(NULL, WISHES(.instance_extension_count = 1)), INVALID, "instance_extensions");
    FAILS(refusal(NULL, WISHES(.device_extensions = null, .device_extension_count = 1)), INVALID,
          "device_extensions");
    FAILS(refusal(NULL, &(millrace_vulkan_open_desc){0}), INVALID, "struct_size");
    FAILS(millrace_vulkan_open(NULL, NULL, NULL), INVALID, "`device`");
}
END_TEST

/* No device has every feature of Vulkan 1.0. A layer may remark on the attempt. */
TEST(a_missing_feature_is_refused)
{
    VkPhysicalDeviceFeatures2 all = {FEATURES(FEATURES_2)};
    VkBool32 flags[sizeof all.features / sizeof(VkBool32)];
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        flags[i] = VK_TRUE;
    memcpy(&all.features, flags, sizeof flags);
    require_no_profile();
    spy_skip_validation();
    FAILS(refusal(NULL, WISHES(.features = &all)), NO_DEVICE, "feature");
}
END_TEST

static const spy_adapter two_gpus[] = {
    {"Headless", "driver", VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, .uuid = 1},
    {"With a screen", "driver", VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, .uuid = 2}};

static int has_a_screen(VkInstance instance, VkPhysicalDevice adapter, uint32_t family)
{
    VkPhysicalDeviceProperties properties;
    (void)family;
    ((PFN_vkGetPhysicalDeviceProperties)spy_application_entry()(
        instance, "vkGetPhysicalDeviceProperties"))(adapter, &properties);
    return strcmp(properties.deviceName, two_gpus[1].name) == 0;
}

TEST(the_best_adapter_that_can_present_is_taken_unless_one_is_named)
{
    test_needs_default_path();
    spy_fake_adapters(two_gpus, COUNT_OF(two_gpus));
    for (uint32_t index = 0; index < 2; index++) {
        fixture f = lend(WISHES(.can_present = index ? has_a_screen : NULL));
        ck_assert_str_eq(f.info.name, two_gpus[index].name);
        ck_assert_uint_eq(f.info.index, index);
        fixture_close(&f);
    }
    FAILS(refusal("Headless", WISHES(.can_present = has_a_screen)), NO_DEVICE, "can present");
}
END_TEST

/* ---- Any device ----------------------------------------------------------------------------- */

TEST(an_adopted_device_is_described_by_the_applications_handles)
{
    test_needs_default_path();
    application *app = application_open(&(application_options){.api_version = VK_API_VERSION_1_2});
    fixture f = application_adopt(app, NULL);
    millrace_vulkan_device_info info = describe_vulkan_device(f.device);
    VkQueue first;
    app->vk.vkGetDeviceQueue(app->device, app->adoption.queue_family, app->adoption.first_queue,
                             &first);
    ck_assert(info.get_instance_proc_addr == app->adoption.get_instance_proc_addr);
    ck_assert(info.instance == app->instance && info.physical_device == app->physical_device);
    ck_assert(info.device == app->device && info.queue == first);
    ck_assert_uint_eq(info.queue_family, app->adoption.queue_family);
    ck_assert(!info.graphics_queue && !info.shares_queue);
    ck_assert_uint_eq(info.api_version, VK_API_VERSION_1_2);

    OK(millrace_vulkan_lock_queues(f.device));
    OK(millrace_vulkan_unlock_queues(f.device));
    FAILS(millrace_vulkan_device_describe(f.device, NULL), INVALID, "is NULL");
    FAILS(millrace_vulkan_device_describe(f.device, &(millrace_vulkan_device_info){0}), INVALID,
          "struct_size");
    fixture_close(&f);
    FAILS(millrace_vulkan_device_describe(f.device, &info), MILLRACE_ERROR_DESTROYED, "device");
    application_close(app);
}
END_TEST

static atomic_bool locked;
static atomic_uint ended_batches;

HOOK(VkResult, vkEndCommandBuffer, VkCommandBuffer commands)
{
    ended_batches++;
    return NEXT(vkEndCommandBuffer)(commands);
}

HOOK(VkResult, vkQueueSubmit, VkQueue queue, uint32_t count, const VkSubmitInfo *submit,
     VkFence fence)
{
    if (locked)
        ck_abort_msg("Millrace submits while its queues are locked");
    return NEXT(vkQueueSubmit)(queue, count, submit, fence);
}

typedef struct worker {
    const fixture *f;
    millrace_stream stream;
    millrace_buffer data;
    pthread_t thread;
} worker;

static void *add_and_flush(void *context)
{
    const worker *it = context;
    FAILS(millrace_vulkan_unlock_queues(it->f->device), INVALID, "this thread");
    add(it->f, it->stream, it->data, 1);
    OK(millrace_stream_flush(it->stream));
    return NULL;
}

/* A batch is submitted as soon as it has ended. The workers' streams have a queue each. */
TEST(no_queue_is_used_while_they_are_locked)
{
    worker workers[2];
    test_needs_default_path();
    spy_fake_queues_if_single(4);
    fixture f = fixture_open();
    millrace_vulkan_device_info info = describe_vulkan_device(f.device);
    ck_assert(!info.graphics_queue && !info.shares_queue);
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        workers[i] =
            (worker){&f, new_stream(&f, "worker"), .data = new_words(&f, "data", WORDS, 0)};
    OK(millrace_device_synchronize(f.device));

    OK(millrace_vulkan_lock_queues(f.device));
    locked = true;
    ended_batches = 0;
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        workers[i].thread = start_thread(add_and_flush, &workers[i]);
    while (ended_batches == 0)
        usleep(1000);
    for (int i = 0; i < 20; i++) {
        VK_OK(((PFN_vkDeviceWaitIdle)spy_application_entry()(info.instance, "vkDeviceWaitIdle"))(
            info.device));
        usleep(1000);
    }
    locked = false;
    OK(millrace_vulkan_unlock_queues(f.device));
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        join_thread(workers[i].thread);
        EXPECT_WORDS(workers[i].data, 1);
    }
    fixture_close(&f);
}
END_TEST

TEST(a_thread_locks_the_queues_of_one_device_at_a_time)
{
    test_needs_default_path();
    fixture one = fixture_open(), other = fixture_open();
    FAILS(millrace_vulkan_unlock_queues(one.device), INVALID, "this thread");
    OK(millrace_vulkan_lock_queues(one.device));
    FAILS(millrace_vulkan_lock_queues(one.device), INVALID, "already");
    FAILS(millrace_vulkan_lock_queues(other.device), INVALID, "already");
    FAILS(millrace_vulkan_unlock_queues(other.device), INVALID, "this thread");
    OK(millrace_vulkan_unlock_queues(one.device));
    FAILS(millrace_vulkan_unlock_queues(one.device), INVALID, "this thread");
    expect_working(&one);
    fixture_close(&one);
    FAILS(millrace_vulkan_lock_queues(one.device), MILLRACE_ERROR_DESTROYED, "device");
    OK(millrace_vulkan_lock_queues(other.device));
    OK(millrace_vulkan_unlock_queues(other.device));
    expect_working(&other);
    fixture_close(&other);
}
END_TEST
