/* Finds each of Millrace's feature flags in an application's pNext chain. A flag is known here by
 * its offset in a feature_chain. */
#include "runtime/vulkan/application_features.h"

#define FIRST_FLAG offsetof(flag_struct, flags)

/* Says that `count` flags of a feature_chain, from `own` on, also stand in another struct. */
typedef struct alias {
    VkStructureType type;
    size_t offset; /* of the first in that struct */
    size_t own, count;
} alias;

/* NOLINTBEGIN(bugprone-macro-parentheses): a member's path cannot stand in parentheses. */
#define PROMOTED(suffix, member, count)                                    \
    {                                                                      \
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##suffix##_FEATURES, FIRST_FLAG, \
            offsetof(feature_chain, member), count                         \
    }
#define GATHERED(minor, part, member, count)                            \
    {                                                                   \
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_##minor##_FEATURES,  \
            offsetof(VkPhysicalDeviceVulkan1##minor##Features, member), \
            offsetof(feature_chain, part.member), count                 \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* A feature_chain has the structs of versions 1.1 and 1.2, and those of later extensions. The rows
 * for the former come first, in the order of merged_features. */
static const alias aliases[] = {
    PROMOTED(16BIT_STORAGE, version11.storageBuffer16BitAccess, 4),
    PROMOTED(VARIABLE_POINTERS, version11.variablePointersStorageBuffer, 2),
    PROMOTED(8BIT_STORAGE, version12.storageBuffer8BitAccess, 3),
    PROMOTED(SHADER_ATOMIC_INT64, version12.shaderBufferInt64Atomics, 2),
    PROMOTED(SHADER_FLOAT16_INT8, version12.shaderFloat16, 2),
    PROMOTED(DESCRIPTOR_INDEXING, version12.shaderInputAttachmentArrayDynamicIndexing, 20),
    PROMOTED(SCALAR_BLOCK_LAYOUT, version12.scalarBlockLayout, 1),
    PROMOTED(UNIFORM_BUFFER_STANDARD_LAYOUT, version12.uniformBufferStandardLayout, 1),
    PROMOTED(SHADER_SUBGROUP_EXTENDED_TYPES, version12.shaderSubgroupExtendedTypes, 1),
    PROMOTED(TIMELINE_SEMAPHORE, version12.timelineSemaphore, 1),
    PROMOTED(BUFFER_DEVICE_ADDRESS, version12.bufferDeviceAddress, 3),
    PROMOTED(VULKAN_MEMORY_MODEL, version12.vulkanMemoryModel, 3),
    GATHERED(3, image_robustness, robustImageAccess, 1),
    GATHERED(3, size_control, subgroupSizeControl, 2),
    GATHERED(3, zero_initialize, shaderZeroInitializeWorkgroupMemory, 1),
    GATHERED(3, dot_product, shaderIntegerDotProduct, 1),
    GATHERED(3, maintenance4, maintenance4, 1),
    GATHERED(4, rotate, shaderSubgroupRotate, 2),
    GATHERED(4, float_controls2, shaderFloatControls2, 1),
    GATHERED(4, expect_assume, shaderExpectAssume, 1),
};

static VkBool32 *flag_at(void *in, size_t offset)
{
    return (VkBool32 *)((char *)in + offset);
}

static void *find_struct(const VkDeviceCreateInfo *info, VkStructureType type)
{
    VkBaseOutStructure *link = (VkBaseOutStructure *)info->pNext;
    while (link && link->sType != type)
        link = link->pNext;
    return link;
}

static const alias *find_alias(size_t flag)
{
    for (const alias *each = aliases; each < aliases + COUNT_OF(aliases); each++) {
        if (flag >= each->own && flag < each->own + each->count * sizeof(VkBool32))
            return each;
    }
    return NULL;
}

/* Returns where `info` has one of a part's flags, or NULL if it has no place for it. */
static VkBool32 *find_flag(const VkDeviceCreateInfo *info, const part_info *part, size_t flag)
{
    if (part == &vulkan_parts[PART_core] && info->pEnabledFeatures)
        return flag_at((void *)info->pEnabledFeatures, flag - FIRST_FLAG);
    void *found = find_struct(info, part->type);
    if (found)
        return flag_at(found, flag - part->offset);
    const alias *other = find_alias(flag);
    found = other ? find_struct(info, other->type) : NULL;
    return found ? flag_at(found, other->offset + flag - other->own) : NULL;
}

/* Steps through those of a part's flags that are set in `chain`. Start with a `flag` of 0. */
static bool next_set_flag(feature_chain *chain, const part_info *part, size_t *flag)
{
    *flag = *flag ? *flag + sizeof(VkBool32) : part->offset + FIRST_FLAG;
    while (*flag < part->offset + part->size && !*flag_at(chain, *flag))
        *flag += sizeof(VkBool32);
    return *flag < part->offset + part->size;
}

static bool enables_extension(const VkDeviceCreateInfo *info, const char *name)
{
    return name &&
           vulkan_lists_name(info->ppEnabledExtensionNames, info->enabledExtensionCount, name);
}

void application_features_restrict(feature_offer *offer, const VkDeviceCreateInfo *enabled)
{
    for (size_t i = 0; i < PART_COUNT; i++) {
        const part_info *part = &vulkan_parts[i];
        bool usable =
            part_is_core(part, offer->version) || enables_extension(enabled, part->extension);
        offer->has[i] &= usable || part->informs;
        for (size_t flag = 0; next_set_flag(&offer->chain, part, &flag);) {
            const VkBool32 *theirs = find_flag(enabled, part, flag);
            bool set = usable && theirs && *theirs;
            *flag_at(&offer->chain, flag) = set;
            /* Millrace's cooperativeMatrix2 stands for every flag of the extension that the driver
             * has, so it is lost if the application left any of them off. */
            offer->has[i] &= set || i != PART_matrix2;
        }
    }
}

bool application_features_update_bound_buffers(const VkDeviceCreateInfo *info)
{
#define FLAG(kind) offsetof(feature_chain, version12.descriptorBinding##kind##BufferUpdateAfterBind)
    static const size_t flags[] = {FLAG(Uniform), FLAG(Storage), FLAG(UniformTexel),
                                   FLAG(StorageTexel)};
#undef FLAG
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        const VkBool32 *theirs = find_flag(info, &vulkan_parts[PART_version12], flags[i]);
        found |= theirs && *theirs;
    }
    return found;
}

static void prepend(VkDeviceCreateInfo *info, void *link, VkStructureType type)
{
    *(VkBaseOutStructure *)link = (VkBaseOutStructure){type, (VkBaseOutStructure *)info->pNext};
    info->pNext = link;
}

/* Vulkan forbids the struct of version 1.2 beside any that it covers. And beside some extensions it
 * must have flags that those would otherwise imply. */
static bool allows_version_1_2(const VkDeviceCreateInfo *info, const merged_features *added)
{
    static const VkStructureType without_alias[] = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES,
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_IMAGELESS_FRAMEBUFFER_FEATURES,
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SEPARATE_DEPTH_STENCIL_LAYOUTS_FEATURES};
    static const char *const implying[] = {
        "VK_EXT_descriptor_indexing", "VK_EXT_sampler_filter_minmax",
        "VK_EXT_shader_viewport_index_layer", "VK_KHR_draw_indirect_count",
        "VK_KHR_sampler_mirror_clamp_to_edge"};
    bool clashes = false;
    for (size_t i = 0; i < COUNT_OF(added->promoted); i++)
        clashes |= aliases[i].own > offsetof(feature_chain, version12) &&
                   find_struct(info, aliases[i].type);
    for (size_t i = 0; i < COUNT_OF(without_alias); i++)
        clashes |= find_struct(info, without_alias[i]) != NULL;
    for (size_t i = 0; i < COUNT_OF(implying); i++)
        clashes |= enables_extension(info, implying[i]);
    return !clashes;
}

