/* What the example's files share. A failure in any of them ends the program with its cause. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <millrace_vulkan.h>

enum {
    /* The device draws one frame while it simulates the next. */
    FRAMES_IN_FLIGHT = 2
};

/* ---- context.c: the device that Millrace lends ---------------------------------------------- */

typedef struct context {
    millrace_device device;
    millrace_stream stream;
    millrace_vulkan_device_info vulkan;
} context;

_Noreturn void fail(const char *cause);
void check(millrace_status status);
void check_vulkan(VkResult result, const char *call);
#define CHECK_VULKAN(call) check_vulkan(call, #call)

/* `needs` may be NULL. */
context context_open(const millrace_vulkan_open_desc *needs);
/* Prints the stream's counters, and frees all of Millrace's objects with the device. */
void context_close(const context *c);

/* These two go around every use of the graphics queue. */
void context_lock_queue(const context *c);
void context_unlock_queue(const context *c);
void context_wait_for_queue(const context *c);

VkSemaphore context_create_semaphore(const context *c, VkSemaphoreType type);

/* ---- pipeline.c: plain Vulkan that draws sprites -------------------------------------------- */

/* As project.comp writes it. */
typedef struct sprite {
    float disc[4], light[4];
} sprite;

typedef struct pipeline {
    VkDevice device;
    VkFormat format;
    VkRenderPass pass;
    VkPipelineLayout layout;
    VkPipeline sprites;
} pipeline;

/* An image that the pipeline can draw into. */
typedef struct canvas {
    VkExtent2D size;
    VkImageView view;
    VkFramebuffer framebuffer;
} canvas;

pipeline pipeline_create(VkDevice device, VkFormat format, VkImageLayout final_layout);
void pipeline_destroy(const pipeline *p);
canvas pipeline_create_canvas(const pipeline *p, VkImage image, VkExtent2D size);
void pipeline_destroy_canvas(const pipeline *p, const canvas *onto);
void pipeline_draw(const pipeline *p, VkCommandBuffer commands, const canvas *onto,
                   const millrace_vulkan_buffer_info *sprites);

/* ---- galaxy.c: the simulation --------------------------------------------------------------- */

typedef struct galaxy {
    millrace_stream stream;
    millrace_kernel move, project;
    millrace_buffer stars;
    uint32_t star_count, steps;
} galaxy;

galaxy galaxy_create(const context *c, uint32_t star_count);
void galaxy_step(galaxy *g);
void galaxy_project(const galaxy *g, millrace_buffer sprites);

/* ---- frames.c: the frames in flight, and their handovers ------------------------------------ */

typedef struct frame {
    millrace_buffer sprites;
    VkCommandBuffer commands;
    VkSemaphore image_is_free;   /* binary, for a swapchain to signal */
    millrace_vulkan_point drawn; /* the end of its last drawing; zero before the first */
} frame;

typedef struct frames {
    const context *context;
    VkCommandPool pool;
    VkSemaphore timeline; /* counts the frames that have been drawn */
    uint64_t submitted;
    frame ring[FRAMES_IN_FLIGHT];
} frames;

/* Where a frame goes: into an image of a swapchain, or into one of Millrace's. */
typedef struct target {
    const pipeline *pipeline;
    canvas canvas;
    VkSemaphore may_present; /* binary, for the drawing to signal; null without a swapchain */
    millrace_vulkan_image_layout millrace; /* zero with a swapchain */
} target;

frames frames_create(const context *c, uint32_t star_count);
/* The graphics queue must be idle. */
void frames_destroy(const frames *f);

/* Returns the oldest frame, once it has been drawn. */
frame *frames_wait_for_next(frames *f);

/* Queues the drawing of the galaxy as its steps so far will leave it, and does not wait. */
void frames_draw(frames *f, frame *next, const galaxy *g, const target *onto);

/* Gives Millrace back what a frame's last drawing used, and does not wait. */
void frames_take_back(const frames *f, const frame *which, const target *onto);

/* ---- swapchain.c: the window's images ------------------------------------------------------- */

typedef struct swapchain {
    const context *context;
    VkSurfaceKHR surface;
    VkSurfaceFormatKHR format;
    pipeline pipeline;
    VkSwapchainKHR native;
    VkExtent2D window_size; /* when `native` was made */
    bool is_stale;
    target *images;
    uint32_t image_count;
} swapchain;

/* It takes the surface over. */
swapchain swapchain_create(const context *c, VkSurfaceKHR surface);
void swapchain_destroy(swapchain *s);

/* Returns the next image to draw into, or NULL while the window has no pixels. */
const target *swapchain_acquire(swapchain *s, VkExtent2D window_size, VkSemaphore image_is_free);
void swapchain_present(swapchain *s, const target *image);

/* ---- window.c and offscreen.c: the two ways to run ------------------------------------------ */

typedef struct options {
    VkExtent2D size;
    uint32_t star_count;
    uint32_t frame_count; /* 0: no end */
    const char *file;
} options;

void run_in_window(const options *o);
void run_offscreen(const options *o);

#endif
