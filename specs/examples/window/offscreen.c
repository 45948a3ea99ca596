/* Draws the same frames with no display, and saves the last. Each frame in flight draws into an
 * image of Millrace's, which changes hands together with its sprites. */
#include "example.h"

#include <stdio.h>
#include <stdlib.h>

static const VkImageLayout drawing_layout = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;

static target create_target(const context *c, const pipeline *p, VkExtent2D size)
{
    millrace_image_desc desc = {sizeof desc, "picture", MILLRACE_FORMAT_RGBA8, .width = size.width,
                                .height = size.height};
    millrace_image image;
    millrace_vulkan_image_info info = {.struct_size = sizeof info};
    check(millrace_vulkan_image_create(c->device, &desc, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                                       &image));
    check(millrace_vulkan_image_describe(image, &info));
    return (target){p, pipeline_create_canvas(p, info.image, size),
                    .millrace = {image, .layout = drawing_layout}};
}

static void save_as_ppm(const char *path, millrace_image image, VkExtent2D size)
{
    size_t byte_count = (size_t)size.width * size.height * 4;
    uint8_t *pixels = malloc(byte_count);
    FILE *file = fopen(path, "wb");
    if (!pixels || !file)
        fail("cannot save the picture");
    check(millrace_image_read(image, NULL, pixels, byte_count, NULL));
    fprintf(file, "P6\n%u %u\n255\n", size.width, size.height);
    for (size_t at = 0; at < byte_count; at += 4)
        fwrite(pixels + at, 1, 3, file);
    if (ferror(file) || fclose(file) != 0)
        fail("cannot save the picture");
    free(pixels);
}

void run_offscreen(const options *o)
{
    context c = context_open(NULL);
    pipeline p = pipeline_create(c.vulkan.device, VK_FORMAT_R8G8B8A8_UNORM, drawing_layout);
    frames f = frames_create(&c, o->star_count);
    galaxy g = galaxy_create(&c, o->star_count);
    target images[FRAMES_IN_FLIGHT];
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++)
        images[i] = create_target(&c, &p, o->size);

    frame *last;
    do {
        last = frames_wait_for_next(&f);
        galaxy_step(&g);
        frames_draw(&f, last, &g, &images[last - f.ring]);
    } while (g.steps < o->frame_count);

    const target *picture = &images[last - f.ring];
    frames_take_back(&f, last, picture);
    save_as_ppm(o->file, picture->millrace.image, o->size);

    context_wait_for_queue(&c);
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++)
        pipeline_destroy_canvas(&p, &images[i].canvas);
    pipeline_destroy(&p);
    frames_destroy(&f);
    context_close(&c);
}
