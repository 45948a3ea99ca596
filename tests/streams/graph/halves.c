/* Graphs of independent chains, which replay in two halves on two queues. */
#include "streams/graph/halves.h"

#include "streams/graph/split.h"
#include "streams/maintenance.h"
#include "tests/streams/stage.h"

#include <stdlib.h>

enum {
    QUEUES = 8,
    COMMANDS = 40
};

/* ---- Without a device ----------------------------------------------------------------------- */

TEST(no_access_of_one_half_conflicts_with_the_other_half)
{
    static tracking buffers[3];
    unsigned divided = 0;
    for (unsigned round = 0, seed = 1; round < 300; round++) {
        level_access accesses[2 * COMMANDS];
        bool in_second[COMMANDS];
        for (size_t i = 0; i < COUNT_OF(accesses); i++) {
            byte_access bytes = {.on = &buffers[rand_r(&seed) % 3], .begin = rand_r(&seed) % 200};
            bytes.end = bytes.begin + 1 + rand_r(&seed) % (i % 16 ? 5 : 60);
            bytes.write = rand_r(&seed) % 3 == 0;
            accesses[i] = (level_access){bytes, i / 2};
        }
        OK(halves_assign(accesses, COUNT_OF(accesses), in_second, COMMANDS));
        for (size_t i = 0; i < COUNT_OF(accesses); i++) {
            for (size_t j = 0; j < i; j++) {
                const byte_access *a = &accesses[i].bytes, *b = &accesses[j].bytes;
                if (a->on == b->on && a->begin < b->end && b->begin < a->end &&
                    (a->write || b->write))
                    ck_assert(in_second[accesses[i].command] == in_second[accesses[j].command]);
            }
        }
        divided += memchr(in_second, true, COMMANDS) != NULL;
    }
    ck_assert_uint_gt(divided, 250);
}
END_TEST

TEST(chains_that_touch_or_read_the_same_bytes_are_dealt_out_evenly)
{
    static tracking cells, weights;
    level_access accesses[2 * COMMANDS];
    bool in_second[COMMANDS];
    for (size_t i = 0; i < COMMANDS; i++) {
        accesses[2 * i] = (level_access){{&cells, i % 4, i % 4 + 1, true}, i};
        accesses[2 * i + 1] = (level_access){{&weights, 0, 100, false}, i};
    }
    OK(halves_assign(accesses, COUNT_OF(accesses), in_second, COMMANDS));
    for (size_t i = 0; i < COMMANDS; i++)
        ck_assert_uint_eq(in_second[i], i % 2);
}
END_TEST

TEST(only_long_graphs_with_several_chains_in_each_half_are_worth_two_queues)
{
    ck_assert(halves_pay((half_shape){500, 125}, (half_shape){500, 125}));
    ck_assert(!halves_pay((half_shape){32, 8}, (half_shape){32, 8}));
    ck_assert(!halves_pay((half_shape){500, 500}, (half_shape){500, 500}));
    ck_assert(!halves_pay((half_shape){500, 1}, (half_shape){500, 1}));
    ck_assert(!halves_pay((half_shape){1000, 125}, (half_shape){0, 0}));
}
END_TEST

/* ---- On a device ---------------------------------------------------------------------------- */

/* A GPU uses its own queues, on which the halves really overlap. */
static stage open_with_queues(void)
{
    spy_fake_queues_if_single(QUEUES);
    stage s = stage_open(0);
    if (s.f.info.queue_count < QUEUES)
        test_skip("the device has too few queues");
    return s;
}

/* Records `length` times data += 1 and result += 10. The latter is the second half. */
static millrace_graph record_two_chains(const stage *s, int length)
{
    split_eagerly = true;
    OK(millrace_graph_begin(s->solver));
    for (int i = 0; i < length; i++) {
        add(&s->f, s->solver, s->data, 1);
        add(&s->f, s->solver, s->result, 10);
    }
    return end_graph(s->solver);
}

static size_t count_queues_with_launches(void)
{
    uint64_t queues = 0;
    for (size_t i = 0; i < spy_batch_count(); i++) {
        if (spy_batch_at(i)->result == VK_SUCCESS && spy_count_in(spy_batch_at(i), SPY_DISPATCH))
            queues |= UINT64_C(1) << spy_batch_at(i)->queue;
    }
    return (size_t)__builtin_popcountll(queues);
}

