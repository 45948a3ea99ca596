/* What the launcher records, and when it submits. */
#include "runtime/base/process.h"
#include "streams/maintenance.h"
#include "streams/resources/kernel.h"
#include "tests/support/long_work.h"
#include "tests/support/order.h"

#include <stdatomic.h>
#include <time.h>

/* Counts the barriers inside batches, having checked that each batch ends with one more. */
static size_t count_inner_barriers(void)
{
    for (size_t i = 0; i < spy_batch_count(); i++) {
        const spy_batch *batch = spy_batch_at(i);
        ck_assert_int_eq(batch->commands[batch->command_count - 1].kind, SPY_BARRIER);
    }
    return spy_count(SPY_BARRIER) - spy_batch_count();
}

TEST(a_thousand_launches_in_place_each_see_the_one_before)
{
    fixture f = fixture_open_recorded(0);
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    forget_the_set_up(&f);
    spy_gate(SPY_GATE_LAZY);
    for (int i = 0; i < 1000; i++)
        add(&f, f.stream, data, 1);
    OK(millrace_stream_synchronize(f.stream));
    ck_assert_uint_eq(spy_count(SPY_DISPATCH), 1000);
    ck_assert_uint_eq(count_inner_barriers(), 1000 - spy_batch_count());
    ck_assert_uint_lt(spy_batch_count(), 500);
    EXPECT_WORDS(data, 1000);
    order_check("in place");
    fixture_close(&f);
}
END_TEST

/* In a scattered order, so that merging neighbouring ranges would show. */
TEST(launches_on_disjoint_ranges_of_one_buffer_have_no_barrier)
{
    enum {
        SLICES = 1000
    };
    fixture f = fixture_open_recorded(0);
    millrace_buffer data = new_words(&f, "data", SLICES * WORDS, 0);
    forget_the_set_up(&f);
    spy_gate(SPY_GATE_LAZY);
    for (uint64_t i = 0; i < SLICES; i++)
        OK(launch_on(f.stream, f.add, millrace_slice(data, i * 387 % SLICES * BYTES, BYTES), 7));
    OK(millrace_stream_synchronize(f.stream));
    ck_assert_uint_lt(spy_batch_count(), SLICES / 2);
    ck_assert_uint_eq(count_inner_barriers(), 0);
    EXPECT_WORDS(data, 7);
    fixture_close(&f);
}
END_TEST

TEST(each_argument_of_a_launch_that_names_one_buffer_twice_is_ordered)
{
    maintenance_park_all(); /* It could end a batch where a barrier is expected. */
    fixture f = fixture_open_recorded(0);
    millrace_kernel reads_first =
        new_kernel(&f, "reads first",
                   KERNEL_START "readonly WORDS(0, from); WORDS(1, to);\n"
                                "void main() { to[i] = from[i] + amount; }");
    millrace_buffer data = new_words(&f, "data", 2 * WORDS, 1),
                    out = new_words(&f, "out", WORDS, 0);
    millrace_arg low = millrace_slice(data, 0, BYTES), high = millrace_slice(data, BYTES, BYTES);
    const millrace_arg same[] = {low, low}, wider[] = {low, millrace_whole(data)};
    const uint32_t ten = 10;
    forget_the_set_up(&f);
    spy_gate(SPY_GATE_CLOSED);
    add(&f, f.stream, out, 0); /* It is submitted at once, so the rest share a batch. */
    OK(millrace_launch(f.stream, reads_first, ONE_GROUP, same, 2, &ten, sizeof ten));
    assign(&f, f.stream, out, data);
    OK(millrace_launch(f.stream, f.assign, ONE_GROUP, wider, 2, &ten, sizeof ten));
    OK(launch_on(f.stream, f.add, high, 1));
    spy_gate(SPY_GATE_OPEN);
    EXPECT_WORDS(out, 11);
    ck_assert_uint_eq(count_inner_barriers(), 3);
    fixture_close(&f);
}
END_TEST

TEST(launches_that_share_only_what_they_read_have_no_barrier)
{
    fixture f = fixture_open_recorded(0);
    millrace_buffer from = new_words(&f, "from", WORDS, 5);
    millrace_buffer outputs[100];
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        outputs[i] = new_words(&f, "to", WORDS, 0);
    forget_the_set_up(&f);
    spy_gate(SPY_GATE_LAZY);
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        assign(&f, f.stream, outputs[i], from);
    OK(millrace_stream_synchronize(f.stream));
    ck_assert_uint_lt(spy_batch_count(), COUNT_OF(outputs));
    ck_assert_uint_eq(count_inner_barriers(), 0);
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        EXPECT_WORDS(outputs[i], 5);
    fixture_close(&f);
}
END_TEST

