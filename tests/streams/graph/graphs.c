/* Replays: their order, their barriers, and what they keep alive. */
#include "streams/resources/kernel.h"
#include "tests/streams/stage.h"
#include "tests/support/long_work.h"

TEST(chains_recorded_one_after_the_other_share_barriers)
{
    enum {
        CHAINS = 8,
        LENGTH = 10,
        REPLAYS = 3
    };
    stage s = stage_open(0);
    millrace_buffer chains[CHAINS];
    for (size_t i = 0; i < CHAINS; i++)
        chains[i] = new_words(&s.f, "chain", WORDS, 0);
    OK(millrace_graph_begin(s.solver));
    for (uint32_t i = 0; i < CHAINS * LENGTH; i++)
        add(&s.f, s.solver, chains[i / LENGTH], 1 + i / LENGTH);
    millrace_graph graph = end_graph(s.solver);
    millrace_graph_info info = describe_graph(graph);
    ck_assert_uint_eq(info.launch_count, CHAINS * LENGTH);
    ck_assert_uint_eq(info.command_count, CHAINS * LENGTH);
    ck_assert_uint_eq(info.level_count, LENGTH);

    /* The first replay measures the kernel, in several batches. */
    for (int i = 0; i < REPLAYS; i++) {
        forget_the_set_up(&s.f);
        OK(millrace_graph_launch(s.solver, graph));
        OK(millrace_stream_synchronize(s.solver));
        order_check("a replay");
    }
    ck_assert_uint_eq(spy_count(SPY_DISPATCH), CHAINS * LENGTH);
    ck_assert_uint_le(spy_count(SPY_BARRIER), LENGTH - 1 + spy_batch_count());
    for (uint32_t i = 0; i < CHAINS; i++)
        EXPECT_WORDS(chains[i], (1 + i) * LENGTH * REPLAYS);
    stage_close(&s);
}
END_TEST

TEST_REPEATED(replays_queued_many_times_over_are_ordered_with_all_other_work, 2)
{
    stage s = stage_open(_i ? 4 : 1);
    millrace_graph graph = record_step(&s);
    spy_gate(SPY_GATE_LAZY);
    for (int i = 0; i < 60; i++) {
        OK(millrace_graph_launch(i % 5 ? s.solver : s.other, graph));
        if (i % 20 == 0)
            add(&s.f, s.f.stream, s.data, 1000);
    }
    EXPECT_WORDS(s.result, 3060);
    stage_close(&s);
}
END_TEST

TEST(work_after_a_replay_binds_its_kernel_and_push_values_again)
{
    stage s = stage_open(1);
    millrace_graph graph = record_step(&s);
    millrace_stream patient = new_stream(&s.f, "patient");
    spy_gate(SPY_GATE_LAZY);
    for (int i = 0; i < 20; i++) {
        add(&s.f, patient, s.data, 100);
        OK(millrace_graph_launch(patient, graph));
    }
    EXPECT_WORDS(s.result, 2020);
    stage_close(&s);
}
END_TEST

TEST(a_graph_runs_after_its_kernels_its_stream_and_itself_are_destroyed)
{
    stage s = stage_open(2);
    millrace_graph graph = record_step(&s);
    OK(millrace_kernel_destroy(s.f.add));
    OK(millrace_kernel_destroy(s.f.assign));
    OK(millrace_stream_destroy(s.solver));
    spy_gate(SPY_GATE_LAZY);
    OK(millrace_graph_launch(s.other, graph));
    OK(millrace_graph_launch(s.other, graph));
    OK(millrace_graph_destroy(graph));
    FAILS(millrace_graph_launch(s.other, graph), DESTROYED, "graph");
    EXPECT_WORDS(s.result, 2);
    await_live(VK_OBJECT_TYPE_PIPELINE, 0);
    stage_close(&s);
}
END_TEST

TEST_REPEATED(a_replay_after_a_buffer_is_destroyed_is_refused_whole, 2)
{
    enum {
        LONG = 100
    };
    stage s = stage_open(0);
    OK(millrace_graph_begin(s.solver));
    for (int i = 0; i < (_i ? LONG : 1); i++)
        add(&s.f, s.solver, s.data, 1);
    assign(&s.f, s.solver, s.result, s.data);
    millrace_graph graph = end_graph(s.solver);
    OK(millrace_buffer_destroy(s.result));
    millrace_buffer heir = new_words(&s.f, "heir", WORDS, 7);
    forget_the_set_up(&s.f);
    FAILS(millrace_graph_launch(s.solver, graph), DESTROYED, "buffer");
    expect_nothing_queued(&s);

    OK(millrace_graph_begin(s.other));
    FAILS(millrace_graph_launch(s.other, graph), DESTROYED, "buffer");
    ck_assert_uint_eq(describe_graph(end_graph(s.other)).command_count, 0);
    EXPECT_WORDS(s.data, 0);
    EXPECT_WORDS(heir, 7);
    stage_close(&s);
}
END_TEST

