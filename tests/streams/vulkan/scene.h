/* The set-up that the tests of wrapping and of handovers share: an application, and Millrace on its
 * device. */
#ifndef TESTS_STREAMS_VULKAN_SCENE_H
#define TESTS_STREAMS_VULKAN_SCENE_H

#include "tests/streams/stage.h"
#include "tests/support/application.h"

enum {
    SIDE = 8 /* of a usual image, which has WORDS texels of r32ui */
};

#define UNSUPPORTED MILLRACE_ERROR_UNSUPPORTED
#define UNUSED_SO_FAR VK_QUEUE_FAMILY_IGNORED

/* Handovers of one object. */
#define OF_BUFFER(buffer, family)                                                        \
    MILLRACE_DESC(millrace_vulkan_handover_desc, .buffers = (millrace_buffer[]){buffer}, \
                  .buffer_count = 1, .queue_family = (family))
#define OF_IMAGE(image, layout, family)                                           \
    MILLRACE_DESC(millrace_vulkan_handover_desc,                                  \
                  .images = (millrace_vulkan_image_layout[]){{image, layout, 0}}, \
                  .image_count = 1, .queue_family = (family))

extern const char step_image_source[]; /* texel += amount */

typedef struct scene {
    application *app;
    fixture f;
    millrace_stream solver, other; /* Each has eight slots. */
} scene;

/* The test runs on one path only. The host never reaches a wrapped object directly, and the model
 * test has handovers on both paths. */
scene scene_open(application_queues queues);
void scene_close(const scene *s);

/* Makes a usual image of Millrace's, of zeros. */
millrace_image scene_new_image(const scene *s, const char *label);

/* These have no `done` callback, and the label "wrapped". The application still has the result. */
millrace_buffer scene_wrap(const scene *s, const application_buffer *buffer, uint64_t offset,
                           uint64_t size);
millrace_image scene_wrap_image(const scene *s, const application_image *image);

/* These acquire an object that no queue has used yet, on the solver. */
millrace_buffer scene_take(const scene *s, millrace_buffer buffer);
millrace_image scene_take_image(const scene *s, millrace_image image);

millrace_vulkan_point release(millrace_stream stream, const millrace_vulkan_handover_desc *desc);

/* Begins the application's commands with its half of a release. */
VkCommandBuffer scene_begin(const scene *s, const millrace_vulkan_handover_desc *released);

/* Submits the application's commands, and returns once the host can read what they wrote. */
void scene_finish(const scene *s, VkCommandBuffer commands, millrace_vulkan_point after);

/* Records the application's copy of the first SIDE by SIDE texels of a level. */
void scene_read_image(const scene *s, VkCommandBuffer commands, VkImage image, VkImageLayout layout,
                      uint32_t level, VkBuffer to, uint64_t offset);

/* Records its clearing of every level. */
void scene_clear_image(const scene *s, VkCommandBuffer commands, VkImage image,
                       VkImageLayout layout, uint32_t value);

#endif
