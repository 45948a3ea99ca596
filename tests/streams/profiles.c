/* What MoltenVK, an AMD APU and the Raspberry Pi do, and the devices at hand never do. */
#include "runtime/base/arithmetic.h"
#include "tests/support/fixture.h"
#include "tests/support/spy_profile.h"

#include <stdlib.h>

static fixture open_as(const char *profile, uint64_t flags)
{
    test_needs_default_path();
    spy_fake_profile(profile);
    return fixture_open_with(MILLRACE_DESC(millrace_device_desc, .flags = flags));
}

static millrace_status create(const fixture *f, uint64_t size, uint64_t memory,
                              millrace_buffer *buffer)
{
    return millrace_buffer_create(
        f->device, MILLRACE_DESC(millrace_buffer_desc, .size = size, .memory = memory), buffer);
}

/* A kernel changes the buffer's last word, as the host sees it. */
static void expect_working(const fixture *f, millrace_buffer buffer, uint64_t size)
{
    uint64_t start = (size - 1) / BYTES * BYTES;
    uint32_t word = 5;
    OK(millrace_buffer_write(buffer, size - sizeof word, &word, sizeof word));
    OK(launch_on(f->stream, f->add, millrace_slice(buffer, start, size - start), 2));
    OK(millrace_buffer_read(buffer, size - sizeof word, &word, sizeof word));
    ck_assert_uint_eq(word, 7);
}

static void add_working_buffer(const fixture *f, uint64_t size, uint64_t memory)
{
    millrace_buffer buffer;
    OK(create(f, size, memory, &buffer));
    expect_working(f, buffer, size);
}

TEST(an_apu_makes_buffers_that_its_local_heap_is_too_small_or_too_full_for)
{
    fixture f = open_as("apu", 0);
    millrace_memory_info memory = {.struct_size = sizeof memory};
    OK(millrace_memory_describe(f.device, &memory));
    add_working_buffer(&f, 300 * MIB, MILLRACE_MEMORY_DEVICE);
    ck_assert_uint_eq(f.info.memory_size, (256 + 8192) * MIB);
    ck_assert_uint_eq(memory.budget, f.info.memory_size);
    ck_assert_uint_eq(spy_heap_use(0), 0);
    add_working_buffer(&f, 256 * MIB, MILLRACE_MEMORY_DEVICE);
    ck_assert_uint_eq(spy_heap_use(0), 256 * MIB);
    add_working_buffer(&f, 64 * MIB, MILLRACE_MEMORY_DEVICE);
    add_working_buffer(&f, BYTES, MILLRACE_MEMORY_DEVICE);
    fixture_close(&f);
}
END_TEST

TEST(a_discrete_gpu_with_the_same_heaps_keeps_to_its_local_one)
{
    millrace_buffer buffer;
    pose_as_a_gpu();
    fixture f = open_as("apu", 0);
    ck_assert_uint_eq(f.info.memory_size, 256 * MIB);
    FAILS(create(&f, 300 * MIB, MILLRACE_MEMORY_DEVICE, &buffer), MILLRACE_ERROR_OUT_OF_RANGE,
          "max_buffer_size");
    OK(create(&f, 256 * MIB, MILLRACE_MEMORY_DEVICE, &buffer));
    FAILS(create(&f, BYTES, MILLRACE_MEMORY_DEVICE, &buffer), MILLRACE_ERROR_OUT_OF_MEMORY,
          "no room");
    fixture_close(&f);
}
END_TEST

/* With unchecked access, buffers share the VkBuffer of their block. */
TEST_REPEATED(a_driver_that_wants_more_bytes_than_a_buffer_has_gets_them, 2)
{
    fixture f = open_as("raspberry-pi", _i ? MILLRACE_DEVICE_UNCHECKED_ACCESS : 0);
    const uint64_t sizes[] = {16, 4 * KIB, 4 * KIB, 2 * MIB, 16 * MIB, 32 * MIB, 40000000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        add_working_buffer(&f, sizes[i], MILLRACE_MEMORY_DEVICE);
        add_working_buffer(&f, sizes[i], MILLRACE_MEMORY_UPLOAD);
    }
    add_working_buffer(&f, f.info.max_buffer_size, MILLRACE_MEMORY_DEVICE);
    fixture_close(&f);
}
END_TEST

