/* The application's commands in graphs, and as traces, profiles and captures see them. */
#include "tests/streams/stage.h"
#include "tests/streams/vulkan/copier.h"
#include "tests/support/folder.h"

#include <stdio.h>
#include <stdlib.h>

static stage s;
static copier c;

static void start(void)
{
    test_needs_default_path();
    s = stage_open(0);
    c = copier_for(s.f.device);
}

/* Records data += 1, then result = data by the callback, then result += 10. */
static void begin_step(uint64_t flags)
{
    OK(millrace_graph_begin(s.solver));
    add(&s.f, s.solver, s.data, 1);
    copier_copy(&c, s.solver, s.result, s.data, flags);
    add(&s.f, s.solver, s.result, 10);
}

static millrace_graph new_step(uint64_t flags)
{
    begin_step(flags);
    return end_graph(s.solver);
}

TEST_REPEATED(a_graph_runs_the_callback_when_it_is_compiled_and_replays_its_commands, 2)
{
    start();
    begin_step(_i ? MAY_OVERLAP : 0);
    ck_assert_uint_eq(c.runs, 0);
    millrace_graph graph = end_graph(s.solver);
    ck_assert_uint_eq(c.runs, 1);
    expect_nothing_queued(&s);
    millrace_graph_info info = describe_graph(graph);
    ck_assert(info.launch_count == 2 && info.command_count == 3 && info.level_count == 3);

    OK(millrace_graph_launch(s.solver, graph));
    ck_assert_uint_eq(c.runs, 1);
    OK(millrace_graph_launch(s.other, graph));
    OK(millrace_graph_destroy(graph));
    EXPECT_WORDS(s.result, 12);
    stage_close(&s);
}
END_TEST

TEST(an_update_gives_the_callback_the_new_buffers_and_queued_replays_keep_the_old)
{
    start();
    millrace_buffer second = new_words(&s.f, "second", WORDS, 0);
    millrace_buffer small = new_words(&s.f, "small", WORDS - 1, 0);
    millrace_graph graph = new_step(0);
    spy_gate(SPY_GATE_LAZY);
    OK(millrace_graph_launch(s.solver, graph));
    FAILS(replace_buffer(graph, s.result, small), OUT_OF_RANGE, "\"small\"");
    OK(replace_buffer(graph, s.result, second));
    OK(millrace_graph_launch(s.solver, graph));
    EXPECT_WORDS(second, 12);
    EXPECT_WORDS(s.result, 11);

    /* The callback is not a launch, so the second launch has the index 1. */
    const uint32_t amount = 20;
    millrace_push_update push = {1, &amount, sizeof amount};
    OK(millrace_graph_update(
        graph, MILLRACE_DESC(millrace_graph_update_desc, .pushes = &push, .push_count = 1)));
    OK(millrace_graph_launch(s.solver, graph));
    EXPECT_WORDS(second, 23);
    OK(millrace_buffer_destroy(second));
    FAILS(millrace_graph_launch(s.solver, graph), DESTROYED, NULL);
    stage_close(&s);
}
END_TEST

TEST(an_outer_graph_keeps_the_callback_of_an_inner_one_that_is_gone)
{
    start();
    millrace_graph inner = new_step(MAY_OVERLAP);
    OK(millrace_graph_begin(s.other));
    OK(millrace_graph_launch(s.other, inner));
    OK(millrace_graph_launch(s.other, inner));
    OK(millrace_graph_destroy(inner));
    millrace_graph outer = end_graph(s.other);
    millrace_buffer second = new_words(&s.f, "second", WORDS, 0);
    OK(millrace_graph_launch(s.solver, outer));
    OK(replace_buffer(outer, s.result, second));
    OK(millrace_graph_launch(s.solver, outer));
    EXPECT_WORDS(s.result, 12);
    EXPECT_WORDS(second, 14);
    stage_close(&s);
}
END_TEST

/* A graph sorts its commands into levels by their arguments, and these commands have others. */
TEST(commands_that_may_not_overlap_keep_their_place_in_a_graph)
{
    start();
    millrace_buffer from = new_words(&s.f, "from", WORDS, 5), to = new_words(&s.f, "to", WORDS, 0);
    forget_the_set_up(&s.f);
    OK(millrace_graph_begin(s.solver));
    add(&s.f, s.solver, s.data, 1);
    add(&s.f, s.solver, s.data, 1);
    copier_copy(&c, s.solver, to, from, 0);
    add(&s.f, s.solver, s.result, 1);
    OK(millrace_graph_launch(s.solver, end_graph(s.solver)));
    OK(millrace_stream_synchronize(s.solver));

    ck_assert_uint_eq(spy_batch_count(), 1);
    const spy_batch *batch = spy_batch_at(0);
    char order[8] = "";
    for (size_t i = 0; i < batch->command_count && strlen(order) + 1 < sizeof order; i++) {
        if (batch->commands[i].kind != SPY_BARRIER)
            order[strlen(order)] = batch->commands[i].kind == SPY_COPY ? 'C' : 'L';
    }
    ck_assert_str_eq(order, "LLCL");
    EXPECT_WORDS(to, 5);
    stage_close(&s);
}
END_TEST

/* The last buffer takes over the first one's memory and then outlives the recording, so the
 * commands on the first are moved after they were recorded. */
