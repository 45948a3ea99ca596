/* Reads and writes PNG files. libpng reports errors with longjmp, so each call into it is made
 * below one setjmp, from a function that owns nothing. */
#include "tools/cli/data/png_file.h"

#include <inttypes.h>
#include <png.h>
#include <string.h>

enum {
    SIGNATURE_SIZE = 8,
    BEST_DEFLATE_RATIO = 1032
};

static void on_error(png_structp png, png_const_charp cause)
{
    failure_record(EXIT_BAD_INPUT, NULL, "%s: %s", (const char *)png_get_error_ptr(png), cause);
    png_longjmp(png, 1);
}

/* Warnings are about colour profiles and other chunks that the samples do not depend on. */
static void on_warning(png_structp png, png_const_charp cause)
{
    (void)png;
    (void)cause;
}

static void take_bytes(png_structp png, png_bytep taken, size_t size)
{
    bytes *rest = png_get_io_ptr(png);
    if (size > rest->size)
        png_error(png, "it is cut short");
    memcpy(taken, rest->data, size);
    rest->data += size;
    rest->size -= size;
}

static bool decode(png_structp png, png_infop info, arena *memory, size_t file_size,
                   uint64_t size_limit, array *read)
{
    png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(png, info);
    uint64_t height = png_get_image_height(png, info);
    if (height * png_get_rowbytes(png, info) / BEST_DEFLATE_RATIO > file_size)
        png_error(png, "it is too short for the size in its header");
    png_set_expand(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);

    uint64_t sizes[] = {height, png_get_image_width(png, info), png_get_channels(png, info)};
    read->dtype = png_get_bit_depth(png, info) == 16 ? MILLRACE_U16 : MILLRACE_U8;
    if (!shape_make(memory, sizes, 3, &read->shape))
        return false;
    if (array_size(read) > size_limit)
        return fail("its pixels take %" PRIu64 " bytes; the limit is %" PRIu64, array_size(read),
                    size_limit);
    if (!array_allocate(memory, read))
        return false;
    for (int pass = 0; pass < passes; pass++)
        for (uint64_t row = 0; row < height; row++)
            png_read_row(png, (png_bytep)read->data + row * png_get_rowbytes(png, info), NULL);
    /* The last row has checked the pixels' checksums, and nothing after them matters. */
    return true;
}

static bool try_to_decode(png_structp png, png_infop info, arena *memory, size_t file_size,
                          uint64_t size_limit, array *read)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    return decode(png, info, memory, file_size, size_limit, read);
}

bool png_file_read(arena *memory, bytes file, uint64_t size_limit, array *read)
{
    if (file.size < SIGNATURE_SIZE || png_sig_cmp((png_const_bytep)file.data, 0, SIGNATURE_SIZE))
        return fail("it is not a PNG file%s", strncmp(file.data, "\xff\xd8\xff", 3) == 0
                                                  ? " but a JPEG; convert it"
                                                  : ": it lacks the signature");
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, "the PNG is damaged", on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_set_read_fn(png, &file, take_bytes);
    bool done = info ? try_to_decode(png, info, memory, file.size, size_limit, read)
                     : fail("out of memory for reading a PNG");
    png_destroy_read_struct(&png, &info, NULL);
    return done;
}

static void put_bytes(png_structp png, png_bytep data, size_t size)
{
    fwrite(data, 1, size, png_get_io_ptr(png));
}

static bool try_to_encode(png_structp png, png_infop info, const array *pixels)
{
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    if (setjmp(png_jmpbuf(png)))
        return false;
    const uint64_t *sizes = pixels->shape.sizes;
    png_set_IHDR(png, info, (png_uint_32)sizes[1], (png_uint_32)sizes[0],
                 8 * (int)dtype_size(pixels->dtype), colour_types[sizes[2] - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    png_set_swap(png);
    for (uint64_t row = 0; row < sizes[0]; row++)
        png_write_row(png, (png_const_bytep)pixels->data + row * png_get_rowbytes(png, info));
    png_write_end(png, NULL);
    return true;
}

bool png_file_write(FILE *stream, const array *pixels)
{
    png_structp png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, "cannot make a PNG", on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_set_write_fn(png, stream, put_bytes, NULL);
    bool done = info ? try_to_encode(png, info, pixels) : fail("out of memory for writing a PNG");
    png_destroy_write_struct(&png, &info);
    return done;
}
