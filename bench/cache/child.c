/* Only millrace_kernel_create is timed. The drivers' own disk caches are off, so that the time
 * saved is Millrace's doing. */
#include "bench/cache/creation.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    TILE = 32 /* as in product.glsl */
};

/* clang-format off */
static const char product_glsl[] =
#include "bench/cache/product.glsl.inc"
    ;
/* clang-format on */

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void multiply(millrace_device device, millrace_kernel kernel, uint32_t *product)
{
    uint32_t words[CREATION_WORDS];
    millrace_arg matrices[3];
    for (uint32_t matrix = 0; matrix < 3; matrix++) {
        for (uint32_t i = 0; i < CREATION_WORDS; i++)
            words[i] = creation_input(matrix * CREATION_WORDS + i);
        millrace_buffer buffer;
        bench_require(millrace_buffer_create(
            device, MILLRACE_DESC(millrace_buffer_desc, .size = sizeof words, .data = words),
            &buffer));
        matrices[matrix] = millrace_whole(buffer);
    }
    millrace_stream stream;
    millrace_grid tiles = {CREATION_SIDE / TILE, CREATION_SIDE / TILE, 1};
    bench_require(millrace_stream_create(device, NULL, &stream));
    bench_require(millrace_launch(stream, kernel, tiles, matrices, 3, NULL, 0));
    bench_require(millrace_buffer_read(matrices[2].buffer, 0, product, sizeof words));
}

int creation_run_child(char **arguments)
{
    setenv("MILLRACE_CACHE", arguments[3], 1);
    setenv("__GL_SHADER_DISK_CACHE", "0", 1);
    setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
    millrace_device device;
    bench_require(millrace_device_open(MILLRACE_DESC(millrace_device_desc, .adapter = arguments[2]),
                                       &device));
    char side[16];
    snprintf(side, sizeof side, "%d", CREATION_SIDE);
    const millrace_define defines[] = {{"SIDE", side}, {"SALT", arguments[4]}};

    creation_report report;
    millrace_kernel kernel;
    double start = seconds_now();
    bench_require(millrace_kernel_create(device,
                                         MILLRACE_DESC(millrace_kernel_desc, .glsl = product_glsl,
                                                       .defines = defines, .define_count = 2),
                                         &kernel));
    report.seconds = seconds_now() - start;

    multiply(device, kernel, report.product);
    bench_require(millrace_device_close(device));
    bool sent = fwrite(&report, sizeof report, 1, stdout) == 1 && fflush(stdout) == 0;
    return sent ? EXIT_SUCCESS : EXIT_FAILURE;
}
