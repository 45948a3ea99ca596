/* Lists the matrix products that an adapter's cooperative matrices support. The fixed shapes of
 * VK_KHR_cooperative_matrix and the flexible ones of VK_NV_cooperative_matrix2 become one list. */
#include "runtime/vulkan/matrices.h"

typedef VkCooperativeMatrixPropertiesKHR fixed_shape;
typedef VkCooperativeMatrixFlexibleDimensionsPropertiesNV flexible_shape;

/* Debian 12's headers are older than both extensions, so their functions are looked up here. */
#define LOOK_UP(instance, name) \
    ((PFN_##name)(instance)->vk.vkGetInstanceProcAddr((instance)->native, #name))

static const char listing[] = "list an adapter's cooperative matrices";

/* Returns false for a component type that has no millrace_dtype. */
static bool find_dtype(VkComponentTypeKHR component, uint32_t *dtype)
{
    static const millrace_dtype by_component[] = {
        MILLRACE_F16, MILLRACE_F32, MILLRACE_F64, MILLRACE_I8,  MILLRACE_I16, MILLRACE_I32,
        MILLRACE_I64, MILLRACE_U8,  MILLRACE_U16, MILLRACE_U32, MILLRACE_U64};
    *dtype = component < COUNT_OF(by_component) ? by_component[component] : MILLRACE_BF16;
    return component < COUNT_OF(by_component) || component == VK_COMPONENT_TYPE_BFLOAT16_KHR;
}

/* Appends `shape` with the component types of A, B, C and the result, unless no kernel on this
 * adapter could use those types. */
static void add_shape(millrace_matrix_shape shape, const VkComponentTypeKHR types[4],
                      physical_device *physical, adapter *result)
{
    if (!find_dtype(types[0], &shape.a_dtype) || !find_dtype(types[1], &shape.b_dtype) ||
        !find_dtype(types[2], &shape.c_dtype) || !find_dtype(types[3], &shape.result_dtype))
        return;
    if (shape.a_dtype == MILLRACE_BF16 &&
        !result->features.has[FEATURE_shaderBFloat16CooperativeMatrix])
        return;
    size_t index = result->info.matrix_shape_count++;
    physical->matrix_shapes[index] = shape;
    physical->matrix_shape_list[index] = &physical->matrix_shapes[index];
}

/* Appends the fixed shapes whose matrices belong to a subgroup. */
static millrace_status add_fixed_shapes(physical_device *physical, adapter *result)
{
    PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR list =
        LOOK_UP(physical->instance, vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR);
    if (!list)
        return MILLRACE_OK;
    fixed_shape found[MOST_MATRIX_SHAPES];
    uint32_t count = MOST_MATRIX_SHAPES - (uint32_t)result->info.matrix_shape_count;
    for (uint32_t i = 0; i < MOST_MATRIX_SHAPES; i++)
        found[i] = (fixed_shape){.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    TRY(vulkan_check_listing(list(physical->native, &count, found), listing));
    for (const fixed_shape *each = found; each < found + count; each++) {
        const VkComponentTypeKHR types[] = {each->AType, each->BType, each->CType,
                                            each->ResultType};
        millrace_matrix_shape shape = {
            .m = each->MSize,
            .n = each->NSize,
            .k = each->KSize,
            .flags = each->saturatingAccumulation ? MILLRACE_MATRIX_SATURATING : 0,
        };
        if (each->scope == VK_SCOPE_SUBGROUP_KHR)
            add_shape(shape, types, physical, result);
    }
    return MILLRACE_OK;
}

static millrace_status add_flexible_shapes(physical_device *physical, adapter *result)
{
    PFN_vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV list = LOOK_UP(
        physical->instance, vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV);
    if (!list)
        return MILLRACE_OK;
    flexible_shape found[MOST_MATRIX_SHAPES];
    uint32_t count = MOST_MATRIX_SHAPES - (uint32_t)result->info.matrix_shape_count;
    for (uint32_t i = 0; i < MOST_MATRIX_SHAPES; i++)
        found[i] = (flexible_shape){
            .sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_FLEXIBLE_DIMENSIONS_PROPERTIES_NV};
    TRY(vulkan_check_listing(list(physical->native, &count, found), listing));
    for (const flexible_shape *each = found; each < found + count; each++) {
        const VkComponentTypeKHR types[] = {each->AType, each->BType, each->CType,
                                            each->ResultType};
        millrace_matrix_shape shape = {
            .m = each->MGranularity,
            .n = each->NGranularity,
            .k = each->KGranularity,
            .flags = MILLRACE_MATRIX_FLEXIBLE |
                     (each->saturatingAccumulation ? MILLRACE_MATRIX_SATURATING : 0),
            .group_threads = each->scope == VK_SCOPE_SUBGROUP_KHR ? 0 : each->workgroupInvocations,
        };
        add_shape(shape, types, physical, result);
    }
    return MILLRACE_OK;
}

millrace_status matrices_describe(physical_device *physical, adapter *result)
{
    millrace_adapter_info *info = &result->info;
    info->matrix_shapes = physical->matrix_shape_list;
    if (result->features.has[FEATURE_cooperativeMatrix])
        TRY(add_fixed_shapes(physical, result));
    if (!result->features.has[FEATURE_cooperativeMatrix2])
        return MILLRACE_OK;

    VkPhysicalDeviceCooperativeMatrix2PropertiesNV limits = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_PROPERTIES_NV};
    VkPhysicalDeviceProperties2 head = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                        .pNext = &limits};
    physical->instance->vk.vkGetPhysicalDeviceProperties2(physical->native, &head);
    info->max_matrix_dimension = limits.cooperativeMatrixFlexibleDimensionsMaxDimension;
    info->max_matrix_group_threads = limits.cooperativeMatrixWorkgroupScopeMaxWorkgroupSize;
    info->matrix_reserved_shared_memory =
        limits.cooperativeMatrixWorkgroupScopeReservedSharedMemory;
    return add_flexible_shapes(physical, result);
}