TEST(the_callback_gets_scratch_buffers_where_they_lie_in_the_end)
{
    start();
    OK(millrace_graph_begin(s.solver));
    millrace_buffer scratch = new_scratch(&s);
    OK(copier_queue(&c, s.solver, millrace_slice(scratch, 0, BYTES), millrace_whole(s.data), 0));
    add(&s.f, s.solver, scratch, 1);
    OK(copier_queue(&c, s.solver, millrace_whole(s.data), millrace_slice(scratch, 0, BYTES), 0));
    OK(millrace_buffer_destroy(scratch));
    millrace_buffer input = new_scratch(&s);
    OK(copier_queue(&c, s.solver, millrace_whole(s.result), millrace_slice(input, 0, BYTES), 0));
    millrace_graph graph = end_graph(s.solver);

    const uint32_t seven = 7;
    OK(millrace_fill(s.other, input, 0, BYTES, &seven, sizeof seven));
    OK(millrace_graph_launch(s.solver, graph));
    OK(millrace_graph_launch(s.solver, graph));
    EXPECT_WORDS(s.data, 2);
    EXPECT_WORDS(s.result, 7);
    stage_close(&s);
}
END_TEST

TEST(a_callback_that_fails_fails_the_compilation_or_leaves_the_graph_as_it_was)
{
    start();
    millrace_buffer second = new_words(&s.f, "second", WORDS, 0);
    millrace_graph graph = new_step(0), none;
    c.result = VK_ERROR_OUT_OF_HOST_MEMORY;
    begin_step(0);
    FAILS(millrace_graph_end(s.solver, &none), MILLRACE_ERROR_OUT_OF_MEMORY, NULL);
    ck_assert_uint_eq(none.id, 0);
    FAILS(replace_buffer(graph, s.result, second), MILLRACE_ERROR_OUT_OF_MEMORY, NULL);
    c.result = VK_SUCCESS;
    OK(millrace_graph_launch(s.solver, graph));
    EXPECT_WORDS(s.result, 11);
    EXPECT_WORDS(second, 0);
    stage_close(&s);
}
END_TEST

TEST(a_conditional_section_refuses_all_of_a_graph_that_has_a_callback)
{
    start();
    millrace_buffer word = new_words(&s.f, "word", 1, 1);
    millrace_graph graph = new_step(MAY_OVERLAP);
    forget_the_set_up(&s.f);
    OK(millrace_condition_begin(s.solver, word, 0));
    FAILS(millrace_graph_launch(s.solver, graph), MILLRACE_ERROR_UNSUPPORTED, "section");
    OK(millrace_condition_end(s.solver));
    expect_nothing_queued(&s);
    stage_close(&s);
}
END_TEST

/* ---- Observers ------------------------------------------------------------------------------ */

static size_t count_in_file(const char *path, const char *wanted)
{
    static char text[1 << 16];
    FILE *file = fopen(path, "rb");
    ck_assert_ptr_nonnull(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    ck_assert(feof(file) && fclose(file) == 0);
    size_t count = 0;
    for (const char *at = text; (at = strstr(at, wanted)); at++)
        count++;
    return count;
}

static VkResult record_nothing(VkCommandBuffer commands, const millrace_vulkan_arg *args,
                               void *runs)
{
    (void)commands, (void)args;
    ++*(unsigned *)runs;
    return VK_SUCCESS;
}

/* The label changes as soon as the call has returned. */
static void record_with_passing_label(unsigned *runs)
{
    static char label[8];
    strcpy(label, "passing");
    OK(RECORD(s.solver, .label = label, .callback = record_nothing, .context = runs));
    strcpy(label, "spoiled");
}

TEST(a_trace_shows_the_label_and_launches_a_graph_command_by_command)
{
    enter_folder();
    start();
    unsigned runs = 0;
    begin_step(0);
    record_with_passing_label(&runs);
    millrace_graph graph = end_graph(s.solver);
    OK(millrace_trace_begin("trace.json"));
    record_with_passing_label(&runs);
    OK(millrace_graph_launch(s.solver, graph));
    OK(millrace_graph_launch(s.solver, graph));
    OK(millrace_trace_end());
    ck_assert(c.runs == 3 && runs == 4);
    EXPECT_WORDS(s.result, 12);
    ck_assert_uint_eq(count_in_file("trace.json", "\"copier\""), 2);
    ck_assert_uint_eq(count_in_file("trace.json", "\"passing\""), 3);
    ck_assert_uint_eq(count_in_file("trace.json", "\"millrace_vulkan_record\""), 1);
    stage_close(&s);
}
END_TEST

TEST(a_profile_has_a_row_for_the_label)
{
    start();
    millrace_graph graph = new_step(MAY_OVERLAP);
    const millrace_profile *profile;
    OK(millrace_profile_begin());
    OK(millrace_graph_launch(s.solver, graph));
    copier_copy(&c, s.solver, s.data, s.result, 0);
    copier_copy(&c, s.other, s.result, s.data, 0);
    OK(millrace_profile_end(&profile));
    ck_assert_uint_eq(profile->row_count, 2);
    size_t row = strcmp(profile->rows[0]->kernel, "add") == 0;
    ck_assert_str_eq(profile->rows[row]->kernel, "copier");
    ck_assert_uint_eq(profile->rows[row]->count, 3);
    millrace_profile_free(profile);
    stage_close(&s);
}
END_TEST

TEST(a_capture_runs_the_callback_once_and_notes_that_it_leaves_the_commands_out)
{
    enter_folder();
    setenv("MILLRACE_CAPTURE", "a", 1);
    start();
    add(&s.f, s.solver, s.data, 1);
    ck_assert_uint_eq(count_in_file("a/manifest.json", "\"not_captured\": []"), 1);
    copier_copy(&c, s.solver, s.result, s.data, 0);
    ck_assert_uint_eq(c.runs, 1);
    EXPECT_WORDS(s.result, 1);
    stage_close(&s);
    ck_assert_uint_eq(count_in_file("a/manifest.json", "\"not_captured\": []"), 0);
    ck_assert_uint_eq(count_in_file("a/manifest.json", "\"complete\": true"), 1);
}
END_TEST
