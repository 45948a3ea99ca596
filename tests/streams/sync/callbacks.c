/* Completion callbacks, on the library's threads and through an inbox. */
#include "tests/support/child.h"
#include "tests/support/fixture.h"

#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

typedef struct witness {
    atomic_int calls;
    int turn; /* among all witnesses, from 1 */
    millrace_status status;
    millrace_stream stream;
    char message[512];
    pthread_t thread;
} witness;

static fixture f;
static millrace_buffer data;
static millrace_inbox inbox;
static atomic_int turns;
static sem_t go_on;

static void start(void)
{
    f = fixture_open();
    data = new_words(&f, "data", WORDS, 0);
    OK(millrace_inbox_create(&inbox));
    sem_init(&go_on, 0, 0);
}

static void note(const millrace_completion *completion, void *context)
{
    witness *w = context;
    w->turn = ++turns;
    w->status = completion->status;
    w->stream = completion->stream;
    w->thread = pthread_self();
    snprintf(w->message, sizeof w->message, "%s", completion->message);
    w->calls++;
}

static void note_and_block(const millrace_completion *completion, void *context)
{
    note(completion, context);
    sem_wait(&go_on);
}

static void await_call(const witness *w)
{
    while (w->calls == 0)
        usleep(100);
}

static millrace_inbox_info describe(void)
{
    millrace_inbox_info info = {.struct_size = sizeof info};
    OK(millrace_inbox_describe(inbox, &info));
    return info;
}

static bool is_readable(int milliseconds)
{
    return poll(&(struct pollfd){(int)describe().descriptor, POLLIN, 0}, 1, milliseconds) == 1;
}

TEST(callbacks_run_once_in_order_after_their_work_and_its_downloads)
{
    uint32_t words[2][WORDS] = {0};
    witness seen[2] = {0};
    start();
    spy_gate(SPY_GATE_CLOSED);
    for (int i = 0; i < 2; i++) {
        add(&f, f.stream, data, 5);
        OK(millrace_download(f.stream, data, 0, words[i], BYTES));
        OK(millrace_stream_notify(f.stream, note, &seen[i]));
        if (i == 0) {
            spy_gate_await_sleeper();
            ck_assert_int_eq(turns, 0);
            spy_gate(SPY_GATE_OPEN);
        }
    }
    await_call(&seen[1]);
    for (int i = 0; i < 2; i++) {
        EXPECT_ARRAY(words[i], WORDS, 5 + 5 * i);
        ck_assert(seen[i].turn == i + 1 && seen[i].stream.id == f.stream.id);
        ck_assert(seen[i].status == MILLRACE_OK && !*seen[i].message);
        ck_assert(!pthread_equal(seen[i].thread, pthread_self()));
    }
    fixture_close(&f);
    ck_assert_int_eq(turns, 2);
}
END_TEST

static void count_polls(const millrace_completion *completion, void *context)
{
    ck_assert_uint_le(spy_poll_count(), 2 * spy_sleep_count() + 2);
    note(completion, context);
}

TEST(the_thread_sleeps_even_for_a_stream_whose_waits_poll)
{
    millrace_stream polled;
    witness seen = {0};
    start();
    OK(millrace_stream_create(
        f.device, MILLRACE_DESC(millrace_stream_desc, .wait_policy = MILLRACE_WAIT_POLL), &polled));
    spy_gate(SPY_GATE_CLOSED);
    add(&f, polled, data, 1);
    OK(millrace_stream_notify(polled, count_polls, &seen));
    spy_gate_await_sleeper();
    spy_gate(SPY_GATE_OPEN);
    await_call(&seen);
    fixture_close(&f);
}
END_TEST

