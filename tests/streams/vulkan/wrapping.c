/* Work on ranges of the application's buffers. */
#include "millrace_kernels.h"
#include "tests/streams/vulkan/scene.h"
#include "tests/support/cuda_mix.h"

#include <stdlib.h>

enum {
    MARGIN = MILLRACE_BINDING_ALIGNMENT, /* the bytes before a wrapped range */
    UNTOUCHED = 0xa5
};

static scene s;

static application_buffer *new_marked_buffer(uint64_t size, VkBufferUsageFlags usage)
{
    application_buffer *buffer = application_new_mapped_buffer(s.app, size, usage);
    memset(buffer->words, UNTOUCHED, size);
    return buffer;
}

/* Gives the wrapped range to the application, which must find `expected` in it and its marks all
 * around it. Millrace then has the range again. */
static void expect_contents(const application_buffer *buffer, millrace_buffer wrapped,
                            const void *expected, uint64_t size)
{
    const millrace_vulkan_handover_desc *desc = OF_BUFFER(wrapped, s.app->family);
    millrace_vulkan_point ready = release(s.other, desc);
    VkCommandBuffer commands = scene_begin(&s, desc);
    application_barrier(s.app, commands);
    OK(millrace_vulkan_cmd_release(commands, desc));
    millrace_vulkan_point done = application_submit(s.app, commands, ready);
    application_wait(s.app, done);
    const unsigned char *got = (const unsigned char *)buffer->words, *inside = expected;
    for (uint64_t i = 0; i < buffer->info.size; i++) {
        unsigned wanted = i >= MARGIN && i < MARGIN + size ? inside[i - MARGIN] : UNTOUCHED;
        if (got[i] != wanted)
            ck_abort_msg("byte %ju of the VkBuffer is %u, not %u", (uintmax_t)i, got[i], wanted);
    }
    OK(millrace_vulkan_acquire(s.solver, desc, done));
}

/* The range ends inside a word, and in the odd repeats the VkBuffer ends there too. A conditional
 * section cannot reach that word without touching the application's bytes. */
TEST_REPEATED(transfers_and_launches_keep_to_a_wrapped_range, 6)
{
    enum {
        SIZE = BYTES + 45
    };
    bool conditional = _i >= 2;
    if (_i >= 4)
        test_disable("conditionalRendering");
    s = scene_open(APPLICATION_QUEUES_APART);
    application_buffer *buffer =
        new_marked_buffer(MARGIN + SIZE + (_i % 2 ? 0 : MARGIN), APPLICATION_BUFFER_USAGE);
    millrace_buffer wrapped = scene_take(&s, scene_wrap(&s, buffer, MARGIN, _i % 2 ? 0 : SIZE));
    millrace_buffer yes = new_words(&s.f, "yes", 1, 1);
    uint64_t size;
    OK(millrace_buffer_size(wrapped, &size));
    ck_assert_uint_eq(size, SIZE);

    static const char text[] = "uploaded";
    unsigned char expected[SIZE];
    const uint64_t end = conditional ? SIZE / 4 * 4 : SIZE;
    memset(expected, UNTOUCHED, SIZE);
    if (conditional)
        OK(millrace_condition_begin(s.solver, yes, 0));
    OK(millrace_fill(s.solver, wrapped, 0, end, "\1", 1));
    memset(expected, 1, end);
    OK(launch_on(s.solver, s.f.add, millrace_slice(wrapped, 0, BYTES), 0x02020202));
    memset(expected, 3, BYTES);
    OK(millrace_upload(s.solver, wrapped, 1, text, sizeof text));
    memcpy(expected + 1, text, sizeof text);
    OK(millrace_copy(s.solver, wrapped, end - 7, wrapped, 2, 7));
    memcpy(expected + end - 7, expected + 2, 7);
    OK(millrace_copy(s.solver, wrapped, 20, wrapped, end - 2, 2));
    memcpy(expected + 20, expected + end - 2, 2);
    FAILS(millrace_fill(s.solver, wrapped, SIZE - 1, 2, "\1", 1), OUT_OF_RANGE, "\"wrapped\"");
    if (conditional) {
        FAILS(millrace_upload(s.solver, wrapped, end, "x", 1), INVALID, "multiple of 4");
        FAILS(millrace_copy(s.solver, yes, 0, wrapped, end, 1), INVALID, "multiple of 4");
        OK(millrace_condition_end(s.solver));
    }
    expect_contents(buffer, wrapped, expected, SIZE);

    unsigned char read[SIZE];
    OK(millrace_buffer_read(wrapped, 0, read, SIZE));
    ck_assert_mem_eq(read, expected, SIZE);
    scene_close(&s);
}
END_TEST

