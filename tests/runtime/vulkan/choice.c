/* Memory types and queue families, on layouts modelled on those of real drivers. */
#include "runtime/vulkan/choice.h"

#include "tests/support/test.h"

#define GIB(count)                              \
    {                                           \
        .size = (uint64_t)((count) * (1 << 30)) \
    }

enum {
    OWN = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    MAPS = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
    HOST = MAPS | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHE = VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
    SPECIAL = VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD
};

/* `expected` has the types of the device, upload, readback and download kinds, best first. */
static void expect_types(VkPhysicalDeviceMemoryProperties memory, uint32_t allowed, bool discrete,
                         const char *expected)
{
    char got[64] = "";
    for (gpu_memory_kind kind = 0; kind < GPU_MEMORY_KIND_COUNT; kind++) {
        memory_choice choice = choose_memory(&memory, allowed, discrete, kind);
        text_append(got, sizeof got, "%s", kind ? " " : "");
        for (uint32_t i = 0; i < choice.count; i++)
            text_append(got, sizeof got, "%u", choice.types[i]);
    }
    ck_assert_str_eq(got, expected);
}

static const VkPhysicalDeviceMemoryProperties discrete_with_window = {
    5,
    {{0, 1}, {OWN | HOST, 2}, {OWN, 0}, {HOST, 1}, {HOST | CACHE, 1}},
    3,
    {GIB(24.0), GIB(48.0), GIB(0.25)}};

TEST(a_discrete_gpu_never_falls_back_across_the_bus)
{
    expect_types(discrete_with_window, UINT32_MAX, true, "21 3 4 4");
}

TEST(types_that_a_buffer_cannot_use_are_passed_over)
{
    expect_types(discrete_with_window, ~(1u << 2 | 1u << 3), true, "1 4 4 4");
}

TEST(a_heap_is_tried_only_once_and_special_types_never)
{
    VkPhysicalDeviceMemoryProperties whole_bar = {
        5,
        {{OWN | SPECIAL, 0}, {OWN | HOST, 0}, {OWN, 0}, {HOST, 1}, {HOST | CACHE, 1}},
        2,
        {GIB(16.0), GIB(8.0)}};
    expect_types(whole_bar, UINT32_MAX, true, "2 3 4 4");
}

TEST(an_integrated_gpu_falls_back_to_its_other_heap_but_never_to_uncached_reads)
{
    VkPhysicalDeviceMemoryProperties carved = {
        4, {{OWN, 0}, {HOST, 1}, {OWN | HOST, 0}, {HOST | CACHE, 1}}, 2, {GIB(0.5), GIB(8.0)}};
    expect_types(carved, UINT32_MAX, false, "01 12 3 3");
}

TEST(only_a_download_gives_up_coherence_for_a_cache)
{
    VkPhysicalDeviceMemoryProperties mobile = {
        2, {{OWN | HOST, 0}, {OWN | MAPS | CACHE, 0}}, 1, {GIB(4.0)}};
    expect_types(mobile, UINT32_MAX, false, "0 0 0 1");
}

TEST(a_compute_only_family_is_preferred_to_a_graphics_one)
{
    const VkQueueFamilyProperties families[] = {
        {.queueFlags = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT, .queueCount = 16},
        {.queueFlags = VK_QUEUE_TRANSFER_BIT, .queueCount = 2},
        {.queueFlags = VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT, .queueCount = 8},
    };
    ck_assert_uint_eq(choose_queue_family(families, 3), 2);
    ck_assert_uint_eq(choose_queue_family(families, 2), 0);
    ck_assert_uint_eq(choose_queue_family(families + 1, 1), NO_QUEUE_FAMILY);
}

TEST(device_memory_is_mapped_only_if_the_whole_of_its_heap_can_be)
{
    ck_assert_uint_eq(choose_mapped_type(&discrete_with_window, UINT32_MAX, 2), NO_MEMORY_TYPE);
    const VkPhysicalDeviceMemoryProperties whole_bar = {
        .memoryTypeCount = 5,
        .memoryTypes = {
            {OWN, 0}, {HOST, 1}, {OWN | HOST | SPECIAL, 0}, {OWN | MAPS, 0}, {OWN | HOST, 0}}};
    ck_assert_uint_eq(choose_mapped_type(&whole_bar, UINT32_MAX, 0), 4);
    ck_assert_uint_eq(choose_mapped_type(&whole_bar, 0xF, 0), NO_MEMORY_TYPE);
}

TEST(only_cached_and_coherent_memory_of_the_same_heap_counts_as_unified)
{
    const VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    const VkMemoryPropertyFlags uncached =
        local | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkMemoryPropertyFlags cached = uncached | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    const VkPhysicalDeviceMemoryProperties memory = {
        .memoryTypeCount = 4, .memoryTypes = {{local, 0}, {uncached, 0}, {cached, 1}, {cached, 0}}};
    ck_assert_uint_eq(choose_unified_type(&memory, 0xF, 0), 3);
    ck_assert_uint_eq(choose_unified_type(&memory, 0x7, 0), NO_MEMORY_TYPE);
}
END_TEST

TEST(uncached_memory_counts_as_unified_where_no_memory_is_cached)
{
    const VkPhysicalDeviceMemoryProperties raspberry_pi = {1, {{OWN | HOST, 0}}, 1, {GIB(2.0)}};
    ck_assert_uint_eq(choose_unified_type(&raspberry_pi, UINT32_MAX, 0), 0);
}
END_TEST

TEST(heaps_add_up_except_on_a_discrete_gpu)
{
    const VkDeviceSize bytes[] = {100, 20, 3};
    for (int discrete = 0; discrete < 2; discrete++) {
        memory_choice own =
            choose_memory(&discrete_with_window, UINT32_MAX, discrete, GPU_MEMORY_DEVICE);
        ck_assert_uint_eq(choice_capacity(&discrete_with_window, &own, discrete, bytes),
                          discrete ? 100 : 123);
    }
}
END_TEST