TEST(a_wide_and_long_graph_is_split_once_it_has_been_launched_often)
{
    enum {
        CHAINS = 16,
        LENGTH = 20,
        LAUNCHES = 12
    };
    pose_as_a_mapping_gpu();
    spy_fake_vendor(0x10de); /* NVIDIA */
    spy_skip_validation();
    stage s = open_with_queues();
    millrace_buffer cells = new_words(&s.f, "cells", CHAINS * WORDS, 0);
    OK(millrace_graph_begin(s.solver));
    for (uint64_t i = 0; i < CHAINS * LENGTH; i++)
        OK(launch_on(s.solver, s.f.add, millrace_slice(cells, i / LENGTH * BYTES, BYTES), 1));
    millrace_graph graph = end_graph(s.solver);
    /* A graph that seems long is queued command by command, whatever the machine's load was. */
    runnable *adder = (runnable *)handle_find(&kernel_table, s.f.add.id);
    atomic_store(&adder->pace, pacing_measure(MICROSECOND, 1, 1));
    for (int i = 0; i < LAUNCHES; i++) {
        forget_the_set_up(&s.f);
        OK(millrace_graph_launch(s.solver, graph));
        OK(millrace_stream_synchronize(s.solver));
        if (i == 0 || i == LAUNCHES - 1)
            ck_assert_uint_eq(count_queues_with_launches(), i == 0 ? 1 : 2);
    }
    millrace_counters_info counters = {.struct_size = sizeof counters};
    OK(millrace_stream_counters(s.solver, &counters));
    ck_assert_uint_eq(counters.launches, LAUNCHES * CHAINS * LENGTH);
    EXPECT_WORDS(cells, LAUNCHES * LENGTH);
    stage_close(&s);
}
END_TEST

TEST(both_halves_follow_the_streams_earlier_work_and_its_wait_covers_them)
{
    stage s = open_with_queues();
    OK(millrace_stream_create(s.f.device, MILLRACE_DESC(millrace_stream_desc, .slot_count = 3),
                              &s.solver));
    millrace_graph graph = record_two_chains(&s, 3);
    millrace_buffer unrelated = new_words(&s.f, "unrelated", WORDS, 0);
    spy_gate(SPY_GATE_CLOSED);
    add(&s.f, s.solver, unrelated, 1);
    spy_gate(SPY_GATE_AJAR);
    OK(millrace_graph_launch(s.solver, graph));
    FAILS(millrace_buffer_wait(s.result, 0, BYTES, MILLRACE_ACCESS_READ, 20 * MILLISECOND),
          MILLRACE_NOT_READY, NULL);
    spy_gate(SPY_GATE_LAZY);
    OK(millrace_stream_synchronize(s.solver));
    ck_assert_uint_eq(spy_gate_held(), 0);
    ck_assert_uint_eq(count_queues_with_launches(), 2);
    EXPECT_WORDS(s.data, 3);
    EXPECT_WORDS(s.result, 30);
    stage_close(&s);
}
END_TEST

TEST(replays_in_halves_keep_their_order_with_other_streams_and_outlive_the_graph)
{
    stage s = open_with_queues();
    millrace_graph graph = record_two_chains(&s, 8);
    uint32_t data = 0, result = 0;
    for (int i = 0; i < 20; i++) {
        OK(millrace_graph_launch(i % 3 ? s.solver : s.other, graph));
        data += 8;
        result += 80;
        assign(&s.f, s.f.stream, i % 2 ? s.data : s.result, i % 2 ? s.result : s.data);
        data = result = i % 2 ? result : data;
    }
    OK(millrace_graph_launch(s.solver, graph));
    OK(millrace_graph_destroy(graph));
    EXPECT_WORDS(s.data, data + 8);
    EXPECT_WORDS(s.result, result + 80);
    stage_close(&s);
}
END_TEST

TEST(a_graph_stays_on_one_queue_if_the_side_stream_fails_or_every_queue_has_a_stream)
{
    stage s = open_with_queues();
    millrace_graph graph = record_two_chains(&s, 3);
    spy_fail("vkQueueSubmit", 2, VK_ERROR_OUT_OF_DEVICE_MEMORY);
    OK(millrace_graph_launch(s.solver, graph));
    for (int i = 0; i < GPU_MOST_QUEUES; i++)
        new_stream(&s.f, "idle");
    OK(millrace_graph_launch(s.solver, graph));
    OK(millrace_device_synchronize(s.f.device));
    ck_assert_uint_eq(count_queues_with_launches(), 1);
    EXPECT_WORDS(s.data, 6);
    EXPECT_WORDS(s.result, 60);
    stage_close(&s);
}
END_TEST