/* On a GPU, transfers of this size are kernels. */
TEST(large_transfers_keep_to_a_wrapped_range)
{
    const uint64_t half = 300000, size = 2 * half + 3;
    pose_as_a_gpu();
    s = scene_open(APPLICATION_QUEUES_APART);
    application_buffer *buffer =
        new_marked_buffer(size + 2 * (uint64_t)MARGIN, APPLICATION_BUFFER_USAGE);
    millrace_buffer wrapped = scene_take(&s, scene_wrap(&s, buffer, MARGIN, size));
    unsigned char *expected = test_allocate(size);
    OK(millrace_fill(s.solver, wrapped, 0, MILLRACE_WHOLE, "\7", 1));
    memset(expected, 7, size);
    expect_contents(buffer, wrapped, expected, size);
    for (uint64_t i = 0; i < size; i++)
        expected[i] = (unsigned char)(i % 251);
    OK(millrace_upload(s.solver, wrapped, 0, expected, size));
    expect_contents(buffer, wrapped, expected, size);
    free(expected);
    scene_close(&s);
}
END_TEST

TEST(numeric_kernels_work_on_a_buffer_that_has_only_storage_usage)
{
    enum {
        COUNT = 1001
    };
    s = scene_open(APPLICATION_QUEUES_APART);
    uint32_t words[COUNT + 1] = {0};
    application_buffer *buffer =
        new_marked_buffer(sizeof words + 2 * (size_t)MARGIN, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
    for (uint32_t i = 0; i < COUNT; i++) {
        buffer->words[MARGIN / 4 + i] = i * 100 % COUNT; /* Each number below COUNT comes once. */
        words[i] = 3 * i;
        words[COUNT] += 3 * i;
    }
    millrace_buffer wrapped = scene_take(&s, scene_wrap(&s, buffer, MARGIN, sizeof words));
    millrace_array x = millrace_vector(wrapped, MILLRACE_U32, COUNT);
    millrace_array keys = millrace_vector(new_words(&s.f, "keys", COUNT, 0), MILLRACE_U32, COUNT);
    OK(millrace_cast(s.solver, keys, x));
    OK(millrace_sort(s.solver, x, keys, 0));
    OK(millrace_scale(s.solver, x, millrace_number(3), x));
    OK(millrace_reduce(s.solver, millrace_element(wrapped, MILLRACE_U32, COUNT),
                       MILLRACE_REDUCE_SUM, x, 0));
    expect_contents(buffer, wrapped, words, sizeof words);
    scene_close(&s);
}
END_TEST

TEST(numeric_kernels_keep_to_a_range_of_bytes_that_ends_inside_a_word)
{
    enum {
        COUNT = 61
    };
    s = scene_open(APPLICATION_QUEUES_APART);
    application_buffer *buffer = new_marked_buffer(3 * (uint64_t)MARGIN, APPLICATION_BUFFER_USAGE);
    millrace_buffer wrapped = scene_take(&s, scene_wrap(&s, buffer, MARGIN, COUNT));
    millrace_buffer nines = new_words(&s.f, "nines", COUNT, 9);
    millrace_status status = millrace_cast(s.solver, millrace_vector(wrapped, MILLRACE_U8, COUNT),
                                           millrace_vector(nines, MILLRACE_U32, COUNT));
    if (status == UNSUPPORTED)
        test_skip(millrace_last_error());
    OK(status);
    unsigned char expected[COUNT];
    expect_contents(buffer, wrapped, memset(expected, 9, COUNT), COUNT);
    scene_close(&s);
}
END_TEST

TEST(two_ranges_of_one_buffer_are_two_buffers_in_a_graph_and_its_updates)
{
    s = scene_open(APPLICATION_QUEUES_APART);
    application_buffer *buffer =
        application_new_buffer(s.app, 3 * (uint64_t)BYTES, APPLICATION_BUFFER_USAGE);
    millrace_buffer first = scene_wrap(&s, buffer, BYTES, BYTES);
    millrace_buffer second = scene_wrap(&s, buffer, 2 * (uint64_t)BYTES, MILLRACE_WHOLE);
    millrace_buffer own = new_words(&s.f, "own", WORDS, 0);
    const uint32_t ten = 10;
    OK(millrace_fill(s.solver, scene_take(&s, first), 0, BYTES, &ten, sizeof ten));
    OK(millrace_copy(s.solver, scene_take(&s, second), 0, first, 0, BYTES));
    OK(millrace_graph_begin(s.solver));
    add(&s.f, s.solver, own, 1);
    millrace_graph graph = end_graph(s.solver);
    const millrace_buffer targets[] = {first, second, second, own};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        OK(replace_buffer(graph, own, targets[i]));
        OK(millrace_graph_launch(s.other, graph));
    }
    EXPECT_WORDS(first, 11);
    EXPECT_WORDS(second, 12);
    EXPECT_WORDS(own, 1);

    millrace_vulkan_buffer_info info = describe_vulkan_buffer(first);
    ck_assert(info.buffer == buffer->buffer && info.offset == BYTES && info.size == BYTES);
    ck_assert_uint_eq(info.usage, APPLICATION_BUFFER_USAGE);
    scene_close(&s);
}
END_TEST

