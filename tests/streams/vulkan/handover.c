/* Buffers and images go to the application's graphics queue and back.
 *
 * In each round Millrace adds 1 to an object. The application then logs what it finds there, and
 * overwrites it with 100 times the round's number. If either side did not wait for the other, the
 * log would lack that 1. */
#include "runtime/base/arithmetic.h"
#include "tests/streams/vulkan/scene.h"
#include "tests/support/long_work.h"

enum {
    ROUNDS = 24,
    ROUNDS_AHEAD = 2 /* that fit into a stream's slots, even with a batch for each call */
};

#define BALLAST_SIZE (256 * MIB)
#define READ_LAYOUT VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL
#define WRITE_LAYOUT VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL

static scene s;
static millrace_buffer data;
static millrace_image image;
static millrace_kernel step_image;
static application_buffer *findings; /* for each round, the buffer's words and then the image's */

/* On a discrete GPU, each side first does so much other work that the other side would overtake it.
 * A CPU driver runs all submissions in turn, so there only the lazy gate can reorder them. */
static struct {
    application_buffer *ballast;
    millrace_kernel kernel;
    millrace_buffer words;
    workload size;
} delay;

static void prepare_delays(void)
{
    delay.ballast = application_new_buffer(s.app, BALLAST_SIZE, APPLICATION_BUFFER_USAGE);
    delay.kernel = new_kernel(&s.f, "long", long_source);
    delay.words = new_words(&s.f, "long", WORDS, 0);
    delay.size = size_long_work(&s.f, delay.words, 2);
}

static void delay_millrace(millrace_stream stream)
{
    if (!delay.ballast)
        return;
    launch_long(stream, delay.kernel, delay.words, delay.size);
    add(&s.f, stream, delay.words, 0); /* Its barrier holds back all that follows. */
}

static void delay_application(VkCommandBuffer commands)
{
    for (uint32_t i = 0; delay.ballast && i < 16; i++) {
        application_barrier(s.app, commands);
        s.app->vk.vkCmdFillBuffer(commands, delay.ballast->buffer, 0, VK_WHOLE_SIZE, i);
    }
    if (delay.ballast)
        application_barrier(s.app, commands);
}

