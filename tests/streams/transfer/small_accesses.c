/* Small host reads and writes on a discrete GPU, which go through a mapping of its memory. */
#include "runtime/base/uncached_memcpy.h"
#include "tests/streams/stage.h"

/* The sizes up to which specs/reference/memory.md promises the direct path. */
#define LARGEST_READ (uncached_reads_stream() ? 16 << 10 : 64)
#define LARGEST_WRITE (64 << 10)

static stage open_mapping_gpu(void)
{
    pose_as_a_mapping_gpu();
    stage s = stage_open(0);
    require_feature(&s.f, "mappedDeviceMemory");
    return s;
}

/* The device's own copies are the reference, in both directions. */
TEST(small_accesses_move_exactly_their_bytes_and_submit_nothing)
{
    stage s = open_mapping_gpu();
    unsigned char expected[BYTES], got[BYTES + 1];
    for (size_t i = 0; i < BYTES; i++)
        expected[i] = (unsigned char)(i + 1);
    OK(millrace_upload(s.solver, s.data, 0, expected, BYTES));
    for (size_t offset = 0; offset < 70; offset += 3) {
        for (size_t size = 1; offset + size < BYTES && size <= LARGEST_READ; size += 1 + size / 2) {
            forget_the_set_up(&s.f);
            OK(millrace_buffer_read(s.data, offset, memset(got, 0xEE, sizeof got), size));
            ck_assert_mem_eq(got, expected + offset, size);
            ck_assert_uint_eq(got[size], 0xEE);
            for (size_t i = offset; i < offset + size; i++)
                expected[i] += (unsigned char)(1 + i % 7);
            OK(millrace_buffer_write(s.data, offset, expected + offset, size));
            expect_nothing_queued(&s);
            OK(millrace_download(s.solver, s.data, 0, got, BYTES));
            OK(millrace_stream_synchronize(s.solver));
            ck_assert_mem_eq(got, expected, BYTES);
        }
    }
    stage_close(&s);
}
END_TEST

TEST(larger_accesses_are_staged)
{
    static unsigned char bytes[LARGEST_WRITE + 1], got[sizeof bytes];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)(i % 251);
    stage s = open_mapping_gpu();
    millrace_buffer buffer = new_words(&s.f, "large", sizeof bytes, 0);
    forget_the_set_up(&s.f);
    OK(millrace_buffer_write(buffer, 0, bytes, LARGEST_WRITE));
    OK(millrace_buffer_read(buffer, 5, got, LARGEST_READ));
    ck_assert_mem_eq(got, bytes + 5, LARGEST_READ);
    ck_assert_uint_eq(spy_batch_count(), 0);
    OK(millrace_buffer_read(buffer, 0, got, LARGEST_READ + 1));
    ck_assert_mem_eq(got, bytes, LARGEST_READ + 1);
    OK(millrace_buffer_write(buffer, 0, bytes, LARGEST_WRITE + 1));
    ck_assert_uint_eq(spy_batch_count(), 2);
    stage_close(&s);
}
END_TEST

/* On a real GPU, this would show a stale line in one of its caches or in the host's buffers. */
TEST(kernels_and_small_accesses_in_turn_each_see_the_one_before)
{
    stage s = open_mapping_gpu();
    uint32_t words[WORDS];
    for (uint32_t round = 0; round < 100; round++) {
        for (size_t i = 0; i < WORDS; i++)
            words[i] = 1000 * round;
        OK(millrace_buffer_write(s.data, 0, words, BYTES));
        assign(&s.f, round % 2 ? s.solver : s.other, s.result, s.data);
        add(&s.f, s.solver, s.result, 7);
        EXPECT_WORDS(s.result, 1000 * round + 7);
    }
    ck_assert(spy_count(SPY_COPY) == 0 || BYTES > LARGEST_READ);
    stage_close(&s);
}
END_TEST

TEST(a_small_write_waits_for_the_work_that_reads_its_bytes)
{
    stage s = open_mapping_gpu();
    uint32_t ones[WORDS];
    spy_gate(SPY_GATE_LAZY);
    assign(&s.f, s.solver, s.result, s.data);
    OK(millrace_buffer_write(s.data, 0, memset(ones, 0xFF, BYTES), BYTES));
    EXPECT_WORDS(s.result, 0);
    EXPECT_WORDS(s.data, UINT32_MAX);
    stage_close(&s);
}
END_TEST

TEST(a_read_resets_the_next_slot_while_it_waits)
{
    stage s = open_mapping_gpu();
    spy_gate(SPY_GATE_LAZY);
    add(&s.f, s.solver, s.data, 1);
    EXPECT_WORDS(s.data, 1);
    spy_fail("vkBeginCommandBuffer", 1, VK_ERROR_OUT_OF_HOST_MEMORY);
    add(&s.f, s.solver, s.data, 1);
    ck_assert(!spy_has_failed());
    spy_stop_failing();
    stage_close(&s);
}
END_TEST

TEST(memory_that_the_driver_cannot_map_is_used_all_the_same)
{
    stage s = open_mapping_gpu();
    millrace_buffer dedicated;
    spy_fail("vkMapMemory", 1, VK_ERROR_MEMORY_MAP_FAILED);
    OK(millrace_buffer_create(s.f.device, MILLRACE_DESC(millrace_buffer_desc, .size = 32 << 20),
                              &dedicated));
    uint32_t word = 0;
    OK(millrace_buffer_write(dedicated, 8, &(uint32_t){5}, sizeof word));
    OK(millrace_buffer_read(dedicated, 8, &word, sizeof word));
    ck_assert_uint_eq(word, 5);
    ck_assert_uint_eq(spy_count(SPY_COPY), 2);
    stage_close(&s);
}
END_TEST

/* NVIDIA's mapped memory cannot hold images, which would each need an allocation of their own. */
TEST(images_share_blocks_that_are_not_mapped)
{
    stage s = open_mapping_gpu();
    long blocks = spy_live(VK_OBJECT_TYPE_DEVICE_MEMORY);
    spy_fail("vkMapMemory", 1, VK_ERROR_MEMORY_MAP_FAILED);
    for (int i = 0; i < 8; i++) {
        millrace_image image;
        OK(millrace_image_create(s.f.device,
                                 MILLRACE_DESC(millrace_image_desc, .format = MILLRACE_FORMAT_RGBA8,
                                               .width = 16, .height = 16),
                                 &image));
    }
    ck_assert(!spy_has_failed());
    spy_stop_failing();
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_DEVICE_MEMORY), blocks + 1);
    stage_close(&s);
}
END_TEST

TEST(the_mapping_of_device_memory_is_not_given_to_the_user)
{
    stage s = open_mapping_gpu();
    void *pointer;
    FAILS(millrace_buffer_map(s.data, &pointer), INVALID, "device memory");
    stage_close(&s);
}
END_TEST
