/* Real traces, parsed. */
#include "streams/core/device.h"
#include "streams/maintenance.h"
#include "tests/support/child.h"
#include "tests/support/fixture.h"
#include "tests/support/folder.h"
#include "tests/support/long_work.h"

#include <cjson/cJSON.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PATH "trace.json"
#define ROUNDING 1e-4 /* of microseconds that were written to three decimals */

static const cJSON *member(const cJSON *event, const char *key)
{
    const cJSON *detail = cJSON_GetObjectItem(cJSON_GetObjectItem(event, "args"), key);
    return detail ? detail : cJSON_GetObjectItem(event, key);
}

static const char *text(const cJSON *event, const char *key)
{
    const char *value = cJSON_GetStringValue(member(event, key));
    return value ? value : "";
}

static double number(const cJSON *event, const char *key)
{
    return member(event, key) ? cJSON_GetNumberValue(member(event, key)) : 0;
}

static double end_of(const cJSON *event)
{
    return number(event, "ts") + number(event, "dur");
}

static bool is(const cJSON *event, const char *category)
{
    return strcmp(text(event, "cat"), category) == 0;
}

static bool contains(const cJSON *outer, const cJSON *inner)
{
    return number(outer, "tid") == number(inner, "tid") &&
           number(outer, "ts") <= number(inner, "ts") && end_of(inner) <= end_of(outer) + ROUNDING;
}

/* Counts the events of a category whose `key` is `value`, and gives the last. */
static int find(const cJSON *trace, const char *category, const char *key, const char *value,
                const cJSON **last)
{
    int count = 0;
    for (const cJSON *event = trace->child; event; event = event->next) {
        if (!is(event, category) || strcmp(text(event, key), value) != 0)
            continue;
        count++;
        if (last)
            *last = event;
    }
    return count;
}

static const cJSON *only(const cJSON *trace, const char *category, const char *key,
                         const char *value)
{
    const cJSON *event = NULL;
    ck_assert_int_eq(find(trace, category, key, value, &event), 1);
    return event;
}

static cJSON *read_trace(FILE *file)
{
    ck_assert(file && fseek(file, 0, SEEK_END) == 0);
    size_t size = (size_t)ftell(file);
    char *contents = test_allocate(size + 1);
    ck_assert(fseek(file, 0, SEEK_SET) == 0 && fread(contents, 1, size, file) == size);
    ck_assert_int_eq(fclose(file), 0);
    cJSON *trace = cJSON_ParseWithOpts(contents, NULL, true);
    free(contents);
    ck_assert(cJSON_IsArray(trace));
    return trace;
}

static void begin(void)
{
    enter_folder();
    OK(millrace_trace_begin(PATH));
}

static cJSON *end(void)
{
    OK(millrace_trace_end());
    return read_trace(fopen(PATH, "r"));
}

static void expect_in_place(const cJSON *trace, const cJSON *event)
{
    bool in_batch = false, after_call = false, in_call = false, nests = true;
    for (const cJSON *other = trace->child; other; other = other->next) {
        in_batch |= is(other, "batch") && contains(other, event);
        in_call |= is(other, "call") && contains(other, event);
        after_call |= is(other, "call") && number(other, "call") == number(event, "call") &&
                      number(other, "ts") <= number(event, "ts");
        nests &= number(other, "tid") != number(event, "tid") || contains(other, event) ||
                 contains(event, other) || end_of(other) <= number(event, "ts") + ROUNDING ||
                 end_of(event) <= number(other, "ts") + ROUNDING;
    }
    ck_assert_msg(nests, "%s overlaps another event", text(event, "name"));
    if (is(event, "kernel") || is(event, "transfer") || is(event, "barrier"))
        ck_assert(in_batch && after_call);
    if (is(event, "wait"))
        ck_assert(in_call);
}

TEST_REPEATED(events_nest_and_device_work_lies_in_its_batch_between_its_call_and_the_wait, 3)
{
    static const char *const disabled[] = {NULL, "calibratedTimestamps", "timestamps"};
    if (disabled[_i])
        test_disable(disabled[_i]);
    fixture f = fixture_open();
    millrace_stream other = new_stream(&f, "other");
    millrace_buffer x = new_words(&f, "x", WORDS, 0), y = new_words(&f, "y", WORDS, 0);
    begin();
    for (int i = 0; i < 20; i++) {
        add(&f, f.stream, x, 1);
        add(&f, f.stream, x, 1);
        assign(&f, other, y, x);
    }
    OK(millrace_copy(other, x, 0, y, 0, BYTES));
    OK(millrace_device_synchronize(f.device));
    cJSON *trace = end();

    const cJSON *wait = only(trace, "call", "name", "millrace_device_synchronize");
    for (const cJSON *event = trace->child; event; event = event->next) {
        expect_in_place(trace, event);
        ck_assert(end_of(event) <= end_of(wait) + ROUNDING);
    }
    ck_assert_int_eq(find(trace, "call", "name", "millrace_launch", NULL), 60);
    ck_assert_int_eq(find(trace, "kernel", "name", "add", NULL), 40);
    ck_assert_int_eq(find(trace, "kernel", "name", "assign", NULL), 20);
    const cJSON *copy = only(trace, "transfer", "name", "copy");
    ck_assert(number(copy, "bytes") == BYTES);
    ck_assert(number(copy, "tid") == number(only(trace, "", "name", "other"), "tid"));
    const char *clock = has_feature(&f, "timestamps") ? "device" : "host";
    ck_assert_int_ge(find(trace, "batch", "clock", clock, NULL), 40);
    cJSON_Delete(trace);
    fixture_close(&f);
}
END_TEST

