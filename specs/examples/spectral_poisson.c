/* Solves Poisson's equation on a square whose opposite edges meet, by Fourier transforms. The
 * source is the Laplacian of exp(sin x + cos y), so the program can measure its own error. Build:
 * cc spectral_poisson.c $(pkg-config --cflags --libs millrace) */
#include <millrace_kernels.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ROWS = 251, /* any lengths will do, also a prime */
    COLUMNS = 360,
    WAVES = COLUMNS / 2 + 1 /* a real row's spectrum is symmetric, so half of it is enough */
};

static millrace_device device;
static millrace_stream stream;

static void check(millrace_status status)
{
    if (status != MILLRACE_OK) {
        fprintf(stderr, "%s\n", millrace_last_error());
        exit(1);
    }
}

static millrace_view new_matrix(millrace_dtype dtype, uint64_t rows, uint64_t columns)
{
    millrace_buffer buffer;
    uint64_t size = rows * columns * (dtype == MILLRACE_C64 ? 8 : 4);
    check(
        millrace_buffer_create(device, MILLRACE_DESC(millrace_buffer_desc, .size = size), &buffer));
    return millrace_view_of(millrace_matrix(buffer, dtype, rows, columns));
}

/* Computes a formula that may use the sizes, and names its one input `u`. */
static void compute(millrace_view out, const char *formula, millrace_view u)
{
    millrace_variable inputs[] = {
        {"u", u, 0}, {"rows", .value = ROWS}, {"columns", .value = COLUMNS}};
    check(millrace_evaluate(stream, &(millrace_variable){"out", out, 0}, 1, formula, inputs, 3));
}

#define EXACT \
    "y = 2 * pi * index(0) / rows; x = 2 * pi * index(1) / columns; exact = exp(sin(x) + cos(y));"

int main(void)
{
    check(millrace_device_open(NULL, &device));
    check(millrace_stream_create(device, NULL, &stream));
    millrace_view u = new_matrix(MILLRACE_F32, ROWS, COLUMNS),
                  error = new_matrix(MILLRACE_F32, 1, 1);
    millrace_view spectrum = new_matrix(MILLRACE_C64, ROWS, WAVES);
    millrace_fft_desc both_axes = {sizeof both_axes, .axes = (int32_t[]){0, 1}, .axis_count = 2};

    compute(u, EXACT "exact * (cos(x) ** 2 - sin(x) + sin(y) ** 2 - cos(y))", u);
    check(millrace_fft(stream, spectrum, u, &both_axes));
    /* The Laplacian multiplies each wave by minus its squared wave number. The mean is left at 0.
     */
    compute(spectrum,
            "k = min(index(0), rows - index(0)) ** 2 + index(1) ** 2; k == 0 ? 0 : -u / k",
            spectrum);
    both_axes.flags = MILLRACE_FFT_INVERSE;
    check(millrace_fft(stream, u, spectrum, &both_axes));
    /* A solution may differ from the exact one by a constant. */
    compute(error, EXACT "max(u - exact) - min(u - exact)", u);

    /* One call fetches a block from the middle of the grid. */
    float spread, middle[3][4];
    millrace_block block = {.offset = (ROWS / 2 * COLUMNS + COLUMNS / 2) * sizeof(float),
                            .row_size = sizeof middle[0],
                            .row_count = 3,
                            .buffer_pitch = COLUMNS * sizeof(float)};
    check(millrace_download_block(stream, u.buffer, block, middle));
    check(millrace_download(stream, error.buffer, 0, &spread, sizeof spread));
    check(millrace_stream_synchronize(stream));
    printf("the error is %.1e\n", spread);
    for (int row = 0; row < 3; row++)
        printf("%9.5f %9.5f %9.5f %9.5f\n", middle[row][0], middle[row][1], middle[row][2],
               middle[row][3]);
    check(millrace_device_close(device));
    return !(spread < 1e-4);
}
