/* An old validation layer gets no command labels, and no overlapping calls that would corrupt it.
 */
#include "tests/support/application.h"
#include "tests/support/spy_hook.h"
#include "tests/support/spy_tools.h"

#include <stdatomic.h>
#include <unistd.h>

#define SPY_LAYER SPY_LAYER_TEST

enum {
    THREADS = 4,
    ROUNDS = 4,
    SIDE = 8, /* of an image of WORDS texels */
    CALL_MICROSECONDS = 300,
    WATCHED_FUNCTIONS = 5,
    DEBIAN_12_LAYER = VK_MAKE_API_VERSION(0, 1, 3, 239)
};

static atomic_bool watching;
static atomic_int calls_under_way, functions_called;
static _Atomic(const char *) overlapping_function;

/* Each call lasts long enough for the other threads to reach one of theirs. */
static void watch(const char *function, atomic_bool *was_called)
{
    if (!watching)
        return;
    functions_called += !atomic_exchange(was_called, true);
    if (++calls_under_way > 1)
        overlapping_function = function;
    usleep(CALL_MICROSECONDS);
    calls_under_way--;
}

#define WATCH(type, name, arguments, ...) \
    HOOK(type, name, __VA_ARGS__)         \
    {                                     \
        static atomic_bool was_called;    \
        watch(#name, &was_called);        \
        return NEXT(name) arguments;      \
    }

WATCH(VkResult, vkSetDebugUtilsObjectNameEXT, (a, b), VkDevice a,
      const VkDebugUtilsObjectNameInfoEXT *b)
WATCH(VkResult, vkGetSemaphoreCounterValue, (a, b, c), VkDevice a, VkSemaphore b, uint64_t *c)
WATCH(void, vkCmdCopyBufferToImage, (a, b, c, d, e, f), VkCommandBuffer a, VkBuffer b, VkImage c,
      VkImageLayout d, uint32_t e, const VkBufferImageCopy *f)
WATCH(void, vkCmdCopyImageToBuffer, (a, b, c, d, e, f), VkCommandBuffer a, VkImage b,
      VkImageLayout c, VkBuffer d, uint32_t e, const VkBufferImageCopy *f)
WATCH(void, vkCmdCopyImage, (a, b, c, d, e, f, g), VkCommandBuffer a, VkImage b, VkImageLayout c,
      VkImage d, VkImageLayout e, uint32_t f, const VkImageCopy *g)

/* A newer layer poses as an old one. */
HOOK(VkResult, vkEnumerateInstanceLayerProperties, uint32_t *count, VkLayerProperties *layers)
{
    VkResult result = NEXT(vkEnumerateInstanceLayerProperties)(count, layers);
    for (uint32_t i = 0; watching && layers && i < *count; i++)
        layers[i].specVersion = DEBIAN_12_LAYER;
    return result;
}

static millrace_image new_image(const fixture *f)
{
    millrace_image image;
    OK(millrace_image_create(f->device,
                             MILLRACE_DESC(millrace_image_desc, .label = "picture",
                                           .format = MILLRACE_FORMAT_R32UI, .width = SIDE,
                                           .height = SIDE),
                             &image));
    return image;
}

static void *make_every_watched_call(void *shared)
{
    const fixture *f = shared;
    millrace_stream stream = new_stream(f, "own");
    millrace_buffer data = new_words(f, "data", WORDS, 0);
    millrace_image one = new_image(f), other = new_image(f);
    for (uint32_t round = 1; round <= ROUNDS; round++) {
        add(f, stream, data, 1);
        OK(millrace_copy_to_image(stream, one, NULL, data, 0, NULL));
        OK(millrace_copy_image(stream, other, NULL, one, NULL));
        OK(millrace_copy_from_image(stream, data, 0, NULL, other, NULL));
        EXPECT_WORDS(data, round);
    }
    return NULL;
}

/* Returns a watched function that was called while another was under way, or "none". */
static const char *find_overlap(bool needs_layer)
{
    watching = true;
    fixture f = fixture_open();
    if (needs_layer)
        spy_require_validation();
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = start_thread(make_every_watched_call, &f);
    for (size_t i = 0; i < THREADS; i++)
        join_thread(threads[i]);
    fixture_close(&f);
    ck_assert_int_eq(functions_called, WATCHED_FUNCTIONS);
    return overlapping_function ? overlapping_function : "none";
}

TEST_REPEATED(an_old_layer_gets_names_but_neither_labels_nor_overlapping_calls, 2)
{
    bool is_foreign = _i == 1;
    if (is_foreign) {
        spy_skip_validation();
        spy_fake_foreign_layer(268);
    }
    ck_assert_str_eq(find_overlap(!is_foreign), "none");
    ck_assert_ptr_nonnull(strstr(spy_labels(), "<add>"));
    ck_assert_ptr_null(strchr(spy_labels(), '['));
}
END_TEST

TEST(a_newer_layer_gets_labels_and_threads_do_not_take_turns)
{
    spy_skip_validation();
    spy_fake_foreign_layer(275);
    ck_assert_str_ne(find_overlap(false), "none");
    ck_assert_ptr_nonnull(strstr(spy_labels(), "[add"));
}
END_TEST

static atomic_int endless_fence_waits;

HOOK(VkResult, vkWaitForFences, VkDevice device, uint32_t count, const VkFence *fences,
     VkBool32 all, uint64_t timeout)
{
    endless_fence_waits += timeout == UINT64_MAX;
    return NEXT(vkWaitForFences)(device, count, fences, all, timeout);
}

TEST_REPEATED(only_a_newer_layer_is_shown_the_fence_of_an_acquire, 2)
{
    bool has_layer = _i == 1;
    spy_skip_validation();
    if (has_layer)
        spy_fake_foreign_layer(275);
    application *app = application_open(NULL);
    /* No slot is used twice, which would wait for its fence too. */
    millrace_stream_desc *roomy = MILLRACE_DESC(millrace_stream_desc, .slot_count = 8);
    fixture f =
        application_adopt(app, MILLRACE_DESC(millrace_device_desc, .default_stream = roomy));
    millrace_vulkan_handover_desc *nothing =
        MILLRACE_DESC(millrace_vulkan_handover_desc, .queue_family = app->family);
    millrace_vulkan_point ready;
    OK(millrace_vulkan_release(f.stream, nothing, &ready));
    millrace_vulkan_point done = application_submit(app, application_begin(app), ready);
    int before = endless_fence_waits;
    OK(millrace_vulkan_acquire(f.stream, nothing, done));
    OK(millrace_stream_synchronize(f.stream));
    ck_assert_int_eq(endless_fence_waits - before, has_layer);
    fixture_close(&f);
    application_close(app);
}
END_TEST