TEST(neither_a_slow_stream_nor_a_slow_callback_delays_another_streams)
{
    witness blocked = {0}, late = {0}, prompt = {0};
    start();
    millrace_stream slow = new_stream(&f, "slow"), gone = new_stream(&f, "gone");
    OK(millrace_stream_notify(gone, note_and_block, &blocked));
    OK(millrace_stream_destroy(gone));
    await_call(&blocked);
    spy_gate(SPY_GATE_CLOSED);
    add(&f, slow, data, 1);
    OK(millrace_stream_notify(slow, note, &late));
    OK(millrace_stream_notify(new_stream(&f, "in the place of gone"), note, &prompt));
    await_call(&prompt);
    ck_assert_int_eq(late.calls, 0);
    sem_post(&go_on);
    fixture_close(&f);
    ck_assert(late.calls == 1 && late.status == MILLRACE_OK);
}
END_TEST

TEST(a_deferred_failure_reaches_its_callback_even_if_a_wait_has_cleared_it)
{
    witness before = {0}, failed = {0}, after = {0};
    start();
    OK(millrace_stream_notify(f.stream, note_and_block, &before));
    spy_fail("vkQueueSubmit", 1, VK_ERROR_OUT_OF_DEVICE_MEMORY);
    add(&f, f.stream, data, 1);
    OK(millrace_stream_notify(f.stream, note, &failed));
    FAILS(millrace_stream_synchronize(f.stream), MILLRACE_ERROR_SUBMIT, "add");
    OK(millrace_stream_notify(f.stream, note, &after));
    sem_post(&go_on);
    fixture_close(&f);
    ck_assert(before.status == MILLRACE_OK && after.calls == 1 && after.status == MILLRACE_OK);
    ck_assert_int_eq(failed.status, MILLRACE_ERROR_SUBMIT);
    ck_assert_ptr_nonnull(strstr(failed.message, "out of device memory"));
}
END_TEST

TEST(a_lost_device_reaches_pending_callbacks_and_refuses_new_ones)
{
    witness seen = {0};
    start();
    spy_gate(SPY_GATE_CLOSED);
    add(&f, f.stream, data, 1);
    OK(millrace_stream_notify(f.stream, note, &seen));
    spy_lose_device();
    await_call(&seen);
    ck_assert_int_eq(seen.status, MILLRACE_ERROR_DEVICE_LOST);
    ck_assert_ptr_nonnull(strstr(seen.message, "in flight on stream \"default\": add"));
    FAILS(millrace_stream_notify(f.stream, note, &seen), MILLRACE_ERROR_DEVICE_LOST, "lost");
    spy_gate(SPY_GATE_OPEN);
    FAILS(millrace_device_close(f.device), MILLRACE_ERROR_DEVICE_LOST, "lost");
    ck_assert_int_eq(seen.calls, 1);
}
END_TEST

static void use_and_close(const millrace_completion *completion, void *context)
{
    sem_wait(&go_on);
    add(&f, completion->stream, data, 3);
    EXPECT_WORDS(data, 3);
    OK(millrace_stream_notify(completion->stream, note, context));
    fixture_close(&f);
}

TEST(a_callback_may_use_and_close_its_device_with_others_behind_it)
{
    witness next = {0}, last = {0};
    start();
    OK(millrace_stream_notify(f.stream, use_and_close, &last));
    OK(millrace_stream_notify(f.stream, note, &next));
    sem_post(&go_on);
    await_call(&last);
    ck_assert(next.turn == 1 && next.status == MILLRACE_OK && last.status == MILLRACE_OK);
}
END_TEST

TEST(a_refused_callback_is_not_pending_and_never_runs)
{
    const millrace_status invalid = MILLRACE_ERROR_INVALID_ARGUMENT;
    witness seen = {0};
    start();
    FAILS(millrace_stream_notify(f.stream, NULL, NULL), invalid, "callback");
    FAILS(millrace_stream_notify_inbox(f.stream, inbox, NULL, NULL), invalid, "callback");
    FAILS(millrace_stream_notify_inbox(f.stream, (millrace_inbox){0}, note, &seen), invalid,
          "inbox handle is zero");
    millrace_stream recorder = new_stream(&f, "recorder");
    OK(millrace_graph_begin(recorder));
    FAILS(millrace_stream_notify(recorder, note, &seen), invalid, "recording");
    FAILS(millrace_stream_notify_inbox(recorder, inbox, note, &seen), invalid, "recording");
    fixture_close(&f);
    ck_assert(describe().pending == 0 && !is_readable(0) && seen.calls == 0);
}
END_TEST

