/* A callback that binds a pipeline, descriptors and push constants of its own. */
#include "tests/streams/stage.h"
#include "tests/streams/vulkan/copier.h"

static const uint32_t add_words[] =
#include "tests/support/add.inc"
    ;

static millrace_vulkan_device_info vulkan;

#define VK(name, ...) DEVICE_FUNCTION(vulkan, name)(__VA_ARGS__)
#define CREATE(Type, made, ...) \
    VK_OK(VK(vkCreate##Type, vulkan.device, &(Vk##Type##CreateInfo){__VA_ARGS__}, NULL, made))

/* It adds 1,000 to each word of one buffer. */
typedef struct adder {
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    VkDescriptorPool pool;
    VkDescriptorSet set;
} adder;

static void create_pipeline(adder *a)
{
    VkDescriptorSetLayoutBinding binding = {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                            VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    VkPushConstantRange push = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(uint32_t)};
    VkShaderModule module;
    CREATE(DescriptorSetLayout, &a->set_layout, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
           .bindingCount = 1, .pBindings = &binding);
    CREATE(PipelineLayout, &a->layout, VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
           .setLayoutCount = 1, .pSetLayouts = &a->set_layout, .pushConstantRangeCount = 1,
           .pPushConstantRanges = &push);
    CREATE(ShaderModule, &module, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
           .codeSize = sizeof add_words, .pCode = add_words);
    VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .layout = a->layout,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = module, .pName = "main"}};
    VK_OK(
        VK(vkCreateComputePipelines, vulkan.device, VK_NULL_HANDLE, 1, &info, NULL, &a->pipeline));
    VK(vkDestroyShaderModule, vulkan.device, module, NULL);
}

/* The spy's record sees only descriptors that are written through a template. */
static void create_set(adder *a, millrace_buffer data)
{
    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1};
    CREATE(DescriptorPool, &a->pool, VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1,
           .poolSizeCount = 1, .pPoolSizes = &size);
    VkDescriptorSetAllocateInfo wanted = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL,
                                          a->pool, 1, &a->set_layout};
    VK_OK(VK(vkAllocateDescriptorSets, vulkan.device, &wanted, &a->set));

    VkDescriptorUpdateTemplateEntry entry = {.descriptorCount = 1, .descriptorType = size.type};
    VkDescriptorUpdateTemplate update;
    CREATE(DescriptorUpdateTemplate, &update,
           VK_STRUCTURE_TYPE_DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO,
           .descriptorUpdateEntryCount = 1, .pDescriptorUpdateEntries = &entry,
           .descriptorSetLayout = a->set_layout);
    millrace_vulkan_buffer_info info = describe_vulkan_buffer(data);
    VkDescriptorBufferInfo range = {info.buffer, info.offset, info.size};
    VK(vkUpdateDescriptorSetWithTemplate, vulkan.device, a->set, update, &range);
    VK(vkDestroyDescriptorUpdateTemplate, vulkan.device, update, NULL);
}

static void destroy_adder(const adder *a)
{
    VK(vkDestroyDescriptorPool, vulkan.device, a->pool, NULL);
    VK(vkDestroyPipeline, vulkan.device, a->pipeline, NULL);
    VK(vkDestroyPipelineLayout, vulkan.device, a->layout, NULL);
    VK(vkDestroyDescriptorSetLayout, vulkan.device, a->set_layout, NULL);
}

static VkResult record_dispatch(VkCommandBuffer commands, const millrace_vulkan_arg *args,
                                void *context)
{
    (void)args;
    const adder *a = context;
    const uint32_t amount = 1000;
    VK(vkCmdBindPipeline, commands, VK_PIPELINE_BIND_POINT_COMPUTE, a->pipeline);
    VK(vkCmdBindDescriptorSets, commands, VK_PIPELINE_BIND_POINT_COMPUTE, a->layout, 0, 1, &a->set,
       0, NULL);
    VK(vkCmdPushConstants, commands, a->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof amount,
       &amount);
    VK(vkCmdDispatch, commands, 1, 1, 1);
    return VK_SUCCESS;
}

/* Each launch has the kernel, the arguments and the push values of the one before. */
TEST_REPEATED(what_a_callback_binds_does_not_disturb_the_next_launch, 3)
{
    enum {
        ROUNDS = 8
    };
    bool in_graph = _i == 2;
    if (_i == 1)
        test_disable("pushDescriptor");
    test_needs_default_path();
    stage s = stage_open(0);
    vulkan = describe_vulkan_device(s.f.device);
    adder a;
    create_pipeline(&a);
    create_set(&a, s.data);
    millrace_arg data = millrace_whole(s.data);

    spy_gate(SPY_GATE_LAZY); /* so that they share a command buffer */
    if (in_graph)
        OK(millrace_graph_begin(s.solver));
    for (int round = 0; round < ROUNDS; round++) {
        OK(RECORD(s.solver, .args = &data, .arg_count = 1, .callback = record_dispatch,
                  .context = &a, .flags = round % 2 ? MAY_OVERLAP : 0));
        assign(&s.f, s.solver, s.result, s.data);
    }
    millrace_graph graph = in_graph ? end_graph(s.solver) : (millrace_graph){0};
    if (in_graph)
        OK(millrace_graph_launch(s.solver, graph));
    EXPECT_WORDS(s.result, 1000 * ROUNDS);
    EXPECT_WORDS(s.data, 1000 * ROUNDS);
    destroy_adder(&a);
    stage_close(&s);
}
END_TEST