/* Links in a struct that has the flag, and returns its place there. The structs of whole versions
 * can clash with the application's wishes. But only that of version 1.2 has
 * subgroupBroadcastDynamicId, so it is added if it can be, and otherwise that flag gets NULL. */
static VkBool32 *add_place(VkDeviceCreateInfo *info, feature_chain *own, const part_info *part,
                           size_t flag, merged_features *added)
{
    if (part == &vulkan_parts[PART_version12] ? allows_version_1_2(info, added)
                                              : part != &vulkan_parts[PART_version11]) {
        prepend(info, (char *)own + part->offset, part->type);
        return flag_at(own, flag);
    }
    const alias *other = find_alias(flag);
    if (!other)
        return NULL;
    INVARIANT(other < aliases + COUNT_OF(added->promoted));
    flag_struct *promoted = &added->promoted[other - aliases];
    prepend(info, promoted, other->type);
    return flag_at(promoted, other->offset + flag - other->own);
}

/* pEnabledFeatures may point to a constant, so its flags move into Millrace's struct. */
static void take_over_core_features(VkDeviceCreateInfo *info, VkPhysicalDeviceFeatures *own)
{
    for (size_t at = 0; at < sizeof *own; at += sizeof(VkBool32))
        *flag_at(own, at) |= *flag_at((void *)info->pEnabledFeatures, at);
    info->pEnabledFeatures = own;
}

void application_features_merge(VkDeviceCreateInfo *info, feature_request *request,
                                merged_features *added)
{
    feature_chain *own = &request->chain;
    bool requested[PART_COUNT] = {false};
    const VkDeviceCreateInfo alone = {.pNext = &own->core};
    for (size_t i = 0; i < PART_COUNT; i++)
        requested[i] = vulkan_parts[i].type && find_struct(&alone, vulkan_parts[i].type);
    if (info->pEnabledFeatures)
        take_over_core_features(info, &own->core.features);
    for (const part_info *part = vulkan_parts; part < vulkan_parts + PART_COUNT; part++) {
        for (size_t flag = 0; requested[part - vulkan_parts] && next_set_flag(own, part, &flag);) {
            VkBool32 *place = find_flag(info, part, flag);
            place = place ? place : add_place(info, own, part, flag, added);
            if (place)
                *place = VK_TRUE;
        }
    }
    /* A chain with the struct of version 1.4 must have this flag if the extension is enabled. */
    VkPhysicalDeviceVulkan14Features *version14 =
        find_struct(info, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_4_FEATURES);
    if (version14 && enables_extension(info, vulkan_parts[PART_push_descriptor].extension))
        version14->pushDescriptor = VK_TRUE;
}