TEST_REPEATED(those_bytes_count_towards_the_memory_limit, 2)
{
    millrace_buffer buffer;
    fixture f = open_as("raspberry-pi", _i ? MILLRACE_DEVICE_UNCHECKED_ACCESS : 0);
    OK(millrace_memory_set_limit(f.device, 32 * MIB));
    FAILS(create(&f, 32 * MIB, MILLRACE_MEMORY_DEVICE, &buffer), MILLRACE_ERROR_OUT_OF_MEMORY,
          "limit");
    OK(create(&f, 32 * MIB - BYTES, MILLRACE_MEMORY_DEVICE, &buffer));
    fixture_close(&f);
}
END_TEST

TEST(an_import_that_the_driver_wants_more_bytes_for_is_unsupported)
{
    millrace_buffer buffer;
    test_needs_default_path();
    spy_fake_profile("raspberry-pi");
    spy_faked.extensions = NULL;
    fixture f = fixture_open();
    require_feature(&f, "externalMemoryHost");
    uint64_t size = round_up(4 * KIB, f.info.import_alignment);
    char *memory = test_allocate(2 * size), *page = memory + -(uintptr_t)memory % size;
    FAILS(millrace_buffer_create(
              f.device, MILLRACE_DESC(millrace_buffer_desc, .size = size, .host_memory = page),
              &buffer),
          MILLRACE_ERROR_UNSUPPORTED, "the driver wants");
    fixture_close(&f);
    free(memory);
}
END_TEST

TEST(unified_memory_that_cannot_be_mapped_is_staged)
{
    fixture f = open_as("moltenvk", 0);
    require_feature(&f, "unifiedMemory");
    millrace_buffer buffer;
    spy_keep_failing("vkMapMemory", VK_ERROR_MEMORY_MAP_FAILED);
    OK(create(&f, BYTES, MILLRACE_MEMORY_DEVICE, &buffer));
    spy_stop_failing();
    expect_working(&f, buffer, BYTES);
    fixture_close(&f);
}
END_TEST

TEST(moltenvk_runs_a_kernel_that_asks_for_its_usual_subgroup_size)
{
    millrace_kernel kernel;
    fixture f = open_as("moltenvk", 0);
    ck_assert_uint_eq(f.info.max_group_subgroups, 0);
    millrace_kernel_desc desc = {
        sizeof desc, .subgroup_size = f.info.subgroup_size,
        .glsl = KERNEL_START "#extension GL_KHR_shader_subgroup_basic : require\n"
                             "WORDS(0, data); void main() { data[i] = gl_SubgroupSize + amount; }"};
    OK(millrace_kernel_create(f.device, &desc, &kernel));
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    OK(launch_on(f.stream, kernel, millrace_whole(data), 0));
    EXPECT_WORDS(data, desc.subgroup_size);
    desc.subgroup_size = f.info.min_subgroup_size;
    if (desc.subgroup_size != f.info.subgroup_size)
        FAILS(millrace_kernel_create(f.device, &desc, &kernel), MILLRACE_ERROR_UNSUPPORTED,
              "subgroupSizeControl");
    else
        test_skip_case("another size: the device's subgroups are already the smallest");
    fixture_close(&f);
}
END_TEST

TEST(no_subgroup_size_can_be_required_once_the_feature_is_disabled)
{
    test_needs_default_path();
    test_disable("subgroupSizeControl");
    fixture f = fixture_open();
    ck_assert_uint_eq(f.info.max_group_subgroups, 0);
    fixture_close(&f);
}
END_TEST

TEST(a_signal_too_far_ahead_of_its_timeline_is_refused)
{
    const uint64_t step = UINT32_MAX;
    millrace_stream stream;
    spy_fake_exportable_timelines();
    fixture f = open_as("apu", 0);
    require_feature(&f, "externalSemaphoreFd");
    OK(millrace_stream_create(
        f.device, MILLRACE_DESC(millrace_stream_desc, .flags = MILLRACE_STREAM_EXPORTABLE),
        &stream));
    FAILS(millrace_stream_signal(stream, step + 1), MILLRACE_ERROR_OUT_OF_RANGE, "4294967295");
    FAILS(millrace_stream_acquire(stream, NULL, 0, step + 1), MILLRACE_ERROR_OUT_OF_RANGE,
          "4294967295");
    OK(millrace_stream_signal(stream, step));
    OK(millrace_stream_signal(stream, 2 * step));
    OK(millrace_stream_acquire(stream, NULL, 0, step + 1));
    OK(millrace_stream_synchronize(stream));
    fixture_close(&f);
}
END_TEST
