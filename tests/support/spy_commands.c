/* Records commands as the bytes of device memory that they touch. What a dispatch writes is read
 * from the SPIR-V that the driver got, so nothing here trusts the library's own reflection. */
#include "tests/support/spy_hook.h"

#define SPY_LAYER SPY_LAYER_RECORD

/* Numbers from the SPIR-V specification. */
enum {
    HEADER_WORDS = 5,
    OP_TYPE_POINTER = 32,
    OP_VARIABLE = 59,
    OP_DECORATE = 71,
    OP_MEMBER_DECORATE = 72,
    DECORATION_NON_WRITABLE = 24,
    DECORATION_BINDING = 33
};

typedef struct memory_notes {
    uint64_t number;
    bool mapped;
} memory_notes;

typedef struct buffer_notes {
    VkDeviceMemory memory;
    uint64_t offset, size;
} buffer_notes;

/* Bit masks by binding. */
typedef struct shader_notes {
    uint64_t declared, read_only;
} shader_notes;

typedef struct template_notes {
    VkDescriptorUpdateTemplateEntry entries[SPY_MOST_ACCESSES];
    uint32_t count;
} template_notes;

typedef struct set_notes {
    struct bound {
        spy_access covers;
        uint32_t binding;
        bool storage;
    } bound[SPY_MOST_ACCESSES];
    size_t count;
} set_notes;

typedef struct command_notes {
    spy_command *commands;
    size_t count;
    shader_notes shader;
    set_notes set;
    spy_access word; /* of the conditional rendering that is active, if its `condition` is set */
} command_notes;

