/* Tells the spy what one CUDA entry does. Its launches then enter the record, and where CUDA is
 * faked a shader runs in their place. That shader's pipeline stays bound afterwards, so a library
 * that trusted its own to be bound would give wrong results. */
#include "runtime/base/system/system.h"
#include "runtime/shader/shader.h"
#include "tests/support/spy_cuda.h"
#include "tests/support/spy_hook.h"

#define SPY_LAYER SPY_LAYER_ADAPTERS

/* The loader's own function, which no layer of the spy sees. */
#define UNSEEN(name) ((PFN_##name)system_find_loaded_function(this_system.vulkan_loaders[0], #name))

enum {
    PUSH_SIZE = 128
};

typedef struct function_notes {
    bool is_known;
    VkPipelineLayout layout;
    VkPipeline pipeline;
} function_notes;

static const spy_stand_in *known;
static const shader *compiled;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the list of buffers */
static struct addressed_buffer {
    uint64_t address;
    spy_access whole;
} * buffers;
static size_t buffer_count;

void spy_set_stand_in(const spy_stand_in *stand_in)
{
    known = stand_in;
    OK(shader_build(MILLRACE_DESC(millrace_kernel_desc, .glsl = stand_in->glsl), &compiled));
}

static function_notes *notes_of(VkCuFunctionNVX function)
{
    return spy_notes(VK_OBJECT_TYPE_CU_FUNCTION_NVX, function, sizeof(function_notes));
}

HOOK(VkDeviceAddress, vkGetBufferDeviceAddress, VkDevice device,
     const VkBufferDeviceAddressInfo *info)
{
    VkDeviceAddress address = NEXT(vkGetBufferDeviceAddress)(device, info);
    if (known && spy_is_recording()) {
        spy_access whole = spy_bytes(info->buffer, 0, VK_WHOLE_SIZE);
        pthread_mutex_lock(&lock);
        buffers = test_grow(buffers, buffer_count, sizeof *buffers);
        buffers[buffer_count++] = (struct addressed_buffer){address, whole};
        pthread_mutex_unlock(&lock);
    }
    return address;
}

/* Addresses are reused, so the newest buffer that holds one is its owner. */
static spy_access access_at(uint64_t address, bool writes)
{
    spy_access found = {0};
    pthread_mutex_lock(&lock);
    for (size_t i = buffer_count; i-- > 0 && !found.memory;) {
        spy_access whole = buffers[i].whole;
        uint64_t begin = whole.begin + address - buffers[i].address;
        if (address >= buffers[i].address && begin + known->bytes <= whole.end)
            found = (spy_access){whole.memory, begin, begin + known->bytes, .writes = writes,
                                 .mapped = whole.mapped};
    }
    pthread_mutex_unlock(&lock);
    ck_assert_msg(found.memory, "a CUDA kernel's pointer lies in no buffer");
    return found;
}

static void create_pipeline(VkDevice device, function_notes *notes)
{
    VkShaderModule module;
    VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = compiled->word_count * sizeof(uint32_t),
                                     .pCode = compiled->words};
    VkPipelineLayoutCreateInfo layout = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .pushConstantRangeCount = 1,
        .pPushConstantRanges = &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, PUSH_SIZE}};
    ck_assert(!UNSEEN(vkCreateShaderModule)(device, &code, NULL, &module));
    ck_assert(!UNSEEN(vkCreatePipelineLayout)(device, &layout, NULL, &notes->layout));
    VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = module, .pName = "main"},
        .layout = notes->layout};
    ck_assert(!UNSEEN(vkCreateComputePipelines)(device, NULL, 1, &info, NULL, &notes->pipeline));
    UNSEEN(vkDestroyShaderModule)(device, module, NULL);
}

HOOK(VkResult, vkCreateCuFunctionNVX, VkDevice device, const VkCuFunctionCreateInfoNVX *info,
     spy_allocator allocator, VkCuFunctionNVX *function)
{
    VkResult result = NEXT(vkCreateCuFunctionNVX)(device, info, allocator, function);
    if (result != VK_SUCCESS || !known)
        return result;
    function_notes *notes = notes_of(*function);
    *notes = (function_notes){.is_known = strcmp(info->pName, known->entry) == 0};
    if (notes->is_known && spy_is_faking_cuda())
        create_pipeline(device, notes);
    return result;
}

HOOK(void, vkDestroyCuFunctionNVX, VkDevice device, VkCuFunctionNVX function,
     spy_allocator allocator)
{
    if (known && notes_of(function)->pipeline) {
        UNSEEN(vkDestroyPipeline)(device, notes_of(function)->pipeline, NULL);
        UNSEEN(vkDestroyPipelineLayout)(device, notes_of(function)->layout, NULL);
    }
    NEXT(vkDestroyCuFunctionNVX)(device, function, allocator);
}

HOOK(void, vkCmdCuLaunchKernelNVX, VkCommandBuffer buffer, const VkCuLaunchInfoNVX *info)
{
    NEXT(vkCmdCuLaunchKernelNVX)(buffer, info);
    if (!known || !notes_of(info->function)->is_known)
        return;
    const function_notes *notes = notes_of(info->function);
    uint64_t push[PUSH_SIZE / sizeof(uint64_t)] = {0};
    size_t count = strlen(known->pointers);
    for (size_t i = 0; i <= count; i++)
        memcpy(&push[i], info->pParams[i], i < count ? sizeof(uint64_t) : sizeof(uint32_t));
    if (spy_is_recording()) {
        spy_command *command = spy_add_command(buffer, SPY_DISPATCH);
        for (size_t i = 0; i < count; i++)
            command->accesses[command->access_count++] =
                access_at(push[i], known->pointers[i] == 'w');
    }
    if (!notes->pipeline)
        return;
    UNSEEN(vkCmdBindPipeline)(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, notes->pipeline);
    PFN_vkCmdPushConstants push_constants = UNSEEN(vkCmdPushConstants);
    push_constants(buffer, notes->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, PUSH_SIZE, push);
    UNSEEN(vkCmdDispatch)(buffer, info->gridDimX, info->gridDimY, info->gridDimZ);
}
