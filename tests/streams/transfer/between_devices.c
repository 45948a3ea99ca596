/* Copies between two devices. Tests that repeat do so for mapped memory and for a GPU's own. */
#include "streams/core/staging.h"
#include "tests/support/fixture.h"

#include <stdlib.h>

typedef struct side {
    fixture f;
    millrace_stream other;
    millrace_buffer words;
} side;

static side open_side(uint32_t value, bool mapped)
{
    side s = {.f = fixture_open()};
    s.other = new_stream(&s.f, "other");
    OK(millrace_buffer_create(
        s.f.device,
        MILLRACE_DESC(millrace_buffer_desc, .size = BYTES,
                      .memory = mapped ? MILLRACE_MEMORY_READBACK : MILLRACE_MEMORY_DEVICE),
        &s.words));
    OK(millrace_fill(s.other, s.words, 0, BYTES, &value, sizeof value));
    OK(millrace_stream_synchronize(s.other));
    return s;
}

/* The first has words of 1, the second of 2. */
static void open_sides(bool as_a_gpu, side *first, side *second)
{
    if (as_a_gpu)
        pose_as_a_gpu();
    *first = open_side(1, !as_a_gpu);
    *second = open_side(2, !as_a_gpu);
}

static void close_sides(const side *first, const side *second)
{
    fixture_close(&first->f);
    fixture_close(&second->f);
}

static millrace_status copy_words(const side *to, const side *from)
{
    return millrace_copy_between_devices(to->f.stream, to->words, 0, from->words, 0,
                                         MILLRACE_WHOLE);
}

TEST_REPEATED(a_copy_takes_its_place_in_the_order_of_both_devices, 2)
{
    side from, to;
    open_sides(_i, &from, &to);
    millrace_buffer before = new_words(&to.f, "before", WORDS, 0);
    spy_gate(SPY_GATE_LAZY);
    add(&from.f, from.other, from.words, 10);
    assign(&to.f, to.other, before, to.words);
    OK(copy_words(&to, &from));
    add(&from.f, from.other, from.words, 100);
    add(&to.f, to.other, to.words, 1000);
    EXPECT_WORDS(from.words, 111);
    fixture_close(&from.f);
    EXPECT_WORDS(before, 2);
    EXPECT_WORDS(to.words, 1011);
    fixture_close(&to.f);
}
END_TEST

TEST_REPEATED(any_bytes_cross_and_their_neighbours_stay, 2)
{
    static const size_t sizes[] = {0, 1, 4099, 3 * STAGING_CHUNK + 5};
    side from, to;
    open_sides(_i, &from, &to);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t size = sizes[i], room = size + 8;
        unsigned char *bytes = test_allocate(room), *got = test_allocate(room);
        for (size_t at = 0; at < room; at++)
            bytes[at] = (unsigned char)(1 + at % 251);
        millrace_buffer source, target;
        OK(millrace_buffer_create(
            from.f.device,
            MILLRACE_DESC(millrace_buffer_desc, .size = room, .data = bytes,
                          .memory = _i ? MILLRACE_MEMORY_DEVICE : MILLRACE_MEMORY_READBACK),
            &source));
        OK(millrace_buffer_create(
            to.f.device, MILLRACE_DESC(millrace_buffer_desc, .size = room, .data = got), &target));
        OK(millrace_copy_between_devices(to.other, target, 1, source, 3, size));
        OK(millrace_buffer_read(target, 0, got, room));
        ck_assert_int_eq(memcmp(got + 1, bytes + 3, size), 0);
        ck_assert_int_eq(got[0] | got[size + 1], 0);
        free(bytes);
        free(got);
    }
    close_sides(&from, &to);
}
END_TEST

TEST(a_large_copy_needs_less_memory_than_it_moves)
{
    const uint64_t size = 16 * STAGING_CHUNK;
    side from, to;
    open_sides(true, &from, &to);
    if (from.f.info.memory_size < 3 * size)
        test_skip("the device has less than 384 MiB of memory");
    millrace_buffer source, target;
    const millrace_buffer_desc *desc = MILLRACE_DESC(millrace_buffer_desc, .size = size);
    OK(millrace_buffer_create(from.f.device, desc, &source));
    OK(millrace_buffer_create(to.f.device, desc, &target));
    OK(millrace_copy(from.other, source, size - BYTES, from.words, 0, BYTES));
    spy_limit_memory(spy_live_bytes() + size - STAGING_CHUNK);
    OK(millrace_copy_between_devices(to.other, target, 0, source, 0, size));
    OK(millrace_copy(to.other, to.words, 0, target, size - BYTES, BYTES));
    EXPECT_WORDS(to.words, 1);
    close_sides(&from, &to);
}
END_TEST

TEST(within_one_device_it_is_an_ordinary_copy_that_a_graph_can_hold)
{
    side s = open_side(1, false);
    millrace_buffer target = new_words(&s.f, "target", WORDS, 0);
    FAILS(copy_words(&s, &s), MILLRACE_ERROR_INVALID_ARGUMENT, "overlap");
    OK(millrace_graph_begin(s.other));
    OK(millrace_copy_between_devices(s.other, target, 0, s.words, 0, BYTES));
    millrace_graph graph = end_graph(s.other);
    add(&s.f, s.f.stream, s.words, 4);
    OK(millrace_graph_launch(s.other, graph));
    EXPECT_WORDS(target, 5);
    fixture_close(&s.f);
}
END_TEST

