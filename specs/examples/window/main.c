/* A galaxy that Millrace simulates and a small Vulkan renderer draws. This file reads the options.
 * Run the program from the top of the checkout. */
#include "example.h"

#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: window [--width N] [--height N] [--stars N] [--frames N] [--save FILE]\n"
    "  --frames N   pause after N frames; Space runs N more\n"
    "  --save FILE  open no window, and write the last of those frames as a PPM file";

enum {
    MOST_PIXELS = 4096,   /* every device can draw an image with sides of this length */
    MOST_STARS = 1 << 22, /* and bind the 128 MiB that these take */
    MOST_FRAMES = INT32_MAX
};

static uint32_t number(const char *text, long most)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < 1 || value > most)
        fail(usage);
    return (uint32_t)value;
}

int main(int argc, char **argv)
{
    options o = {.size = {1280, 800}, .star_count = 32768};
    for (int i = 1; i < argc; i += 2) {
        const char *name = argv[i], *value = argv[i + 1];
        if (!value)
            fail(usage);
        if (strcmp(name, "--width") == 0)
            o.size.width = number(value, MOST_PIXELS);
        else if (strcmp(name, "--height") == 0)
            o.size.height = number(value, MOST_PIXELS);
        else if (strcmp(name, "--stars") == 0)
            o.star_count = number(value, MOST_STARS);
        else if (strcmp(name, "--frames") == 0)
            o.frame_count = number(value, MOST_FRAMES);
        else if (strcmp(name, "--save") == 0)
            o.file = value;
        else
            fail(usage);
    }
    if (o.file)
        run_offscreen(&o);
    else
        run_in_window(&o);
}
