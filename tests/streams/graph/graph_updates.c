/* New buffers and push values for a graph's later replays. */
#include "streams/maintenance.h"
#include "tests/streams/stage.h"

static millrace_status set_push(millrace_graph graph, size_t launch, const void *push, size_t size)
{
    const millrace_push_update update = {launch, push, size};
    return millrace_graph_update(
        graph, MILLRACE_DESC(millrace_graph_update_desc, .pushes = &update, .push_count = 1));
}

TEST_REPEATED(queued_replays_keep_their_values_and_later_ones_take_the_update, 2)
{
    if (_i)
        test_disable("pushDescriptor");
    stage s = stage_open(2);
    millrace_buffer second = new_words(&s.f, "second", WORDS, 0);
    millrace_graph graph = record_step(&s);
    spy_gate(SPY_GATE_LAZY);
    for (uint32_t amount = 1; amount <= 20; amount++) {
        OK(set_push(graph, 0, &amount, sizeof amount));
        OK(millrace_graph_launch(s.solver, graph));
    }
    OK(replace_buffer(graph, s.result, second));
    OK(millrace_graph_launch(s.solver, graph));
    EXPECT_WORDS(s.result, 210);
    EXPECT_WORDS(second, 230);
    stage_close(&s);
}
END_TEST

TEST(a_replacement_that_joins_or_parts_two_chains_changes_the_levels)
{
    stage s = stage_open(0);
    OK(millrace_graph_begin(s.solver));
    add(&s.f, s.solver, s.data, 1);
    add(&s.f, s.solver, s.result, 10);
    millrace_graph graph = end_graph(s.solver);
    OK(replace_buffer(graph, s.result, s.data));
    ck_assert_uint_eq(describe_graph(graph).level_count, 2);
    OK(millrace_graph_launch(s.solver, graph));
    OK(replace_buffer(graph, s.data, s.result));
    ck_assert_uint_eq(describe_graph(graph).level_count, 1);
    OK(millrace_graph_launch(s.solver, graph));
    EXPECT_WORDS(s.data, 21);
    EXPECT_WORDS(s.result, 1);
    stage_close(&s);
}
END_TEST

TEST(an_update_of_push_values_keeps_the_levels_and_the_claims)
{
    stage s = stage_open(2);
    uint32_t downloaded[WORDS];
    OK(millrace_graph_begin(s.solver));
    add(&s.f, s.solver, s.data, 1);
    add(&s.f, s.solver, s.data, 2);
    OK(millrace_launch(s.solver, s.f.add, (millrace_grid){0},
                       (millrace_arg[]){millrace_whole(s.data)}, 1, &(uint32_t){3}, 4));
    add(&s.f, s.solver, s.result, 4);
    OK(millrace_download(s.solver, s.result, 0, downloaded, BYTES));
    millrace_graph graph = end_graph(s.solver);
    OK(set_push(graph, 1, &(uint32_t){20}, 4));
    OK(set_push(graph, 3, &(uint32_t){40}, 4));
    ck_assert_uint_eq(describe_graph(graph).level_count, 2);
    spy_gate(SPY_GATE_LAZY);
    OK(millrace_graph_launch(s.solver, graph));
    assign(&s.f, s.other, s.result, s.data);
    EXPECT_WORDS(s.result, 21);
    OK(millrace_stream_synchronize(s.solver));
    EXPECT_ARRAY(downloaded, WORDS, 40);

    OK(millrace_buffer_destroy(s.data));
    FAILS(set_push(graph, 0, &(uint32_t){5}, 4), DESTROYED, "buffer");
    stage_close(&s);
}
END_TEST

TEST(updates_record_into_the_command_pools_of_the_versions_that_they_replaced)
{
    maintenance_park_all(); /* It would trim the spare pool. */
    stage s = stage_open(0);
    OK(millrace_graph_begin(s.solver));
    add(&s.f, s.solver, s.data, 1);
    millrace_graph graph = end_graph(s.solver);
    OK(set_push(graph, 0, &(uint32_t){2}, 4));
    spy_keep_failing("vkCreateCommandPool", VK_ERROR_OUT_OF_HOST_MEMORY);
    OK(set_push(graph, 0, &(uint32_t){3}, 4));
    OK(set_push(graph, 0, &(uint32_t){4}, 4));
    ck_assert(!spy_has_failed());
    spy_stop_failing();
    long pools = spy_live(VK_OBJECT_TYPE_COMMAND_POOL);
    OK(millrace_memory_trim(s.f.device));
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_COMMAND_POOL), pools - 1);
    OK(set_push(graph, 0, &(uint32_t){4}, 4));

    /* A graph of another size must not take the spare, or a small one could keep a large pool. */
    OK(millrace_graph_begin(s.other));
    add(&s.f, s.other, s.result, 1);
    add(&s.f, s.other, s.result, 1);
    spy_fail("vkCreateCommandPool", 1, VK_ERROR_OUT_OF_HOST_MEMORY);
    FAILS(millrace_graph_end(s.other, &(millrace_graph){0}), MILLRACE_ERROR_OUT_OF_MEMORY, NULL);
    OK(millrace_graph_launch(s.solver, graph));
    EXPECT_WORDS(s.data, 4);
    stage_close(&s);
}
END_TEST

