/* Vulkan's fixed and flexible shapes become one list. Its structs are declared here, since Debian
 * 12's headers are older than both extensions. */
#include "runtime/vulkan/matrices.h"

enum {
    STRUCTURE_FIXED_SHAPE = 1000506001,
    STRUCTURE_FLEXIBLE_SHAPE = 1000593001,
    STRUCTURE_MATRIX2_LIMITS = 1000593002,
    COMPONENT_BFLOAT16 = 1000141000,
    SCOPE_SUBGROUP = 3
};

/* VkCooperativeMatrixFlexibleDimensionsPropertiesNV. VkCooperativeMatrixPropertiesKHR is the same,
 * with padding in place of the last member. */
typedef struct native_shape {
    uint32_t type;
    void *next;
    uint32_t m, n, k;
    uint32_t a, b, c, result;
    VkBool32 saturating;
    uint32_t scope;
    uint32_t group_threads;
} native_shape;

_Static_assert(offsetof(native_shape, group_threads) % _Alignof(native_shape) != 0,
               "both of Vulkan's structs have this size");

/* VkPhysicalDeviceCooperativeMatrix2PropertiesNV */
typedef struct native_limits {
    uint32_t type;
    void *next;
    uint32_t max_group_threads;
    uint32_t max_dimension;
    uint32_t reserved_shared_memory;
} native_limits;

typedef VkResult(VKAPI_PTR *shape_lister)(VkPhysicalDevice, uint32_t *, native_shape *);

static bool find_dtype(uint32_t component, uint32_t *dtype)
{
    static const millrace_dtype by_component[] = {
        MILLRACE_F16, MILLRACE_F32, MILLRACE_F64, MILLRACE_I8,  MILLRACE_I16, MILLRACE_I32,
        MILLRACE_I64, MILLRACE_U8,  MILLRACE_U16, MILLRACE_U32, MILLRACE_U64};
    *dtype = component < COUNT_OF(by_component) ? by_component[component] : MILLRACE_BF16;
    return component < COUNT_OF(by_component) || component == COMPONENT_BFLOAT16;
}

/* Returns false for a shape that no kernel on this adapter could use. */
static bool translate(const native_shape *from, const feature_set *features,
                      millrace_matrix_shape *to)
{
    bool is_flexible = from->type == STRUCTURE_FLEXIBLE_SHAPE;
    bool of_subgroup = from->scope == SCOPE_SUBGROUP;
    *to = (millrace_matrix_shape){
        .m = from->m,
        .n = from->n,
        .k = from->k,
        .flags = (is_flexible ? MILLRACE_MATRIX_FLEXIBLE : 0) |
                 (from->saturating ? MILLRACE_MATRIX_SATURATING : 0),
        .group_threads = is_flexible && !of_subgroup ? from->group_threads : 0,
    };
    return (of_subgroup || is_flexible) && find_dtype(from->a, &to->a_dtype) &&
           find_dtype(from->b, &to->b_dtype) && find_dtype(from->c, &to->c_dtype) &&
           find_dtype(from->result, &to->result_dtype) &&
           (to->a_dtype != MILLRACE_BF16 || features->has[FEATURE_shaderBFloat16CooperativeMatrix]);
}

static millrace_status add_shapes(PFN_vkVoidFunction list, uint32_t type, physical_device *physical,
                                  adapter *result)
{
    if (!list)
        return MILLRACE_OK;
    native_shape found[MOST_MATRIX_SHAPES];
    uint32_t count = MOST_MATRIX_SHAPES - (uint32_t)result->info.matrix_shape_count;
    for (uint32_t i = 0; i < MOST_MATRIX_SHAPES; i++)
        found[i] = (native_shape){.type = type};
    TRY(vulkan_check_listing(((shape_lister)list)(physical->native, &count, found),
                             "list an adapter's cooperative matrices"));
    for (uint32_t i = 0; i < count; i++) {
        millrace_matrix_shape *shape = &physical->matrix_shapes[result->info.matrix_shape_count];
        found[i].type = type; /* some drivers overwrite it */
        if (translate(&found[i], &result->features, shape))
            physical->matrix_shape_list[result->info.matrix_shape_count++] = shape;
    }
    return MILLRACE_OK;
}

millrace_status matrices_describe(VkInstance instance, physical_device *physical, adapter *result)
{
    static const char fixed[] = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR";
    static const char flexible[] =
        "vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV";
    result->info.matrix_shapes = physical->matrix_shape_list;
    if (result->features.has[FEATURE_cooperativeMatrix])
        TRY(add_shapes(vkGetInstanceProcAddr(instance, fixed), STRUCTURE_FIXED_SHAPE, physical,
                       result));
    if (!result->features.has[FEATURE_cooperativeMatrix2])
        return MILLRACE_OK;

    native_limits limits = {.type = STRUCTURE_MATRIX2_LIMITS};
    VkPhysicalDeviceProperties2 head = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                        .pNext = &limits};
    vkGetPhysicalDeviceProperties2(physical->native, &head);
    result->info.max_matrix_dimension = limits.max_dimension;
    result->info.max_matrix_group_threads = limits.max_group_threads;
    result->info.matrix_reserved_shared_memory = limits.reserved_shared_memory;
    return add_shapes(vkGetInstanceProcAddr(instance, flexible), STRUCTURE_FLEXIBLE_SHAPE, physical,
                      result);
}
