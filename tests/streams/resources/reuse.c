/* What a device holds: reuse in stream order, the figures, the limit and trimming. */
#include "runtime/base/arithmetic.h"
#include "tests/support/fixture.h"

#include <stdlib.h>

static millrace_status create(const fixture *f, uint64_t size, millrace_stream hint,
                              millrace_buffer *buffer)
{
    return millrace_buffer_create(
        f->device, MILLRACE_DESC(millrace_buffer_desc, .size = size, .stream = hint), buffer);
}

static const millrace_stream no_hint;

static millrace_memory_info figures(const fixture *f)
{
    millrace_memory_info info = {.struct_size = sizeof info};
    OK(millrace_memory_describe(f->device, &info));
    return info;
}

static void use_and_destroy(const fixture *f, millrace_buffer buffer)
{
    OK(launch_on(f->stream, f->add, millrace_slice(buffer, 0, BYTES), 1));
    OK(millrace_buffer_destroy(buffer));
}

TEST(a_stream_takes_over_its_own_busy_memory_and_no_other_stream_does)
{
    fixture f = fixture_open();
    millrace_buffer buffer;
    const uint64_t both = 2 * (32 * MIB + spy_buffer_padding());
    OK(create(&f, 32 * MIB, no_hint, &buffer));
    spy_gate(SPY_GATE_CLOSED);
    use_and_destroy(&f, buffer);
    OK(create(&f, 32 * MIB, new_stream(&f, "other"), &buffer));
    ck_assert_uint_eq(figures(&f).reserved, both);
    OK(create(&f, 32 * MIB, f.stream, &buffer));
    ck_assert_uint_eq(figures(&f).reserved, both);
    FAILS(millrace_buffer_wait(buffer, 0, BYTES, MILLRACE_ACCESS_WRITE, 0), MILLRACE_NOT_READY,
          NULL);
    fixture_close(&f);
}
END_TEST

TEST(a_batch_that_fails_never_passes_its_failure_to_the_next_owner_of_its_memory)
{
    fixture f = fixture_open();
    millrace_buffer buffer, other = new_words(&f, "other", WORDS, 0);
    OK(create(&f, 256 * MIB, no_hint, &buffer));
    spy_gate(SPY_GATE_CLOSED);
    add(&f, f.stream, other, 1);
    OK(millrace_stream_flush(f.stream));
    spy_fail("vkQueueSubmit", 1, VK_ERROR_OUT_OF_DEVICE_MEMORY);
    use_and_destroy(&f, buffer);
    OK(create(&f, 256 * MIB, no_hint, &buffer));
    spy_gate(SPY_GATE_OPEN);
    OK(millrace_buffer_wait(buffer, 0, BYTES, MILLRACE_ACCESS_WRITE, MILLRACE_FOREVER));
    FAILS(millrace_stream_synchronize(f.stream), MILLRACE_ERROR_SUBMIT, "add");
    fixture_close(&f);
}
END_TEST

TEST(a_steady_loop_reuses_one_buffer_behind_any_number_that_are_too_small)
{
    fixture f = fixture_open();
    millrace_buffer small[12], passing;
    for (size_t i = 0; i < COUNT_OF(small); i++)
        OK(create(&f, (34 + i % 2 * 2) * MIB, no_hint, &small[i]));
    for (size_t i = 0; i < COUNT_OF(small); i++)
        OK(millrace_buffer_destroy(small[i]));
    for (int i = 0; i < 20; i++) {
        OK(create(&f, 38 * MIB, no_hint, &passing));
        OK(millrace_buffer_destroy(passing));
    }
    ck_assert_uint_le(figures(&f).peak_reserved,
                      (6 * 34 + 6 * 36 + 38) * MIB + 13 * spy_buffer_padding());
    fixture_close(&f);
}
END_TEST

TEST(busy_buffers_do_not_hide_the_idle_ones_behind_them)
{
    fixture f = fixture_open();
    millrace_buffer busy[16], passing;
    const millrace_buffer_desc *mapped =
        MILLRACE_DESC(millrace_buffer_desc, .size = 4 * MIB, .memory = MILLRACE_MEMORY_UPLOAD);
    for (size_t i = 0; i < COUNT_OF(busy); i++)
        OK(millrace_buffer_create(f.device, mapped, &busy[i]));
    millrace_stream stalled = new_stream(&f, "stalled");
    OK(millrace_graph_begin(stalled));
    for (size_t i = 0; i < COUNT_OF(busy); i++)
        add(&f, stalled, busy[i], 1);
    spy_gate(SPY_GATE_CLOSED);
    OK(millrace_graph_launch(stalled, end_graph(stalled)));
    for (size_t i = 0; i < COUNT_OF(busy); i++)
        OK(millrace_buffer_destroy(busy[i]));
    uint64_t reserved = 0;
    for (int i = 0; i < 100; i++) {
        OK(millrace_buffer_create(f.device, mapped, &passing));
        OK(millrace_buffer_destroy(passing));
        reserved = i == 0 ? figures(&f).host_reserved : reserved;
    }
    ck_assert_uint_le(figures(&f).host_reserved, reserved);
    fixture_close(&f);
}
END_TEST

