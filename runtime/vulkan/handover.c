/* Records the barriers with which buffers and images change hands.
 *
 * The semaphore between the two sides already orders their work and makes it visible. A barrier is
 * needed only to change an image's layout, or to move an exclusive object to another queue family.
 * Such a move takes two barriers that agree: a release on the old queue, and an acquire on the new.
 * A mere change of layout takes one, which is Millrace's. */
#include "runtime/vulkan/application.h"
#include "runtime/vulkan/commands.h"

_Static_assert(GPU_EXTERNAL_FAMILY == VK_QUEUE_FAMILY_EXTERNAL, "backend.h cannot name Vulkan's");

enum {
    BARRIERS_AT_ONCE = 16
};

typedef struct barrier_list {
    VkBufferMemoryBarrier buffers[BARRIERS_AT_ONCE];
    VkImageMemoryBarrier images[BARRIERS_AT_ONCE];
    uint32_t buffer_count, image_count;
} barrier_list;

/* The queue families that an object leaves and joins. They are equal if it does not move. */
typedef struct move {
    uint32_t from, to;
} move;

static move move_of(const gpu *device, const gpu_handover *handover, const gpu_handed *each)
{
    uint32_t own = device->physical->family, other = handover->family;
    bool discarded = each->object.image && each->layout == VK_IMAGE_LAYOUT_UNDEFINED;
    /* A concurrent object needs a transfer only to or from VK_QUEUE_FAMILY_EXTERNAL, and that
     * barrier's other family is VK_QUEUE_FAMILY_IGNORED. */
    if (each->concurrent)
        own = VK_QUEUE_FAMILY_IGNORED;
    if (other == own || other == VK_QUEUE_FAMILY_IGNORED || discarded ||
        (each->concurrent && other != VK_QUEUE_FAMILY_EXTERNAL))
        return (move){VK_QUEUE_FAMILY_IGNORED, VK_QUEUE_FAMILY_IGNORED};
    return handover->outward ? (move){own, other} : (move){other, own};
}

/* Returns the dstAccessMask of the application's acquire barrier. MEMORY_READ | MEMORY_WRITE is
 * always right, but on NVIDIA's GPUs it takes 4 microseconds longer than a list of the common
 * accesses. So a buffer whose usage allows no others gets that list. */
static VkAccessFlags application_access(const gpu *device, uint32_t family, const gpu_handed *each)
{
    bool has_conditions = device->on->features.has[FEATURE_conditionalRendering];
    const VkBufferUsageFlags common_usage =
        VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
        VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT |
        VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
        VK_BUFFER_USAGE_INDEX_BUFFER_BIT | VK_BUFFER_USAGE_VERTEX_BUFFER_BIT |
        VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
        (has_conditions ? VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT : 0);
    if (each->object.image || each->usage & ~common_usage ||
        !(device->physical->families[family].queueFlags & VK_QUEUE_GRAPHICS_BIT))
        return VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    return WORK_READS | WORK_WRITES | VK_ACCESS_INDEX_READ_BIT |
           VK_ACCESS_VERTEX_ATTRIBUTE_READ_BIT | VK_ACCESS_INDIRECT_COMMAND_READ_BIT |
           (has_conditions ? VK_ACCESS_CONDITIONAL_RENDERING_READ_BIT_EXT : 0);
}

static void add_barrier(barrier_list *list, const gpu_handover *handover, const gpu_handed *each,
                        move families, VkAccessFlags before, VkAccessFlags after)
{
    const gpu_object *object = &each->object;
    if (object->image)
        list->images[list->image_count++] = (VkImageMemoryBarrier){
            .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
            .srcAccessMask = before,
            .dstAccessMask = after,
            .oldLayout = handover->outward ? VK_IMAGE_LAYOUT_GENERAL : each->layout,
            .newLayout = handover->outward ? each->layout : VK_IMAGE_LAYOUT_GENERAL,
            .srcQueueFamilyIndex = families.from,
            .dstQueueFamilyIndex = families.to,
            .image = FROM_NATIVE(VkImage, object->image),
            .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, each->layers},
        };
    else if (object->range.size > 0)
        list->buffers[list->buffer_count++] = (VkBufferMemoryBarrier){
            .sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
            .srcAccessMask = before,
            .dstAccessMask = after,
            .srcQueueFamilyIndex = families.from,
            .dstQueueFamilyIndex = families.to,
            .buffer = FROM_NATIVE(VkBuffer, object->range.buffer),
            .offset = object->range.offset,
            .size = object->range.size,
        };
}

