/* Buffers and the image go to an application that does nothing with them, and come back on any
 * stream. Only the release's semaphore then orders the later work after the earlier. */
#include "tests/streams/model.h"

typedef struct cargo {
    millrace_buffer buffers[MODEL_BUFFERS];
    millrace_vulkan_image_layout image;
    millrace_vulkan_handover_desc desc;
} cargo;

static void pick_cargo(model *m, cargo *c)
{
    c->image = (millrace_vulkan_image_layout){m->image, .layout = VK_IMAGE_LAYOUT_GENERAL};
    c->desc = *MILLRACE_DESC(millrace_vulkan_handover_desc, .buffers = c->buffers,
                             .images = &c->image, .image_count = model_pick(m, 3) == 0,
                             .queue_family = describe_vulkan_device(m->f.device).queue_family);
    for (size_t i = 0; i < MODEL_BUFFERS; i++) {
        if (model_pick(m, 3) == 0)
            c->buffers[c->desc.buffer_count++] = m->buffers[i]->handle;
    }
}

/* If the acquire's batch fails, the objects are the application's again. */
static void acquire_until_it_holds(model *m, millrace_stream stream, const cargo *c,
                                   millrace_vulkan_point done)
{
    millrace_status status;
    do {
        WAIT(millrace_stream_synchronize(stream));
        WAIT(millrace_vulkan_acquire(stream, &c->desc, done));
        WAIT(status = millrace_stream_synchronize(stream));
    } while (status != MILLRACE_OK);
}

OPERATION(hand_over_and_back, 24)
{
    cargo c;
    millrace_vulkan_point ready;
    pick_cargo(m, &c);
    millrace_status status = millrace_vulkan_release(pick_stream(m), &c.desc, &ready);
    WAIT(status);
    if (status != MILLRACE_OK)
        return;
    if (c.desc.buffer_count > 0)
        EXPECT(millrace_buffer_destroy(c.buffers[0]), MILLRACE_ERROR_INVALID_ARGUMENT);
    if (m->failing)
        acquire_until_it_holds(m, pick_stream(m), &c, ready);
    else
        CALL(millrace_vulkan_acquire(pick_stream(m), &c.desc, ready));
}