static void start(application_queues queues, bool wrapped)
{
    static const uint32_t zeros[WORDS];
    s = scene_open(queues);
    step_image = new_kernel(&s.f, "step image", step_image_source);
    findings = application_new_mapped_buffer(s.app, (uint64_t)ROUNDS * 2 * BYTES,
                                             VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    if (!wrapped) {
        new_words(&s.f, "neighbour", WORDS, 0);
        data = new_words(&s.f, "data", WORDS, 0);
        image = scene_new_image(&s, "picture");
        return;
    }
    const uint64_t size = 3 * (uint64_t)BYTES;
    data =
        scene_wrap(&s, application_new_buffer(s.app, size, APPLICATION_BUFFER_USAGE), BYTES, BYTES);
    image = scene_wrap_image(
        &s, application_new_image(s.app, VK_FORMAT_R32_UINT, SIDE, SIDE, APPLICATION_IMAGE_USAGE));
    OK(millrace_buffer_write(scene_take(&s, data), 0, zeros, BYTES));
    OK(millrace_image_write(scene_take_image(&s, image), NULL, zeros, BYTES, NULL));
}

#define OF_BOTH(layout)                                                                          \
    MILLRACE_DESC(millrace_vulkan_handover_desc, .buffers = &data, .buffer_count = 1,            \
                  .images = &(millrace_vulkan_image_layout){image, layout, 0}, .image_count = 1, \
                  .queue_family = s.app->family)

static VkCommandBuffer record_round(uint32_t round)
{
    millrace_vulkan_buffer_info bytes = describe_vulkan_buffer(data);
    millrace_vulkan_image_info picture = describe_vulkan_image(image);
    VkBufferCopy region = {bytes.offset, (uint64_t)round * 2 * BYTES, bytes.size};

    VkCommandBuffer commands = scene_begin(&s, OF_BOTH(READ_LAYOUT));
    s.app->vk.vkCmdCopyBuffer(commands, bytes.buffer, findings->buffer, 1, &region);
    scene_read_image(&s, commands, picture.image, READ_LAYOUT, 0, findings->buffer,
                     region.dstOffset + BYTES);
    delay_application(commands);
    application_barrier(s.app, commands);
    application_change_layout(s.app, commands, picture.image, READ_LAYOUT, WRITE_LAYOUT);
    s.app->vk.vkCmdFillBuffer(commands, bytes.buffer, bytes.offset, bytes.size, 100 * (round + 1));
    scene_clear_image(&s, commands, picture.image, WRITE_LAYOUT, 100 * (round + 1));
    OK(millrace_vulkan_cmd_release(commands, OF_BOTH(WRITE_LAYOUT)));
    return commands;
}

/* The work, the release and the acquire are on the same stream or not, in every combination. */
static void run_round(uint32_t round)
{
    millrace_stream streams[] = {s.solver, s.other}, worker = streams[round % 2];
    if (round % 3 == 0)
        delay_millrace(worker);
    add(&s.f, worker, data, 1);
    OK(launch_on(worker, step_image, millrace_whole_image(image), 1));
    millrace_vulkan_point ready = release(streams[round / 2 % 2], OF_BOTH(READ_LAYOUT));
    millrace_vulkan_point done = application_submit(s.app, record_round(round), ready);
    OK(millrace_vulkan_acquire(streams[round / 4 % 2], OF_BOTH(WRITE_LAYOUT), done));
}

static void expect_rounds(uint32_t count)
{
    uint32_t texels[WORDS];
    OK(millrace_image_read(image, NULL, texels, BYTES, NULL));
    EXPECT_ARRAY(texels, WORDS, 100 * count);
    EXPECT_WORDS(data, 100 * count);
    for (size_t round = 0; round < count; round++)
        EXPECT_ARRAY(findings->words + round * 2 * WORDS, 2 * (size_t)WORDS, 100 * round + 1);
}

static bool families_differ(void)
{
    return s.app->family != s.app->adoption.queue_family;
}

TEST_REPEATED(objects_go_back_and_forth_in_order, 2 * APPLICATION_QUEUES_COUNT)
{
    start(_i / 2, _i % 2);
    if (s.f.info.kind == MILLRACE_ADAPTER_DISCRETE)
        prepare_delays();
    for (uint32_t round = 0; round < ROUNDS; round++) {
        spy_gate(round < ROUNDS / 3 ? SPY_GATE_LAZY : SPY_GATE_OPEN);
        run_round(round);
    }
    expect_rounds(ROUNDS);
    /* Each object changes hands twice a round, but Millrace's own buffer has no owner. */
    uint32_t exclusive_objects = _i % 2 ? 2 : 1;
    ck_assert_uint_eq(spy_completed_transfers(),
                      families_differ() ? 2 * exclusive_objects * ROUNDS : 0);
    ck_assert_uint_eq(spy_pending_transfers(), 0);
    scene_close(&s);
}
END_TEST

/* Nothing can complete behind the closed gate, so a call that waited would never return. */
TEST(a_handover_never_waits_on_the_host)
{
    start(APPLICATION_QUEUES_APART, false);
    OK(millrace_device_synchronize(s.f.device));
    spy_gate(SPY_GATE_CLOSED);
    for (uint32_t round = 0; round < ROUNDS_AHEAD; round++)
        run_round(round);
    spy_gate(SPY_GATE_OPEN);
    expect_rounds(ROUNDS_AHEAD);
    scene_close(&s);
}
END_TEST

TEST(the_applications_commands_can_be_recorded_once_and_submitted_often)
{
    start(APPLICATION_QUEUES_APART, false);
    VkCommandBuffer commands = record_round(0);
    for (int round = 0; round < 3; round++) {
        add(&s.f, s.solver, data, 1);
        OK(launch_on(s.solver, step_image, millrace_whole_image(image), 1));
        millrace_vulkan_point ready = release(s.solver, OF_BOTH(READ_LAYOUT));
        millrace_vulkan_point done = application_submit(s.app, commands, ready);
        OK(millrace_vulkan_acquire(s.solver, OF_BOTH(WRITE_LAYOUT), done));
    }
    EXPECT_WORDS(data, 100);
    EXPECT_ARRAY(findings->words, 2 * (size_t)WORDS, 101);
    scene_close(&s);
}
END_TEST

/* The application's submission is held at the gate, and all that need not follow it passes. */
TEST(an_acquire_holds_up_the_streams_later_work_and_all_work_on_the_objects_but_nothing_earlier)
{
    start(APPLICATION_QUEUES_APART, false);
    millrace_buffer earlier = new_words(&s.f, "earlier", WORDS, 0);
    millrace_buffer later = new_words(&s.f, "later", WORDS, 0);
    millrace_vulkan_point ready = release(s.solver, OF_BOTH(READ_LAYOUT));
    OK(millrace_device_synchronize(s.f.device));
    spy_gate(SPY_GATE_CLOSED);
    millrace_vulkan_point done = application_submit(s.app, record_round(0), ready);
    spy_gate(SPY_GATE_AJAR);

    for (int i = 0; i < 5; i++)
        add(&s.f, s.solver, earlier, 1);
    OK(millrace_vulkan_acquire(s.solver, OF_BOTH(WRITE_LAYOUT), done));
    add(&s.f, s.solver, later, 1);
    add(&s.f, s.other, data, 1);
    OK(millrace_buffer_wait(earlier, 0, BYTES, MILLRACE_ACCESS_READ, MILLRACE_FOREVER));
    FAILS(millrace_buffer_wait(later, 0, BYTES, MILLRACE_ACCESS_READ, 10 * MILLISECOND),
          MILLRACE_NOT_READY, NULL);
    FAILS(millrace_stream_wait(s.other, 10 * MILLISECOND), MILLRACE_NOT_READY, NULL);
    spy_gate(SPY_GATE_OPEN);
    EXPECT_WORDS(data, 101);
    scene_close(&s);
}
END_TEST

/* Each of the application's submissions has a semaphore of its own, and they are acquired with no
 * work between them. The one that is held at the gate comes first, in the middle or last. */
TEST_REPEATED(every_one_of_many_acquires_in_a_row_is_waited_for, 3)
{
    enum {
        COUNT = 3
    };
    const size_t held = (size_t)_i;
    s = scene_open(APPLICATION_QUEUES_APART);
    millrace_vulkan_point points[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        points[i] = (millrace_vulkan_point){application_new_timeline(s.app), 1};
        if (i != held)
            application_submit_until(s.app, application_begin(s.app), NO_POINT, points[i]);
    }
    spy_gate(SPY_GATE_CLOSED);
    application_submit_until(s.app, application_begin(s.app), NO_POINT, points[held]);
    spy_gate(SPY_GATE_AJAR);
    for (size_t i = 0; i < COUNT; i++)
        OK(millrace_vulkan_acquire(s.solver, MILLRACE_DESC(millrace_vulkan_handover_desc),
                                   points[i]));
    FAILS(millrace_stream_wait(s.solver, 10 * MILLISECOND), MILLRACE_NOT_READY, NULL);
    spy_gate(SPY_GATE_OPEN);
    OK(millrace_stream_synchronize(s.solver));
    scene_close(&s);
}
END_TEST

TEST(the_semaphore_of_a_release_outlives_its_stream)
{
    start(APPLICATION_QUEUES_APART, false);
    add(&s.f, s.solver, data, 1);
    OK(launch_on(s.solver, step_image, millrace_whole_image(image), 1));
    millrace_vulkan_point ready = release(s.solver, OF_BOTH(READ_LAYOUT));
    OK(millrace_stream_synchronize(s.solver));
    long semaphores = spy_live(VK_OBJECT_TYPE_SEMAPHORE);
    long pools = spy_live(VK_OBJECT_TYPE_COMMAND_POOL);
    OK(millrace_stream_destroy(s.solver));
    await_live(VK_OBJECT_TYPE_COMMAND_POOL, pools - 1); /* after an idle second */
    OK(millrace_device_synchronize(s.f.device)); /* It returns once the whole stream is freed. */
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_SEMAPHORE), semaphores);
    millrace_vulkan_point done = application_submit(s.app, record_round(0), ready);
    OK(millrace_vulkan_acquire(s.other, OF_BOTH(WRITE_LAYOUT), done));
    expect_rounds(1);
    scene_close(&s);
}
END_TEST