TEST(a_refused_copy_changes_nothing)
{
    side from, to;
    open_sides(true, &from, &to);
    FAILS(millrace_copy_between_devices(to.other, to.words, 0, from.words, 4, BYTES),
          MILLRACE_ERROR_OUT_OF_RANGE, "copy from");
    FAILS(millrace_copy_between_devices(to.other, to.words, 4, from.words, 0, MILLRACE_WHOLE),
          MILLRACE_ERROR_OUT_OF_RANGE, "copy to");
    FAILS(millrace_copy_between_devices(from.other, to.words, 0, from.words, 0, BYTES),
          MILLRACE_ERROR_INVALID_ARGUMENT, "device");
    OK(millrace_graph_begin(to.other));
    FAILS(millrace_copy_between_devices(to.other, to.words, 0, from.words, 0, BYTES),
          MILLRACE_ERROR_INVALID_ARGUMENT, "recording");
    OK(millrace_graph_launch(to.other, end_graph(to.other)));
    OK(millrace_buffer_destroy(from.words));
    FAILS(copy_words(&to, &from), MILLRACE_ERROR_DESTROYED, NULL);
    EXPECT_WORDS(to.words, 2);
    close_sides(&from, &to);
}
END_TEST

static void fail_to_add(const side *s, millrace_stream stream)
{
    spy_fail("vkQueueSubmit", 1, VK_ERROR_OUT_OF_DEVICE_MEMORY);
    add(&s->f, stream, s->words, 10);
    OK(millrace_stream_flush(stream));
}

TEST_REPEATED(a_deferred_failure_on_either_side_stays_with_its_stream, 2)
{
    side from, to;
    open_sides(_i, &from, &to);
    fail_to_add(&from, from.other);
    FAILS(copy_words(&to, &from), MILLRACE_ERROR_SUBMIT, "\"other\"");
    EXPECT_WORDS(to.words, 2);
    FAILS(millrace_stream_synchronize(from.other), MILLRACE_ERROR_SUBMIT, NULL);

    fail_to_add(&to, to.f.stream);
    OK(copy_words(&to, &from));
    FAILS(millrace_stream_synchronize(to.f.stream), MILLRACE_ERROR_SUBMIT, NULL);
    EXPECT_WORDS(to.words, 2);
    OK(copy_words(&to, &from));
    EXPECT_WORDS(to.words, 1);
    close_sides(&from, &to);
}
END_TEST

TEST(a_read_that_fails_sends_nothing_and_can_be_repeated)
{
    side from, to;
    open_sides(true, &from, &to);
    spy_fail("vkQueueSubmit", 1, VK_ERROR_OUT_OF_DEVICE_MEMORY);
    FAILS(copy_words(&to, &from), MILLRACE_ERROR_SUBMIT, "memory");
    EXPECT_WORDS(to.words, 2);
    OK(copy_words(&to, &from));
    EXPECT_WORDS(to.words, 1);
    close_sides(&from, &to);
}
END_TEST

TEST_REPEATED(a_device_that_is_lost_during_a_copy_does_not_take_the_other_with_it, 4)
{
    side kept, lost;
    open_sides(_i % 2, &kept, &lost);
    bool target_is_lost = _i / 2;
    const side *from = target_is_lost ? &kept : &lost, *to = target_is_lost ? &lost : &kept;
    millrace_buffer source = new_words(&from->f, "source", STAGING_CHUNK / 2, 7);
    millrace_buffer target = new_words(&to->f, "target", STAGING_CHUNK / 2, 8);
    /* No library call has seen the loss yet, and a source that is read in place needs one. */
    spy_gate(SPY_GATE_CLOSED);
    if (!target_is_lost)
        OK(millrace_fill(from->other, source, 0, 4, "", 1));
    spy_lose_device();
    spy_gate(SPY_GATE_OPEN);
    FAILS(millrace_copy_between_devices(to->other, target, 0, source, 0, MILLRACE_WHOLE),
          MILLRACE_ERROR_DEVICE_LOST, "lost");
    FAILS(copy_words(to, from), MILLRACE_ERROR_DEVICE_LOST, "lost");
    FAILS(millrace_device_close(lost.f.device), MILLRACE_ERROR_DEVICE_LOST, NULL);
    add(&kept.f, kept.other, kept.words, 4);
    EXPECT_WORDS(kept.words, 5);
    fixture_close(&kept.f);
}
END_TEST

enum {
    ROUNDS = 100
};

/* Carries the words to the other device and back, and adds 1 on each. */
static void *shuttle(void *argument)
{
    const side *ends = argument;
    for (int i = 0; i < 2 * ROUNDS; i++) {
        const side *to = &ends[1 - i % 2];
        OK(copy_words(to, &ends[i % 2]));
        add(&to->f, to->other, to->words, 1);
    }
    return NULL;
}

TEST_REPEATED(threads_that_copy_in_opposite_directions_both_finish, 2)
{
    side one[2], other[2];
    open_sides(_i, &one[0], &one[1]);
    for (int i = 0; i < 2; i++) {
        other[i] = one[1 - i];
        other[i].words = new_words(&other[i].f, "second words", WORDS, 5000);
    }
    pthread_t thread = start_thread(shuttle, other);
    shuttle(one);
    join_thread(thread);
    EXPECT_WORDS(one[0].words, 1 + 2 * ROUNDS);
    EXPECT_WORDS(other[0].words, 5000 + 2 * ROUNDS);
    close_sides(&one[0], &one[1]);
}
END_TEST