TEST(an_empty_grid_or_range_records_nothing)
{
    fixture f = fixture_open_recorded(0);
    millrace_buffer data = new_words(&f, "data", WORDS, 3);
    millrace_buffer empty = new_words(&f, "empty", 0, 0);
    forget_the_set_up(&f);
    uint32_t word = 1;
    const millrace_grid grids[] = {{0, 1, 1}, {1, 0, 1}, {1, 1, 0}, {0, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(grids); i++) {
        const millrace_arg args[] = {millrace_whole(data), millrace_whole(empty)};
        OK(millrace_launch(f.stream, f.add, grids[i], &args[0], 1, &word, sizeof word));
        OK(millrace_launch(f.stream, f.add, grids[i], &args[1], 1, &word, sizeof word));
    }
    OK(millrace_copy(f.stream, data, BYTES, empty, 0, MILLRACE_WHOLE));
    OK(millrace_fill(f.stream, empty, 0, MILLRACE_WHOLE, &word, sizeof word));
    OK(millrace_upload(f.stream, empty, 0, &word, 0));
    OK(millrace_download(f.stream, data, BYTES, &word, 0));
    OK(millrace_buffer_write(empty, 0, &word, 0));
    OK(millrace_buffer_read(empty, 0, &word, 0));
    OK(millrace_device_synchronize(f.device));
    ck_assert_uint_eq(spy_batch_count(), 0);
    ck_assert_uint_eq(word, 1);
    EXPECT_WORDS(data, 3);
    OK(millrace_buffer_destroy(empty));
    fixture_close(&f);
}
END_TEST

TEST(the_first_launch_after_a_wait_is_submitted_at_once)
{
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    for (int round = 0; round < 3; round++) {
        OK(millrace_stream_synchronize(f.stream));
        spy_gate(SPY_GATE_CLOSED);
        add(&f, f.stream, data, 1);
        ck_assert_uint_eq(spy_gate_held(), 1);
        spy_gate(SPY_GATE_OPEN);
    }
    EXPECT_WORDS(data, 3);
    fixture_close(&f);
}
END_TEST

TEST(after_a_long_chain_and_a_wait_the_first_batch_has_several_launches)
{
    maintenance_park_all(); /* It would submit the first launch after a while. */
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    runnable *adder = (runnable *)handle_find(&kernel_table, f.add.id);
    OK(millrace_stream_create(f.device, MILLRACE_DESC(millrace_stream_desc, .slot_count = 8),
                              &f.stream));
    atomic_store(&adder->pace, pacing_measure(MICROSECOND, 1, 1));
    spy_gate(SPY_GATE_CLOSED); /* No batch ends, so the kernel is not measured again. */
    for (int i = 0; i < 40; i++)
        add(&f, f.stream, data, 1);
    spy_gate(SPY_GATE_OPEN);
    /* The first round is no long chain itself, so the second starts with one launch again. */
    for (int round = 0; round < 2; round++) {
        int wanted = round == 0 ? PACING_SECOND_EARLY_COUNT : 1;
        OK(millrace_stream_synchronize(f.stream));
        spy_gate(SPY_GATE_CLOSED);
        for (int i = 1; i <= wanted; i++) {
            add(&f, f.stream, data, 1);
            ck_assert_uint_eq(spy_gate_held(), i == wanted);
        }
        spy_gate(SPY_GATE_OPEN);
    }
    EXPECT_WORDS(data, 40 + PACING_SECOND_EARLY_COUNT + 1);
    fixture_close(&f);
}
END_TEST

TEST_REPEATED(an_early_batch_is_queued_behind_a_short_batch_but_not_a_long_one, 2)
{
    maintenance_park_all(); /* It would submit the batch after a while in either case. */
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    runnable *adder = (runnable *)handle_find(&kernel_table, f.add.id);
    atomic_store(&adder->pace, pacing_measure(_i ? 2 * MILLISECOND : 5 * MICROSECOND, 1, 1));
    spy_gate(SPY_GATE_CLOSED);
    for (int i = 0; i < 1 + PACING_SECOND_EARLY_COUNT; i++) {
        ck_assert_uint_eq(spy_gate_held(), i > 0);
        add(&f, f.stream, data, 1);
    }
    ck_assert_uint_eq(spy_gate_held(), _i ? 1 : 2);
    spy_gate(SPY_GATE_OPEN);
    EXPECT_WORDS(data, 1 + PACING_SECOND_EARLY_COUNT);
    fixture_close(&f);
}
END_TEST

TEST(a_lingering_batch_is_submitted_with_no_further_call)
{
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    for (long round = 0; round < 3; round++) {
        /* The pauses grow, so that the maintenance thread is met both awake and asleep. */
        nanosleep(&(struct timespec){.tv_nsec = round * round * 50000000}, NULL);
        spy_gate(SPY_GATE_CLOSED);
        add(&f, f.stream, data, 1);
        add(&f, f.stream, data, 1);
        spy_gate_await_held(2);
        spy_gate(SPY_GATE_OPEN);
        OK(millrace_stream_synchronize(f.stream));
    }
    EXPECT_WORDS(data, 6);
    fixture_close(&f);
}
END_TEST

typedef struct producer {
    const fixture *f;
    millrace_buffer data;
    atomic_int launched;
} producer;

static void *launch_and_flush_thrice(void *argument)
{
    producer *p = argument;
    for (; p->launched < 3; p->launched++) {
        add(p->f, p->f->stream, p->data, 1);
        OK(millrace_stream_flush(p->f->stream));
    }
    return NULL;
}

TEST(a_launch_blocks_only_when_both_slots_are_in_flight)
{
    fixture f = fixture_open();
    producer p = {.f = &f, .data = new_words(&f, "data", WORDS, 0)};
    spy_gate(SPY_GATE_CLOSED);
    pthread_t thread = start_thread(launch_and_flush_thrice, &p);
    spy_gate_await_sleeper();
    ck_assert_int_eq(p.launched, 2);
    ck_assert_uint_eq(spy_gate_held(), 2);
    FAILS(millrace_stream_wait(f.stream, 0), MILLRACE_NOT_READY, NULL);
    spy_gate(SPY_GATE_OPEN);
    join_thread(thread);
    EXPECT_WORDS(p.data, 3);
    fixture_close(&f);
}
END_TEST

TEST(a_hundred_thousand_launches_with_no_wait_exhaust_no_descriptor_pool)
{
    enum {
        SLICES = 1000,
        LAUNCHES = 100000
    };
    spy_skip_validation();
    test_disable("pushDescriptor");
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", SLICES * WORDS, 0);
    for (uint64_t i = 0; i < LAUNCHES; i++)
        OK(launch_on(f.stream, f.add, millrace_slice(data, i % SLICES * BYTES, BYTES), 1));
    EXPECT_WORDS(data, LAUNCHES / SLICES);
    ck_assert_int_gt(spy_live(VK_OBJECT_TYPE_DESCRIPTOR_POOL), 0);
    ck_assert_int_lt(spy_live(VK_OBJECT_TYPE_DESCRIPTOR_POOL), 100);
    fixture_close(&f);
}
END_TEST

/* ---- Long kernels --------------------------------------------------------------------------- */

/* A launch takes 15 ms or more, so a batch of 50 ms has 3. The limit here is 12, in case the
 * machine was busier while the work was sized than afterwards. */
TEST(batches_of_long_kernels_stay_short_of_a_watchdog)
{
    enum {
        LAUNCHES = 100,
        UNMEASURED_LIMIT = 32,
        MEASURED_LIMIT = 12
    };
    fixture f = fixture_open_recorded(0);
    millrace_buffer data = new_words(&f, "data", WORDS, 3);
    workload size = size_long_work(&f, data, 15);
    millrace_kernel kernel = new_kernel(&f, "long", long_source);
    forget_the_set_up(&f);
    for (int i = 0; i < LAUNCHES; i++)
        launch_long(f.stream, kernel, data, size);
    OK(millrace_stream_synchronize(f.stream));

    size_t earlier = 0;
    for (size_t i = 0; i < spy_batch_count(); i++) {
        size_t count = spy_count_in(spy_batch_at(i), SPY_DISPATCH);
        ck_assert_uint_le(count,
                          earlier > 2 * UNMEASURED_LIMIT ? MEASURED_LIMIT : UNMEASURED_LIMIT);
        earlier += count;
    }
    ck_assert_uint_eq(earlier, LAUNCHES);
    fixture_close(&f);
}
END_TEST
