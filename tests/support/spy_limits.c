/* Fails a test whose pipelines, descriptors or dispatches go past the limits of the profile. */
#include "runtime/shader/spirv.h"
#include "tests/support/spy_hook.h"
#include "tests/support/spy_profile.h"

#define SPY_LAYER SPY_LAYER_PROFILE

static void demand_at_most(uint64_t value, const char *what, uint64_t limit)
{
    SPY_DEMAND(value <= limit, "used %llu %s, where the limit is %llu", (unsigned long long)value,
               what, (unsigned long long)limit);
}

static void demand_aligned(uint64_t offset, const char *what, uint64_t alignment)
{
    SPY_DEMAND(offset % alignment == 0, "bound %s at byte %llu, which is no multiple of %llu", what,
               (unsigned long long)offset, (unsigned long long)alignment);
}

/* ---- Shaders -------------------------------------------------------------------------------- */

typedef struct module_notes {
    uint32_t *words;
    size_t count;
} module_notes;

/* What a shader takes, found without the library's own reflection. A size that rests on an
 * operation that `evaluate` lacks counts as 0, so these are lower bounds. */
typedef struct shader_use {
    uint32_t group[3];
    uint64_t shared_size;
    VkSubgroupFeatureFlags subgroup_operations;
} shader_use;

typedef struct id_notes {
    uint32_t value; /* of a constant, or the size of a type or of what a pointer type points to */
    bool is_specialized, is_group_size, is_in_interface, is_block;
} id_notes;

static uint32_t evaluate(uint32_t opcode, uint32_t left, uint32_t right)
{
    if (!left || !right)
        return 0;
    switch (opcode) {
    case SpvOpIAdd:
        return left + right;
    case SpvOpIMul:
        return left * right;
    default:
        return left / right;
    }
}

static void specialize(id_notes *id, uint32_t constant, const VkSpecializationInfo *given)
{
    for (uint32_t i = 0; given && i < given->mapEntryCount; i++) {
        const VkSpecializationMapEntry *entry = &given->pMapEntries[i];
        if (entry->constantID == constant && entry->size == sizeof id->value) {
            memcpy(&id->value, (const char *)given->pData + entry->offset, entry->size);
            id->is_specialized = true;
        }
    }
}

/* Notes what an instruction says of a constant or of a type. */
static void read_value(const uint32_t *at, const VkSpecializationInfo *given, id_notes *ids)
{
    switch (at[0] & SpvOpCodeMask) {
    case SpvOpDecorate:
        if (at[2] == SpvDecorationSpecId)
            specialize(&ids[at[1]], at[3], given);
        ids[at[1]].is_block |= at[2] == SpvDecorationBlock;
        ids[at[1]].is_group_size |=
            at[2] == SpvDecorationBuiltIn && at[3] == SpvBuiltInWorkgroupSize;
        break;
    case SpvOpConstant:
    case SpvOpSpecConstant:
        if (!ids[at[2]].is_specialized)
            ids[at[2]].value = at[3];
        break;
    case SpvOpSpecConstantOp:
        if (at[3] == SpvOpIAdd || at[3] == SpvOpIMul || at[3] == SpvOpUDiv)
            ids[at[2]].value = evaluate(at[3], ids[at[4]].value, ids[at[5]].value);
        break;
    case SpvOpTypeInt:
    case SpvOpTypeFloat:
        ids[at[1]].value = at[2] / 8;
        break;
    case SpvOpTypeVector:
    case SpvOpTypeMatrix:
        ids[at[1]].value = ids[at[2]].value * at[3];
        break;
    case SpvOpTypeArray:
        ids[at[1]].value = ids[at[2]].value * ids[at[3]].value;
        break;
    case SpvOpTypeStruct: /* Blocks in shared memory overlap, so they are not counted. */
        for (uint32_t i = 2; !ids[at[1]].is_block && i < at[0] >> SpvWordCountShift; i++)
            ids[at[1]].value += ids[at[i]].value;
        break;
    case SpvOpTypePointer:
        ids[at[1]].value = ids[at[3]].value;
        break;
    default:
        break;
    }
}

static shader_use read_use(const module_notes *module, const VkPipelineShaderStageCreateInfo *stage)
{
    shader_use use = {0};
    uint32_t entry = 0;
    id_notes *ids = test_allocate(module->words[SPIRV_ID_BOUND_WORD] * sizeof *ids);
    for (const uint32_t *at = module->words + SPIRV_HEADER_WORDS, *next;
         at < module->words + module->count; at = next) {
        uint32_t opcode = at[0] & SpvOpCodeMask;
        next = at + (at[0] >> SpvWordCountShift);
        read_value(at, stage->pSpecializationInfo, ids);
        /* These capabilities are in the order of Vulkan's bits for them. */
        if (opcode == SpvOpCapability && at[1] >= SpvCapabilityGroupNonUniform &&
            at[1] <= SpvCapabilityGroupNonUniformQuad)
            use.subgroup_operations |= 1U << (at[1] - SpvCapabilityGroupNonUniform);
        if (opcode == SpvOpEntryPoint && strcmp((const char *)&at[3], stage->pName) == 0) {
            entry = at[2];
            for (const uint32_t *id = &at[4 + strlen(stage->pName) / 4]; id < next; id++)
                ids[*id].is_in_interface = true;
        }
        if (opcode == SpvOpExecutionMode && at[1] == entry && at[2] == SpvExecutionModeLocalSize)
            memcpy(use.group, &at[3], sizeof use.group);
        if ((opcode == SpvOpConstantComposite || opcode == SpvOpSpecConstantComposite) &&
            ids[at[2]].is_group_size) {
            for (int axis = 0; axis < 3; axis++)
                use.group[axis] = ids[at[3 + axis]].value;
        }
        if (opcode == SpvOpVariable && at[3] == SpvStorageClassWorkgroup &&
            ids[at[2]].is_in_interface)
            use.shared_size += ids[at[1]].value;
    }
    free(ids);
    return use;
}