/* ---- Failures ------------------------------------------------------------------------------- */

static void fail_next_submission(void)
{
    OK(millrace_device_synchronize(s.f.device));
    spy_fail("vkQueueSubmit", 1, VK_ERROR_OUT_OF_DEVICE_MEMORY);
}

TEST(a_release_that_fails_hands_nothing_over)
{
    start(APPLICATION_QUEUES_APART, false);
    millrace_vulkan_point ready;
    fail_next_submission();
    for (int i = 0; i < 2; i++) { /* The second meets a stream that has failed already. */
        FAILS(millrace_vulkan_release(s.solver, OF_BOTH(READ_LAYOUT), &ready),
              MILLRACE_ERROR_SUBMIT, "memory");
        ck_assert(!ready.semaphore && ready.value == 0);
    }
    FAILS(millrace_stream_synchronize(s.solver), MILLRACE_ERROR_SUBMIT, "memory");
    run_round(0);
    expect_rounds(1);
    scene_close(&s);
}
END_TEST

TEST(a_release_that_follows_another_streams_failure_hands_nothing_over)
{
    start(APPLICATION_QUEUES_APART, false);
    millrace_vulkan_point ready;
    fail_next_submission();
    add(&s.f, s.other, data, 50);
    FAILS(millrace_vulkan_release(s.solver, OF_BOTH(READ_LAYOUT), &ready), MILLRACE_ERROR_SUBMIT,
          "\"other\"");
    FAILS(millrace_stream_synchronize(s.other), MILLRACE_ERROR_SUBMIT, "memory");
    FAILS(millrace_stream_synchronize(s.solver), MILLRACE_ERROR_SUBMIT, "memory");
    run_round(0);
    expect_rounds(1);
    scene_close(&s);
}
END_TEST

