/* Draws a buffer of sprites onto black, adding up their light. This is plain Vulkan. */
#include "example.h"

/* glslc makes these from star.vert and star.frag. */
static const uint32_t vertex_code[] = {
#include "star.vert.inc"
};
static const uint32_t fragment_code[] = {
#include "star.frag.inc"
};

static VkRenderPass create_pass(VkDevice device, VkFormat format, VkImageLayout final_layout)
{
    VkAttachmentDescription image = {.format = format,
                                     .samples = VK_SAMPLE_COUNT_1_BIT,
                                     .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                     .storeOp = VK_ATTACHMENT_STORE_OP_STORE,
                                     .initialLayout = VK_IMAGE_LAYOUT_UNDEFINED,
                                     .finalLayout = final_layout};
    VkAttachmentReference colour = {0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
    VkSubpassDescription subpass = {.colorAttachmentCount = 1, .pColorAttachments = &colour};
    /* The image changes its layout only after the stage that waits for the swapchain. */
    VkSubpassDependency after_acquire = {
        .srcSubpass = VK_SUBPASS_EXTERNAL,
        .srcStageMask = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
        .dstStageMask = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
        .dstAccessMask = VK_ACCESS_COLOR_ATTACHMENT_READ_BIT | VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT,
    };
    VkRenderPassCreateInfo info = {
        VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
        .attachmentCount = 1,
        .pAttachments = &image,
        .subpassCount = 1,
        .pSubpasses = &subpass,
        .dependencyCount = 1,
        .pDependencies = &after_acquire,
    };
    VkRenderPass pass;
    CHECK_VULKAN(vkCreateRenderPass(device, &info, NULL, &pass));
    return pass;
}

static VkPipelineShaderStageCreateInfo create_stage(VkDevice device, VkShaderStageFlagBits stage,
                                                    const uint32_t *code, size_t size)
{
    VkShaderModuleCreateInfo module = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                       .codeSize = size, .pCode = code};
    VkPipelineShaderStageCreateInfo info = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                            .stage = stage, .pName = "main"};
    CHECK_VULKAN(vkCreateShaderModule(device, &module, NULL, &info.module));
    return info;
}

static VkPipeline create_sprite_pipeline(const pipeline *p)
{
    VkPipelineShaderStageCreateInfo stages[] = {
        create_stage(p->device, VK_SHADER_STAGE_VERTEX_BIT, vertex_code, sizeof vertex_code),
        create_stage(p->device, VK_SHADER_STAGE_FRAGMENT_BIT, fragment_code, sizeof fragment_code),
    };
    VkVertexInputBindingDescription binding = {0, sizeof(sprite), VK_VERTEX_INPUT_RATE_INSTANCE};
    VkVertexInputAttributeDescription attributes[] = {
        {0, 0, VK_FORMAT_R32G32B32_SFLOAT, offsetof(sprite, disc)},
        {1, 0, VK_FORMAT_R32G32B32_SFLOAT, offsetof(sprite, light)},
    };
    VkPipelineVertexInputStateCreateInfo input = {
        VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
        .vertexBindingDescriptionCount = 1,
        .pVertexBindingDescriptions = &binding,
        .vertexAttributeDescriptionCount = 2,
        .pVertexAttributeDescriptions = attributes,
    };
    VkPipelineInputAssemblyStateCreateInfo assembly = {
        VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
        .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP};
    VkPipelineViewportStateCreateInfo viewport = {
        VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, .viewportCount = 1,
        .scissorCount = 1};
    VkPipelineRasterizationStateCreateInfo rasterization = {
        VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
    VkPipelineMultisampleStateCreateInfo samples = {
        VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
        .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
    VkPipelineColorBlendAttachmentState add = {
        .blendEnable = VK_TRUE,
        .srcColorBlendFactor = VK_BLEND_FACTOR_ONE,
        .dstColorBlendFactor = VK_BLEND_FACTOR_ONE,
        .colorWriteMask =
            VK_COLOR_COMPONENT_R_BIT | VK_COLOR_COMPONENT_G_BIT | VK_COLOR_COMPONENT_B_BIT,
    };
    VkPipelineColorBlendStateCreateInfo blend = {
        VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, .attachmentCount = 1,
        .pAttachments = &add};
    /* With these two left open, the pipeline outlives a change of size. */
    VkPipelineDynamicStateCreateInfo dynamic = {
        VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO, .dynamicStateCount = 2,
        .pDynamicStates = (VkDynamicState[]){VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR}};
    VkGraphicsPipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
        .stageCount = 2,
        .pStages = stages,
        .pVertexInputState = &input,
        .pInputAssemblyState = &assembly,
        .pViewportState = &viewport,
        .pRasterizationState = &rasterization,
        .pMultisampleState = &samples,
        .pColorBlendState = &blend,
        .pDynamicState = &dynamic,
        .layout = p->layout,
        .renderPass = p->pass,
    };
    VkPipeline made;
    CHECK_VULKAN(vkCreateGraphicsPipelines(p->device, VK_NULL_HANDLE, 1, &info, NULL, &made));
    vkDestroyShaderModule(p->device, stages[0].module, NULL);
    vkDestroyShaderModule(p->device, stages[1].module, NULL);
    return made;
}

pipeline pipeline_create(VkDevice device, VkFormat format, VkImageLayout final_layout)
{
    pipeline p = {device, format, .pass = create_pass(device, format, final_layout)};
    VkPushConstantRange target_size = {VK_SHADER_STAGE_VERTEX_BIT, 0, sizeof(float[2])};
    VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &target_size};
    CHECK_VULKAN(vkCreatePipelineLayout(device, &layout, NULL, &p.layout));
    p.sprites = create_sprite_pipeline(&p);
    return p;
}