static void record_half(const gpu *device, VkCommandBuffer commands, const gpu_handover *handover,
                        bool is_millrace, VkPipelineStageFlags earlier, VkPipelineStageFlags later)
{
    bool releases = handover->outward == is_millrace;
    VkAccessFlags writes = is_millrace ? WORK_WRITES : VK_ACCESS_MEMORY_WRITE_BIT;
    for (size_t first = 0; first < handover->count; first += BARRIERS_AT_ONCE) {
        barrier_list list;
        list.buffer_count = list.image_count = 0;
        for (size_t i = first; i < smaller(first + BARRIERS_AT_ONCE, handover->count); i++) {
            const gpu_handed *each = &handover->objects[i];
            move families = move_of(device, handover, each);
            bool changes_layout = each->object.image && each->layout != VK_IMAGE_LAYOUT_GENERAL;
            if (families.from == families.to && !(changes_layout && is_millrace))
                continue;
            VkAccessFlags uses = is_millrace ? WORK_READS | WORK_WRITES
                                             : application_access(device, handover->family, each);
            add_barrier(&list, handover, each, families, releases ? writes : 0,
                        releases ? 0 : uses);
        }
        if (list.buffer_count + list.image_count > 0)
            device->vk.vkCmdPipelineBarrier(commands, earlier, later, 0, 0, NULL, list.buffer_count,
                                            list.buffers, list.image_count, list.images);
    }
}

void gpu_hand_over(gpu_commands *commands, const gpu_handover *handover)
{
    commands->has_acquired |= !handover->outward;
    if (commands->failure == VK_SUCCESS)
        record_half(commands->device, commands->native, handover, true,
                    commands_earlier_stages(commands),
                    handover->outward ? VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT : WORK_STAGES);
}

void gpu_record_other_half(const gpu *device, VkCommandBuffer commands,
                           const gpu_handover *handover)
{
    record_half(device, commands, handover, false, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                handover->outward ? VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
                                  : VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT);
}

millrace_status gpu_check_family(const gpu *device, uint32_t family)
{
    bool exists = family == VK_QUEUE_FAMILY_EXTERNAL;
    for (uint32_t i = 0; i < device->family_count; i++)
        exists |= device->families[i] == family;
    if (exists)
        return MILLRACE_OK;
    return FAIL_INVALID("`queue_family` is %d, but the device has no queue of that family",
                        (int)family);
}

millrace_status gpu_check_layout(const gpu_image *image, VkImageLayout layout, bool outward)
{
    static const struct {
        VkImageUsageFlags any_of;
        const char *name;
    } needs[] = {
        [VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL] = {VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                                                      "COLOR_ATTACHMENT"},
        [VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL] =
            {VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT, "DEPTH_STENCIL_ATTACHMENT"},
        [VK_IMAGE_LAYOUT_DEPTH_STENCIL_READ_ONLY_OPTIMAL] =
            {VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT, "DEPTH_STENCIL_ATTACHMENT"},
        [VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL] = {VK_IMAGE_USAGE_SAMPLED_BIT |
                                                          VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT,
                                                      "SAMPLED"},
        [VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL] = {VK_IMAGE_USAGE_TRANSFER_SRC_BIT, "TRANSFER_SRC"},
        [VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL] = {VK_IMAGE_USAGE_TRANSFER_DST_BIT, "TRANSFER_DST"},
    };
    if (outward &&
        (layout == VK_IMAGE_LAYOUT_UNDEFINED || layout == VK_IMAGE_LAYOUT_PREINITIALIZED))
        return FAIL_INVALID("it cannot go to an undefined layout; set `layout` to the one that the "
                            "application will use");
    if ((uint32_t)layout < COUNT_OF(needs) && needs[layout].any_of &&
        !(image->usage & needs[layout].any_of))
        return FAIL_INVALID("its layout, VkImageLayout %d, needs VK_IMAGE_USAGE_%s_BIT",
                            (int)layout, needs[layout].name);
    return MILLRACE_OK;
}
