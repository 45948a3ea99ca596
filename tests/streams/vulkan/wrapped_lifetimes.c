/* When the application hears that it may destroy a wrapped object. Its callback does so at once, so
 * work that still needed the object would upset the validation layer or the driver. */
#include "tests/streams/vulkan/scene.h"

#include <unistd.h>

static scene s;
static millrace_buffer result;

/* A buffer in the even repeats of a test, and an image in the odd ones. */
typedef struct subject {
    application_buffer *vulkan_buffer;
    application_image *vulkan_image;
    millrace_buffer buffer;
    millrace_image image;
    atomic_uint done_count;
} subject;

static void destroy_subject(void *context)
{
    subject *it = context;
    if (it->vulkan_buffer)
        application_destroy_buffer(s.app, it->vulkan_buffer);
    if (it->vulkan_image)
        application_destroy_image(s.app, it->vulkan_image);
    it->vulkan_buffer = NULL;
    it->vulkan_image = NULL;
    it->done_count++;
}

static void wrap(subject *it, int repeat)
{
    if (repeat % 2) {
        it->vulkan_image =
            application_new_image(s.app, VK_FORMAT_R32_UINT, SIDE, SIDE, APPLICATION_IMAGE_USAGE);
        OK(millrace_vulkan_image_wrap(s.f.device,
                                      MILLRACE_DESC(millrace_vulkan_image_wrap_desc,
                                                    .image = it->vulkan_image->image,
                                                    .create_info = &it->vulkan_image->info,
                                                    .done = destroy_subject, .context = it),
                                      &it->image));
        return;
    }
    it->vulkan_buffer = application_new_buffer(s.app, BYTES, APPLICATION_BUFFER_USAGE);
    OK(millrace_vulkan_buffer_wrap(s.f.device,
                                   MILLRACE_DESC(millrace_vulkan_buffer_wrap_desc,
                                                 .buffer = it->vulkan_buffer->buffer,
                                                 .create_info = &it->vulkan_buffer->info,
                                                 .done = destroy_subject, .context = it),
                                   &it->buffer));
}

static void take(const subject *it)
{
    if (it->image.id)
        scene_take_image(&s, it->image);
    else
        scene_take(&s, it->buffer);
}

static void start(subject *it, int repeat)
{
    s = scene_open(APPLICATION_QUEUES_APART);
    result = new_words(&s.f, "result", WORDS, 0);
    wrap(it, repeat);
    take(it);
    OK(millrace_device_synchronize(s.f.device));
}

/* Adds 1 to `result`, by way of the subject. */
static void work_on(const subject *it, millrace_stream stream)
{
    if (it->image.id) {
        OK(millrace_copy_to_image(stream, it->image, NULL, result, 0, NULL));
        OK(millrace_copy_from_image(stream, result, 0, NULL, it->image, NULL));
    } else {
        assign(&s.f, stream, it->buffer, result);
        assign(&s.f, stream, result, it->buffer);
    }
    add(&s.f, stream, result, 1);
}

static void destroy_wrapper(const subject *it)
{
    OK(it->image.id ? millrace_image_destroy(it->image) : millrace_buffer_destroy(it->buffer));
}

static void finish(const subject *it)
{
    fixture_close(&s.f);
    ck_assert_uint_eq(it->done_count, 1);
    application_close(s.app);
}

TEST_REPEATED(done_follows_the_work_and_has_run_when_a_wait_for_the_device_returns, 2)
{
    subject it = {0};
    start(&it, _i);
    spy_gate(SPY_GATE_CLOSED);
    work_on(&it, s.solver);
    work_on(&it, s.other);
    destroy_wrapper(&it);
    FAILS(millrace_stream_wait(s.other, 30000000), MILLRACE_NOT_READY, NULL);
    ck_assert_uint_eq(it.done_count, 0);
    spy_gate(SPY_GATE_OPEN);
    OK(millrace_device_synchronize(s.f.device));
    ck_assert_uint_eq(it.done_count, 1);
    EXPECT_WORDS(result, 2);
    finish(&it);
}
END_TEST

TEST_REPEATED(done_runs_by_itself_when_the_application_makes_no_further_call, 2)
{
    subject it = {0};
    start(&it, _i);
    spy_gate(SPY_GATE_CLOSED);
    work_on(&it, s.solver);
    destroy_wrapper(&it);
    spy_gate(SPY_GATE_OPEN);
    while (it.done_count == 0)
        usleep(1000);
    finish(&it);
}
END_TEST

TEST_REPEATED(done_waits_for_a_graph_that_keeps_the_object, 2)
{
    subject it = {0};
    start(&it, _i);
    OK(millrace_graph_begin(s.solver));
    work_on(&it, s.solver);
    destroy_wrapper(&it);
    millrace_graph graph = end_graph(s.solver);
    OK(millrace_device_synchronize(s.f.device));
    OK(millrace_memory_trim(s.f.device));
    spy_gate(SPY_GATE_CLOSED);
    OK(millrace_graph_launch(s.other, graph));
    OK(millrace_graph_destroy(graph));
    FAILS(millrace_stream_wait(s.other, 30000000), MILLRACE_NOT_READY, NULL);
    ck_assert_uint_eq(it.done_count, 0);
    spy_gate(SPY_GATE_OPEN);
    OK(millrace_device_synchronize(s.f.device));
    ck_assert_uint_eq(it.done_count, 1);
    EXPECT_WORDS(result, 1);
    finish(&it);
}
END_TEST