HOOK(VkResult, vkCreateShaderModule, VkDevice device, const VkShaderModuleCreateInfo *info,
     spy_allocator allocator, VkShaderModule *module)
{
    VkResult result = NEXT(vkCreateShaderModule)(device, info, allocator, module);
    if (result == VK_SUCCESS && spy_reported_by(device)) {
        module_notes *notes = SPY_PROFILE_NOTES(module_notes, SHADER_MODULE, *module);
        free(notes->words);
        notes->words = memcpy(test_allocate(info->codeSize), info->pCode, info->codeSize);
        notes->count = info->codeSize / sizeof *notes->words;
    }
    return result;
}

static void check_stage(const spy_reported *reported, const VkPipelineShaderStageCreateInfo *stage)
{
    const VkPhysicalDeviceLimits *limits = &reported->limits;
    shader_use use = read_use(SPY_PROFILE_NOTES(module_notes, SHADER_MODULE, stage->module), stage);
    uint64_t threads = (uint64_t)use.group[0] * use.group[1] * use.group[2];
    for (int axis = 0; axis < 3; axis++)
        demand_at_most(use.group[axis], "threads along an axis",
                       limits->maxComputeWorkGroupSize[axis]);
    demand_at_most(threads, "threads", limits->maxComputeWorkGroupInvocations);
    demand_at_most(use.shared_size, "bytes of shared memory", limits->maxComputeSharedMemorySize);
    SPY_DEMAND(!(use.subgroup_operations & ~reported->version11.subgroupSupportedOperations),
               "used the subgroup operations %#x", use.subgroup_operations);

    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo *required = spy_find_in_chain(
        stage, VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO);
    if (!required)
        return;
    SPY_DEMAND(reported->subgroups.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT,
               "required a subgroup size");
    demand_at_most(threads, "threads with a required subgroup size",
                   (uint64_t)required->requiredSubgroupSize *
                       reported->subgroups.maxComputeWorkgroupSubgroups);
}

HOOK(VkResult, vkCreateComputePipelines, VkDevice device, VkPipelineCache cache, uint32_t count,
     const VkComputePipelineCreateInfo *infos, spy_allocator allocator, VkPipeline *pipelines)
{
    const spy_reported *reported = spy_reported_by(device);
    for (uint32_t i = 0; reported && i < count; i++)
        check_stage(reported, &infos[i].stage);
    return NEXT(vkCreateComputePipelines)(device, cache, count, infos, allocator, pipelines);
}

/* ---- Layouts -------------------------------------------------------------------------------- */

static void check_set_layout(const spy_reported *reported,
                             const VkDescriptorSetLayoutCreateInfo *info)
{
    const VkPhysicalDeviceLimits *limits = &reported->limits;
    uint64_t counts[VK_DESCRIPTOR_TYPE_STORAGE_BUFFER + 1] = {0}, total = 0;
    for (uint32_t i = 0; i < info->bindingCount; i++) {
        ck_assert_uint_lt(info->pBindings[i].descriptorType, COUNT_OF(counts));
        counts[info->pBindings[i].descriptorType] += info->pBindings[i].descriptorCount;
        total += info->pBindings[i].descriptorCount;
    }
#define OF(TYPE) counts[VK_DESCRIPTOR_TYPE_##TYPE]
#define DEMAND(count, Kind) demand_at_most(count, #Kind, limits->maxPerStageDescriptor##Kind)
    DEMAND(OF(STORAGE_BUFFER), StorageBuffers);
    DEMAND(OF(UNIFORM_BUFFER), UniformBuffers);
    DEMAND(OF(STORAGE_IMAGE) + OF(STORAGE_TEXEL_BUFFER), StorageImages);
    DEMAND(OF(SAMPLED_IMAGE) + OF(COMBINED_IMAGE_SAMPLER) + OF(UNIFORM_TEXEL_BUFFER),
           SampledImages);
    DEMAND(OF(SAMPLER) + OF(COMBINED_IMAGE_SAMPLER), Samplers);
    demand_at_most(total - OF(SAMPLER), "resources", limits->maxPerStageResources);
#undef DEMAND
#undef OF
    if (info->flags & VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR)
        demand_at_most(total, "push descriptors", reported->push.maxPushDescriptors);
}

