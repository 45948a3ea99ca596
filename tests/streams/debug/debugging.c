/* The listing, the log callback, labels for tools, and what a lost device tells. */
#include "tests/support/fixture.h"
#include "tests/support/spy_tools.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

static char seen[16384];

#define EXPECT_SEEN(part) ck_assert_msg(strstr(seen, part), "no \"%s\" in %.1500s", part, seen)
#define EXPECT_UNSEEN(part) ck_assert_msg(!strstr(seen, part), "\"%s\" in %.1500s", part, seen)

static void note_item(const millrace_item *item, void *unused)
{
    (void)unused;
    if (item->state == MILLRACE_ITEM_LIVE)
        text_append(seen, sizeof seen, "%s %s %" PRIu64 ";", item->kind, item->label, item->size);
    else
        text_append(seen, sizeof seen, "%s: %s %s x%" PRIu64 " on %s;",
                    item->state == MILLRACE_ITEM_QUEUED ? "queued" : "in flight", item->kind,
                    item->label, item->count, item->stream);
}

static void list(const fixture *f)
{
    *seen = '\0';
    OK(millrace_device_list(f->device, note_item, NULL));
}

static void note_message(const millrace_log_message *message, void *unused)
{
    (void)unused;
    text_append(seen, sizeof seen, "%u/%u %s%s;", message->level, message->source,
                message->kernel ? message->kernel : "", message->text);
}

static void make_one_of_each(const fixture *f)
{
    millrace_buffer data = new_words(f, "data", WORDS, 0);
    millrace_stream side = new_stream(f, "side");
    OK(millrace_event_create(f->device, MILLRACE_DESC(millrace_event_desc, .label = "mark"),
                             &(millrace_event){0}));
    OK(millrace_sampler_create(f->device, MILLRACE_DESC(millrace_sampler_desc, .label = "near"),
                               &(millrace_sampler){0}));
    OK(millrace_image_create(f->device,
                             MILLRACE_DESC(millrace_image_desc, .label = "tile",
                                           .format = MILLRACE_FORMAT_R32F, .width = 4, .height = 2),
                             &(millrace_image){0}));
    OK(millrace_prepared_create(
        f->device,
        MILLRACE_DESC(millrace_prepared_desc, .label = "bound", .kernel = f->add,
                      .args = &(millrace_arg){.buffer = data, .size = BYTES}, .arg_count = 1),
        &(millrace_prepared){0}));
    OK(millrace_graph_begin(side));
    add(f, side, data, 1);
    end_graph(side);
}

TEST(a_listing_has_every_kind_of_live_object_of_its_device_alone)
{
    fixture f = fixture_open(), other = fixture_open();
    make_one_of_each(&f);
    new_words(&other, "foreign", WORDS, 0);
    OK(millrace_buffer_destroy(new_words(&f, "gone", WORDS, 0)));
    OK(millrace_device_synchronize(f.device));
    list(&f);
    const char *wanted[] = {
        "stream default 0;", "stream side 0;",           "buffer data 256;", "image tile 32;",
        "kernel add 0;",     "prepared launch bound 0;", "graph ",           "event mark 0;",
        "sampler near 0;"};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        EXPECT_SEEN(wanted[i]);
    const char *unwanted[] = {"foreign", "gone", "host", " on "};
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        EXPECT_UNSEEN(unwanted[i]);
    OK(millrace_device_close(other.device));
    FAILS(millrace_device_list(other.device, note_item, NULL), MILLRACE_ERROR_DESTROYED, "closed");
    FAILS(millrace_device_list(f.device, NULL, NULL), MILLRACE_ERROR_INVALID_ARGUMENT, "callback");
    fixture_close(&f);
}
END_TEST

TEST_REPEATED(a_hung_or_lost_device_lists_its_pending_commands, 2)
{
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    millrace_stream side = new_stream(&f, "side");
    OK(millrace_graph_begin(side));
    for (int i = 0; i < 3; i++)
        add(&f, side, data, 1);
    millrace_graph graph = end_graph(side);
    spy_gate(SPY_GATE_CLOSED);
    OK(millrace_graph_launch(side, graph));
    OK(millrace_fill(f.stream, data, 0, BYTES, "abcd", 4));
    OK(millrace_stream_flush(f.stream));
    if (_i == 1) {
        spy_lose_device();
        FAILS(millrace_device_synchronize(f.device), MILLRACE_ERROR_DEVICE_LOST, NULL);
    }
    list(&f);
    EXPECT_SEEN("in flight: launch add x3 on side;in flight: replay  x1 on side;");
    EXPECT_SEEN("in flight: transfer  x1 on default;");
    EXPECT_SEEN("buffer data 256;");
    spy_gate(SPY_GATE_OPEN);
    ck_assert_int_eq(millrace_device_close(f.device),
                     _i ? MILLRACE_ERROR_DEVICE_LOST : MILLRACE_OK);
}
END_TEST

