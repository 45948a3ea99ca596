/* CUDA kernels take part in all that shaders do: the ordering rule, graphs, prepared launches,
 * profiles and deferred errors. They run for real on NVIDIA's GPUs, and elsewhere through the spy.
 */
#include "tests/support/cuda_mix.h"
#include "tests/support/folder.h"
#include "tests/support/heap.h"
#include "tests/support/order.h"

#include <stdio.h>
#include <stdlib.h>

static fixture f;
static millrace_kernel mix;
static millrace_buffer x, y, z; /* They start as all 1, all 2 and all 3. */

static void start(uint32_t queue_count)
{
    /* The runner's own look at the device would use up a folder in $MILLRACE_CAPTURE. */
    const char *capture = getenv("MILLRACE_TEST_CAPTURE");
    if (capture)
        setenv("MILLRACE_CAPTURE", capture, 1);
    test_needs_default_path(); /* The model test has CUDA kernels on both. */
    cuda_mix_prepare();
    f = fixture_open_recorded(queue_count);
    f.stream = new_stream(&f, "first"); /* The default stream cannot record. */
    mix = cuda_mix_create(&f);
    x = new_words(&f, "x", WORDS, 1);
    y = new_words(&f, "y", WORDS, 2);
    z = new_words(&f, "z", WORDS, 3);
    forget_the_set_up(&f);
}

static void launch_mix(millrace_stream stream, millrace_buffer to, millrace_buffer a,
                       uint32_t amount)
{
    OK(millrace_launch(stream, mix, ONE_GROUP,
                       (millrace_arg[]){millrace_whole(to), millrace_whole(a)}, 2, &amount,
                       sizeof amount));
}

/* Word i is `first` + `step` * i. */
static void expect_ramp(millrace_buffer buffer, uint32_t first, uint32_t step)
{
    uint32_t words[WORDS];
    OK(millrace_buffer_read(buffer, 0, words, BYTES));
    for (uint32_t i = 0; i < WORDS; i++)
        ck_assert_uint_eq(words[i], first + step * i);
}

TEST(a_cuda_kernel_between_two_launches_of_a_shader_runs_in_order)
{
    start(1);
    OK(millrace_graph_begin(f.stream)); /* so that all three share a command buffer */
    add(&f, f.stream, x, 10);
    launch_mix(f.stream, y, x, 100);
    add(&f, f.stream, y, 1000);
    OK(millrace_graph_launch(f.stream, end_graph(f.stream)));
    expect_ramp(y, 2 * 9 + 11 * 5 + 100 + 1000, 1);
    ck_assert_uint_ge(order_check("").on_one_queue, 2);
    fixture_close(&f);
}
END_TEST

TEST(streams_wait_for_each_others_cuda_kernels)
{
    start(3);
    millrace_stream second = new_stream(&f, "second"), third = new_stream(&f, "third");
    spy_gate(SPY_GATE_LAZY);
    launch_mix(f.stream, y, x, 0);
    launch_mix(second, z, y, 0); /* reads what the first wrote */
    add(&f, third, y, 7);        /* writes what the second read */
    expect_ramp(y, 23 + 7, 1);
    expect_ramp(z, 27 + 23 * 5, 6);
    order_report report = order_check("");
    ck_assert_uint_ge(report.across_queues + report.on_one_queue, 3);
    fixture_close(&f);
}
END_TEST

/* In the second round the description states no access for the pointer that is only read. */
TEST_REPEATED(a_shared_input_needs_a_barrier_only_if_it_may_be_written, 2)
{
    start(1);
    millrace_cuda_desc cuda = cuda_mix;
    millrace_cuda_parameter parameters[3];
    cuda.parameters = memcpy(parameters, cuda_mix.parameters, sizeof parameters);
    parameters[1].access = _i == 0 ? MILLRACE_ACCESS_READ : 0;
    OK(millrace_kernel_create(f.device, MILLRACE_DESC(millrace_kernel_desc, .cuda = &cuda), &mix));
    OK(millrace_graph_begin(f.stream));
    launch_mix(f.stream, y, x, 0);
    launch_mix(f.stream, z, x, 0);
    OK(millrace_graph_launch(f.stream, end_graph(f.stream)));
    OK(millrace_stream_synchronize(f.stream));
    const spy_command *first = spy_batch_at(0)->commands;
    while (first->kind != SPY_DISPATCH)
        first++;
    ck_assert_int_eq(first[1].kind, _i == 0 ? SPY_DISPATCH : SPY_BARRIER);
    fixture_close(&f);
}
END_TEST

TEST(a_graph_update_replaces_pointers_and_values)
{
    start(1);
    OK(millrace_graph_begin(f.stream));
    launch_mix(f.stream, y, x, 100);
    millrace_graph graph = end_graph(f.stream);
    OK(millrace_kernel_destroy(mix));
    OK(millrace_graph_launch(f.stream, graph));
    OK(millrace_graph_update(graph, MILLRACE_DESC(millrace_graph_update_desc,
                                                  .buffers = &(millrace_buffer_update){y, z},
                                                  .buffer_count = 1)));
    OK(millrace_graph_launch(f.stream, graph));
    OK(millrace_graph_update(
        graph, MILLRACE_DESC(millrace_graph_update_desc,
                             .pushes = &(millrace_push_update){0, &(uint32_t){7}, sizeof(uint32_t)},
                             .push_count = 1)));
    OK(millrace_graph_launch(f.stream, graph));
    expect_ramp(y, 18 + 5 + 100, 1);
    expect_ramp(z, (27 + 5 + 100) * 9 + 5 + 7, 10);
    fixture_close(&f);
}
END_TEST