TEST_REPEATED(after_an_acquire_has_failed_the_application_has_the_objects_again, 2)
{
    start(APPLICATION_QUEUES_APART, _i);
    add(&s.f, s.solver, data, 1);
    OK(launch_on(s.solver, step_image, millrace_whole_image(image), 1));
    millrace_vulkan_point ready = release(s.solver, OF_BOTH(READ_LAYOUT));
    millrace_vulkan_point done = application_submit(s.app, record_round(0), ready);
    fail_next_submission();
    OK(millrace_vulkan_acquire(s.solver, OF_BOTH(WRITE_LAYOUT), done));
    add(&s.f, s.solver, data, 50);
    FAILS(millrace_stream_synchronize(s.solver), MILLRACE_ERROR_SUBMIT, "memory");

    FAILS(launch_on(s.other, s.f.add, millrace_whole(data), 1), INVALID, "application");
    FAILS(launch_on(s.solver, step_image, millrace_whole_image(image), 1), INVALID, "application");
    OK(millrace_vulkan_acquire(s.other, OF_BOTH(WRITE_LAYOUT), done));
    run_round(1);
    expect_rounds(2);
    ck_assert_uint_eq(spy_pending_transfers(), 0);
    scene_close(&s);
}
END_TEST

/* The acquire and the next release are in one batch, so the objects never left the application. */
TEST(a_release_that_fails_along_with_the_acquire_before_it_leaves_the_objects_to_the_application)
{
    start(APPLICATION_QUEUES_APART, false);
    millrace_vulkan_point ready = release(s.solver, OF_BOTH(READ_LAYOUT));
    millrace_vulkan_point done = application_submit(s.app, record_round(0), ready);
    fail_next_submission();
    OK(millrace_vulkan_acquire(s.solver, OF_BOTH(WRITE_LAYOUT), done));
    FAILS(millrace_vulkan_release(s.solver, OF_BOTH(READ_LAYOUT), &ready), MILLRACE_ERROR_SUBMIT,
          "memory");
    FAILS(millrace_stream_synchronize(s.solver), MILLRACE_ERROR_SUBMIT, "memory");
    FAILS(launch_on(s.solver, s.f.add, millrace_whole(data), 1), INVALID, "application");
    OK(millrace_vulkan_acquire(s.solver, OF_BOTH(WRITE_LAYOUT), done));
    EXPECT_WORDS(data, 100);
    scene_close(&s);
}
END_TEST

TEST(a_stream_that_has_failed_takes_nothing)
{
    start(APPLICATION_QUEUES_APART, false);
    millrace_buffer unrelated = new_words(&s.f, "unrelated", WORDS, 0);
    millrace_vulkan_point ready = release(s.solver, OF_BOTH(READ_LAYOUT));
    millrace_vulkan_point done = application_submit(s.app, record_round(0), ready);
    fail_next_submission();
    add(&s.f, s.solver, unrelated, 1);
    OK(millrace_stream_flush(s.solver));
    FAILS(millrace_vulkan_acquire(s.solver, OF_BOTH(WRITE_LAYOUT), done), MILLRACE_ERROR_SUBMIT,
          "memory");
    OK(millrace_vulkan_acquire(s.other, OF_BOTH(WRITE_LAYOUT), done));
    EXPECT_WORDS(data, 100);
    FAILS(millrace_stream_synchronize(s.solver), MILLRACE_ERROR_SUBMIT, "memory");
    EXPECT_WORDS(data, 100);
    scene_close(&s);
}
END_TEST

/* Were it destroyed, its memory would be free for a new object once the failure was cleared, though
 * nothing had waited for the application's work on it. */
TEST_REPEATED(an_object_whose_acquire_fails_cannot_be_destroyed, 2)
{
    start(APPLICATION_QUEUES_APART, false);
    millrace_vulkan_point ready = release(s.solver, OF_BOTH(READ_LAYOUT));
    millrace_vulkan_point done = application_submit(s.app, record_round(0), ready);
    fail_next_submission();
    OK(millrace_vulkan_acquire(s.solver, OF_BOTH(WRITE_LAYOUT), done));
    FAILS(_i ? millrace_image_destroy(image) : millrace_buffer_destroy(data), INVALID, "acquire");
    FAILS(millrace_stream_synchronize(s.solver), MILLRACE_ERROR_SUBMIT, "memory");
    OK(millrace_vulkan_acquire(s.solver, OF_BOTH(WRITE_LAYOUT), done));
    OK(millrace_image_destroy(image));
    OK(millrace_buffer_destroy(data));
    scene_close(&s);
}
END_TEST
