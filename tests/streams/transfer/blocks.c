/* Uploads and downloads of blocks, against the same rows copied by the host. */
#include "tests/support/fixture.h"

#include <stdlib.h>

enum {
    OLD_BYTE = 0xa5,
    MEBIBYTE = 1 << 20
};

static size_t span_of(millrace_block b, uint64_t pitch)
{
    return (b.row_count - 1) * pitch + b.row_size;
}

static unsigned char *varied_bytes(size_t size)
{
    static uint32_t state = 1;
    unsigned char *bytes = test_allocate(size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)((state = state * 1664525 + 1013904223) >> 24);
    return bytes;
}

/* Uploads a block on one stream and downloads it on another, with no wait between. The buffer has
 * `spare` bytes after the last row. Neither pitch is 0. */
static void check_block(const fixture *f, millrace_stream other, millrace_block b, size_t spare,
                        millrace_memory_kind memory)
{
    size_t size = b.offset + span_of(b, b.buffer_pitch) + spare, span = span_of(b, b.host_pitch);
    unsigned char *wanted = varied_bytes(size), *given = varied_bytes(span);
    unsigned char *wanted_back = memset(test_allocate(span), OLD_BYTE, span);
    unsigned char *back = memset(test_allocate(span), OLD_BYTE, span), *got = test_allocate(size);
    millrace_buffer buffer;
    OK(millrace_buffer_create(
        f->device,
        MILLRACE_DESC(millrace_buffer_desc, .size = size, .data = wanted, .memory = memory),
        &buffer));
    for (size_t row = 0; row < b.row_count; row++) {
        memcpy(wanted + b.offset + row * b.buffer_pitch, given + row * b.host_pitch, b.row_size);
        memcpy(wanted_back + row * b.host_pitch, given + row * b.host_pitch, b.row_size);
    }
    OK(millrace_upload_block(f->stream, buffer, b, given));
    memset(given, 0, span);
    OK(millrace_download_block(other, buffer, b, back));
    OK(millrace_buffer_read(buffer, 0, got, size));
    OK(millrace_stream_synchronize(other));
    ck_assert_msg(memcmp(got, wanted, size) == 0 && memcmp(back, wanted_back, span) == 0,
                  "%ju rows of %ju bytes from %ju, with pitches of %ju and %ju",
                  (uintmax_t)b.row_count, (uintmax_t)b.row_size, (uintmax_t)b.offset,
                  (uintmax_t)b.buffer_pitch, (uintmax_t)b.host_pitch);
    OK(millrace_buffer_destroy(buffer));
    free(wanted);
    free(given);
    free(wanted_back);
    free(back);
    free(got);
}

TEST(blocks_move_exactly_at_every_alignment_and_both_sides_keep_their_gaps)
{
    static const uint64_t sizes[] = {1, 2, 3, 4, 6, 8, 13}, gaps[] = {0, 1, 2, 4, 7};
    static const millrace_memory_kind kinds[] = {MILLRACE_MEMORY_DEVICE, MILLRACE_MEMORY_READBACK,
                                                 MILLRACE_MEMORY_UPLOAD};
    fixture f = fixture_open();
    millrace_stream other = new_stream(&f, "other");
    for (size_t i = 0; i < COUNT_OF(sizes) * COUNT_OF(gaps) * 4; i++) {
        uint64_t size = sizes[i / 4 % COUNT_OF(sizes)], gap = gaps[i / 4 / COUNT_OF(sizes)];
        millrace_block b = {300 + i % 4, size, i % 11 ? 70 + i : 1 + i % 5, size + gap,
                            size + i % 3};
        check_block(&f, other, b, i % 5, kinds[i / 3 % 3]);
    }
    fixture_close(&f);
}

TEST(blocks_past_a_staging_chunk_and_blocks_of_long_rows_move_exactly)
{
    static const millrace_block blocks[] = {{5, 4099, 4200, 4102, 4100},
                                            {4, 4096, 2100, 4096, 4100},
                                            {1, 1, 1100000, 2, 1},
                                            {3, 300001, 6, 300004, 300002}};
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        check_block(&f, f.stream, blocks[i], 0, MILLRACE_MEMORY_DEVICE);
    fixture_close(&f);
}

TEST(a_block_may_span_more_than_a_binding)
{
    spy_fake_binding_limit(16384);
    fixture f = fixture_open();
    check_block(&f, f.stream, (millrace_block){259, 5, 201, 1001, 5}, 9, MILLRACE_MEMORY_DEVICE);
    check_block(&f, f.stream, (millrace_block){0, 8, 9, 20000, 8}, 0, MILLRACE_MEMORY_DEVICE);
    fixture_close(&f);
}

