/* The Vulkan peer binds arguments by pushing descriptors through a template, the cheapest way. */
#include "bench/vulkan_peer.h"

static void create_layouts(const vulkan_peer *peer, uint32_t binding_count, uint32_t push_size,
                           vulkan_kernel *kernel)
{
    VkDescriptorSetLayoutBinding bindings[VULKAN_MAX_BINDINGS];
    for (uint32_t i = 0; i < binding_count; i++)
        bindings[i] =
            (VkDescriptorSetLayoutBinding){.binding = i,
                                           .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                           .descriptorCount = 1,
                                           .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR,
        .bindingCount = binding_count,
        .pBindings = bindings};
    VULKAN_REQUIRE(
        peer->vk.CreateDescriptorSetLayout(peer->device, &set, NULL, &kernel->set_layout));

    VkPushConstantRange push = {.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT, .size = push_size};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &kernel->set_layout,
                                         .pushConstantRangeCount = push_size > 0,
                                         .pPushConstantRanges = &push};
    VULKAN_REQUIRE(peer->vk.CreatePipelineLayout(peer->device, &layout, NULL, &kernel->layout));
}

static void create_template(const vulkan_peer *peer, uint32_t binding_count, vulkan_kernel *kernel)
{
    VkDescriptorUpdateTemplateEntry entries[VULKAN_MAX_BINDINGS];
    for (uint32_t i = 0; i < binding_count; i++)
        entries[i] =
            (VkDescriptorUpdateTemplateEntry){.dstBinding = i,
                                              .descriptorCount = 1,
                                              .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                              .offset = i * sizeof(VkDescriptorBufferInfo),
                                              .stride = sizeof(VkDescriptorBufferInfo)};
    VkDescriptorUpdateTemplateCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO,
        .descriptorUpdateEntryCount = binding_count,
        .pDescriptorUpdateEntries = entries,
        .templateType = VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_PUSH_DESCRIPTORS_KHR,
        .descriptorSetLayout = kernel->set_layout,
        .pipelineBindPoint = VK_PIPELINE_BIND_POINT_COMPUTE,
        .pipelineLayout = kernel->layout};
    VULKAN_REQUIRE(
        peer->vk.CreateDescriptorUpdateTemplate(peer->device, &info, NULL, &kernel->arguments));
}

vulkan_kernel vulkan_kernel_create(vulkan_peer *peer, const uint32_t *spirv, size_t spirv_size,
                                   uint32_t binding_count, uint32_t push_size)
{
    if (binding_count > VULKAN_MAX_BINDINGS)
        bench_fail("a kernel has %u bindings; the limit is %d", binding_count, VULKAN_MAX_BINDINGS);
    vulkan_kernel kernel;
    create_layouts(peer, binding_count, push_size, &kernel);
    create_template(peer, binding_count, &kernel);

    VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = spirv_size,
                                     .pCode = spirv};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main"},
        .layout = kernel.layout};
    VULKAN_REQUIRE(peer->vk.CreateShaderModule(peer->device, &code, NULL, &info.stage.module));
    VULKAN_REQUIRE(peer->vk.CreateComputePipelines(peer->device, VK_NULL_HANDLE, 1, &info, NULL,
                                                   &kernel.pipeline));
    peer->vk.DestroyShaderModule(peer->device, info.stage.module, NULL);
    return kernel;
}

void vulkan_kernel_destroy(vulkan_peer *peer, vulkan_kernel kernel)
{
    peer->vk.DestroyPipeline(peer->device, kernel.pipeline, NULL);
    peer->vk.DestroyDescriptorUpdateTemplate(peer->device, kernel.arguments, NULL);
    peer->vk.DestroyPipelineLayout(peer->device, kernel.layout, NULL);
    peer->vk.DestroyDescriptorSetLayout(peer->device, kernel.set_layout, NULL);
}
