/* On NVIDIA's driver, a pipeline whose creation overlapped a submission is followed by one whose
 * creation overlaps none. */
#include "tests/support/cuda_mix.h"

#include <unistd.h>

enum {
    QUEUES = 3
};

static fixture f;
static millrace_stream streams[QUEUES];
static millrace_buffer data[QUEUES];
static pthread_t rivals[QUEUES];
static unsigned creation_count;

/* Every queue has a stream with a buffer of its own. */
static void open_on(VkDriverId driver)
{
    pose_as_a_gpu();
    spy_fake_driver_id(driver);
    f = fixture_open_recorded(QUEUES);
    for (size_t i = 0; i < QUEUES; i++) {
        streams[i] = new_stream(&f, "rival");
        data[i] = new_words(&f, "data", WORDS, 0);
    }
}

static void *submit(void *stream)
{
    ptrdiff_t i = (millrace_stream *)stream - streams;
    add(&f, streams[i], data[i], 1);
    OK(millrace_stream_flush(streams[i]));
    return NULL;
}

static void count(void)
{
    creation_count++;
}

static void submit_during_the_first(void)
{
    if (++creation_count == 1)
        submit(&streams[1]);
}

static void expect_no_submission_during_the_second(void)
{
    submit_during_the_first();
    if (creation_count != 2)
        return;
    size_t before = spy_batch_count();
    for (size_t i = 0; i < QUEUES; i++)
        rivals[i] = start_thread(submit, &streams[i]);
    usleep(100 * 1000);
    ck_assert_uint_eq(spy_batch_count(), before);
}

TEST(a_pipeline_that_overlapped_a_submission_is_followed_by_one_that_does_not)
{
    open_on(VK_DRIVER_ID_NVIDIA_PROPRIETARY);
    spy_during_pipeline_creation(expect_no_submission_during_the_second);
    millrace_kernel kernel = new_kernel(&f, "new", add_source);
    ck_assert_uint_eq(creation_count, 2);
    for (size_t i = 0; i < QUEUES; i++)
        join_thread(rivals[i]);
    OK(launch_on(f.stream, kernel, millrace_whole(data[1]), 40));
    EXPECT_WORDS(data[1], 42);
    fixture_close(&f);
}
END_TEST

TEST(a_cuda_module_that_overlapped_a_submission_is_followed_by_a_pipeline_too)
{
    cuda_mix_prepare();
    open_on(VK_DRIVER_ID_NVIDIA_PROPRIETARY);
    spy_during_pipeline_creation(submit_during_the_first);
    cuda_mix_create(&f);
    ck_assert_uint_eq(creation_count, 2);
    cuda_mix_create(&f);
    ck_assert_uint_eq(creation_count, 3);
    fixture_close(&f);
}
END_TEST

static void create_a_twin_during_the_first(void)
{
    if (++creation_count != 1)
        return;
    submit(&streams[1]);
    new_kernel(&f, "twin", add_source);
    ck_assert_uint_eq(creation_count, 3);
}

TEST(a_pipeline_that_overlapped_only_another_creation_is_followed_by_one_too)
{
    open_on(VK_DRIVER_ID_NVIDIA_PROPRIETARY);
    spy_during_pipeline_creation(create_a_twin_during_the_first);
    new_kernel(&f, "new", add_source);
    ck_assert_uint_eq(creation_count, 4);
    new_kernel(&f, "alone", add_source);
    ck_assert_uint_eq(creation_count, 5);
    fixture_close(&f);
}
END_TEST

TEST_REPEATED(no_second_pipeline_is_made_without_an_overlap_or_on_other_drivers, 2)
{
    open_on(_i == 0 ? VK_DRIVER_ID_NVIDIA_PROPRIETARY : VK_DRIVER_ID_MESA_RADV);
    spy_during_pipeline_creation(_i == 0 ? count : submit_during_the_first);
    new_kernel(&f, "new", add_source);
    ck_assert_uint_eq(creation_count, 1);
    fixture_close(&f);
}
END_TEST

TEST_REPEATED(a_kernel_is_refused_if_the_second_pipeline_cannot_be_made, 4)
{
    static const char *const calls[] = {"vkCreateDescriptorSetLayout", "vkCreatePipelineLayout",
                                        "vkCreateShaderModule", "vkCreateComputePipelines"};
    millrace_kernel kernel;
    open_on(VK_DRIVER_ID_NVIDIA_PROPRIETARY);
    spy_during_pipeline_creation(submit_during_the_first);
    spy_fail(calls[_i], 2, VK_ERROR_OUT_OF_HOST_MEMORY);
    FAILS(millrace_kernel_create(f.device, MILLRACE_DESC(millrace_kernel_desc, .glsl = add_source),
                                 &kernel),
          MILLRACE_ERROR_OUT_OF_MEMORY, "up to date");
    submit(&streams[1]);
    EXPECT_WORDS(data[1], 2);
    fixture_close(&f);
}
END_TEST
