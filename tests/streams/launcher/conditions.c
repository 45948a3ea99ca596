/* A conditional section's commands run only while its word is not zero. Each test runs once as the
 * device likes best, and once with gate kernels. */
#include "millrace_kernels.h"
#include "runtime/base/arithmetic.h"
#include "tests/support/fixture.h"
#include "tests/support/order.h"
#include "tests/support/spy_cuda.h"

#include <stdlib.h>

#define BOTH_WAYS(name) TEST_REPEATED(name, 2)

static const millrace_status invalid = MILLRACE_ERROR_INVALID_ARGUMENT;
static fixture f;
static millrace_stream stream;

static void open_device(bool with_gate_kernels)
{
    test_needs_default_path();
    if (with_gate_kernels)
        test_disable("conditionalRendering");
    spy_record_start();
    f = fixture_open();
    stream = new_stream(&f, "solver");
}

static void set_words(millrace_buffer buffer, uint32_t value)
{
    OK(millrace_fill(f.stream, buffer, 0, MILLRACE_WHOLE, &value, sizeof value));
}

/* Each iteration adds 1 and 10 to `data` and counts `left` down, and then adds 100 to `data`. */
static void iterate(millrace_buffer data, millrace_buffer left, int iterations)
{
    OK(millrace_condition_begin(stream, left, 20));
    for (int i = 0; i < iterations; i++) {
        add(&f, stream, data, 1);
        add(&f, stream, data, 10);
        add(&f, stream, left, UINT32_MAX);
        add(&f, stream, data, 100);
    }
    OK(millrace_condition_end(stream));
}

BOTH_WAYS(a_section_stops_at_the_command_that_clears_its_word)
{
    open_device(_i);
    millrace_buffer data = new_words(&f, "data", WORDS, 0), left = new_words(&f, "left", WORDS, 7);
    iterate(data, left, 50);
    add(&f, stream, data, 10000);
    EXPECT_WORDS(data, 10000 + 7 * 111 - 100);
    EXPECT_WORDS(left, 0);

    OK(millrace_graph_begin(stream));
    iterate(data, left, 50);
    millrace_graph graph = end_graph(stream);
    static const uint32_t counts[] = {0, 3, 60, 50, 0, 1};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        uint32_t count = counts[i], run = (uint32_t)smaller(count, 50);
        set_words(data, 0);
        set_words(left, count);
        OK(millrace_graph_launch(stream, graph));
        EXPECT_WORDS(data, run * 111 - (count > 0 && count == run ? 100 : 0));
        EXPECT_WORDS(left, count - run);
    }
    order_check_races("sections");
    fixture_close(&f);
}

/* The fill's kernel binds its bytes from an aligned start, and so binds the word too. */
BOTH_WAYS(a_graph_reads_the_word_again_after_a_transfer_beside_it)
{
    open_device(_i);
    millrace_buffer data = new_words(&f, "data", WORDS, 0), word = new_words(&f, "word", WORDS, 1);
    OK(millrace_graph_begin(stream));
    OK(millrace_condition_begin(stream, word, 0));
    OK(millrace_fill(stream, word, 4, 4, &(uint32_t){0}, 4));
    add(&f, stream, data, 1);
    OK(millrace_condition_end(stream));
    OK(millrace_graph_launch(stream, end_graph(stream)));
    EXPECT_WORDS(data, 1);
    order_check_races("beside the word");
    fixture_close(&f);
}

BOTH_WAYS(a_graph_reads_the_word_again_only_after_a_write)
{
    open_device(_i);
    millrace_buffer data = new_words(&f, "data", WORDS, 0), left = new_words(&f, "left", WORDS, 9);
    OK(millrace_graph_begin(stream));
    iterate(data, left, 5);
    millrace_graph graph = end_graph(stream);
    forget_the_set_up(&f);
    OK(millrace_graph_launch(stream, graph));
    OK(millrace_stream_synchronize(stream));
    size_t gates = has_feature(&f, "conditionalRendering") ? 0 : 1 + 5;
    ck_assert_uint_eq(spy_count(SPY_DISPATCH), 20 + gates);
    ck_assert_uint_eq(spy_count(SPY_BARRIER), 20 + 1 + (gates ? 5 : 0));
    fixture_close(&f);
}