static atomic_bool churned;

static void *churn(void *argument)
{
    const fixture *f = argument;
    for (int i = 0; i < 200; i++) {
        millrace_stream stream = new_stream(f, i % 2 ? "aaaaaaaa" : "bbbb");
        millrace_buffer data = new_words(f, i % 2 ? "aaaaaaaa" : "bbbb", WORDS, 0);
        add(f, stream, data, 1);
        OK(millrace_event_destroy(new_event(f)));
        OK(millrace_buffer_destroy(data));
        OK(millrace_stream_destroy(stream));
    }
    churned = true;
    return NULL;
}

static void check_label(const millrace_item *item, void *unused)
{
    (void)unused;
    if (strcmp(item->kind, "buffer") == 0 && strcmp(item->label, "aaaaaaaa") != 0 &&
        strcmp(item->label, "bbbb") != 0)
        ck_abort_msg("a buffer is listed as \"%s\"", item->label);
}

TEST(a_listing_is_sound_while_another_thread_creates_and_destroys)
{
    fixture f = fixture_open();
    pthread_t thread = start_thread(churn, &f);
    for (; !churned; sched_yield()) {
        if (millrace_device_list(f.device, check_label, NULL) > MILLRACE_NOT_READY)
            ck_abort_msg("%s", millrace_last_error());
    }
    join_thread(thread);
    fixture_close(&f);
}
END_TEST

TEST(leaks_of_every_kind_go_to_the_callback_and_not_to_standard_error)
{
    OK(millrace_log_set_callback(MILLRACE_LOG_ERROR, note_message, NULL));
    fixture f = fixture_open_with(
        MILLRACE_DESC(millrace_device_desc, .flags = MILLRACE_DEVICE_REPORT_LEAKS));
    make_one_of_each(&f);
    capture_start();
    fixture_close(&f);
    const char *errors = capture_end();
    ck_assert_str_eq(errors, "");
    OK(millrace_log_flush());
    const char *wanted[] = {"2/1 stream \"side\" was never destroyed;",
                            "buffer \"data\"",
                            "image \"tile\"",
                            "kernel \"add\"",
                            "prepared launch \"bound\"",
                            "graph \"",
                            "event \"mark\"",
                            "sampler \"near\""};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        EXPECT_SEEN(wanted[i]);
    EXPECT_UNSEEN("opened");
}
END_TEST

TEST(the_callback_gets_its_levels_in_order_and_nothing_once_it_is_replaced)
{
    FAILS(millrace_log_set_callback(5, note_message, NULL), MILLRACE_ERROR_INVALID_ARGUMENT, "5");
    OK(millrace_log_set_callback(MILLRACE_LOG_WARN, note_message, NULL));
    log_line(LOG_WARN, "a%d", 1);
    log_line(LOG_INFO, "b");
    log_line(LOG_ERROR, "c");
    log_kernel_output("k", "=1\n=2\n");
    OK(millrace_log_set_callback(0, NULL, NULL));
    log_line(LOG_ERROR, "d");
    ck_assert_str_eq(seen, "2/0 a1;1/0 c;3/3 k=1;3/3 k=2;");
}
END_TEST

static void use_the_stream(const millrace_log_message *message, void *context)
{
    const fixture *f = context;
    note_message(message, NULL);
    OK(millrace_stream_flush(f->stream));
    OK(millrace_log_flush());
    OK(millrace_log_set_callback(0, NULL, NULL));
}

static atomic_int stage;

static void await_stage(int wanted)
{
    while (stage < wanted)
        sched_yield();
}

static void close_from_the_log(const millrace_log_message *message, void *context)
{
    (void)message;
    await_stage(1);
    fixture_close(context);
}

static void flush_from_a_completion(const millrace_completion *completion, void *unused)
{
    (void)completion, (void)unused;
    log_line(LOG_ERROR, "close now");
    stage = 1;
    OK(millrace_log_flush());
    stage = 2;
}