static uint64_t memory_in_use(const stage *s)
{
    millrace_memory_info info = {.struct_size = sizeof info};
    OK(millrace_memory_trim(s->f.device));
    OK(millrace_memory_describe(s->f.device, &info));
    return info.reserved;
}

TEST(a_buffer_destroyed_during_the_recording_lasts_as_long_as_the_graphs_that_use_it)
{
    enum {
        LARGE = 96 << 20
    };
    stage s = stage_open(2);
    uint64_t before = memory_in_use(&s);
    millrace_buffer scratch;
    OK(millrace_graph_begin(s.solver));
    OK(millrace_buffer_create(s.f.device, MILLRACE_DESC(millrace_buffer_desc, .size = LARGE),
                              &scratch));
    OK(millrace_copy(s.solver, scratch, 0, s.data, 0, BYTES));
    OK(launch_on(s.solver, s.f.add, millrace_slice(scratch, 0, BYTES), 5));
    OK(millrace_copy(s.solver, s.data, 0, scratch, 0, BYTES));
    OK(millrace_buffer_destroy(scratch));
    FAILS(launch_on(s.solver, s.f.add, millrace_slice(scratch, 0, BYTES), 5), DESTROYED, NULL);
    millrace_graph inner = end_graph(s.solver);
    OK(millrace_graph_launch(s.solver, inner));

    OK(millrace_graph_begin(s.other));
    OK(millrace_graph_launch(s.other, inner));
    OK(millrace_graph_destroy(inner));
    millrace_graph outer = end_graph(s.other);
    ck_assert_uint_ge(memory_in_use(&s), before + LARGE / 2);
    OK(millrace_graph_launch(s.other, outer));
    OK(millrace_graph_destroy(outer));
    EXPECT_WORDS(s.data, 10);
    OK(millrace_device_synchronize(s.f.device));
    ck_assert_uint_le(memory_in_use(&s), before);
    stage_close(&s);
}
END_TEST

TEST(each_replay_uploads_the_recorded_bytes_and_downloads_anew)
{
    stage s = stage_open(2);
    uint32_t sent[WORDS];
    uint32_t before[WORDS] = {0};
    uint32_t after[WORDS] = {0};
    for (size_t i = 0; i < WORDS; i++)
        sent[i] = 40;
    OK(millrace_graph_begin(s.solver));
    OK(millrace_download(s.solver, s.data, 0, before, BYTES));
    OK(millrace_upload(s.solver, s.data, 0, sent, BYTES));
    add(&s.f, s.solver, s.data, 2);
    OK(millrace_download(s.solver, s.data, 0, after, BYTES));
    memset(sent, 0, sizeof sent);
    millrace_graph graph = end_graph(s.solver);
    OK(millrace_stream_synchronize(s.solver));
    EXPECT_ARRAY(after, WORDS, 0);

    for (uint32_t round = 0; round < 3; round++) {
        memset(after, 0, sizeof after);
        add(&s.f, s.solver, s.data, round);
        OK(millrace_graph_launch(s.other, graph));
        if (round == 2)
            OK(millrace_graph_destroy(graph));
        OK(millrace_stream_synchronize(s.other));
        EXPECT_ARRAY(before, WORDS, round ? 42 + round : 0);
        EXPECT_ARRAY(after, WORDS, 42);
    }
    stage_close(&s);
}
END_TEST

TEST(a_failed_submission_names_the_kernels_of_a_graph)
{
    stage s = stage_open(0);
    millrace_graph graph = record_step(&s);
    OK(millrace_graph_launch(s.solver, graph));
    OK(millrace_stream_synchronize(s.solver));
    spy_fail("vkQueueSubmit", 1, VK_ERROR_OUT_OF_DEVICE_MEMORY);
    OK(millrace_graph_launch(s.solver, graph));
    uint32_t word;
    FAILS(millrace_buffer_read(s.result, 0, &word, sizeof word), MILLRACE_ERROR_SUBMIT, "add");
    FAILS(millrace_stream_synchronize(s.solver), MILLRACE_ERROR_SUBMIT, "assign");
    OK(millrace_graph_launch(s.solver, graph));
    EXPECT_WORDS(s.result, 2);
    stage_close(&s);
}
END_TEST