/* More words than gates stay open for, and more commands than one gate takes. */
BOTH_WAYS(long_sections_on_many_words_each_follow_their_own)
{
    enum {
        SECTIONS = 12,
        LAUNCHES = 50
    };
    open_device(_i);
    uint32_t values[SECTIONS];
    millrace_buffer words = new_words(&f, "words", SECTIONS, 0), data[SECTIONS];
    OK(millrace_graph_begin(stream));
    for (uint32_t s = 0; s < SECTIONS; s++) {
        data[s] = new_words(&f, "data", WORDS, 0);
        values[s] = s % 3 << 30;
        OK(millrace_condition_begin(stream, words, s * sizeof *values));
        for (int i = 0; i < (s < 2 ? 2 * LAUNCHES : LAUNCHES); i++)
            add(&f, stream, data[s], 1);
        OK(millrace_condition_end(stream));
    }
    millrace_graph graph = end_graph(stream);
    OK(millrace_buffer_write(words, 0, values, sizeof values));
    for (uint32_t replays = 1; replays <= 2; replays++) {
        OK(millrace_graph_launch(stream, graph));
        for (uint32_t s = 0; s < SECTIONS; s++)
            EXPECT_WORDS(data[s], values[s] ? replays * (s < 2 ? 2 * LAUNCHES : LAUNCHES) : 0);
    }
    fixture_close(&f);
}

enum {
    SIZE = 9001, /* of the transfers' buffers: two tiles of the kernel, and a partial word */
    ROWS = 9
};

typedef enum transfer_kind {
    COPY,
    UPLOAD,
    FILL,
    UPLOAD_BLOCK,
    TRANSFER_KINDS
} transfer_kind;

typedef struct transfer {
    transfer_kind kind;
    millrace_buffer to, from;
    const unsigned char *source; /* what `from` holds */
    size_t to_offset, from_offset, size;
} transfer;

/* Queues the transfer, and does it on the host's `copy` of the target. */
static void queue_transfer(const transfer *t, unsigned char *copy)
{
    const unsigned char *bytes = t->source + t->from_offset;
    size_t period = t->kind == FILL ? 1 + t->from_offset : t->size, pitch = t->size / ROWS;
    if (t->kind == UPLOAD_BLOCK) {
        millrace_block block = {.offset = t->to_offset,
                                .row_size = pitch / 2,
                                .row_count = ROWS,
                                .buffer_pitch = pitch};
        OK(millrace_upload_block(stream, t->to, block, bytes));
        for (size_t row = 0; row < ROWS; row++)
            memcpy(copy + t->to_offset + row * pitch, bytes + row * (pitch / 2), pitch / 2);
        return;
    }
    if (t->kind == COPY)
        OK(millrace_copy(stream, t->to, t->to_offset, t->from, t->from_offset, t->size));
    else if (t->kind == UPLOAD)
        OK(millrace_upload(stream, t->to, t->to_offset, bytes, t->size));
    else
        OK(millrace_fill(stream, t->to, t->to_offset, t->size, bytes, period));
    for (size_t i = 0; i < t->size; i++)
        copy[t->to_offset + i] = bytes[i % period];
}

BOTH_WAYS(transfers_at_any_alignment_move_their_bytes_or_none)
{
    static const size_t sizes[] = {1, 2, 6, 4096, SIZE - 3};
    static unsigned char source[SIZE], wanted[SIZE], ignored[SIZE], got[SIZE];
    open_device(_i);
    for (size_t i = 0; i < SIZE; i++)
        source[i] = (unsigned char)(i * 7 + i / 256);
    millrace_buffer word = new_words(&f, "word", 1, 0);
    transfer t = {.source = source};
    OK(millrace_buffer_create(
        f.device, MILLRACE_DESC(millrace_buffer_desc, .size = SIZE, .data = source), &t.from));
    OK(millrace_buffer_create(
        f.device, MILLRACE_DESC(millrace_buffer_desc, .size = SIZE, .data = wanted), &t.to));
    OK(millrace_condition_begin(stream, word, 0));
    for (uint32_t n = 0; n < 16 * COUNT_OF(sizes) * TRANSFER_KINDS; n++) {
        t.to_offset = n % 4;
        t.from_offset = n / 4 % 4;
        t.size = sizes[n / 16 % COUNT_OF(sizes)];
        t.kind = n / 16 / COUNT_OF(sizes);
        bool runs = n % 7 > 0;
        set_words(word, runs);
        queue_transfer(&t, runs ? wanted : ignored);
        OK(millrace_buffer_read(t.to, 0, got, SIZE));
        ck_assert_msg(memcmp(got, wanted, SIZE) == 0, "case %u", n);
    }
    fixture_close(&f);
}

/* It is more than one dispatch can bind on every device. */
TEST(a_huge_fill_that_clears_its_own_word_runs_to_its_end)
{
    const uint64_t count = 16 * MIB + 1000;
    open_device(false);
    millrace_buffer data = new_words(&f, "data", count, UINT32_MAX);
    uint32_t *got = test_allocate(count * sizeof *got), zero = 0, one = 1;
    OK(millrace_condition_begin(stream, data, 4));
    OK(millrace_fill(stream, data, 4, (count - 2) * 4, &zero, sizeof zero));
    OK(millrace_fill(stream, data, 0, MILLRACE_WHOLE, &one, sizeof one));
    OK(millrace_buffer_read(data, 0, got, count * sizeof *got));
    ck_assert(got[0] == UINT32_MAX && got[count - 1] == UINT32_MAX);
    EXPECT_ARRAY(got + 1, count - 2, 0);
    free(got);
    fixture_close(&f);
}