TEST(an_inbox_is_readable_from_the_end_of_the_work_until_its_owner_drains_it)
{
    witness seen = {0};
    start();
    spy_gate(SPY_GATE_CLOSED);
    add(&f, f.stream, data, 1);
    OK(millrace_stream_notify_inbox(f.stream, inbox, note, &seen));
    OK(millrace_inbox_drain(inbox));
    ck_assert(!is_readable(10) && describe().pending == 1);
    fixture_close(&f);
    ck_assert(is_readable(0) && seen.calls == 0);
    OK(millrace_inbox_drain(inbox));
    ck_assert(seen.calls == 1 && pthread_equal(seen.thread, pthread_self()));
    ck_assert(!is_readable(0) && describe().pending == 0);
}
END_TEST

static void queue_another(const millrace_completion *completion, void *context)
{
    OK(millrace_stream_notify_inbox(completion->stream, inbox, note, context));
    ck_assert(is_readable(-1));
}

TEST(a_drain_leaves_what_arrives_meanwhile_and_destroying_drops_it)
{
    witness seen = {0};
    start();
    int descriptor = (int)describe().descriptor;
    OK(millrace_stream_notify_inbox(f.stream, inbox, queue_another, &seen));
    ck_assert(is_readable(-1));
    OK(millrace_inbox_drain(inbox));
    fixture_close(&f);
    ck_assert(is_readable(0));
    OK(millrace_inbox_destroy(inbox));
    ck_assert_int_eq(fcntl(descriptor, F_GETFD), -1);
    FAILS(millrace_inbox_drain(inbox), MILLRACE_ERROR_DESTROYED, "inbox has been destroyed");
    ck_assert_int_eq(seen.calls, 0);
}
END_TEST

TEST(a_forked_child_cannot_take_its_parents_callbacks)
{
    witness seen = {0};
    start();
    OK(millrace_stream_notify_inbox(f.stream, inbox, note, &seen));
    ck_assert(is_readable(-1));
    pid_t child = fork();
    if (child == 0) {
        FAILS(millrace_inbox_drain(inbox), MILLRACE_ERROR_UNSUPPORTED, "fork");
        FAILS(millrace_stream_notify(f.stream, note, &seen), MILLRACE_ERROR_UNSUPPORTED, "fork");
        _exit(EXIT_SUCCESS);
    }
    ck_assert(child_succeeds(child));
    ck_assert(is_readable(0));
    fixture_close(&f);
}
END_TEST

static void leave(const millrace_completion *completion, void *context)
{
    (void)context;
    exit((int)completion->status);
}

static void check_after_the_librarys_exit_handler(void)
{
    sem_post(&go_on);
    usleep(20000);
    if (millrace_stream_notify(f.stream, leave, NULL) != MILLRACE_ERROR_UNSUPPORTED || turns > 1)
        _exit(EXIT_FAILURE);
}

static void exit_beside_a_callback(int way)
{
    static witness seen;
    ck_assert_int_eq(atexit(check_after_the_librarys_exit_handler), 0);
    start();
    OK(millrace_stream_notify(f.stream, way == 1 ? note_and_block : note, &seen));
    await_call(&seen);
    if (way == 2) {
        OK(millrace_stream_notify(f.stream, leave, NULL));
        for (;;)
            pause();
    }
    if (way == 0) {
        add(&f, f.stream, data, 1); /* so that the driver has compiled it before exit */
        OK(millrace_stream_synchronize(f.stream));
        spy_gate(SPY_GATE_CLOSED);
        add(&f, f.stream, data, 1);
    }
    OK(millrace_stream_notify(f.stream, note, &seen));
    if (way == 0)
        spy_gate_await_sleeper();
}

TEST_REPEATED(a_program_may_exit_while_a_callback_waits_or_is_stuck_or_from_one, 3)
{
    ck_assert(child_succeeds(child_start(exit_beside_a_callback, _i)));
}
END_TEST
