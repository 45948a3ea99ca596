/* The application's commands as stream work: their arguments and their order. */
#include "tests/streams/stage.h"
#include "tests/streams/vulkan/copier.h"

static stage s;
static copier c;
static millrace_vulkan_device_info vulkan;

static void start(uint32_t queue_count)
{
    s = stage_open(queue_count);
    c = copier_for(s.f.device);
    vulkan = describe_vulkan_device(s.f.device);
}

static millrace_image new_image(void)
{
    millrace_image image;
    OK(millrace_image_create(s.f.device,
                             MILLRACE_DESC(millrace_image_desc, .format = MILLRACE_FORMAT_R32UI,
                                           .width = 8, .height = WORDS / 8),
                             &image));
    return image;
}

/* ---- Arguments ------------------------------------------------------------------------------ */

typedef struct witness {
    size_t arg_count;
    millrace_vulkan_arg args[MILLRACE_VULKAN_MAX_ARGS];
    pthread_t thread;
    unsigned runs;
} witness;

static VkResult note_arguments(VkCommandBuffer commands, const millrace_vulkan_arg *args,
                               void *context)
{
    witness *w = context;
    for (size_t i = 0; i < w->arg_count; i++)
        w->args[i] = args[i];
    w->thread = pthread_self();
    w->runs++;
    return commands ? VK_SUCCESS : VK_ERROR_UNKNOWN;
}

/* The ranges have every alignment, and the last one reaches the end. */
TEST(the_callback_runs_once_on_the_callers_thread_with_each_argument_in_its_place)
{
    const size_t last = MILLRACE_VULKAN_MAX_ARGS - 1;
    start(0);
    millrace_image image = new_image();
    millrace_arg args[MILLRACE_VULKAN_MAX_ARGS] = {millrace_whole_image(image)};
    for (size_t i = 1; i <= last; i++)
        args[i] = millrace_slice(s.result, i, i == last ? MILLRACE_WHOLE : 2 * i);
    witness w = {.arg_count = COUNT_OF(args)};
    OK(RECORD(s.solver, .args = args, .arg_count = COUNT_OF(args), .callback = note_arguments,
              .context = &w));
    ck_assert(w.runs == 1 && pthread_equal(w.thread, pthread_self()));

    millrace_vulkan_image_info picture = describe_vulkan_image(image);
    millrace_vulkan_buffer_info bytes = describe_vulkan_buffer(s.result);
    ck_assert(w.args[0].image == picture.image && !w.args[0].buffer);
    for (size_t i = 1; i <= last; i++) {
        ck_assert(w.args[i].buffer == bytes.buffer && !w.args[i].image);
        ck_assert_uint_eq(w.args[i].offset, bytes.offset + i);
        ck_assert_uint_eq(w.args[i].size, i == last ? BYTES - last : 2 * i);
    }
    OK(millrace_stream_synchronize(s.solver));
    ck_assert_uint_eq(w.runs, 1);
    stage_close(&s);
}
END_TEST

static VkResult fill_with_seven(VkCommandBuffer commands, const millrace_vulkan_arg *args,
                                void *context)
{
    const millrace_vulkan_buffer_info *named = context;
    millrace_vulkan_arg to =
        named ? (millrace_vulkan_arg){named->buffer, named->offset, named->size, 0} : args[0];
    DEVICE_FUNCTION(vulkan, vkCmdFillBuffer)(commands, to.buffer, to.offset, to.size, 7);
    return VK_SUCCESS;
}

static VkResult describe_and_fill(VkCommandBuffer commands, const millrace_vulkan_arg *args,
                                  void *buffer)
{
    millrace_vulkan_buffer_info info = describe_vulkan_buffer(*(millrace_buffer *)buffer);
    ck_assert(describe_vulkan_device(s.f.device).device == vulkan.device);
    return fill_with_seven(commands, args, &info);
}

TEST_REPEATED(a_callback_may_describe_its_arguments, 2)
{
    start(0);
    millrace_arg data = millrace_whole(s.data);
    if (_i)
        OK(millrace_graph_begin(s.solver));
    OK(RECORD(s.solver, .args = &data, .arg_count = 1, .callback = describe_and_fill,
              .context = &s.data));
    if (_i)
        OK(millrace_graph_launch(s.solver, end_graph(s.solver)));
    EXPECT_WORDS(s.data, 7);
    stage_close(&s);
}
END_TEST

/* ---- Order ---------------------------------------------------------------------------------- */

static uint64_t flags_of(int repeat)
{
    return repeat % 2 ? MAY_OVERLAP : 0;
}

TEST_REPEATED(recorded_commands_run_in_order_with_launches_other_streams_and_the_host, 4)
{
    start(_i < 2 ? 1 : 4);
    spy_gate(SPY_GATE_LAZY);
    for (uint32_t round = 0; round < 10; round++) {
        uint32_t words[WORDS];
        for (size_t i = 0; i < WORDS; i++)
            words[i] = 100 * round;
        OK(millrace_buffer_write(s.data, 0, words, BYTES));
        add(&s.f, s.solver, s.data, 1);
        copier_copy(&c, s.solver, s.result, s.data, flags_of(_i));
        add(&s.f, s.solver, s.data, 50);
        add(&s.f, s.f.stream, s.result, 2);
        copier_copy(&c, s.other, s.data, s.result, flags_of(_i));
        add(&s.f, s.solver, s.result, 4);
        EXPECT_WORDS(s.data, 100 * round + 3);
        EXPECT_WORDS(s.result, 100 * round + 7);
    }
    ck_assert_uint_eq(c.runs, 20);
    ck_assert_int_eq(order_check("").across_queues > 0, s.f.info.queue_count > 1);
    stage_close(&s);
}
END_TEST