/* The graph's levels would put the launch on `late` before the one that clears the word. */
BOTH_WAYS(a_graph_in_a_section_stops_in_the_order_of_its_calls)
{
    open_device(_i);
    millrace_buffer left = new_words(&f, "left", WORDS, 4), late = new_words(&f, "late", WORDS, 0);
    OK(millrace_graph_begin(stream));
    add(&f, stream, left, UINT32_MAX);
    add(&f, stream, left, UINT32_MAX);
    add(&f, stream, late, 1);
    millrace_graph graph = end_graph(stream);
    OK(millrace_condition_begin(stream, left, 0));
    for (int i = 0; i < 3; i++)
        OK(millrace_graph_launch(stream, graph));
    EXPECT_WORDS(left, 0);
    EXPECT_WORDS(late, 1);
    fixture_close(&f);
}

/* The faked Hopper runs no CUDA code, so a right product shows that shaders made it. */
BOTH_WAYS(built_in_kernels_run_in_a_section_or_leave_their_outputs_alone)
{
    enum {
        SIDE = 64,
        COUNT = SIDE * SIDE,
        ONES = 0x3c003c00,
        SIDES = 0x54005400 /* f16 pairs */
    };
    spy_fake_cuda(SPY_H100);
    open_device(_i);
    require_feature(&f, "storageBuffer16BitAccess");
    millrace_buffer word = new_words(&f, "word", 1, 0), ones = new_words(&f, "a", COUNT / 2, ONES);
    millrace_buffer product = new_words(&f, "product", COUNT / 2, 7);
    const millrace_scalar one = {.value = 1}, zero = {.value = 0};
    millrace_array a = millrace_matrix(ones, MILLRACE_F16, SIDE, SIDE);
    millrace_array out = millrace_matrix(product, MILLRACE_F16, SIDE, SIDE);
    OK(millrace_condition_begin(stream, word, 0));
    for (uint32_t runs = 0; runs < 2; runs++) {
        set_words(word, runs);
        OK(millrace_gemm(stream, out, one, a, a, zero, NULL));
        EXPECT_WORDS(product, runs ? SIDES : 7);
    }
    ck_assert_uint_eq(spy_cuda_launch_count(), 0);
    OK(millrace_condition_end(stream));
    OK(millrace_gemm(stream, out, one, a, a, zero, NULL));
    ck_assert_uint_gt(spy_cuda_launch_count(), 0);
    fixture_close(&f);
}

static millrace_kernel new_cuda_kernel(const char *twin)
{
    static const millrace_cuda_parameter parameters[] = {{.name = "data"},
                                                         {.is_value = 1, .dtype = MILLRACE_U32}};
    const millrace_cuda_desc *cuda = MILLRACE_DESC(
        millrace_cuda_desc, .parameters = parameters, .parameter_count = 2, .block_size = {WORDS},
        .code = ".version 8.0\n.target sm_90\n.address_size 64\n"
                ".entry e(.param .u64 data, .param .u32 amount)\n{ }");
    millrace_kernel kernel;
    OK(millrace_kernel_create(
        f.device, MILLRACE_DESC(millrace_kernel_desc, .glsl = twin, .cuda = cuda), &kernel));
    return kernel;
}

/* The faked CUDA code changes nothing, and its twin adds. */
TEST(cuda_code_in_a_section_runs_its_twin_or_is_refused)
{
    spy_fake_cuda(SPY_H100);
    spy_fake_binding_limit(4096);
    open_device(false);
    require_feature(&f, "cudaKernels");
    millrace_kernel twin = new_cuda_kernel(add_source), in_graph = new_cuda_kernel(add_source);
    millrace_kernel alone = new_cuda_kernel(NULL);
    millrace_buffer word = new_words(&f, "word", 1, 1), data = new_words(&f, "data", WORDS, 0);
    millrace_graph graphs[2];
    for (int i = 0; i < 2; i++) {
        OK(millrace_graph_begin(stream));
        add(&f, stream, data, 100);
        OK(launch_on(stream, i ? alone : in_graph, millrace_whole(data), 10));
        graphs[i] = end_graph(stream);
    }
    OK(millrace_condition_begin(stream, word, 0));
    OK(launch_on(stream, twin, millrace_whole(data), 1));
    OK(millrace_graph_launch(stream, graphs[0]));
    FAILS(launch_on(stream, alone, millrace_whole(data), 1), MILLRACE_ERROR_UNSUPPORTED, "twin");
    FAILS(millrace_graph_launch(stream, graphs[1]), MILLRACE_ERROR_UNSUPPORTED, "twin");
    FAILS(launch_on(stream, twin, millrace_whole(new_words(&f, "long", 1025, 0)), 1),
          MILLRACE_ERROR_OUT_OF_RANGE, "has 4100 bytes");
    OK(millrace_condition_end(stream));
    OK(launch_on(stream, twin, millrace_whole(data), 1000));
    EXPECT_WORDS(data, 111);
    fixture_close(&f);
}