void pipeline_destroy(const pipeline *p)
{
    vkDestroyPipeline(p->device, p->sprites, NULL);
    vkDestroyPipelineLayout(p->device, p->layout, NULL);
    vkDestroyRenderPass(p->device, p->pass, NULL);
}

canvas pipeline_create_canvas(const pipeline *p, VkImage image, VkExtent2D size)
{
    canvas made = {.size = size};
    VkImageViewCreateInfo view = {
        VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
        .image = image,
        .viewType = VK_IMAGE_VIEW_TYPE_2D,
        .format = p->format,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, .levelCount = 1, .layerCount = 1},
    };
    CHECK_VULKAN(vkCreateImageView(p->device, &view, NULL, &made.view));
    VkFramebufferCreateInfo framebuffer = {
        VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
        .renderPass = p->pass,
        .attachmentCount = 1,
        .pAttachments = &made.view,
        .width = size.width,
        .height = size.height,
        .layers = 1,
    };
    CHECK_VULKAN(vkCreateFramebuffer(p->device, &framebuffer, NULL, &made.framebuffer));
    return made;
}

void pipeline_destroy_canvas(const pipeline *p, const canvas *onto)
{
    vkDestroyFramebuffer(p->device, onto->framebuffer, NULL);
    vkDestroyImageView(p->device, onto->view, NULL);
}

void pipeline_draw(const pipeline *p, VkCommandBuffer commands, const canvas *onto,
                   const millrace_vulkan_buffer_info *sprites)
{
    float size[2] = {(float)onto->size.width, (float)onto->size.height};
    VkRenderPassBeginInfo pass = {
        VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
        .renderPass = p->pass,
        .framebuffer = onto->framebuffer,
        .renderArea.extent = onto->size,
        .clearValueCount = 1,
        .pClearValues = &(VkClearValue){.color.float32 = {0, 0, 0, 1}},
    };
    vkCmdBeginRenderPass(commands, &pass, VK_SUBPASS_CONTENTS_INLINE);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, p->sprites);
    vkCmdSetViewport(commands, 0, 1, &(VkViewport){0, 0, size[0], size[1], 0, 1});
    vkCmdSetScissor(commands, 0, 1, &pass.renderArea);
    vkCmdPushConstants(commands, p->layout, VK_SHADER_STAGE_VERTEX_BIT, 0, sizeof size, size);
    vkCmdBindVertexBuffers(commands, 0, 1, &sprites->buffer, &sprites->offset);
    vkCmdDraw(commands, 4, (uint32_t)(sprites->size / sizeof(sprite)), 0, 0);
    vkCmdEndRenderPass(commands);
}