/* It could end a batch between any two commands. */
static void stop_maintenance(const fixture *f)
{
    device *d = (device *)handle_find(&device_table, f->device.id);
    maintenance_finish(d);
    d->maintenance = NULL;
}

static void *open_gate_for_sleeper(void *unused)
{
    spy_gate_await_sleeper();
    spy_gate(SPY_GATE_OPEN);
    return unused;
}

TEST(barriers_and_waits_name_the_buffer_that_caused_them)
{
    fixture f = fixture_open_recorded(2);
    millrace_stream other = new_stream(&f, "other");
    millrace_buffer x = new_words(&f, "x", WORDS, 1), y = new_words(&f, "y", WORDS, 0);
    millrace_buffer z = new_words(&f, "z", WORDS, 0), w = new_words(&f, "w", WORDS, 0);
    stop_maintenance(&f);
    begin();
    spy_gate(SPY_GATE_CLOSED);
    add(&f, f.stream, w, 1);
    OK(millrace_stream_flush(f.stream));
    assign(&f, f.stream, y, x);
    assign(&f, f.stream, z, y);
    pthread_t opener = start_thread(open_gate_for_sleeper, NULL);
    add(&f, other, w, 1);
    EXPECT_WORDS(w, 2);
    join_thread(opener);
    cJSON *trace = end();

    ck_assert_str_eq(text(only(trace, "barrier", "name", "barrier"), "buffer"), "y");
    ck_assert_str_eq(text(only(trace, "order", "stream", "default"), "buffer"), "w");
    ck_assert_int_ge(find(trace, "wait", "buffer", "w", NULL), 1);
    cJSON_Delete(trace);
    fixture_close(&f);
}
END_TEST

TEST(a_label_stays_text_whatever_its_bytes)
{
    fixture f = fixture_open();
    millrace_buffer x =
        new_words(&f, "\"},\\\n\x01 \xc3\xa9 \xff\xc0\x80 \xed\xa0\x80\xe2", WORDS, 0);
    begin();
    OK(millrace_fill(f.stream, x, 0, BYTES, "abcd", 4));
    cJSON *trace = end();
    ck_assert_str_eq(text(only(trace, "transfer", "name", "fill"), "buffer"),
                     "\"},\\\n\x01 \u00e9 \ufffd\ufffd\ufffd \ufffd\ufffd\ufffd\ufffd");
    cJSON_Delete(trace);
    fixture_close(&f);
}
END_TEST

TEST(a_replay_shows_every_kernel)
{
    fixture f = fixture_open();
    millrace_stream s = new_stream(&f, "replays");
    millrace_buffer x = new_words(&f, "x", WORDS, 0);
    OK(millrace_graph_begin(s));
    add(&f, s, x, 1);
    add(&f, s, x, 1);
    millrace_graph graph = end_graph(s);
    begin();
    OK(millrace_graph_launch(s, graph));
    cJSON *trace = end();
    ck_assert_int_eq(find(trace, "kernel", "name", "add", NULL), 2);
    EXPECT_WORDS(x, 2);
    cJSON_Delete(trace);
    fixture_close(&f);
}
END_TEST

TEST(a_batch_ends_before_its_stamps_do_and_leaves_one_for_a_timed_event)
{
    const int fullest = GPU_MOST_TIMESTAMPS - 2, count = 2 * fullest;
    fixture f = fixture_open();
    require_feature(&f, "timestamps");
    millrace_stream s;
    millrace_event timed;
    OK(millrace_stream_create(
        f.device, MILLRACE_DESC(millrace_stream_desc, .slot_count = 4, .batch_cap = 65536), &s));
    OK(millrace_event_create(
        f.device, MILLRACE_DESC(millrace_event_desc, .flags = MILLRACE_EVENT_TIMED), &timed));
    millrace_buffer x = new_words(&f, "x", WORDS, 0);
    /* With no maintenance thread and a busy device, only the first batch goes early. */
    stop_maintenance(&f);
    spy_gate(SPY_GATE_LAZY);
    begin();
    for (int i = 0; i < count; i++)
        OK(millrace_fill(s, x, 0, BYTES, "abcd", 4));
    OK(millrace_event_record(timed, s));
    cJSON *trace = end();
    const cJSON *last = NULL;
    ck_assert_int_eq(find(trace, "transfer", "name", "fill", NULL), count);
    ck_assert_int_eq(find(trace, "batch", "name", "batch", &last), 3);
    ck_assert(number(last, "commands") == fullest - 1);
    cJSON_Delete(trace);
    fixture_close(&f);
}
END_TEST