#define NOTES(kind, TYPE, handle) \
    ((kind##_notes *)spy_notes(VK_OBJECT_TYPE_##TYPE, handle, sizeof(kind##_notes)))

static bool noting(VkResult result)
{
    return result == VK_SUCCESS && spy_is_recording();
}

/* ---- Memory --------------------------------------------------------------------------------- */

HOOK(VkResult, vkAllocateMemory, VkDevice device, const VkMemoryAllocateInfo *info,
     spy_allocator allocator, VkDeviceMemory *memory)
{
    VkResult result = NEXT(vkAllocateMemory)(device, info, allocator, memory);
    bool imported = spy_find_in_chain(info, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT);
    if (noting(result))
        *NOTES(memory, DEVICE_MEMORY, *memory) = (memory_notes){spy_new_number(), imported};
    return result;
}

HOOK(VkResult, vkMapMemory, VkDevice device, VkDeviceMemory memory, VkDeviceSize offset,
     VkDeviceSize size, VkMemoryMapFlags flags, void **data)
{
    VkResult result = NEXT(vkMapMemory)(device, memory, offset, size, flags, data);
    if (noting(result))
        NOTES(memory, DEVICE_MEMORY, memory)->mapped = true;
    return result;
}

HOOK(VkResult, vkCreateBuffer, VkDevice device, const VkBufferCreateInfo *info,
     spy_allocator allocator, VkBuffer *buffer)
{
    VkResult result = NEXT(vkCreateBuffer)(device, info, allocator, buffer);
    if (noting(result))
        NOTES(buffer, BUFFER, *buffer)->size = info->size;
    return result;
}

HOOK(VkResult, vkBindBufferMemory, VkDevice device, VkBuffer buffer, VkDeviceMemory memory,
     VkDeviceSize offset)
{
    if (spy_is_recording()) {
        buffer_notes *notes = NOTES(buffer, BUFFER, buffer);
        notes->memory = memory;
        notes->offset = offset;
    }
    return NEXT(vkBindBufferMemory)(device, buffer, memory, offset);
}

spy_access spy_bytes(VkBuffer buffer, uint64_t offset, uint64_t size)
{
    const buffer_notes *place = NOTES(buffer, BUFFER, buffer);
    const memory_notes *memory = NOTES(memory, DEVICE_MEMORY, place->memory);
    uint64_t end = size == VK_WHOLE_SIZE ? place->size : offset + size;
    return (spy_access){.memory = memory->number,
                        .begin = place->offset + offset,
                        .end = place->offset + end,
                        .mapped = memory->mapped};
}

static void add_covered(spy_command *command, spy_access access, bool writes)
{
    access.writes = writes;
    command->accesses[command->access_count++] = access;
}

static void add_access(spy_command *command, VkBuffer buffer, uint64_t offset, uint64_t size,
                       bool writes)
{
    add_covered(command, spy_bytes(buffer, offset, size), writes);
}

/* ---- Shaders and descriptors ---------------------------------------------------------------- */

/* Being read-only passes from a block's member to the block, its pointer type and its variable. */
static shader_notes read_shader(const uint32_t *words, size_t count)
{
    shader_notes shader = {0};
    shader_notes *ids = test_allocate(words[3] * sizeof *ids);
    for (const uint32_t *at = words + HEADER_WORDS; at < words + count; at += at[0] >> 16) {
        uint32_t opcode = at[0] & 0xffff;
        if (opcode == OP_DECORATE && at[2] == DECORATION_BINDING) {
            ids[at[1]].declared = UINT64_C(1) << at[3];
        } else if ((opcode == OP_DECORATE && at[2] == DECORATION_NON_WRITABLE) ||
                   (opcode == OP_MEMBER_DECORATE && at[3] == DECORATION_NON_WRITABLE)) {
            ids[at[1]].read_only = UINT64_MAX;
        } else if (opcode == OP_TYPE_POINTER) {
            ids[at[1]].read_only = ids[at[3]].read_only;
        } else if (opcode == OP_VARIABLE) {
            shader.declared |= ids[at[2]].declared;
            shader.read_only |= ids[at[2]].declared & (ids[at[1]].read_only | ids[at[2]].read_only);
        }
    }
    free(ids);
    return shader;
}

HOOK(VkResult, vkCreateShaderModule, VkDevice device, const VkShaderModuleCreateInfo *info,
     spy_allocator allocator, VkShaderModule *module)
{
    VkResult result = NEXT(vkCreateShaderModule)(device, info, allocator, module);
    if (noting(result))
        *NOTES(shader, SHADER_MODULE, *module) = read_shader(info->pCode, info->codeSize / 4);
    return result;
}

HOOK(VkResult, vkCreateComputePipelines, VkDevice device, VkPipelineCache cache, uint32_t count,
     const VkComputePipelineCreateInfo *infos, spy_allocator allocator, VkPipeline *pipelines)
{
    VkResult result =
        NEXT(vkCreateComputePipelines)(device, cache, count, infos, allocator, pipelines);
    for (uint32_t i = 0; noting(result) && i < count; i++)
        *NOTES(shader, PIPELINE, pipelines[i]) =
            *NOTES(shader, SHADER_MODULE, infos[i].stage.module);
    return result;
}

HOOK(VkResult, vkCreateDescriptorUpdateTemplate, VkDevice device,
     const VkDescriptorUpdateTemplateCreateInfo *info, spy_allocator allocator,
     VkDescriptorUpdateTemplate *layout)
{
    VkResult result = NEXT(vkCreateDescriptorUpdateTemplate)(device, info, allocator, layout);
    if (noting(result)) {
        template_notes *notes = NOTES(template, DESCRIPTOR_UPDATE_TEMPLATE, *layout);
        notes->count = info->descriptorUpdateEntryCount;
        ck_assert_uint_le(notes->count, SPY_MOST_ACCESSES);
        memcpy(notes->entries, info->pDescriptorUpdateEntries,
               notes->count * sizeof *notes->entries);
    }
    return result;
}

static set_notes read_descriptors(VkDescriptorUpdateTemplate layout, const char *data)
{
    const template_notes *notes = NOTES(template, DESCRIPTOR_UPDATE_TEMPLATE, layout);
    set_notes set = {0};
    for (uint32_t i = 0; i < notes->count; i++) {
        const VkDescriptorUpdateTemplateEntry *entry = &notes->entries[i];
        for (uint32_t element = 0; element < entry->descriptorCount; element++) {
            if (set.count == SPY_MOST_ACCESSES)
                ck_abort_msg("the spy records at most %d descriptors", SPY_MOST_ACCESSES);
            struct bound *bound = &set.bound[set.count++];
            bound->covers = spy_descriptor_access(entry->descriptorType,
                                                  data + entry->offset + element * entry->stride);
            bound->binding = entry->dstBinding;
            bound->storage = entry->descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER ||
                             entry->descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_IMAGE ||
                             entry->descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER;
        }
    }
    return set;
}

HOOK(void, vkUpdateDescriptorSetWithTemplate, VkDevice device, VkDescriptorSet set,
     VkDescriptorUpdateTemplate layout, const void *data)
{
    if (spy_is_recording())
        *NOTES(set, DESCRIPTOR_SET, set) = read_descriptors(layout, data);
    NEXT(vkUpdateDescriptorSetWithTemplate)(device, set, layout, data);
}

/* ---- Commands ------------------------------------------------------------------------------- */

static command_notes *notes_of(VkCommandBuffer buffer)
{
    return NOTES(command, COMMAND_BUFFER, buffer);
}

spy_command *spy_add_command(VkCommandBuffer buffer, spy_command_kind kind)
{
    command_notes *notes = notes_of(buffer);
    notes->commands = test_grow(notes->commands, notes->count, sizeof *notes->commands);
    notes->commands[notes->count] = (spy_command){.kind = kind};
    return &notes->commands[notes->count++];
}

spy_command *spy_copy_commands(VkCommandBuffer buffer, size_t *count)
{
    const command_notes *notes = notes_of(buffer);
    spy_command *commands = test_allocate(notes->count * sizeof *commands);
    for (*count = 0; *count < notes->count; ++*count)
        commands[*count] = notes->commands[*count];
    return commands;
}

spy_command *spy_take_commands(VkCommandBuffer buffer, size_t *count)
{
    command_notes *notes = notes_of(buffer);
    spy_command *commands = notes->commands;
    *count = notes->count;
    *notes = (command_notes){0};
    return commands;
}

HOOK(VkResult, vkBeginCommandBuffer, VkCommandBuffer buffer, const VkCommandBufferBeginInfo *info)
{
    size_t abandoned;
    if (spy_is_recording())
        free(spy_take_commands(buffer, &abandoned));
    return NEXT(vkBeginCommandBuffer)(buffer, info);
}

HOOK(void, vkCmdBindPipeline, VkCommandBuffer buffer, VkPipelineBindPoint point,
     VkPipeline pipeline)
{
    if (spy_is_recording())
        notes_of(buffer)->shader = *NOTES(shader, PIPELINE, pipeline);
    NEXT(vkCmdBindPipeline)(buffer, point, pipeline);
}

HOOK(void, vkCmdBindDescriptorSets, VkCommandBuffer buffer, VkPipelineBindPoint point,
     VkPipelineLayout layout, uint32_t first, uint32_t count, const VkDescriptorSet *sets,
     uint32_t offset_count, const uint32_t *offsets)
{
    if (spy_is_recording())
        notes_of(buffer)->set = *NOTES(set, DESCRIPTOR_SET, sets[0]);
    NEXT(vkCmdBindDescriptorSets)(buffer, point, layout, first, count, sets, offset_count, offsets);
}

HOOK(void, vkCmdPushDescriptorSetWithTemplateKHR, VkCommandBuffer buffer,
     VkDescriptorUpdateTemplate entries, VkPipelineLayout layout, uint32_t set, const void *data)
{
    if (spy_is_recording())
        notes_of(buffer)->set = read_descriptors(entries, data);
    NEXT(vkCmdPushDescriptorSetWithTemplateKHR)(buffer, entries, layout, set, data);
}

static spy_command *note_dispatch(VkCommandBuffer buffer)
{
    spy_command *command = spy_add_command(buffer, SPY_DISPATCH);
    const command_notes *notes = notes_of(buffer);
    for (size_t i = 0; i < notes->set.count; i++) {
        const struct bound *bound = &notes->set.bound[i];
        bool writes = bound->storage && !(notes->shader.read_only >> bound->binding & 1);
        if (notes->shader.declared >> bound->binding & 1)
            add_covered(command, bound->covers, writes);
    }
    if (notes->word.condition) {
        ck_assert_uint_lt(command->access_count, SPY_MOST_ACCESSES);
        add_covered(command, notes->word, false);
    }
    return command;
}

HOOK(void, vkCmdBeginConditionalRenderingEXT, VkCommandBuffer buffer,
     const VkConditionalRenderingBeginInfoEXT *info)
{
    if (spy_is_recording()) {
        notes_of(buffer)->word = spy_bytes(info->buffer, info->offset, sizeof(uint32_t));
        notes_of(buffer)->word.condition = true;
    }
    NEXT(vkCmdBeginConditionalRenderingEXT)(buffer, info);
}

HOOK(void, vkCmdEndConditionalRenderingEXT, VkCommandBuffer buffer)
{
    if (spy_is_recording())
        notes_of(buffer)->word.condition = false;
    NEXT(vkCmdEndConditionalRenderingEXT)(buffer);
}

HOOK(void, vkCmdDispatch, VkCommandBuffer buffer, uint32_t x, uint32_t y, uint32_t z)
{
    if (spy_is_recording())
        note_dispatch(buffer);
    NEXT(vkCmdDispatch)(buffer, x, y, z);
}

HOOK(void, vkCmdDispatchIndirect, VkCommandBuffer buffer, VkBuffer grid, VkDeviceSize offset)
{
    if (spy_is_recording()) {
        spy_command *command = note_dispatch(buffer);
        ck_assert_uint_lt(command->access_count, SPY_MOST_ACCESSES);
        add_access(command, grid, offset, sizeof(VkDispatchIndirectCommand), false);
        command->accesses[command->access_count - 1].grid = true;
    }
    NEXT(vkCmdDispatchIndirect)(buffer, grid, offset);
}

HOOK(void, vkCmdExecuteCommands, VkCommandBuffer buffer, uint32_t count,
     const VkCommandBuffer *secondaries)
{
    for (uint32_t i = 0; spy_is_recording() && i < count; i++) {
        const command_notes *inner = notes_of(secondaries[i]);
        uint64_t replay = spy_new_number();
        for (size_t j = 0; j < inner->count; j++) {
            spy_command *command = spy_add_command(buffer, inner->commands[j].kind);
            *command = inner->commands[j];
            command->replay = replay;
        }
    }
    NEXT(vkCmdExecuteCommands)(buffer, count, secondaries);
}

HOOK(void, vkCmdCopyBuffer, VkCommandBuffer buffer, VkBuffer from, VkBuffer to, uint32_t count,
     const VkBufferCopy *regions)
{
    for (uint32_t i = 0; spy_is_recording() && i < count; i++) {
        spy_command *command = spy_add_command(buffer, SPY_COPY);
        add_access(command, from, regions[i].srcOffset, regions[i].size, false);
        add_access(command, to, regions[i].dstOffset, regions[i].size, true);
    }
    NEXT(vkCmdCopyBuffer)(buffer, from, to, count, regions);
}

HOOK(void, vkCmdFillBuffer, VkCommandBuffer buffer, VkBuffer to, VkDeviceSize offset,
     VkDeviceSize size, uint32_t word)
{
    if (spy_is_recording())
        add_access(spy_add_command(buffer, SPY_FILL), to, offset, size, true);
    NEXT(vkCmdFillBuffer)(buffer, to, offset, size, word);
}

/* Only global memory barriers count: with any other kind, the order check reports a race. A
 * change of layout writes its image. */
HOOK(void, vkCmdPipelineBarrier, VkCommandBuffer buffer, VkPipelineStageFlags from,
     VkPipelineStageFlags to, VkDependencyFlags flags, uint32_t count,
     const VkMemoryBarrier *barriers, uint32_t buffer_count, const VkBufferMemoryBarrier *buffers,
     uint32_t image_count, const VkImageMemoryBarrier *images)
{
    for (uint32_t i = 0; spy_is_recording() && i < image_count; i++)
        add_covered(spy_add_command(buffer, SPY_FILL), spy_whole_image(images[i].image), true);
    if (spy_is_recording() && image_count == 0) {
        spy_command *command = spy_add_command(buffer, SPY_BARRIER);
        command->from_stages = from;
        command->to_stages = to;
        command->from_access = count ? barriers[0].srcAccessMask : 0;
        command->to_access = count ? barriers[0].dstAccessMask : 0;
    }
    PFN_vkCmdPipelineBarrier next = NEXT(vkCmdPipelineBarrier);
    next(buffer, from, to, flags, count, barriers, buffer_count, buffers, image_count, images);
}