TEST(the_log_callback_may_close_a_device_whose_completion_callback_waits_for_the_log)
{
    fixture f = fixture_open();
    OK(millrace_log_set_callback(MILLRACE_LOG_ERROR, close_from_the_log, &f));
    OK(millrace_stream_notify(f.stream, flush_from_a_completion, NULL));
    await_stage(2);
    FAILS(millrace_device_synchronize(f.device), MILLRACE_ERROR_DESTROYED, "closed");
}
END_TEST

TEST(the_callback_may_use_the_stream_whose_lock_its_message_arose_under)
{
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    OK(millrace_log_set_callback(MILLRACE_LOG_ERROR, use_the_stream, &f));
    spy_fail("vkQueueSubmit", 1, VK_ERROR_OUT_OF_DEVICE_MEMORY);
    add(&f, f.stream, data, 1);
    FAILS(millrace_stream_synchronize(f.stream), MILLRACE_ERROR_SUBMIT, NULL);
    OK(millrace_log_flush());
    EXPECT_SEEN("1/0 submitting stream \"default\" failed");
    fixture_close(&f);
}
END_TEST

static pthread_mutex_t stall = PTHREAD_MUTEX_INITIALIZER;

static void count_lines(const millrace_log_message *message, void *context)
{
    size_t *delivered_and_dropped = context;
    pthread_mutex_lock(&stall);
    bool dropped = message->level == MILLRACE_LOG_WARN;
    delivered_and_dropped[dropped] += dropped ? strtoul(message->text, NULL, 10) : 1;
    pthread_mutex_unlock(&stall);
}

TEST(lines_that_a_stuck_callback_has_no_room_for_are_counted)
{
    size_t counts[2] = {0};
    OK(millrace_log_set_callback(MILLRACE_LOG_INFO, count_lines, counts));
    pthread_mutex_lock(&stall);
    for (int i = 0; i < 5000; i++)
        log_line(LOG_INFO, "%4000d", i);
    pthread_mutex_unlock(&stall);
    OK(millrace_log_flush());
    ck_assert_uint_gt(counts[1], 0);
    ck_assert_uint_eq(counts[0] + counts[1], 5000);
}
END_TEST

TEST_REPEATED(names_and_labels_are_given_only_when_something_listens, 4)
{
    enum {
        VALIDATION,
        DEBUGGER,
        REQUEST,
        NOTHING
    };
    test_disable("robustBufferAccess2");
    setenv("MILLRACE_VALIDATE", _i == VALIDATION ? "1" : "0", 1);
    setenv("MILLRACE_LABELS", _i == REQUEST ? "1" : "0", 1);
    spy_fake_tool(_i == DEBUGGER ? VK_TOOL_PURPOSE_DEBUG_MARKERS_BIT_EXT
                                 : VK_TOOL_PURPOSE_PROFILING_BIT);
    fixture f = fixture_open();
    if (_i == VALIDATION)
        spy_require_validation();
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    add(&f, new_stream(&f, "side"), data, 1);
    EXPECT_WORDS(data, 1);
    fixture_close(&f);
    text_append(seen, sizeof seen, "%s", spy_labels());
    if (_i == NOTHING) {
        ck_assert_str_eq(seen, "");
    } else {
        EXPECT_SEEN("<add>");
        EXPECT_SEEN("<data>");
        /* Whether the layer gets labels depends on its version. */
        EXPECT_SEEN(_i == VALIDATION ? "<side>" : "<side>[add]");
    }
}
END_TEST

TEST_REPEATED(a_lost_device_gives_the_drivers_account_unless_that_is_disabled, 2)
{
    if (_i)
        test_disable("deviceFault");
    spy_skip_validation();
    spy_fake_device_fault();
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    spy_fail("vkQueueSubmit", 1, VK_ERROR_DEVICE_LOST);
    millrace_status launched =
        launch_on(f.stream, f.add, (millrace_arg){.buffer = data, .size = BYTES}, 1);
    ck_assert(launched == MILLRACE_OK || launched == MILLRACE_ERROR_DEVICE_LOST);
    FAILS(millrace_device_close(f.device), MILLRACE_ERROR_DEVICE_LOST,
          _i ? "); in flight on stream \"default\": add"
             : "); the driver says: page fault; invalid write at 0x7654000 to 0x7654fff; unit 3 "
               "(code 0x1f, data 0xabc); in flight on stream \"default\": add");
}
END_TEST