TEST_REPEATED(a_graph_that_does_not_keep_the_object_lets_it_go_and_can_be_given_another, 2)
{
    subject it = {0}, next = {0};
    start(&it, _i);
    OK(millrace_graph_begin(s.solver));
    work_on(&it, s.solver);
    millrace_graph graph = end_graph(s.solver);
    OK(millrace_graph_launch(s.solver, graph));
    destroy_wrapper(&it);
    OK(millrace_device_synchronize(s.f.device));
    ck_assert_uint_eq(it.done_count, 1);
    FAILS(millrace_graph_launch(s.solver, graph), DESTROYED, NULL);

    wrap(&next, _i);
    take(&next);
    millrace_buffer_update buffer = {it.buffer, next.buffer};
    millrace_image_update image = {it.image, next.image};
    OK(millrace_graph_update(graph, MILLRACE_DESC(millrace_graph_update_desc, .buffers = &buffer,
                                                  .buffer_count = _i == 0, .images = &image,
                                                  .image_count = _i == 1)));
    OK(millrace_graph_launch(s.solver, graph));
    EXPECT_WORDS(result, 2);
    finish(&next);
    ck_assert_uint_eq(it.done_count, 1);
}
END_TEST

TEST_REPEATED(closing_runs_done_once_whatever_has_become_of_the_wrapper, 2)
{
    subject in_use = {0}, destroyed = {0}, in_graph = {0}, never_taken = {0};
    start(&in_use, _i);
    wrap(&destroyed, _i);
    wrap(&in_graph, _i);
    wrap(&never_taken, _i);
    take(&destroyed);
    take(&in_graph);
    OK(millrace_graph_begin(s.other));
    work_on(&in_graph, s.other);
    destroy_wrapper(&in_graph);
    OK(millrace_graph_launch(s.solver, end_graph(s.other)));
    spy_gate(SPY_GATE_CLOSED);
    work_on(&in_use, s.solver);
    work_on(&destroyed, s.solver);
    destroy_wrapper(&destroyed);
    finish(&in_use);
    ck_assert(destroyed.done_count == 1 && in_graph.done_count == 1 && never_taken.done_count == 1);
}
END_TEST

TEST_REPEATED(done_runs_after_work_that_failed_and_on_a_device_that_is_lost, 2)
{
    subject it = {0};
    start(&it, 0);
    spy_fail("vkQueueSubmit", 1, _i ? VK_ERROR_DEVICE_LOST : VK_ERROR_OUT_OF_DEVICE_MEMORY);
    millrace_status status = _i ? MILLRACE_ERROR_DEVICE_LOST : MILLRACE_ERROR_SUBMIT;
    millrace_status launched = launch_on(s.solver, s.f.add, millrace_whole(it.buffer), 1);
    ck_assert(launched == MILLRACE_OK || launched == status);
    FAILS(millrace_stream_synchronize(s.solver), status, NULL);
    if (_i == 0) {
        destroy_wrapper(&it);
        OK(millrace_device_synchronize(s.f.device));
        ck_assert_uint_eq(it.done_count, 1);
    }
    FAILS(millrace_device_close(s.f.device), _i ? status : MILLRACE_OK, NULL);
    ck_assert_uint_eq(it.done_count, 1);
    application_close(s.app);
}
END_TEST

TEST(a_wrapper_takes_none_of_millraces_memory_and_leaves_none_for_reuse)
{
    subject it = {0};
    millrace_memory_info before = {.struct_size = sizeof before}, after = before;
    s = scene_open(APPLICATION_QUEUES_APART);
    result = new_words(&s.f, "result", WORDS, 0);
    OK(millrace_memory_describe(s.f.device, &before));
    wrap(&it, 0);
    VkBuffer theirs = it.vulkan_buffer->buffer;
    take(&it);
    spy_gate(SPY_GATE_LAZY);
    work_on(&it, s.solver);
    OK(millrace_memory_describe(s.f.device, &after));
    ck_assert(after.used == before.used && after.reserved == before.reserved);
    destroy_wrapper(&it);
    OK(millrace_memory_describe(s.f.device, &after));
    ck_assert_uint_eq(after.used, before.used);

    millrace_buffer next;
    OK(millrace_buffer_create(
        s.f.device, MILLRACE_DESC(millrace_buffer_desc, .size = BYTES, .stream = s.solver), &next));
    millrace_vulkan_buffer_info info = describe_vulkan_buffer(next);
    ck_assert(info.buffer != theirs);
    finish(&it);
}
END_TEST