TEST(a_cuda_kernel_reaches_a_wrapped_range_by_its_address_if_it_has_one)
{
    cuda_mix_prepare();
    s = scene_open(APPLICATION_QUEUES_APART);
    millrace_kernel mix = cuda_mix_create(&s.f);
    const VkBufferUsageFlags usage =
        APPLICATION_BUFFER_USAGE | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    application_buffer *buffer = new_marked_buffer(3 * (uint64_t)MARGIN, usage);
    millrace_buffer wrapped = scene_take(&s, scene_wrap(&s, buffer, MARGIN, BYTES));
    millrace_buffer lacking = scene_take(
        &s, scene_wrap(&s, application_new_buffer(s.app, BYTES, APPLICATION_BUFFER_USAGE), 0, 0));
    uint64_t address;
    const uint32_t amount = 100;
    millrace_arg args[] = {millrace_whole(lacking), millrace_whole(new_words(&s.f, "a", WORDS, 2))};
    FAILS(millrace_buffer_address(lacking, &address), INVALID, "SHADER_DEVICE_ADDRESS_BIT");
    FAILS(millrace_launch(s.solver, mix, ONE_GROUP, args, 2, &amount, sizeof amount), INVALID,
          "SHADER_DEVICE_ADDRESS_BIT");

    args[0] = millrace_whole(wrapped);
    OK(millrace_launch(s.solver, mix, ONE_GROUP, args, 2, &amount, sizeof amount));
    uint32_t expected[WORDS];
    for (uint32_t i = 0; i < WORDS; i++)
        expected[i] = UNTOUCHED * 0x01010101U * 9 + 2 * 5 + amount + i;
    expect_contents(buffer, wrapped, expected, BYTES);
    scene_close(&s);
}
END_TEST