HOOK(VkResult, vkCreateDescriptorSetLayout, VkDevice device,
     const VkDescriptorSetLayoutCreateInfo *info, spy_allocator allocator,
     VkDescriptorSetLayout *layout)
{
    const spy_reported *reported = spy_reported_by(device);
    if (reported)
        check_set_layout(reported, info);
    return NEXT(vkCreateDescriptorSetLayout)(device, info, allocator, layout);
}

HOOK(VkResult, vkCreatePipelineLayout, VkDevice device, const VkPipelineLayoutCreateInfo *info,
     spy_allocator allocator, VkPipelineLayout *layout)
{
    const spy_reported *reported = spy_reported_by(device);
    for (uint32_t i = 0; reported && i < info->pushConstantRangeCount; i++)
        demand_at_most(info->pPushConstantRanges[i].offset + info->pPushConstantRanges[i].size,
                       "bytes of push constants", reported->limits.maxPushConstantsSize);
    return NEXT(vkCreatePipelineLayout)(device, info, allocator, layout);
}

/* ---- Descriptors and dispatches ------------------------------------------------------------- */

typedef struct template_notes {
    VkDescriptorUpdateTemplateEntry *entries;
    uint32_t count;
} template_notes;

HOOK(VkResult, vkCreateDescriptorUpdateTemplate, VkDevice device,
     const VkDescriptorUpdateTemplateCreateInfo *info, spy_allocator allocator,
     VkDescriptorUpdateTemplate *layout)
{
    VkResult result = NEXT(vkCreateDescriptorUpdateTemplate)(device, info, allocator, layout);
    if (result == VK_SUCCESS && spy_reported_by(device)) {
        template_notes *notes =
            SPY_PROFILE_NOTES(template_notes, DESCRIPTOR_UPDATE_TEMPLATE, *layout);
        size_t size = info->descriptorUpdateEntryCount * sizeof *notes->entries;
        free(notes->entries);
        notes->entries = memcpy(test_allocate(size), info->pDescriptorUpdateEntries, size);
        notes->count = info->descriptorUpdateEntryCount;
    }
    return result;
}

static void check_descriptors(const spy_reported *reported, VkDescriptorUpdateTemplate layout,
                              const char *data)
{
    if (!reported)
        return;
    const VkPhysicalDeviceLimits *limits = &reported->limits;
    const template_notes *notes =
        SPY_PROFILE_NOTES(template_notes, DESCRIPTOR_UPDATE_TEMPLATE, layout);
    for (const VkDescriptorUpdateTemplateEntry *entry = notes->entries;
         entry < notes->entries + notes->count; entry++) {
        bool uniform = entry->descriptorType == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
        if (!uniform && entry->descriptorType != VK_DESCRIPTOR_TYPE_STORAGE_BUFFER)
            continue;
        for (uint32_t i = 0; i < entry->descriptorCount; i++) {
            const VkDescriptorBufferInfo *bound =
                (const void *)(data + entry->offset + i * entry->stride);
            demand_at_most(bound->range, "bytes in a binding",
                           uniform ? limits->maxUniformBufferRange : limits->maxStorageBufferRange);
            demand_aligned(bound->offset, "a buffer",
                           uniform ? limits->minUniformBufferOffsetAlignment
                                   : limits->minStorageBufferOffsetAlignment);
        }
    }
}

HOOK(void, vkUpdateDescriptorSetWithTemplate, VkDevice device, VkDescriptorSet set,
     VkDescriptorUpdateTemplate layout, const void *data)
{
    check_descriptors(spy_reported_by(device), layout, data);
    NEXT(vkUpdateDescriptorSetWithTemplate)(device, set, layout, data);
}

HOOK(void, vkCmdPushDescriptorSetWithTemplateKHR, VkCommandBuffer buffer,
     VkDescriptorUpdateTemplate layout, VkPipelineLayout pipeline_layout, uint32_t set,
     const void *data)
{
    check_descriptors(spy_reported_by(buffer), layout, data);
    NEXT(vkCmdPushDescriptorSetWithTemplateKHR)(buffer, layout, pipeline_layout, set, data);
}

HOOK(VkResult, vkCreateBufferView, VkDevice device, const VkBufferViewCreateInfo *info,
     spy_allocator allocator, VkBufferView *view)
{
    const spy_reported *reported = spy_reported_by(device);
    if (reported)
        demand_aligned(info->offset, "texels", reported->limits.minTexelBufferOffsetAlignment);
    return NEXT(vkCreateBufferView)(device, info, allocator, view);
}

HOOK(void, vkCmdDispatch, VkCommandBuffer buffer, uint32_t x, uint32_t y, uint32_t z)
{
    const spy_reported *reported = spy_reported_by(buffer);
    const uint32_t groups[] = {x, y, z};
    for (int axis = 0; reported && axis < 3; axis++)
        demand_at_most(groups[axis], "workgroups", reported->limits.maxComputeWorkGroupCount[axis]);
    NEXT(vkCmdDispatch)(buffer, x, y, z);
}
