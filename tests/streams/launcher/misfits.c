/* Every kind of launch runs with data that does not fit its shader, and says so in the log. */
#include "tests/support/fixture.h"

#include <stdlib.h>
#include <string.h>

/* It writes 7 whatever it is given, and so shows that it ran. */
static const char source[] =
    "#version 450\n"
    "layout(binding = 0) buffer Out { uint result; };\n"
    "layout(binding = 1) uniform Settings { uvec4 origin, gain; } settings[2];\n"
    "layout(binding = 2) buffer Points { uvec3 points[]; };\n"
    "layout(binding = 3) buffer Unused { mat4 unused; };\n"
    "void main() { result = max(7, settings[0].origin.x + settings[1].origin.x + points[0].x); }";

typedef enum launch_kind {
    PLAIN,
    INDIRECT,
    PREPARED,
    RECORDED,
    KIND_COUNT
} launch_kind;

static void launch_as(const fixture *f, launch_kind kind, millrace_kernel kernel,
                      uint64_t settings_size, uint64_t points_size)
{
    millrace_buffer out = new_words(f, "out", 1, 0), ones = new_words(f, "ones", WORDS, 1);
    millrace_arg settings = millrace_slice(ones, 0, settings_size);
    millrace_arg args[] = {millrace_whole(out), settings, settings,
                           millrace_slice(ones, 0, points_size), millrace_slice(ones, 0, 4)};
    if (kind == INDIRECT) {
        OK(millrace_launch_indirect(f->stream, kernel, ones, 0, args, COUNT_OF(args), NULL, 0));
    } else if (kind == PREPARED) {
        millrace_prepared prepared;
        OK(millrace_prepared_create(f->device,
                                    MILLRACE_DESC(millrace_prepared_desc, .kernel = kernel,
                                                  .args = args, .arg_count = COUNT_OF(args)),
                                    &prepared));
        OK(millrace_prepared_launch(f->stream, prepared, ONE_GROUP, NULL, 0));
    } else if (kind == RECORDED) {
        millrace_stream stream = new_stream(f, "recorded");
        OK(millrace_graph_begin(stream));
        OK(millrace_launch(stream, kernel, ONE_GROUP, args, COUNT_OF(args), NULL, 0));
        OK(millrace_graph_launch(stream, end_graph(stream)));
    } else {
        OK(millrace_launch(f->stream, kernel, ONE_GROUP, args, COUNT_OF(args), NULL, 0));
    }
    EXPECT_WORDS(out, 7);
}

TEST(every_kind_of_launch_warns_once_for_each_kernel_and_binding)
{
    fixture f = fixture_open();
    ck_assert_int_eq(setenv("MILLRACE_LOG", "warn", 1), 0);
    for (launch_kind kind = 0; kind < KIND_COUNT; kind++) {
        millrace_kernel kernel = new_kernel(&f, "k", source);
        capture_start();
        launch_as(&f, kind, kernel, 32, 64);
        launch_as(&f, kind, kernel, 48, 100);
        ck_assert_str_eq(capture_end(), "");

        capture_start();
        launch_as(&f, kind, kernel, 16, 60);
        launch_as(&f, kind, kernel, 20, 36);
        ck_assert_str_eq(
            capture_end(),
            "millrace: warn: kernel \"k\": buffer \"ones\" does not fit argument 1 (\"settings\"): "
            "the data has 16 bytes, but the shader's block needs 32\n"
            "millrace: warn: kernel \"k\": buffer \"ones\" does not fit argument 3 (\"points\"): "
            "the data has 60 bytes, but the shader's elements of 12 bytes lie 16 apart from byte "
            "0, "
            "so it ends inside one; pad the data, or give the block the scalar layout\n");
        ck_assert_str_eq(millrace_last_error(), "");
        OK(millrace_kernel_destroy(kernel));
    }
    fixture_close(&f);
}
