/* Records a copy with the handles and offsets that Millrace gives to the callback. */
#include "tests/streams/vulkan/copier.h"

copier copier_for(millrace_device device)
{
    millrace_vulkan_device_info info = describe_vulkan_device(device);
    return (copier){.copy = DEVICE_FUNCTION(info, vkCmdCopyBuffer)};
}

static VkResult record_copy(VkCommandBuffer commands, const millrace_vulkan_arg *args,
                            void *context)
{
    copier *c = context;
    VkBufferCopy region = {args[1].offset, args[0].offset, args[1].size};
    c->copy(commands, args[1].buffer, args[0].buffer, 1, &region);
    c->runs++;
    return c->result;
}

millrace_status copier_queue(copier *c, millrace_stream stream, millrace_arg to, millrace_arg from,
                             uint64_t flags)
{
    to.access = MILLRACE_ACCESS_WRITE;
    from.access = MILLRACE_ACCESS_READ;
    const millrace_arg args[] = {to, from};
    return millrace_vulkan_record(stream, MILLRACE_DESC(millrace_vulkan_record_desc,
                                                        .label = "copier", .args = args,
                                                        .arg_count = 2, .callback = record_copy,
                                                        .context = c, .flags = flags));
}

void copier_copy(copier *c, millrace_stream stream, millrace_buffer to, millrace_buffer from,
                 uint64_t flags)
{
    OK(copier_queue(c, stream, millrace_whole(to), millrace_whole(from), flags));
}
