/* What an exiting process waits for. An exit handler that is registered last stands for the ones by
 * which a driver destroys its compiler. */
#include "runtime/base/exit_guard.h"
#include "runtime/base/system/system.h"
#include "tests/support/child.h"
#include "tests/support/fixture.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static fixture f;
static millrace_buffer data;
static pthread_t worker;
static atomic_uint call_count, callback_count;
static atomic_bool stopping;

static void start(void)
{
    f = fixture_open();
    data = new_words(&f, "data", WORDS, 0);
}

static void expect_clean_exit_of(void (*program)(int way), int way)
{
    ck_assert(child_succeeds(child_start(program, way)));
}

static void require_the_first_turn_at_exit(void)
{
    if (!system_find_loaded_function("libc.so.6", "__cxa_thread_atexit_impl"))
        test_skip("only glibc can run the library's exit handler before all others");
}

static void require(bool condition)
{
    if (!condition)
        _exit(EXIT_FAILURE);
}

static void *open_gate_later(void *unused)
{
    usleep(200000);
    spy_gate(SPY_GATE_OPEN);
    return unused;
}

static void require_no_work(void)
{
    require(spy_gate_held() == 0);
}

static void queue_slow_work(void)
{
    spy_gate(SPY_GATE_CLOSED);
    add(&f, f.stream, data, 1);
    OK(millrace_stream_flush(f.stream));
    pthread_detach(start_thread(open_gate_later, NULL));
}

static void *exit_after_queueing(void *unused)
{
    (void)unused;
    queue_slow_work();
    atexit(require_no_work);
    exit(EXIT_SUCCESS);
}

static void *exit_as_a_stranger(void *unused)
{
    (void)unused;
    exit(EXIT_SUCCESS);
}

static void exit_with_work_in_flight(int way)
{
    start();
    if (way == 0)
        exit_after_queueing(NULL);
    if (way == 1)
        join_thread(start_thread(exit_after_queueing, NULL));
    atexit(require_no_work);
    if (way == 2) {
        new_kernel(&f, "later", add_source);
        queue_slow_work();
        join_thread(start_thread(exit_as_a_stranger, NULL));
    }
    atexit(queue_slow_work);
}

TEST_REPEATED(work_ends_before_other_exit_handlers_whoever_exits_and_whoever_queued_it, 4)
{
    require_the_first_turn_at_exit();
    /* The thread that opens the gate submits in the library's place, so exit does not wait for it.
     * It may still be inside the layer when the work has ended and the layer is destroyed. */
    spy_skip_validation();
    expect_clean_exit_of(exit_with_work_in_flight, _i);
}
END_TEST

static void *keep_calling(void *unused)
{
    for (; !stopping; call_count++) {
        add(&f, f.stream, data, 1);
        OK(millrace_stream_synchronize(f.stream));
    }
    return unused;
}

static void require_no_calls(void)
{
    unsigned before = call_count;
    usleep(100000);
    require(call_count <= before + 1); /* One call may have ended without being counted yet. */
}

static void join_worker(void)
{
    stopping = true;
    pthread_join(worker, NULL);
}

static void exit_beside_a_worker(int joins)
{
    start();
    worker = start_thread(keep_calling, NULL);
    while (call_count == 0)
        usleep(100);
    if (joins)
        atexit(join_worker);
    else
        pthread_detach(worker);
    atexit(require_no_calls);
}

TEST_REPEATED(other_threads_calls_are_held_back_at_exit_until_a_handler_waits_for_them, 2)
{
    require_the_first_turn_at_exit();
    expect_clean_exit_of(exit_beside_a_worker, _i);
}
END_TEST

static ssize_t write_slowly(void *unused, const char *bytes, size_t size)
{
    (void)unused, (void)bytes;
    unsigned before = call_count;
    usleep(1300000);
    require(call_count <= before + 1);
    return (ssize_t)size;
}

static void exit_with_output_to_flush(int way)
{
    exit_beside_a_worker(way);
    fputs("unflushed", fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_slowly}));
}

TEST(calls_stay_held_back_however_long_the_last_output_takes)
{
    expect_clean_exit_of(exit_with_output_to_flush, 0);
}
END_TEST

static void exit_beside_a_wait_that_never_ends(int way)
{
    (void)way;
    start();
    spy_gate(SPY_GATE_CLOSED);
    pthread_detach(start_thread(keep_calling, NULL));
    spy_gate_await_sleeper();
}

TEST(work_that_never_ends_does_not_hang_the_exit)
{
    expect_clean_exit_of(exit_beside_a_wait_that_never_ends, 0);
}
END_TEST

static void count_callback(const millrace_completion *completion, void *context)
{
    (void)context;
    callback_count += completion->status == MILLRACE_OK;
}

static void close_and_require_callback(void)
{
    require(millrace_device_close(f.device) == MILLRACE_OK && callback_count == 1);
}

static void exit_with_a_handler_that_closes(int way)
{
    (void)way;
    start();
    atexit(close_and_require_callback);
    spy_gate(SPY_GATE_CLOSED);
    add(&f, f.stream, data, 1);
    OK(millrace_stream_notify(f.stream, count_callback, NULL));
    pthread_detach(start_thread(open_gate_later, NULL));
}

TEST(an_exit_handler_that_closes_its_device_gets_the_callbacks)
{
    expect_clean_exit_of(exit_with_a_handler_that_closes, 0);
}
END_TEST

static void close_and_require_loss(void)
{
    spy_fail("vkWaitForFences", 1, VK_ERROR_DEVICE_LOST);
    require(millrace_device_close(f.device) == MILLRACE_ERROR_DEVICE_LOST);
}

/* The maintenance thread, which would notice the loss, is held back at exit. */
static void exit_with_a_device_about_to_be_lost(int way)
{
    (void)way;
    start();
    atexit(close_and_require_loss);
    spy_stall_timelines();
    add(&f, f.stream, data, 1);
}

TEST(an_exit_handler_learns_of_a_loss_that_only_a_fence_reports)
{
    expect_clean_exit_of(exit_with_a_device_about_to_be_lost, 0);
}
END_TEST

static void *call_once(void *unused)
{
    add(&f, f.stream, data, 1);
    return unused;
}

TEST(a_thread_that_merely_ends_waits_for_nothing_and_holds_nothing_back)
{
    start();
    spy_gate(SPY_GATE_CLOSED);
    join_thread(start_thread(call_once, NULL));
    ck_assert_int_eq(millrace_stream_wait(f.stream, 0), MILLRACE_NOT_READY);
    guarded_thread *call = exit_guard_try_enter();
    ck_assert_ptr_nonnull(call);
    exit_guard_leave(&call);
    fixture_close(&f);
}
END_TEST
