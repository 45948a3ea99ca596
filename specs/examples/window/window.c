/* Shows the galaxy in a GLFW window. Space pauses and resumes, and Escape closes it. */
#include "example.h"

/* GLFW declares its Vulkan functions because Vulkan's header came first. */
#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <stdio.h>

typedef struct playback {
    uint64_t frames_left;
    uint64_t frames_per_run;
} playback;

static void on_error(int code, const char *cause)
{
    (void)code;
    fprintf(stderr, "%s\n", cause);
}

static void on_key(GLFWwindow *window, int key, int scancode, int action, int modifiers)
{
    (void)scancode, (void)modifiers;
    playback *play = glfwGetWindowUserPointer(window);
    if (action == GLFW_PRESS && key == GLFW_KEY_SPACE)
        play->frames_left = play->frames_left ? 0 : play->frames_per_run;
    if (action == GLFW_PRESS && key == GLFW_KEY_ESCAPE)
        glfwSetWindowShouldClose(window, GLFW_TRUE);
}

static GLFWwindow *open_window(VkExtent2D size)
{
    glfwSetErrorCallback(on_error);
    if (!glfwInit())
        fail("there is no display; --save FILE needs none");
    glfwWindowHint(GLFW_CLIENT_API, GLFW_NO_API);
    GLFWwindow *window = glfwCreateWindow((int)size.width, (int)size.height, "Galaxy", NULL, NULL);
    if (!window)
        fail("cannot open a window");
    return window;
}

static context open_presenting_device(void)
{
    uint32_t count;
    const char **for_surfaces = glfwGetRequiredInstanceExtensions(&count);
    const char *for_swapchains = VK_KHR_SWAPCHAIN_EXTENSION_NAME;
    if (!for_surfaces)
        fail("Vulkan cannot draw on this display");
    millrace_vulkan_open_desc needs = {
        sizeof needs,
        .instance_extensions = for_surfaces,
        .instance_extension_count = count,
        .device_extensions = &for_swapchains,
        .device_extension_count = 1,
        .can_present = glfwGetPhysicalDevicePresentationSupport,
    };
    return context_open(&needs);
}

/* Returns NULL while the window is minimised. */
static const target *next_image(GLFWwindow *window, swapchain *s, const frame *next)
{
    int width, height;
    glfwGetFramebufferSize(window, &width, &height);
    if (glfwGetWindowAttrib(window, GLFW_ICONIFIED))
        return NULL;
    return swapchain_acquire(s, (VkExtent2D){width, height}, next->image_is_free);
}

static void play_until_closed(GLFWwindow *window, playback *play, swapchain *s, frames *f,
                              galaxy *g)
{
    while (!glfwWindowShouldClose(window)) {
        /* The image comes first, so that a buffer is never handed over and then left undrawn. */
        frame *next = frames_wait_for_next(f);
        const target *image = next_image(window, s, next);
        if (image) {
            if (play->frames_left > 0) {
                play->frames_left--;
                galaxy_step(g);
            }
            frames_draw(f, next, g, image);
            swapchain_present(s, image);
        }
        /* A paused galaxy is drawn again only when something has happened to the window. */
        if (image && (play->frames_left > 0 || s->is_stale))
            glfwPollEvents();
        else
            glfwWaitEvents();
    }
}

void run_in_window(const options *o)
{
    uint64_t frames_per_run = o->frame_count ? o->frame_count : UINT64_MAX;
    playback play = {frames_per_run, frames_per_run};
    GLFWwindow *window = open_window(o->size);
    glfwSetWindowUserPointer(window, &play);
    glfwSetKeyCallback(window, on_key);

    context c = open_presenting_device();
    VkSurfaceKHR surface;
    CHECK_VULKAN(glfwCreateWindowSurface(c.vulkan.instance, window, NULL, &surface));
    swapchain s = swapchain_create(&c, surface);
    frames f = frames_create(&c, o->star_count);
    galaxy g = galaxy_create(&c, o->star_count);

    play_until_closed(window, &play, &s, &f, &g);

    /* Closing destroys the VkDevice and the VkInstance, so all that was made of them goes first. */
    swapchain_destroy(&s);
    frames_destroy(&f);
    context_close(&c);
    glfwTerminate();
}
