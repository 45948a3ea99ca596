/* Callbacks of millrace_vulkan_record that fail, and the calls that it refuses. */
#include "tests/streams/stage.h"
#include "tests/streams/vulkan/copier.h"

static stage s;
static copier c;

static void start(void)
{
    test_needs_default_path();
    s = stage_open(0);
    c = copier_for(s.f.device);
}

TEST_REPEATED(a_callback_that_fails_fails_its_batch_and_the_stream_then_goes_on, 2)
{
    start();
    add(&s.f, s.solver, s.data, 1);
    OK(millrace_stream_flush(s.solver));
    c.result = VK_ERROR_TOO_MANY_OBJECTS;
    copier_copy(&c, s.solver, s.result, s.data, _i ? MAY_OVERLAP : 0);
    add(&s.f, s.solver, s.data, 10);
    OK(millrace_stream_flush(s.solver));
    c.result = VK_SUCCESS;
    copier_copy(&c, s.solver, s.result, s.data, _i ? MAY_OVERLAP : 0);
    ck_assert_uint_eq(c.runs, 1);

    uint32_t word;
    FAILS(millrace_buffer_read(s.result, 0, &word, sizeof word), MILLRACE_ERROR_SUBMIT, "solver");
    FAILS(millrace_stream_synchronize(s.solver), MILLRACE_ERROR_SUBMIT, "VkResult -10");
    EXPECT_WORDS(s.data, 1);
    EXPECT_WORDS(s.result, 0);
    for (int i = 0; i < 4; i++) { /* so that the failed batch's command buffer is used again */
        copier_copy(&c, s.solver, s.result, s.data, _i ? MAY_OVERLAP : 0);
        EXPECT_WORDS(s.result, 1);
    }
    stage_close(&s);
}
END_TEST

TEST(no_other_result_of_a_callback_is_taken_for_success_or_tried_again)
{
    static const VkResult results[] = {VK_INCOMPLETE, VK_ERROR_OUT_OF_DEVICE_MEMORY};
    start();
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        c.result = results[i];
        copier_copy(&c, s.solver, s.result, s.data, 0);
        FAILS(millrace_stream_synchronize(s.solver), MILLRACE_ERROR_SUBMIT, "solver");
        ck_assert_uint_eq(c.runs, i + 1);
    }
    stage_close(&s);
}
END_TEST

static VkResult must_not_run(VkCommandBuffer commands, const millrace_vulkan_arg *args,
                             void *context)
{
    (void)commands, (void)args, (void)context;
    ck_abort_msg("the callback of a refused call has run");
}

static void expect_refusal(millrace_arg arg, millrace_status status, const char *text)
{
    FAILS(copier_queue(&c, s.solver, millrace_whole(s.result), arg, 0), status, text);
}

TEST(bad_commands_are_refused_with_the_reason_and_their_callback_does_not_run)
{
    start();
    fixture foreign = fixture_open();
    millrace_buffer theirs = new_words(&foreign, "theirs", WORDS, 0);
    millrace_buffer gone = new_words(&s.f, "gone", WORDS, 0);
    millrace_image image;
    OK(millrace_image_create(
        s.f.device, MILLRACE_DESC(millrace_image_desc, .format = MILLRACE_FORMAT_R32UI, .width = 1),
        &image));
    OK(millrace_buffer_destroy(gone));
    forget_the_set_up(&s.f);
    millrace_arg data = millrace_whole(s.data), many[MILLRACE_VULKAN_MAX_ARGS + 1];
    for (size_t i = 0; i < COUNT_OF(many); i++)
        many[i] = data;

    FAILS(millrace_vulkan_record(s.solver, NULL), INVALID, NULL);
    FAILS(RECORD(s.solver, .args = &data, .arg_count = 1), INVALID, "callback");
    FAILS(RECORD((millrace_stream){0}, .callback = must_not_run), INVALID, "stream");
    FAILS(RECORD(s.solver, .callback = must_not_run, .arg_count = 1), INVALID, "NULL");
    FAILS(RECORD(s.solver, .callback = must_not_run, .flags = 2), MILLRACE_ERROR_UNSUPPORTED,
          "0x2");
    FAILS(RECORD(s.solver, .callback = must_not_run, .args = many, .arg_count = COUNT_OF(many)),
          OUT_OF_RANGE, "64");
    many[0].access = 4;
    FAILS(RECORD(s.solver, .callback = must_not_run, .args = many, .arg_count = 1),
          MILLRACE_ERROR_UNSUPPORTED, "access");
    expect_refusal((millrace_arg){0}, INVALID, "argument 1");
    expect_refusal((millrace_arg){.buffer = s.data, .size = 4, .image = image}, INVALID, "image");
    expect_refusal(millrace_slice(s.data, 4, BYTES), OUT_OF_RANGE, "\"data\"");
    expect_refusal(millrace_slice(s.data, UINT64_MAX - 1, 4), OUT_OF_RANGE, "\"data\"");
    expect_refusal(millrace_whole(gone), DESTROYED, "argument 1");
    expect_refusal(millrace_whole(theirs), INVALID, "another device");
    OK(millrace_condition_begin(s.solver, s.data, 0));
    expect_refusal(data, MILLRACE_ERROR_UNSUPPORTED, "conditional section");
    OK(millrace_condition_end(s.solver));

    ck_assert_uint_eq(c.runs, 0);
    expect_nothing_queued(&s);
    fixture_close(&foreign);
    stage_close(&s);
}
END_TEST
