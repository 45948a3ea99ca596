/* The simulation: two kernels and a buffer of stars, with nothing of Vulkan's. */
#include "example.h"

enum {
    THREADS = 256, /* the local_size_x of both kernels */
    STAR_SIZE = 32 /* of a Star in stars.glsl */
};

static millrace_kernel load(const context *c, const char *file)
{
    millrace_kernel kernel;
    check(millrace_kernel_create(c->device, MILLRACE_DESC(millrace_kernel_desc, .file = file),
                                 &kernel));
    return kernel;
}

galaxy galaxy_create(const context *c, uint32_t star_count)
{
    galaxy g = {.stream = c->stream,
                .move = load(c, "specs/examples/window/move.comp"),
                .project = load(c, "specs/examples/window/project.comp"),
                .star_count = star_count};
    millrace_buffer_desc stars = {sizeof stars, "stars", .size = (uint64_t)star_count * STAR_SIZE};
    check(millrace_buffer_create(c->device, &stars, &g.stars));
    return g;
}

static millrace_grid thread_per_star(const galaxy *g)
{
    return (millrace_grid){(g->star_count + THREADS - 1) / THREADS, 1, 1};
}

void galaxy_step(galaxy *g)
{
    millrace_arg stars = millrace_whole(g->stars);
    uint32_t step = g->steps++;
    check(millrace_launch(g->stream, g->move, thread_per_star(g), &stars, 1, &step, sizeof step));
}

void galaxy_project(const galaxy *g, millrace_buffer sprites)
{
    millrace_arg args[] = {millrace_whole(g->stars), millrace_whole(sprites)};
    check(millrace_launch(g->stream, g->project, thread_per_star(g), args, 2, NULL, 0));
}