TEST(a_graph_runs_whole_on_a_device_that_shares_work_with_another_api)
{
    spy_fake_exportable_timelines();
    stage s = open_with_queues();
    millrace_graph graph = record_two_chains(&s, 3);
    millrace_stream shared;
    OK(millrace_stream_create(
        s.f.device, MILLRACE_DESC(millrace_stream_desc, .flags = MILLRACE_STREAM_EXPORTABLE),
        &shared));
    OK(millrace_graph_launch(s.solver, graph));
    OK(millrace_stream_synchronize(s.solver));
    ck_assert_uint_eq(count_queues_with_launches(), 1);
    EXPECT_WORDS(s.result, 30);
    stage_close(&s);
}
END_TEST

TEST(the_default_stream_lends_its_queue_only_while_it_is_idle_and_borrows_another)
{
    stage s = open_with_queues();
    millrace_graph graph = record_two_chains(&s, 3);
    millrace_buffer unrelated = new_words(&s.f, "unrelated", WORDS, 0);
    spy_gate(SPY_GATE_CLOSED);
    add(&s.f, s.f.stream, unrelated, 1);
    spy_gate(SPY_GATE_AJAR);
    OK(millrace_graph_launch(s.solver, graph));
    OK(millrace_stream_synchronize(s.solver)); /* It would hang behind the default stream. */
    spy_gate(SPY_GATE_OPEN);
    forget_the_set_up(&s.f);
    OK(millrace_graph_launch(s.f.stream, graph));
    EXPECT_WORDS(s.data, 6);
    EXPECT_WORDS(s.result, 60);
    ck_assert_uint_eq(count_queues_with_launches(), 2);
    stage_close(&s);
}
END_TEST

TEST(no_half_runs_if_the_first_cannot_be_submitted)
{
    stage s = open_with_queues();
    millrace_graph graph = record_two_chains(&s, 3);
    spy_fail("vkQueueSubmit", 1, VK_ERROR_OUT_OF_DEVICE_MEMORY);
    OK(millrace_graph_launch(s.solver, graph));
    FAILS(millrace_stream_synchronize(s.solver), MILLRACE_ERROR_SUBMIT, "add x3");
    OK(millrace_graph_launch(s.solver, graph));
    EXPECT_WORDS(s.data, 3);
    EXPECT_WORDS(s.result, 30);
    stage_close(&s);
}
END_TEST

TEST(a_replay_behind_long_work_runs_whole_and_does_not_block)
{
    stage s = open_with_queues();
    millrace_graph graph = record_two_chains(&s, 3);
    millrace_kernel slow = new_kernel(&s.f, "slow", add_source);
    runnable *measured = (runnable *)handle_find(&kernel_table, slow.id);
    atomic_store(&measured->pace, pacing_measure(1000 * MILLISECOND, 1, 1));
    spy_gate(SPY_GATE_CLOSED);
    OK(launch_on(s.solver, slow, millrace_whole(s.data), 100));
    OK(millrace_graph_launch(s.solver, graph));
    spy_gate(SPY_GATE_OPEN);
    EXPECT_WORDS(s.data, 103);
    ck_assert_uint_eq(count_queues_with_launches(), 1);
    stage_close(&s);
}
END_TEST

TEST(trimming_frees_what_the_second_half_of_a_destroyed_graph_kept)
{
    maintenance_park_all(); /* It would find the side stream's work complete after a while. */
    stage s = open_with_queues();
    OK(millrace_memory_trim(s.f.device));
    long pipelines = spy_live(VK_OBJECT_TYPE_PIPELINE);
    millrace_kernel kept = new_kernel(&s.f, "kept", add_source);
    split_eagerly = true;
    OK(millrace_graph_begin(s.solver));
    add(&s.f, s.solver, s.data, 1);
    OK(launch_on(s.solver, kept, millrace_whole(s.result), 10));
    millrace_graph graph = end_graph(s.solver);
    OK(millrace_kernel_destroy(kept));
    spy_gate(SPY_GATE_LAZY);
    OK(millrace_graph_launch(s.solver, graph));
    OK(millrace_stream_synchronize(s.solver));
    OK(millrace_graph_destroy(graph));
    OK(millrace_memory_trim(s.f.device));
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_PIPELINE), pipelines);
    stage_close(&s);
}
END_TEST