/* A launch takes 10 ms or more, so the graph takes three times the 200 ms that may go at once. */
TEST(long_graphs_stay_short_of_a_watchdog)
{
    enum {
        LAUNCHES = 60,
        LIMIT = 32
    };
    stage s = stage_open(0);
    workload size = size_long_work(&s.f, s.data, 10);
    millrace_kernel kernel = new_kernel(&s.f, "long", long_source);
    OK(millrace_graph_begin(s.solver));
    for (int i = 0; i < LAUNCHES; i++)
        launch_long(s.solver, kernel, s.data, size);
    millrace_graph graph = end_graph(s.solver);
    for (int replay = 0; replay < 2; replay++) {
        forget_the_set_up(&s.f);
        OK(millrace_graph_launch(s.solver, graph));
        OK(millrace_stream_synchronize(s.solver));
        ck_assert_uint_eq(spy_count(SPY_DISPATCH), LAUNCHES);
        for (size_t i = 0; i < spy_batch_count(); i++)
            ck_assert_uint_le(spy_count_in(spy_batch_at(i), SPY_DISPATCH), LIMIT);
    }
    stage_close(&s);
}
END_TEST

/* The kernel is said to take 10 ms. So a batch has room for 5 launches, or for 3 replays of a graph
 * with 2, and a graph with 60 is too long to go at once. */
TEST_REPEATED(skipped_work_hardly_lowers_the_estimates_that_size_batches, 2)
{
    enum {
        TOTAL = 180,
        LIMIT = 12 /* leaves room for gate kernels */
    };
    const int launches = _i ? 2 : 60;
    stage s = stage_open(0);
    OK(millrace_graph_begin(s.solver));
    OK(millrace_condition_begin(s.solver, new_words(&s.f, "word", 1, 0), 0));
    for (int i = 0; i < launches; i++)
        add(&s.f, s.solver, s.data, 1);
    OK(millrace_condition_end(s.solver));
    millrace_graph graph = end_graph(s.solver);
    forget_the_set_up(&s.f);
    runnable *adder = (runnable *)handle_find(&kernel_table, s.f.add.id);
    atomic_store(&adder->pace, pacing_measure(10 * MILLISECOND, 1, 1));
    for (int queued = 0; queued < TOTAL; queued += launches)
        OK(millrace_graph_launch(s.solver, graph));
    OK(millrace_stream_synchronize(s.solver));
    ck_assert_uint_ge(spy_count(SPY_DISPATCH), TOTAL);
    for (size_t i = 0; i < spy_batch_count(); i++)
        ck_assert_uint_le(spy_count_in(spy_batch_at(i), SPY_DISPATCH), LIMIT);
    stage_close(&s);
}
END_TEST

typedef struct replayer {
    millrace_stream stream;
    millrace_graph graph;
} replayer;

static void *replay_often(void *argument)
{
    const replayer *r = argument;
    for (int i = 0; i < 100; i++)
        OK(millrace_graph_launch(r->stream, r->graph));
    return NULL;
}

TEST(threads_replay_one_graph_while_it_is_updated)
{
    stage s = stage_open(4);
    millrace_graph graph = record_step(&s);
    replayer replayers[] = {{s.solver, graph}, {s.other, graph}};
    pthread_t threads[] = {start_thread(replay_often, &replayers[0]),
                           start_thread(replay_often, &replayers[1])};
    const millrace_push_update same = {0, &(uint32_t){1}, sizeof(uint32_t)};
    for (int i = 0; i < 30; i++)
        OK(millrace_graph_update(
            graph, MILLRACE_DESC(millrace_graph_update_desc, .pushes = &same, .push_count = 1)));
    join_thread(threads[0]);
    join_thread(threads[1]);
    EXPECT_WORDS(s.result, 200);
    stage_close(&s);
}
END_TEST

TEST(a_graph_is_made_whole_or_not_at_all_whichever_vulkan_call_fails)
{
    stage s = stage_open(0);
    uint32_t words[WORDS] = {0};
    unsigned nth = 1;
    for (bool failed = true; failed; nth++) {
        millrace_graph graph = {0};
        OK(millrace_graph_begin(s.solver));
        OK(millrace_upload(s.solver, s.data, 0, words, BYTES));
        add(&s.f, s.solver, s.data, nth);
        OK(millrace_device_synchronize(s.f.device));
        spy_fail(NULL, nth, VK_ERROR_OUT_OF_HOST_MEMORY);
        millrace_status status = millrace_graph_end(s.solver, &graph);
        failed = spy_has_failed();
        spy_stop_failing();
        ck_assert_int_eq(status == MILLRACE_OK, graph.id != 0);
        ck_assert(failed || graph.id);
        if (!graph.id)
            continue;
        OK(millrace_graph_launch(s.solver, graph));
        EXPECT_WORDS(s.data, nth);
    }
    ck_assert_uint_gt(nth, 2); /* the last round met no fault, so an earlier one must have */
    stage_close(&s);
}
END_TEST
