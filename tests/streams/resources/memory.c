/* Buffers at their extremes: huge, many, out of memory, and indexed out of range. */
#include "tests/support/fixture.h"
#include "tests/support/order.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define MEBIBYTE (UINT64_C(1) << 20)
#define GIBIBYTE (UINT64_C(1) << 30)

static millrace_status create(const fixture *f, uint64_t size, millrace_buffer *buffer)
{
    return millrace_buffer_create(
        f->device, MILLRACE_DESC(millrace_buffer_desc, .label = "large", .size = size), buffer);
}

static void expect_limit(millrace_status status, uint64_t limit)
{
    char text[32];
    snprintf(text, sizeof text, "%ju", (uintmax_t)limit);
    FAILS(status, MILLRACE_ERROR_OUT_OF_RANGE, text);
}

TEST(a_buffer_of_five_gibibytes_works_or_is_refused_with_the_limit)
{
    fixture f = fixture_open();
    millrace_buffer buffer;
    expect_limit(create(&f, f.info.max_buffer_size + 1, &buffer), f.info.max_buffer_size);
    expect_limit(create(&f, UINT64_MAX, &buffer), f.info.max_buffer_size);
    millrace_status status = create(&f, 5 * GIBIBYTE, &buffer);
    if (f.info.max_buffer_size < 5 * GIBIBYTE) {
        expect_limit(status, f.info.max_buffer_size);
        test_skip_case("offsets past 4 GiB: the device's buffers are smaller");
    } else if (status == MILLRACE_ERROR_OUT_OF_MEMORY) {
        test_skip_case("offsets past 4 GiB: the device has too little memory");
    } else {
        OK(status);
        /* Two places whose offsets are the same in 32 bits. */
        for (uint32_t i = 0; i < 2; i++)
            OK(millrace_fill(f.stream, buffer, 4 * GIBIBYTE * i, BYTES, &i, sizeof i));
        OK(launch_on(f.stream, f.add, millrace_slice(buffer, 4 * GIBIBYTE, BYTES), 10));
        for (uint32_t i = 0; i < 2; i++) {
            uint32_t words[WORDS];
            OK(millrace_buffer_read(buffer, 4 * GIBIBYTE * i, words, BYTES));
            EXPECT_ARRAY(words, WORDS, 11 * i);
        }
    }
    fixture_close(&f);
}
END_TEST

TEST(a_binding_past_the_devices_range_is_refused_with_the_limit)
{
    fixture f = fixture_open();
    uint64_t limit = f.info.max_storage_binding;
    millrace_buffer buffer;
    if (create(&f, limit + BYTES, &buffer) != MILLRACE_OK)
        test_skip("no buffer can be larger than a binding");
    expect_limit(launch_on(f.stream, f.add, millrace_whole(buffer), 1), limit);

    uint64_t offset = limit / BYTES * BYTES;
    uint32_t words[WORDS] = {0};
    OK(millrace_buffer_write(buffer, offset, words, BYTES));
    OK(launch_on(f.stream, f.add, millrace_slice(buffer, offset, BYTES), 3));
    OK(millrace_buffer_read(buffer, offset, words, BYTES));
    EXPECT_ARRAY(words, WORDS, 3);
    fixture_close(&f);
}
END_TEST

static void expect_same_bytes(unsigned char *got, const unsigned char *expected, uint64_t size)
{
    ck_assert_int_eq(memcmp(got, expected, size), 0);
    memset(got, 0, size);
}

TEST(large_transfers_at_odd_offsets_arrive_whole)
{
    const uint64_t size = 70 * MEBIBYTE + 13;
    unsigned char *bytes = test_allocate(size);
    unsigned char *got = test_allocate(size);
    for (uint64_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)(i * 2654435761U >> 19);
    fixture f = fixture_open();
    millrace_buffer first;
    millrace_buffer second;
    OK(create(&f, size + 3, &first));
    OK(create(&f, size + 3, &second));
    spy_gate(SPY_GATE_LAZY);

    OK(millrace_upload(f.stream, first, 1, bytes, size));
    OK(millrace_copy(f.stream, second, 3, first, 1, size));
    OK(millrace_buffer_read(second, 3, got, size));
    expect_same_bytes(got, bytes, size);

    OK(millrace_buffer_write(first, 2, bytes, size));
    OK(millrace_download(f.stream, first, 2, got, size));
    OK(millrace_fill(f.stream, first, 3, size, "pattern", 7));
    OK(millrace_stream_synchronize(f.stream));
    expect_same_bytes(got, bytes, size);

    for (uint64_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)"pattern"[i % 7];
    OK(millrace_buffer_read(first, 3, got, size));
    expect_same_bytes(got, bytes, size);
    free(bytes);
    free(got);
    fixture_close(&f);
}
END_TEST

/* In all, 20 GiB are created and 1.3 GiB go through staging. */
TEST(memory_levels_off_while_buffers_come_and_go_with_no_wait)
{
    enum {
        ROUNDS = 20000
    };
    static const uint32_t zeros[16384];
    spy_skip_validation();
    fixture f = fixture_open();
    millrace_buffer total = new_words(&f, "total", WORDS, 0);
    uint64_t most_bytes = 0;
    long most_objects = 0;
    for (int i = 0; i < ROUNDS; i++) {
        millrace_buffer passing;
        OK(create(&f, MEBIBYTE, &passing));
        OK(millrace_upload(f.stream, passing, 0, zeros, sizeof zeros));
        OK(millrace_copy(f.stream, passing, 0, total, 0, BYTES));
        add(&f, f.stream, passing, 1);
        assign(&f, f.stream, total, passing);
        OK(millrace_buffer_destroy(passing));
        long objects = spy_live(VK_OBJECT_TYPE_UNKNOWN);
        most_objects = objects > most_objects ? objects : most_objects;
        most_bytes = spy_live_bytes() > most_bytes ? spy_live_bytes() : most_bytes;
    }
    EXPECT_WORDS(total, ROUNDS);
    ck_assert_uint_lt(most_bytes, GIBIBYTE);
    ck_assert_int_lt(most_objects, ROUNDS / 10);
    fixture_close(&f);
}
END_TEST

