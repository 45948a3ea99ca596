/* Destroying, closing, exiting and forking with work in flight. */
#include "tests/support/child.h"
#include "tests/support/fixture.h"
#include "tests/support/order.h"

#include <stdlib.h>
#include <unistd.h>

TEST(destroy_does_not_wait_and_the_work_still_runs)
{
    fixture f = fixture_open_recorded(4);
    millrace_buffer result = new_words(&f, "result", WORDS, 0);
    millrace_buffer input = new_words(&f, "input", WORDS, 5);
    millrace_stream stream = new_stream(&f, "short-lived");
    long pipelines = spy_live(VK_OBJECT_TYPE_PIPELINE);
    spy_gate(SPY_GATE_CLOSED);
    add(&f, stream, input, 1);
    assign(&f, stream, result, input);
    OK(millrace_kernel_destroy(f.add));
    OK(millrace_kernel_destroy(f.assign));
    OK(millrace_buffer_destroy(input));
    OK(millrace_stream_destroy(stream));
    spy_gate_await_held(2);
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_PIPELINE), pipelines);

    spy_gate(SPY_GATE_LAZY);
    millrace_buffer heir = new_words(&f, "heir", WORDS, 99);
    EXPECT_WORDS(result, 6);
    EXPECT_WORDS(heir, 99);
    order_check("reused memory");
    fixture_close(&f);
}
END_TEST

TEST(destroyed_objects_are_freed_with_no_further_call)
{
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    long pipelines = spy_live(VK_OBJECT_TYPE_PIPELINE);
    spy_gate(SPY_GATE_CLOSED);
    add(&f, f.stream, data, 1);
    OK(millrace_kernel_destroy(f.add));
    spy_gate(SPY_GATE_OPEN);
    await_live(VK_OBJECT_TYPE_PIPELINE, pipelines - 1);
    EXPECT_WORDS(data, 1);
    fixture_close(&f);
}
END_TEST

TEST(short_lived_streams_and_events_leave_no_objects_behind)
{
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    for (int i = 0; i < 500; i++) {
        millrace_stream stream = new_stream(&f, NULL);
        millrace_event event = new_event(&f);
        add(&f, stream, data, 1);
        OK(millrace_event_record(event, stream));
        OK(millrace_stream_destroy(stream));
        OK(millrace_event_wait(event, MILLRACE_FOREVER));
        OK(millrace_event_destroy(event));
    }
    EXPECT_WORDS(data, 500);
    await_live(VK_OBJECT_TYPE_UNKNOWN, 200);
    fixture_close(&f);
}
END_TEST

TEST(close_finishes_the_work_and_frees_all_that_the_device_owns)
{
    fixture f = fixture_open_recorded(4);
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    millrace_stream stream = new_stream(&f, "busy");
    uint32_t words[WORDS] = {0};
    spy_gate(SPY_GATE_LAZY);
    for (int i = 0; i < 10; i++)
        add(&f, i % 2 ? stream : f.stream, data, 1);
    OK(millrace_download(stream, data, 0, words, sizeof words));
    OK(millrace_event_record(new_event(&f), stream));
    capture_start();
    OK(millrace_device_close(f.device));
    const char *printed = capture_end();
    ck_assert_str_eq(printed, "");
    EXPECT_ARRAY(words, WORDS, 10);
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_UNKNOWN), 0);
    ck_assert_uint_eq(spy_live_bytes(), 0);
}
END_TEST

TEST(close_lists_leaks_by_label_on_request)
{
    fixture f = fixture_open_with(
        MILLRACE_DESC(millrace_device_desc, .flags = MILLRACE_DEVICE_REPORT_LEAKS));
    char label[] = "leaked buffer";
    new_words(&f, label, WORDS, 0);
    label[0] = '?';
    new_stream(&f, "leaked stream");
    OK(millrace_event_create(f.device, MILLRACE_DESC(millrace_event_desc, .label = "leaked event"),
                             &(millrace_event){0}));
    OK(millrace_buffer_destroy(new_words(&f, "tidy buffer", WORDS, 0)));
    OK(millrace_stream_destroy(new_stream(&f, "tidy stream")));
    capture_start();
    fixture_close(&f);
    const char *report = capture_end();
    const char *leaks[] = {"leaked buffer", "leaked stream", "leaked event", "assign"};
    for (size_t i = 0; i < COUNT_OF(leaks); i++)
        ck_assert_msg(strstr(report, leaks[i]), "\"%s\" lacks %s", report, leaks[i]);
    ck_assert_ptr_null(strstr(report, "tidy"));
}
END_TEST

TEST(a_tidy_program_has_no_leaks_to_report)
{
    fixture f = fixture_open_with(
        MILLRACE_DESC(millrace_device_desc, .flags = MILLRACE_DEVICE_REPORT_LEAKS));
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    OK(millrace_fill(f.stream, data, 1, 100, "abc", 3));
    OK(millrace_buffer_destroy(data));
    OK(millrace_kernel_destroy(f.add));
    OK(millrace_kernel_destroy(f.assign));
    capture_start();
    fixture_close(&f);
    const char *report = capture_end();
    ck_assert_str_eq(report, "");
}
END_TEST

static void leave_work_in_flight(int launches)
{
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    millrace_stream stream = new_stream(&f, "busy");
    for (int i = 0; i < launches; i++)
        add(&f, stream, data, 1);
    OK(millrace_kernel_destroy(f.add));
}

TEST_REPEATED(a_program_may_exit_with_work_in_flight_and_nothing_closed, 4)
{
    capture_start();
    ck_assert(child_succeeds(child_start(leave_work_in_flight, 2 + _i * 200)));
    const char *printed = capture_end();
    ck_assert_str_eq(printed, "");
}
END_TEST

TEST(a_call_in_a_forked_child_fails_and_says_why)
{
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    spy_gate(SPY_GATE_CLOSED);
    add(&f, f.stream, data, 1);
    pid_t child = fork();
    if (child == 0) {
        const millrace_status refused = MILLRACE_ERROR_UNSUPPORTED;
        uint32_t word;
        FAILS(launch_on(f.stream, f.add, millrace_whole(data), 1), refused, "fork");
        FAILS(millrace_stream_synchronize(f.stream), refused, "fork");
        FAILS(millrace_buffer_read(data, 0, &word, sizeof word), refused, "fork");
        FAILS(millrace_buffer_destroy(data), refused, "fork");
        FAILS(millrace_adapter_count(&word), refused, "fork");
        FAILS(millrace_device_open(NULL, &(millrace_device){0}), refused, "fork");
        FAILS(millrace_device_close(f.device), refused, "fork");
        _exit(EXIT_SUCCESS);
    }
    ck_assert(child_succeeds(child));
    spy_gate(SPY_GATE_OPEN);
    EXPECT_WORDS(data, 1);
    fixture_close(&f);
}
END_TEST