TEST(an_argument_with_no_access_counts_as_written)
{
    start(4);
    millrace_arg data = millrace_whole(s.data);
    spy_gate(SPY_GATE_LAZY);
    assign(&s.f, s.other, s.result, s.data);
    OK(RECORD(s.solver, .args = &data, .arg_count = 1, .callback = fill_with_seven,
              .flags = MAY_OVERLAP));
    EXPECT_WORDS(s.data, 7);
    EXPECT_WORDS(s.result, 0);
    stage_close(&s);
}
END_TEST

TEST(commands_that_may_overlap_get_no_barrier_where_nothing_conflicts)
{
    const uint64_t piece = 8;
    start(0);
    millrace_buffer unrelated = new_words(&s.f, "unrelated", WORDS, 0);
    forget_the_set_up(&s.f);
    spy_gate(SPY_GATE_LAZY);
    for (uint64_t offset = 0; offset < BYTES; offset += piece) {
        OK(copier_queue(&c, s.solver, millrace_slice(s.result, offset, piece),
                        millrace_slice(s.data, 0, piece), MAY_OVERLAP));
        if (offset == BYTES / 2)
            assign(&s.f, s.solver, unrelated, s.data);
    }
    OK(millrace_stream_synchronize(s.solver));
    ck_assert_uint_eq(spy_count(SPY_COPY), BYTES / piece);
    ck_assert_uint_lt(spy_batch_count(), BYTES / piece);
    ck_assert_uint_eq(spy_count(SPY_BARRIER), spy_batch_count());
    stage_close(&s);
}
END_TEST

static bool orders_everything(const spy_command *command)
{
    const VkAccessFlags all = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    return command->kind == SPY_BARRIER &&
           command->from_stages & command->to_stages & VK_PIPELINE_STAGE_ALL_COMMANDS_BIT &&
           command->from_access & VK_ACCESS_MEMORY_WRITE_BIT && (command->to_access & all) == all;
}

/* The fill declares nothing, so only those barriers keep it between the two launches. */
TEST(other_commands_lie_between_two_barriers_on_all_stages_and_need_no_arguments)
{
    start(1);
    millrace_vulkan_buffer_info data = describe_vulkan_buffer(s.data);
    add(&s.f, s.solver, s.data, 1);
    OK(RECORD(s.solver, .callback = fill_with_seven, .context = &data));
    add(&s.f, s.solver, s.data, 2);
    OK(millrace_stream_synchronize(s.solver));
    ck_assert_uint_eq(spy_count(SPY_FILL), 1);
    for (size_t i = 0; i < spy_batch_count(); i++) {
        const spy_command *commands = spy_batch_at(i)->commands;
        for (size_t j = 0; j < spy_batch_at(i)->command_count; j++) {
            if (commands[j].kind == SPY_FILL)
                ck_assert(j > 0 && orders_everything(&commands[j - 1]) &&
                          orders_everything(&commands[j + 1]));
        }
    }
    EXPECT_WORDS(s.data, 9);
    stage_close(&s);
}
END_TEST

TEST(the_barriers_on_all_stages_serve_the_conflicts_across_them_too)
{
    const uint32_t rounds = 20; /* enough that some share a batch */
    start(0);
    forget_the_set_up(&s.f);
    spy_gate(SPY_GATE_LAZY);
    for (uint32_t i = 0; i < rounds; i++) {
        add(&s.f, s.solver, s.data, 1);
        copier_copy(&c, s.solver, s.result, s.data, 0);
    }
    OK(millrace_stream_synchronize(s.solver));
    ck_assert_uint_lt(spy_batch_count(), rounds);
    ck_assert_uint_eq(spy_count(SPY_BARRIER), 2 * (size_t)rounds + spy_batch_count());
    EXPECT_WORDS(s.result, rounds);
    stage_close(&s);
}
END_TEST

static VkResult copy_to_image(VkCommandBuffer commands, const millrace_vulkan_arg *args,
                              void *unused)
{
    (void)unused;
    VkBufferImageCopy region = {.bufferOffset = args[1].offset,
                                .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, .layerCount = 1},
                                .imageExtent = {8, WORDS / 8, 1}};
    PFN_vkCmdCopyBufferToImage copy = DEVICE_FUNCTION(vulkan, vkCmdCopyBufferToImage);
    copy(commands, args[1].buffer, args[0].image, VK_IMAGE_LAYOUT_GENERAL, 1, &region);
    return VK_SUCCESS;
}

TEST_REPEATED(an_image_is_in_the_general_layout_and_is_ordered_as_a_buffer_is, 2)
{
    start(4);
    spy_gate(SPY_GATE_LAZY);
    millrace_image image = new_image();
    millrace_arg args[] = {millrace_whole_image(image), millrace_whole(s.data)};
    for (int round = 0; round < 3; round++) {
        add(&s.f, s.other, s.data, 1);
        OK(RECORD(s.solver, .args = args, .arg_count = 2, .callback = copy_to_image,
                  .flags = flags_of(_i)));
        OK(millrace_copy_from_image(s.other, s.result, 0, NULL, image, NULL));
    }
    OK(millrace_image_destroy(image));
    EXPECT_WORDS(s.result, 3);
    stage_close(&s);
}
END_TEST