TEST(a_column_costs_its_own_bytes_and_one_launch)
{
    const millrace_block column = {8, 4, MEBIBYTE / 64, .buffer_pitch = 64};
    static uint32_t words[MEBIBYTE / 64];
    millrace_counters_info counters = {.struct_size = sizeof counters};
    fixture f = fixture_open();
    millrace_buffer matrix = new_words(&f, "matrix", MEBIBYTE / 4, 7);
    millrace_stream stream = new_stream(&f, "counted");
    OK(millrace_download_block(stream, matrix, column, words));
    OK(millrace_stream_synchronize(stream));
    EXPECT_ARRAY(words, COUNT_OF(words), 7);
    OK(millrace_upload_block(stream, matrix, column, words));
    OK(millrace_stream_counters(stream, &counters));
    ck_assert_uint_eq(counters.launches, 2);
    ck_assert_uint_eq(counters.bytes_uploaded, sizeof words);
    ck_assert_uint_eq(counters.bytes_downloaded, sizeof words);
    fixture_close(&f);
}

TEST(a_graph_keeps_an_uploaded_block_and_fills_a_downloaded_one_at_each_replay)
{
    const millrace_block even = {0, 4, WORDS / 2, .buffer_pitch = 8}, odd = {4, 4, WORDS / 2, 8, 8};
    uint32_t given[WORDS / 2] = {0}, got[WORDS] = {0}, all[WORDS];
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 10);
    millrace_stream stream = new_stream(&f, "recorder");
    OK(millrace_graph_begin(stream));
    OK(millrace_upload_block(stream, data, even, given));
    add(&f, stream, data, 1);
    OK(millrace_download_block(stream, data, odd, got));
    millrace_graph graph = end_graph(stream);
    memset(given, OLD_BYTE, sizeof given);
    for (uint32_t replays = 1; replays <= 3; replays++) {
        OK(millrace_graph_launch(stream, graph));
        OK(millrace_stream_synchronize(stream));
        OK(millrace_buffer_read(data, 0, all, BYTES));
        for (size_t i = 0; i < WORDS; i += 2) {
            ck_assert(all[i] == 1 && all[i + 1] == 10 + replays);
            ck_assert(got[i] == 10 + replays && got[i + 1] == 0);
        }
    }
    fixture_close(&f);
}

#define BOTH_FAIL(data, status, text, ...)                                                \
    FAILS(millrace_upload_block(f.stream, buffer, (millrace_block){__VA_ARGS__}, data),   \
          MILLRACE_ERROR_##status, text);                                                 \
    FAILS(millrace_download_block(f.stream, buffer, (millrace_block){__VA_ARGS__}, data), \
          MILLRACE_ERROR_##status, text)

TEST(a_bad_block_is_refused_and_an_empty_one_does_nothing)
{
    const uint64_t huge = UINT64_C(1) << 61;
    uint32_t words[WORDS] = {0};
    fixture f = fixture_open_recorded(0);
    millrace_buffer buffer = new_words(&f, "buffer", WORDS, 3);
    forget_the_set_up(&f);
    BOTH_FAIL(words, INVALID_ARGUMENT, "`buffer_pitch` is 3, but a row has 4", 0, 4, 9, 3, 0);
    BOTH_FAIL(words, INVALID_ARGUMENT, "`host_pitch` is 3, but a row has 4", 0, 4, 9, 0, 3);
    BOTH_FAIL(NULL, INVALID_ARGUMENT, "_block: `data` is NULL", 0, 4, 9, 8, 0);
    BOTH_FAIL(words, OUT_OF_RANGE, "_block: ", 5, 4, WORDS / 2, 8, 0);
    BOTH_FAIL(words, OUT_OF_RANGE, "_block: ", UINT64_MAX - 3, 4, 9, 8, 0);
    BOTH_FAIL(words, OUT_OF_RANGE, "9 rows with a `buffer_pitch`", 0, 4, 9, huge, 0);
    BOTH_FAIL(words, OUT_OF_RANGE, "9 rows with a `host_pitch`", 0, 4, 9, 8, huge);
    BOTH_FAIL(words, OUT_OF_RANGE, "larger than any memory", 0, MILLRACE_WHOLE, 1, 0, 0);
    OK(millrace_upload_block(f.stream, buffer, (millrace_block){BYTES, 0, huge, 8, 8}, NULL));
    OK(millrace_download_block(f.stream, buffer, (millrace_block){0, 4, 0, 8, 8}, NULL));
    OK(millrace_device_synchronize(f.device));
    ck_assert_uint_eq(spy_batch_count(), 0);
    OK(millrace_buffer_destroy(buffer));
    BOTH_FAIL(words, DESTROYED, "buffer", 0, 4, 9, 8, 0);
    fixture_close(&f);
}