/* The buffer is so large that taking it over, busy as it is, beats allocating another. */
TEST(memory_that_is_reused_while_busy_follows_its_old_work)
{
    fixture f = fixture_open_recorded(8);
    millrace_stream other = new_stream(&f, "other");
    millrace_buffer large;
    uint32_t words[WORDS] = {0};
    OK(create(&f, 256 * MEBIBYTE, &large));
    spy_gate(SPY_GATE_CLOSED);
    OK(launch_on(f.stream, f.add, millrace_slice(large, 0, BYTES), 1));
    OK(millrace_buffer_destroy(large));
    OK(create(&f, 256 * MEBIBYTE, &large));
    ck_assert_uint_lt(spy_live_bytes(), 512 * MEBIBYTE);

    spy_gate(SPY_GATE_LAZY);
    OK(millrace_upload(other, large, 0, words, BYTES));
    OK(millrace_stream_synchronize(other));
    OK(millrace_stream_synchronize(f.stream));
    OK(millrace_buffer_read(large, 0, words, BYTES));
    EXPECT_ARRAY(words, WORDS, 0);
    order_check("reused memory");
    fixture_close(&f);
}
END_TEST

TEST(running_out_of_memory_is_an_error_that_leaves_the_device_usable)
{
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    millrace_buffer large;
    add(&f, f.stream, data, 1);
    spy_keep_failing("vkAllocateMemory", VK_ERROR_OUT_OF_DEVICE_MEMORY);
    FAILS(create(&f, 512 * MEBIBYTE, &large), MILLRACE_ERROR_OUT_OF_MEMORY, "536870912");
    spy_stop_failing();
    OK(create(&f, 512 * MEBIBYTE, &large));
    add(&f, f.stream, data, 1);
    EXPECT_WORDS(data, 2);
    fixture_close(&f);
}
END_TEST

TEST(running_out_of_memory_first_frees_what_was_destroyed)
{
    fixture f = fixture_open();
    millrace_buffer large;
    OK(create(&f, 300 * MEBIBYTE, &large));
    spy_gate(SPY_GATE_LAZY);
    OK(launch_on(f.stream, f.add, millrace_slice(large, 0, BYTES), 1));
    OK(millrace_buffer_destroy(large));
    spy_limit_memory(700 * MEBIBYTE);
    OK(create(&f, 500 * MEBIBYTE, &large));
    ck_assert_uint_ge(spy_live_bytes(), 500 * MEBIBYTE);
    fixture_close(&f);
}
END_TEST

typedef struct churner {
    const fixture *f;
    millrace_stream stream;
    pthread_t thread;
    int refusals;
} churner;

static void *churn(void *argument)
{
    churner *c = argument;
    for (uint32_t i = 0; i < 300; i++) {
        millrace_buffer passing;
        if (create(c->f, MEBIBYTE, &passing) != MILLRACE_OK) {
            c->refusals++;
            continue;
        }
        OK(millrace_fill(c->stream, passing, 0, MEBIBYTE, &i, sizeof i));
        OK(millrace_buffer_destroy(passing));
    }
    return NULL;
}

TEST(threads_whose_live_buffers_fit_the_limit_are_never_refused)
{
    churner churners[4];
    spy_skip_validation();
    fixture f = fixture_open();
    OK(millrace_memory_set_limit(f.device, COUNT_OF(churners) * (MEBIBYTE + spy_buffer_padding())));
    for (size_t i = 0; i < COUNT_OF(churners); i++) {
        churners[i] = (churner){.f = &f, .stream = new_stream(&f, "churner")};
        ck_assert_int_eq(pthread_create(&churners[i].thread, NULL, churn, &churners[i]), 0);
    }
    int refusals = 0;
    for (size_t i = 0; i < COUNT_OF(churners); i++) {
        pthread_join(churners[i].thread, NULL);
        refusals += churners[i].refusals;
    }
    ck_assert_int_eq(refusals, 0);
    fixture_close(&f);
}
END_TEST

TEST_REPEATED(a_kernel_that_writes_out_of_range_harms_no_other_buffer, 2)
{
    static const char source[] =
        KERNEL_START "WORDS(0, data);\n"
                     "void main() { data[i] = amount; data[-1 - int(i)] = amount; }";
    if (_i)
        test_disable("robustBufferAccess2");
    fixture f = fixture_open();
    millrace_buffer buffers[9];
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffers[i] = new_words(&f, "neighbour", WORDS, 1);
    millrace_arg arg = millrace_whole(buffers[4]);
    const uint32_t amount = 666;
    OK(millrace_launch(f.stream, new_kernel(&f, "stray", source), (millrace_grid){1024, 1, 1}, &arg,
                       1, &amount, sizeof amount));
    OK(millrace_stream_synchronize(f.stream));
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        EXPECT_WORDS(buffers[i], i == 4 ? amount : 1);
    fixture_close(&f);
}
END_TEST