TEST(warm_launches_and_prepared_launches_allocate_nothing)
{
    heap_watch();
    start(1);
    millrace_prepared prepared;
    const millrace_arg args[] = {millrace_whole(z), millrace_whole(x)};
    OK(millrace_prepared_create(
        f.device,
        MILLRACE_DESC(millrace_prepared_desc, .kernel = mix, .args = args, .arg_count = 2),
        &prepared));
    uint32_t first = 3, step = 0;
    for (uint32_t round = 0; round < 40; round++) {
        if (round == 20)
            heap_fail(UINT32_MAX, false);
        launch_mix(f.stream, y, x, round);
        OK(millrace_prepared_launch(f.stream, prepared, ONE_GROUP, &round, sizeof round));
        OK(millrace_stream_synchronize(f.stream));
        first = first * 9 + 5 + round;
        step = step * 9 + 1;
    }
    ck_assert_uint_eq(heap_counted_requests(), 0);
    expect_ramp(z, first, step);
    fixture_close(&f);
}
END_TEST

TEST(a_trace_and_a_profile_name_a_cuda_kernel)
{
    start(1);
    require_feature(&f, "timestamps");
    enter_folder();
    const millrace_profile *profile;
    OK(millrace_trace_begin("trace.json"));
    OK(millrace_profile_begin());
    for (int i = 0; i < 3; i++)
        launch_mix(f.stream, y, x, 0);
    OK(millrace_profile_end(&profile));
    OK(millrace_trace_end());
    ck_assert_uint_eq(profile->row_count, 1);
    ck_assert_str_eq(profile->rows[0]->kernel, "mix");
    ck_assert_uint_eq(profile->rows[0]->count, 3);
    millrace_profile_free(profile);
    static char trace[1 << 16];
    FILE *file = fopen("trace.json", "r");
    ck_assert(file && fread(trace, 1, sizeof trace - 1, file) > 0 && fclose(file) == 0);
    ck_assert_ptr_nonnull(strstr(trace, "\"mix\""));
    fixture_close(&f);
}
END_TEST

TEST(a_failed_submission_reaches_the_stream_that_reads_a_cuda_kernels_result)
{
    start(2);
    millrace_stream reader = new_stream(&f, "reader");
    spy_fail("vkQueueSubmit", 1, VK_ERROR_OUT_OF_DEVICE_MEMORY);
    launch_mix(f.stream, y, x, 0);
    launch_mix(reader, z, y, 0);
    FAILS(millrace_stream_synchronize(reader), MILLRACE_ERROR_SUBMIT, "out of device memory");
    FAILS(millrace_stream_synchronize(f.stream), MILLRACE_ERROR_SUBMIT, "out of device memory");
    EXPECT_WORDS(z, 3);
    fixture_close(&f);
}
END_TEST

TEST(bad_launches_of_a_cuda_kernel_are_refused)
{
    start(1);
    uint32_t amount = 0;
    millrace_arg args[] = {millrace_whole(y), millrace_whole(x)};
    FAILS(millrace_launch_indirect(f.stream, mix, z, 0, args, 2, &amount, sizeof amount),
          MILLRACE_ERROR_UNSUPPORTED, "\"mix\": it has CUDA code, which cannot be launched indir");
    FAILS(millrace_launch(f.stream, mix, ONE_GROUP, args, 1, &amount, sizeof amount),
          MILLRACE_ERROR_INVALID_ARGUMENT, "takes 2 arguments");
    FAILS(millrace_launch(f.stream, mix, ONE_GROUP, args, 2, NULL, 0),
          MILLRACE_ERROR_INVALID_ARGUMENT, "has 4 bytes, but 0 were given");
    args[1] = millrace_slice(x, 2, 4);
    FAILS(millrace_launch(f.stream, mix, ONE_GROUP, args, 2, &amount, sizeof amount),
          MILLRACE_ERROR_INVALID_ARGUMENT, "argument 1 (\"a\") starts at byte 2");
    args[1] = (millrace_arg){0};
    FAILS(millrace_launch(f.stream, mix, ONE_GROUP, args, 2, &amount, sizeof amount),
          MILLRACE_ERROR_INVALID_ARGUMENT, "argument 1 (\"a\")");
    EXPECT_WORDS(y, 2);
    fixture_close(&f);
}
END_TEST

/* tests/tools/test_cuda.py captures this, and replays it with whichever twin its device runs. */
TEST(a_twin_and_its_shader_give_the_same_result)
{
    static const char glsl[] =
        KERNEL_START "WORDS(0, to); readonly WORDS(1, a);\n"
                     "void main() { to[i] = to[i] * 9 + a[i] * 5 + amount + i; }";
    start(1);
    OK(millrace_kernel_create(
        f.device, MILLRACE_DESC(millrace_kernel_desc, .glsl = glsl, .cuda = &cuda_mix), &mix));
    launch_mix(f.stream, y, x, 100);
    mix = new_kernel(&f, "shader", glsl);
    launch_mix(f.stream, z, x, 100 - 9);
    expect_ramp(y, 123, 1);
    expect_ramp(z, 123, 1);
    fixture_close(&f);
}
END_TEST