TEST(a_hint_must_be_a_live_stream_of_the_device)
{
    fixture f = fixture_open(), second = fixture_open();
    millrace_buffer buffer;
    millrace_stream gone = new_stream(&f, "gone");
    OK(millrace_stream_destroy(gone));
    FAILS(create(&f, BYTES, gone, &buffer), MILLRACE_ERROR_DESTROYED, "stream");
    FAILS(create(&f, BYTES, second.stream, &buffer), MILLRACE_ERROR_INVALID_ARGUMENT, "another");
    fixture_close(&second);
    fixture_close(&f);
}
END_TEST

TEST(the_figures_follow_buffers_and_trimming_gives_all_back)
{
    fixture f = fixture_open();
    millrace_buffer own, mapped;
    OK(create(&f, 1000, no_hint, &own));
    OK(millrace_buffer_create(
        f.device, MILLRACE_DESC(millrace_buffer_desc, .size = 70, .memory = MILLRACE_MEMORY_UPLOAD),
        &mapped));
    millrace_memory_info before = figures(&f);
    ck_assert_uint_eq(before.used, 1000);
    ck_assert_uint_eq(before.host_used, 70);
    ck_assert_uint_eq(before.reserved + before.host_reserved, spy_live_bytes());
    ck_assert_uint_gt(before.budget, before.reserved);

    spy_gate(SPY_GATE_LAZY);
    use_and_destroy(&f, own);
    OK(millrace_buffer_destroy(mapped));
    ck_assert_uint_eq(figures(&f).used + figures(&f).host_used, 0);
    OK(millrace_memory_trim(f.device));
    ck_assert_uint_eq(spy_live_bytes(), 0);
    ck_assert_uint_eq(figures(&f).reserved + figures(&f).host_reserved, 0);
    ck_assert_uint_eq(figures(&f).peak_reserved, before.reserved);
    fixture_close(&f);
}
END_TEST

TEST(past_the_limit_the_error_names_the_sizes_and_the_device_stays_usable)
{
    fixture f = fixture_open();
    millrace_buffer first, second;
    OK(millrace_memory_set_limit(f.device, 10 * MIB));
    OK(create(&f, 6 * MIB + BYTES, no_hint, &first));
    const char *sizes[] = {"5242880", "6291712", "10485760"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        FAILS(create(&f, 5 * MIB, no_hint, &second), MILLRACE_ERROR_OUT_OF_MEMORY, sizes[i]);
    spy_gate(SPY_GATE_LAZY);
    use_and_destroy(&f, first);
    OK(create(&f, 5 * MIB, no_hint, &second));
    ck_assert_uint_eq(figures(&f).limit, 10 * MIB);
    ck_assert_uint_le(figures(&f).peak_reserved, 10 * MIB);
    OK(millrace_memory_set_limit(f.device, 0));
    OK(create(&f, 20 * MIB, no_hint, &first));
    fixture_close(&f);
}
END_TEST

TEST(neither_blocks_nor_rounding_crowd_out_a_request_that_fits_the_limit)
{
    fixture f = fixture_open();
    millrace_buffer buffer;
    OK(create(&f, BYTES, no_hint, &buffer));
    OK(millrace_buffer_destroy(buffer));
    OK(millrace_memory_set_limit(f.device, 64 * MIB));
    OK(create(&f, BYTES, no_hint, &buffer));
    OK(create(&f, 16 * MIB + BYTES, no_hint, &buffer));
    OK(create(&f, 47 * MIB, no_hint, &buffer));
    ck_assert_uint_le(spy_live_bytes(), 64 * MIB);
    fixture_close(&f);
}
END_TEST

TEST(equal_buffers_of_any_size_fill_the_limit)
{
    const uint64_t limit = 32 * MIB;
    spy_skip_validation();
    fixture f = fixture_open();
    OK(millrace_memory_set_limit(f.device, limit));
    millrace_buffer *buffers = test_allocate(limit / (8 * KIB) * sizeof *buffers);
    for (uint64_t size = 8 * KIB + 1; size < limit / 10; size += size / 4) {
        size_t count = 0;
        while (create(&f, size, no_hint, &buffers[count]) == MILLRACE_OK)
            count++;
        ck_assert_uint_ge(count * size, limit / 10 * 9);
        while (count > 0)
            OK(millrace_buffer_destroy(buffers[--count]));
        OK(millrace_memory_trim(f.device));
    }
    free(buffers);
    fixture_close(&f);
}
END_TEST

TEST(a_lower_limit_frees_what_was_destroyed_and_spares_live_buffers)
{
    fixture f = fixture_open();
    millrace_buffer kept = new_words(&f, "kept", WORDS, 9), large;
    uint64_t reserved = figures(&f).reserved;
    OK(create(&f, 64 * MIB, no_hint, &large));
    spy_gate(SPY_GATE_LAZY);
    use_and_destroy(&f, large);
    OK(millrace_memory_set_limit(f.device, 1));
    ck_assert_uint_eq(figures(&f).reserved, reserved);
    EXPECT_WORDS(kept, 9);
    fixture_close(&f);
}
END_TEST
