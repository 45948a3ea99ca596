/* The list of cooperative matrix shapes, on a made-up driver that has both extensions. */
#include "runtime/vulkan/matrices.h"

#include "tests/support/test.h"

#define F16 VK_COMPONENT_TYPE_FLOAT16_NV
#define F32 VK_COMPONENT_TYPE_FLOAT32_NV
#define I8 VK_COMPONENT_TYPE_SINT8_NV
#define U8 VK_COMPONENT_TYPE_UINT8_NV
#define I32 VK_COMPONENT_TYPE_SINT32_NV
#define BF16 VK_COMPONENT_TYPE_BFLOAT16_KHR
#define UNKNOWN ((VkComponentTypeKHR)1000491002)
#define SUBGROUP VK_SCOPE_SUBGROUP_NV
#define WORKGROUP VK_SCOPE_WORKGROUP_NV

static VkResult list_fixed(VkPhysicalDevice device, uint32_t *count,
                           VkCooperativeMatrixPropertiesKHR *to)
{
    static const VkCooperativeMatrixPropertiesKHR shapes[] = {
        {0, NULL, 16, 8, 32, I8, U8, I32, I32, VK_TRUE, SUBGROUP},
        {0, NULL, 16, 16, 16, F16, F16, F32, F32, VK_FALSE, WORKGROUP},
        {0, NULL, 16, 16, 16, UNKNOWN, UNKNOWN, F32, F32, VK_FALSE, SUBGROUP},
        {0, NULL, 16, 16, 8, BF16, BF16, F32, F32, VK_FALSE, SUBGROUP},
    };
    (void)device;
    ck_assert_int_eq(to->sType, VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR);
    *count = COUNT_OF(shapes);
    memcpy(to, shapes, sizeof shapes);
    return VK_SUCCESS;
}

static VkResult list_flexible(VkPhysicalDevice device, uint32_t *count,
                              VkCooperativeMatrixFlexibleDimensionsPropertiesNV *to)
{
    static const VkCooperativeMatrixFlexibleDimensionsPropertiesNV shapes[] = {
        {0, NULL, 16, 8, 4, F16, F16, F16, F32, VK_FALSE, SUBGROUP, 32},
        {0, NULL, 64, 32, 16, I8, I8, I32, I32, VK_TRUE, WORKGROUP, 128},
    };
    (void)device;
    ck_assert_int_eq(to->sType,
                     VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_FLEXIBLE_DIMENSIONS_PROPERTIES_NV);
    *count = COUNT_OF(shapes);
    memcpy(to, shapes, sizeof shapes);
    return VK_SUCCESS;
}

static PFN_vkVoidFunction look_up(VkInstance instance, const char *name)
{
    (void)instance;
    if (strcmp(name, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR") == 0)
        return (PFN_vkVoidFunction)list_fixed;
    ck_assert_str_eq(name, "vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV");
    return (PFN_vkVoidFunction)list_flexible;
}

static void give_limits(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *head)
{
    VkPhysicalDeviceCooperativeMatrix2PropertiesNV *limits = head->pNext;
    (void)device;
    limits->cooperativeMatrixWorkgroupScopeMaxWorkgroupSize = 256;
    limits->cooperativeMatrixFlexibleDimensionsMaxDimension = 1024;
    limits->cooperativeMatrixWorkgroupScopeReservedSharedMemory = 8192;
}

static millrace_adapter_info describe_with(feature other)
{
    static physical_device physical;
    adapter result = {.features.has[FEATURE_cooperativeMatrix] = true};
    result.features.has[other] = true;
    static const vulkan_instance instance = {
        .vk = {.vkGetInstanceProcAddr = look_up, .vkGetPhysicalDeviceProperties2 = give_limits}};
    physical.instance = &instance;
    OK(matrices_describe(&physical, &result));
    return result.info;
}

static void expect_shape(const millrace_matrix_shape *found, millrace_matrix_shape expected)
{
    ck_assert_mem_eq(found, &expected, sizeof expected);
}

TEST(fixed_shapes_are_listed_if_a_subgroup_can_use_their_types)
{
    millrace_adapter_info info = describe_with(FEATURE_shaderBFloat16CooperativeMatrix);
    ck_assert_uint_eq(info.matrix_shape_count, 2);
    expect_shape(info.matrix_shapes[0],
                 (millrace_matrix_shape){16, 8, 32, MILLRACE_I8, MILLRACE_U8, MILLRACE_I32,
                                         MILLRACE_I32, MILLRACE_MATRIX_SATURATING, 0});
    ck_assert_uint_eq(info.matrix_shapes[1]->a_dtype, MILLRACE_BF16);
    ck_assert_uint_eq(info.max_matrix_dimension, 0);
}
END_TEST

TEST(flexible_shapes_follow_the_fixed_ones_and_bring_their_limits)
{
    millrace_adapter_info info = describe_with(FEATURE_cooperativeMatrix2);
    ck_assert_uint_eq(info.matrix_shape_count, 3);
    expect_shape(info.matrix_shapes[1],
                 (millrace_matrix_shape){16, 8, 4, MILLRACE_F16, MILLRACE_F16, MILLRACE_F16,
                                         MILLRACE_F32, MILLRACE_MATRIX_FLEXIBLE, 0});
    expect_shape(
        info.matrix_shapes[2],
        (millrace_matrix_shape){64, 32, 16, MILLRACE_I8, MILLRACE_I8, MILLRACE_I32, MILLRACE_I32,
                                MILLRACE_MATRIX_FLEXIBLE | MILLRACE_MATRIX_SATURATING, 128});
    ck_assert_uint_eq(info.max_matrix_group_threads, 256);
    ck_assert_uint_eq(info.max_matrix_dimension, 1024);
    ck_assert_uint_eq(info.matrix_reserved_shared_memory, 8192);
}
END_TEST