TEST(a_profile_gives_the_time_to_the_kernel_that_took_it)
{
    fixture f = fixture_open();
    require_feature(&f, "timestamps");
    millrace_buffer x = new_words(&f, "x", WORDS, 0);
    workload size = size_long_work(&f, x, 100);
    millrace_kernel slow = new_kernel(&f, "slow", long_source);
    const millrace_profile *profile;
    add(&f, f.stream, x, 1);
    OK(millrace_stream_synchronize(f.stream));
    OK(millrace_profile_begin());
    FAILS(millrace_profile_begin(), MILLRACE_ERROR_INVALID_ARGUMENT, "is running");
    add(&f, f.stream, x, 1);
    launch_long(f.stream, slow, x, size);
    add(&f, f.stream, x, 1);
    OK(millrace_profile_end(&profile));

    ck_assert_uint_eq(profile->row_count, 2);
    ck_assert_str_eq(profile->rows[0]->kernel, "slow");
    ck_assert_uint_eq(profile->rows[0]->count, 1);
    ck_assert_uint_eq(profile->rows[1]->count, 2);
    ck_assert_uint_eq(profile->total_ns, profile->rows[0]->total_ns + profile->rows[1]->total_ns);
    millrace_profile_free(profile);
    FAILS(millrace_profile_end(&profile), MILLRACE_ERROR_INVALID_ARGUMENT, "no profile");
    fixture_close(&f);
}
END_TEST

static int count_calls_so_far(const char *name)
{
    char text[4096] = "";
    FILE *file = fopen(PATH, "r");
    ck_assert(file && fread(text, 1, sizeof text - 1, file) > 0 && fclose(file) == 0);
    cJSON *trace = cJSON_Parse(text); /* NULL in the middle of a write */
    int count = trace ? find(trace, "call", "name", name, NULL) : -1;
    cJSON_Delete(trace);
    return count;
}

TEST(a_running_trace_is_whole_and_catches_up_with_no_further_call)
{
    fixture f = fixture_open();
    begin();
    ck_assert_int_eq(count_calls_so_far("millrace_stream_flush"), 0);
    for (int calls = 1; calls <= 2; calls++) {
        OK(millrace_stream_flush(f.stream));
        while (count_calls_so_far("millrace_stream_flush") != calls)
            usleep(5000);
    }
    cJSON_Delete(end());
    fixture_close(&f);
}
END_TEST

TEST(a_full_disk_is_an_error_that_harms_neither_the_work_nor_the_next_trace)
{
    if (access("/dev/full", W_OK) != 0)
        test_skip("the system has no /dev/full");
    fixture f = fixture_open();
    millrace_buffer x = new_words(&f, "x", WORDS, 0);
    FAILS(millrace_trace_end(), MILLRACE_ERROR_INVALID_ARGUMENT, "no trace");
    FAILS(millrace_trace_begin("/dev/null/trace"), MILLRACE_ERROR_IO, "/dev/null/trace");
    OK(millrace_trace_begin("/dev/full"));
    FAILS(millrace_trace_begin("/dev/null"), MILLRACE_ERROR_INVALID_ARGUMENT, "/dev/full");
    for (int i = 0; i < 400; i++)
        add(&f, f.stream, x, 1);
    FAILS(millrace_trace_end(), MILLRACE_ERROR_IO, "No space left");
    EXPECT_WORDS(x, 400);
    begin();
    add(&f, f.stream, x, 1);
    fixture_close(&f);
    cJSON *trace = end();
    only(trace, "kernel", "name", "add");
    cJSON_Delete(trace);
}
END_TEST

static void leave_work_queued(int skips_validation)
{
    if (skips_validation)
        spy_skip_validation();
    fixture f = fixture_open();
    millrace_buffer x = new_words(&f, "x", WORDS, 0);
    for (int i = 0; i < 10; i++)
        add(&f, f.stream, x, 1);
}

TEST_REPEATED(the_environment_traces_a_program_that_exits_with_work_queued, 2)
{
    enter_folder();
    setenv("MILLRACE_TRACE", PATH, 1);
    FILE *kept = fopen(PATH, "w+"); /* a forked child removes the folder */
    ck_assert(child_succeeds(child_start(leave_work_queued, _i)));
    cJSON *trace = read_trace(kept);
    only(trace, "call", "name", "millrace_device_open");
    ck_assert_int_eq(find(trace, "kernel", "name", "add", NULL), 10);
    cJSON_Delete(trace);
}
END_TEST
