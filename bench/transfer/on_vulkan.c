/* Transfers by Vulkan's own commands: all that is queued before a wait is one submission. */
#include "bench/transfer/job.h"
#include "bench/vulkan_peer.h"

_Static_assert((int)TRANSFER_BUFFERS <= (int)VULKAN_KEPT_BUFFERS, "the peer keeps the buffers");

static vulkan_peer *peer;
static VkCommandBuffer recording;

static void open_buffers(const bench_context *context, size_t size, void **pointers)
{
    peer = context->vulkan;
    for (transfer_place place = 0; place < TRANSFER_BUFFERS; place++) {
        peer->kept[place] = vulkan_buffer_create(peer, size,
                                                 transfer_is_on_device(place)
                                                     ? VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
                                                     : VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                                           VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
        pointers[place] = peer->kept[place].mapped;
    }
}

static VkCommandBuffer after_earlier_transfers(void)
{
    static const VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                            .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                            .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT};
    if (recording)
        peer->vk.CmdPipelineBarrier(recording, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                    VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1, &barrier, 0, NULL, 0,
                                    NULL);
    else
        recording = vulkan_lane_begin(peer->lanes);
    return recording;
}

static void copy(transfer_place to, transfer_place from, size_t offset, size_t size)
{
    VkBufferCopy region = {offset, offset, size};
    peer->vk.CmdCopyBuffer(after_earlier_transfers(), peer->kept[from].handle,
                           peer->kept[to].handle, 1, &region);
}

static void fill(uint8_t byte, size_t size)
{
    peer->vk.CmdFillBuffer(after_earlier_transfers(), peer->kept[TRANSFER_DEVICE_TARGET].handle, 0,
                           size, byte * 0x01010101U);
}

static void submit_and_wait(void)
{
    vulkan_full_barrier(peer, recording);
    vulkan_lane_submit(peer->lanes, peer->lanes->queue);
    vulkan_lane_wait(peer->lanes, false);
    recording = VK_NULL_HANDLE;
}

double transfer_on_vulkan(const bench_context *context, const void *parameters)
{
    static void *pointers[TRANSFER_PLACES];
    static const transfer_contestant contestant = {open_buffers,    copy, fill,
                                                   submit_and_wait, NULL, pointers};
    return transfer_measure(context, parameters, &contestant);
}