TEST(replacing_a_destroyed_buffer_makes_the_graph_usable_again)
{
    stage s = stage_open(0);
    millrace_graph graph = record_step(&s);
    millrace_buffer wider = new_words(&s.f, "wider", 2 * WORDS, 4);
    OK(millrace_buffer_destroy(s.data));
    FAILS(millrace_graph_launch(s.solver, graph), DESTROYED, NULL);
    OK(replace_buffer(graph, s.data, wider));
    OK(millrace_graph_launch(s.solver, graph));
    EXPECT_WORDS(s.result, 5);
    stage_close(&s);
}
END_TEST

TEST(an_update_of_a_nested_graph_leaves_the_outer_one_alone)
{
    stage s = stage_open(0);
    millrace_graph inner = record_step(&s);
    OK(millrace_graph_begin(s.solver));
    OK(millrace_graph_launch(s.solver, inner));
    OK(millrace_graph_launch(s.solver, inner));
    millrace_graph outer = end_graph(s.solver);
    OK(set_push(inner, 0, &(uint32_t){100}, 4));
    OK(set_push(outer, 2, &(uint32_t){10}, 4));
    OK(millrace_graph_launch(s.solver, outer));
    EXPECT_WORDS(s.result, 11);
    stage_close(&s);
}
END_TEST

TEST(a_buffer_that_a_nested_graph_kept_can_be_replaced_by_its_old_name)
{
    stage s = stage_open(0);
    OK(millrace_graph_begin(s.solver));
    OK(millrace_graph_begin(s.other));
    add(&s.f, s.solver, s.data, 1);
    add(&s.f, s.other, s.data, 10);
    OK(millrace_buffer_destroy(s.data));
    OK(millrace_graph_launch(s.solver, end_graph(s.other)));
    millrace_graph outer = end_graph(s.solver);
    OK(replace_buffer(outer, s.data, s.result));
    OK(millrace_graph_launch(s.solver, outer));
    EXPECT_WORDS(s.result, 11);
    stage_close(&s);
}
END_TEST

TEST(a_replacement_that_makes_a_copy_overlap_itself_is_refused)
{
    stage s = stage_open(0);
    OK(millrace_graph_begin(s.solver));
    OK(millrace_copy(s.solver, s.result, 4, s.data, 0, 8));
    FAILS(replace_buffer(end_graph(s.solver), s.result, s.data), INVALID, "overlap");
    stage_close(&s);
}
END_TEST

TEST(a_refused_update_changes_nothing)
{
    stage s = stage_open(0);
    fixture foreign = fixture_open();
    millrace_graph graph = record_step(&s);
    millrace_buffer small = new_words(&s.f, "small", WORDS - 1, 0);
    millrace_buffer spare = new_words(&s.f, "spare", WORDS, 9);
    millrace_buffer gone = new_words(&s.f, "gone", WORDS, 0);
    const uint32_t words[2] = {50, 50};
    OK(millrace_buffer_destroy(gone));

    FAILS(replace_buffer(graph, s.data, small), OUT_OF_RANGE, "small");
    FAILS(replace_buffer(graph, s.data, gone), DESTROYED, "buffer");
    FAILS(replace_buffer(graph, s.data, (millrace_buffer){0}), INVALID, "buffer");
    FAILS(replace_buffer(graph, spare, s.data), INVALID, NULL);
    FAILS(replace_buffer(graph, s.data, new_words(&foreign, "foreign", WORDS, 0)), INVALID,
          "another device");
    FAILS(set_push(graph, 2, words, 4), OUT_OF_RANGE, "2");
    FAILS(set_push(graph, 0, words, 8), INVALID, "push");
    FAILS(set_push(graph, 0, NULL, 4), INVALID, "NULL");
    FAILS(millrace_graph_update(graph, MILLRACE_DESC(millrace_graph_update_desc, .push_count = 1)),
          INVALID, "NULL");
    FAILS(
        millrace_graph_update(graph, MILLRACE_DESC(millrace_graph_update_desc, .buffer_count = 1)),
        INVALID, "NULL");

    const millrace_buffer_update good = {s.data, spare};
    const millrace_push_update pushes[] = {{0, words, 4}, {SIZE_MAX, words, 4}};
    FAILS(millrace_graph_update(graph, MILLRACE_DESC(millrace_graph_update_desc, .buffers = &good,
                                                     .buffer_count = 1, .pushes = pushes,
                                                     .push_count = 2)),
          OUT_OF_RANGE, NULL);
    OK(set_push(graph, 1, &(uint32_t){2}, 4));
    OK(millrace_graph_launch(s.solver, graph));
    EXPECT_WORDS(s.result, 3);
    EXPECT_WORDS(spare, 9);
    fixture_close(&foreign);
    stage_close(&s);
}
END_TEST