static void never_called(const millrace_completion *done, void *context)
{
    (void)done, (void)context;
    abort();
}

TEST(a_section_refuses_what_it_cannot_make_conditional)
{
    open_device(false);
    uint32_t host[WORDS] = {0};
    millrace_buffer word = new_words(&f, "word", 2, 1), data = new_words(&f, "data", WORDS, 0);
    millrace_image image;
    OK(millrace_image_create(f.device,
                             MILLRACE_DESC(millrace_image_desc, .format = MILLRACE_FORMAT_R32UI,
                                           .width = 8, .height = 8),
                             &image));
    millrace_graph graphs[2];
    for (int i = 0; i < 2; i++) {
        OK(millrace_graph_begin(stream));
        add(&f, stream, data, 1);
        OK(i ? millrace_condition_begin(stream, word, 0)
             : millrace_download(stream, data, 0, host, BYTES));
        add(&f, stream, data, 1);
        OK(i ? millrace_condition_end(stream) : MILLRACE_OK);
        graphs[i] = end_graph(stream);
    }
    OK(millrace_condition_begin(stream, word, 4));
    FAILS(millrace_condition_begin(stream, word, 0), invalid, "another section");
    FAILS(millrace_graph_begin(stream), invalid, "\"solver\" is in a conditional section");
    FAILS(millrace_download(stream, data, 0, host, BYTES), invalid, "cannot hold a download");
    FAILS(millrace_graph_launch(stream, graphs[0]), invalid, "cannot hold a download");
    FAILS(millrace_graph_launch(stream, graphs[1]), invalid, "cannot be launched in another");
    FAILS(millrace_stream_notify(stream, never_called, NULL), invalid, "a completion callback");
    FAILS(millrace_image_upload(stream, image, NULL, host, BYTES, NULL), MILLRACE_ERROR_UNSUPPORTED,
          "transfer of an image");
    FAILS(millrace_copy_from_image(stream, data, 0, NULL, image, NULL), MILLRACE_ERROR_UNSUPPORTED,
          "transfer of an image");
    OK(millrace_buffer_destroy(word));
    FAILS(launch_on(stream, f.add, millrace_whole(data), 1), MILLRACE_ERROR_DESTROYED,
          "section's word");
    OK(millrace_stream_synchronize(stream));
    OK(millrace_condition_end(stream));
    EXPECT_WORDS(data, 0);
    fixture_close(&f);
}

static bool is_conditional(void)
{
    bool conditional;
    OK(millrace_stream_is_conditional(stream, &conditional));
    return conditional;
}

TEST(a_section_needs_a_whole_word_and_ends_with_its_recording_or_its_stream)
{
    open_device(false);
    millrace_buffer word = new_words(&f, "word", 2, 0);
    millrace_graph graph;
    FAILS(millrace_condition_begin(stream, word, 2), invalid, "multiple of 4");
    FAILS(millrace_condition_begin(stream, word, 8), MILLRACE_ERROR_OUT_OF_RANGE, "section's word");
    FAILS(millrace_condition_begin(stream, (millrace_buffer){0}, 0), invalid, NULL);
    FAILS(millrace_condition_end(stream), invalid, "has no conditional section");
    FAILS(millrace_stream_is_conditional(stream, NULL), invalid, "NULL");

    OK(millrace_graph_begin(stream));
    OK(millrace_condition_begin(stream, word, 0));
    ck_assert(is_conditional());
    char rows[BYTES];
    size_t launches;
    millrace_block block = {.row_size = 4, .row_count = 8, .buffer_pitch = 8};
    FAILS(millrace_download_block(stream, new_words(&f, "rows", WORDS, 0), block, rows), invalid,
          "cannot hold a download");
    OK(millrace_graph_position(stream, &launches));
    ck_assert_uint_eq(launches, 0);
    FAILS(millrace_graph_end(stream, &graph), invalid, "the end of a recording");
    ck_assert(!is_conditional() && graph.id == 0);

    OK(millrace_condition_begin(stream, word, 0));
    OK(millrace_stream_destroy(stream));
    stream = new_stream(&f, "next");
    ck_assert(!is_conditional());
    fixture_close(&f);
}
