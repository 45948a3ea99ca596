/* Scratch buffers share memory within a recording, and no buffer that anyone can see does. */
#include "millrace_kernels.h"
#include "runtime/base/arithmetic.h"
#include "tests/streams/stage.h"

static stage s;

static millrace_memory_info figures(void)
{
    millrace_memory_info info = {.struct_size = sizeof info};
    OK(millrace_memory_describe(s.f.device, &info));
    return info;
}

/* Records data += 1, by way of a scratch buffer. */
static void add_one_through_scratch(void)
{
    millrace_buffer scratch = new_scratch(&s);
    assign(&s.f, s.solver, scratch, s.data);
    add(&s.f, s.solver, scratch, 1);
    assign(&s.f, s.solver, s.data, scratch);
    OK(millrace_buffer_destroy(scratch));
}

static void replay_twice(millrace_graph graph)
{
    OK(millrace_graph_launch(s.solver, graph));
    OK(millrace_graph_launch(s.solver, graph));
}

TEST(a_hundred_steps_take_the_scratch_memory_of_one_and_give_it_back)
{
    s = stage_open(0);
    uint64_t before = figures().used;
    OK(millrace_graph_begin(s.solver));
    for (int i = 0; i < 100; i++)
        add_one_through_scratch();
    millrace_graph graph = end_graph(s.solver);
    ck_assert_uint_eq(figures().used, before + 4 * MIB);
    ck_assert_uint_le(figures().peak_reserved, 16 * MIB);
    replay_twice(graph);
    EXPECT_WORDS(s.data, 200);
    OK(millrace_graph_destroy(graph));
    OK(millrace_memory_trim(s.f.device));
    ck_assert_uint_eq(figures().used, before);
    stage_close(&s);
}
END_TEST

static void set_to_seven(millrace_buffer which, int way)
{
    uint32_t sevens[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        sevens[i] = 7;
    if (way == 0) {
        OK(millrace_buffer_write(which, 0, sevens, BYTES));
    } else if (way == 1) {
        OK(millrace_fill(s.other, which, 0, BYTES, sevens, sizeof *sevens));
    } else {
        OK(millrace_graph_begin(s.other));
        OK(millrace_fill(s.other, which, 0, BYTES, sevens, sizeof *sevens));
        OK(millrace_graph_launch(s.other, end_graph(s.other)));
    }
}

TEST_REPEATED(a_buffer_that_was_filled_outside_the_recording_keeps_its_contents, 3)
{
    s = stage_open(0);
    OK(millrace_graph_begin(s.solver));
    add_one_through_scratch();
    millrace_buffer constant = new_scratch(&s);
    set_to_seven(constant, _i);
    assign(&s.f, s.solver, s.result, constant);
    OK(millrace_buffer_destroy(constant));
    add_one_through_scratch();
    replay_twice(end_graph(s.solver));
    EXPECT_WORDS(s.result, 7);
    EXPECT_WORDS(s.data, 4);
    stage_close(&s);
}
END_TEST

TEST(a_buffer_that_outlives_the_recording_is_left_alone_by_earlier_scratch_work)
{
    s = stage_open(0);
    OK(millrace_graph_begin(s.solver));
    add_one_through_scratch();
    millrace_buffer input = new_scratch(&s);
    assign(&s.f, s.solver, s.result, input);
    millrace_graph graph = end_graph(s.solver);
    set_to_seven(input, 0);
    replay_twice(graph);
    EXPECT_WORDS(s.result, 7);
    EXPECT_WORDS(s.data, 2);
    stage_close(&s);
}
END_TEST

TEST(independent_work_with_little_scratch_memory_stays_in_the_same_levels)
{
    const size_t count = 1 << 16;
    s = stage_open(0);
    uint64_t level_counts[2];
    for (size_t sorts = 1; sorts <= 2; sorts++) {
        OK(millrace_graph_begin(s.solver));
        for (size_t i = 0; i < sorts; i++) {
            millrace_array keys =
                millrace_vector(new_words(&s.f, "keys", count, 0), MILLRACE_U32, count);
            OK(millrace_sort(s.solver, keys, keys, 0));
        }
        level_counts[sorts - 1] = describe_graph(end_graph(s.solver)).level_count;
    }
    ck_assert_uint_eq(level_counts[1], level_counts[0]);
    stage_close(&s);
}
END_TEST
