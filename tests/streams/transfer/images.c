/* Images, samplers and texel buffers, against values worked out by hand or on the CPU. */
#include "tests/support/fixture.h"

#include <stdlib.h>

#define INVALID MILLRACE_ERROR_INVALID_ARGUMENT
#define IMAGE(f, name, ...)                                             \
    new_image(f, MILLRACE_DESC(millrace_image_desc, .label = "picture", \
                               .format = MILLRACE_FORMAT_##name, __VA_ARGS__))
#define LAUNCH(on, kernel, ...)                                           \
    millrace_launch(on, kernel, ONE_GROUP, (millrace_arg[]){__VA_ARGS__}, \
                    COUNT_OF(((millrace_arg[]){__VA_ARGS__})), &(uint32_t){1}, 4)

static const char add_to_image[] =
    KERNEL_START "layout(binding = 0, r32ui) uniform uimage2D picture;\n"
                 "void main() { imageAtomicAdd(picture, ivec2(i % 8, i / 8), amount); }";

static millrace_image new_image(const fixture *f, const millrace_image_desc *desc)
{
    millrace_image image;
    OK(millrace_image_create(f->device, desc, &image));
    return image;
}

static unsigned char *noise(size_t size)
{
    unsigned char *bytes = test_allocate(size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)((i * 2654435761U) >> 13);
    return bytes;
}

static fixture open_with_or_without_push(int without)
{
    if (without)
        test_disable("pushDescriptor");
    return fixture_open();
}

TEST(every_format_keeps_its_bytes)
{
    fixture f = fixture_open();
    unsigned char *given = noise(256), got[256];
    millrace_format_info info = {.struct_size = sizeof info};
    uint32_t format = 1;
    for (; millrace_format_describe(format, &info) == MILLRACE_OK; format++) {
        millrace_image image = new_image(&f, MILLRACE_DESC(millrace_image_desc, .format = format,
                                                           .width = 5, .height = 3, .data = given));
        size_t size = (size_t)15 * info.texel_size;
        memset(got, 0, sizeof got);
        OK(millrace_image_read(image, NULL, got, size, NULL));
        ck_assert_msg(memcmp(got, given, size) == 0 && got[size] == 0, "%s", info.name);
        OK(millrace_image_destroy(image));
    }
    ck_assert_uint_eq(format, MILLRACE_FORMAT_RGBA8_SRGB + 1);
    free(given);
    fixture_close(&f);
}
END_TEST

TEST_REPEATED(a_region_moves_with_its_pitches_and_leaves_the_gaps, 2)
{
    fixture f = fixture_open();
    unsigned char *given = noise(120), wanted[120] = {0}, got[120] = {0};
    millrace_image image = IMAGE(&f, R8UI, .width = 6, .height = 5, .depth = _i ? 0 : 4,
                                 .layers = _i ? 4 : 0, .data = given);
    millrace_region box = {1, 2, 1, 3, 2, 3};
    millrace_layout layout = {5, 13};
    for (int i = 0; i < 18; i++)
        wanted[1 + i / 6 * 13 + i / 3 % 2 * 5 + i % 3] =
            given[(1 + i / 6) * 30 + (2 + i / 3 % 2) * 6 + 1 + i % 3];
    OK(millrace_image_read(image, &box, got + 1, 34, &layout));
    ck_assert_mem_eq(got, wanted, sizeof got);

    millrace_buffer bytes = new_words(&f, "bytes", 30, 0);
    OK(millrace_copy_from_image(f.stream, bytes, 1, &layout, image, &box));
    OK(millrace_buffer_read(bytes, 0, got, sizeof got));
    ck_assert_mem_eq(got, wanted, sizeof got);

    millrace_region left = {0, 0, 0, 3, 2, 3}, right = {3, 0, 0, 3, 2, 3};
    OK(millrace_copy_to_image(f.stream, image, &left, bytes, 1, &layout));
    OK(millrace_copy_image(f.stream, image, &right, image, &left));
    memset(got, 0, sizeof got);
    OK(millrace_image_read(image, &right, got + 1, 34, &layout));
    ck_assert_mem_eq(got, wanted, sizeof got);
    free(given);
    fixture_close(&f);
}
END_TEST

TEST(an_image_larger_than_the_staging_memory_moves_whole_and_is_counted)
{
    fixture f = fixture_open();
    size_t size = (size_t)1500 * 1500 * 4 * 2;
    unsigned char *given = noise(size), *got = test_allocate(size);
    millrace_image image =
        IMAGE(&f, RGBA8, .width = 1500, .height = 1500, .layers = 2, .data = given);
    OK(millrace_image_download(f.stream, image, NULL, got, size, NULL));
    millrace_memory_info memory = {.struct_size = sizeof memory};
    OK(millrace_memory_describe(f.device, &memory));
    ck_assert_uint_eq(memory.used, size);
    OK(millrace_image_destroy(image));
    OK(millrace_stream_synchronize(f.stream));
    ck_assert(memcmp(got, given, size) == 0);
    OK(millrace_memory_set_limit(f.device, 1 << 20));
    FAILS(millrace_image_create(f.device,
                                MILLRACE_DESC(millrace_image_desc, .format = MILLRACE_FORMAT_RGBA8,
                                              .width = 1024, .height = 1024),
                                &image),
          MILLRACE_ERROR_OUT_OF_MEMORY, "its limit is 1048576");
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_IMAGE), 0);
    free(got);
    free(given);
    fixture_close(&f);
}
END_TEST

TEST_REPEATED(samplers_filter_and_wrap_as_described, 2)
{
    static const struct {
        millrace_sampler_desc desc;
        float wanted[2]; /* at 0.4375 and 1.125 */
    } cases[] = {
        {{0}, {20, 80}},
        {{.filter = MILLRACE_FILTER_LINEAR}, {25, 80}},
        {{.address_mode = MILLRACE_ADDRESS_REPEAT}, {20, 10}},
        {{.address_mode = MILLRACE_ADDRESS_BORDER, .border = MILLRACE_BORDER_WHITE}, {20, 255}},
        {{.flags = MILLRACE_SAMPLER_UNNORMALIZED}, {10, 20}}};
    fixture f = open_with_or_without_push(_i);
    millrace_kernel look = new_kernel(
        &f, "look",
        KERNEL_START
        "layout(binding = 0) uniform sampler1D both; layout(binding = 1) uniform texture1D line;"
        "layout(binding = 2) uniform sampler alone; layout(binding = 3, r32f) writeonly uniform "
        "imageBuffer seen;\n"
        "void main() { float at = i % 2 == 0 ? 0.4375 : 1.125; if (i < 4) imageStore(seen, int(i), "
        "255 * "
        "(i < 2 ? textureLod(both, at, 0) : textureLod(sampler1D(line, alone), at, 0))); }");
    millrace_image line = IMAGE(&f, R8, .width = 4, .data = (uint8_t[]){10, 20, 40, 80});
    millrace_buffer seen = new_words(&f, "seen", 4, 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        millrace_sampler_desc desc = cases[i].desc;
        millrace_sampler sampler;
        float got[4];
        desc.struct_size = sizeof desc;
        OK(millrace_sampler_create(f.device, &desc, &sampler));
        OK(LAUNCH(f.stream, look, millrace_sampled(line, sampler), millrace_whole_image(line),
                  {.sampler = sampler}, millrace_whole(seen)));
        OK(millrace_sampler_destroy(sampler));
        OK(millrace_buffer_read(seen, 0, got, sizeof got));
        for (size_t j = 0; j < COUNT_OF(got); j++)
            ck_assert_float_eq_tol(got[j], cases[i].wanted[j % 2], 1);
    }
    fixture_close(&f);
}
END_TEST

TEST(cubes_volumes_and_texel_buffers_are_read_where_the_shader_asks)
{
    fixture f = fixture_open();
    millrace_kernel look = new_kernel(
        &f, "look",
        KERNEL_START "WORDS(0, seen); layout(binding = 1) uniform usamplerCube sky; layout(binding "
                     "= 2) uniform usampler3D volume;"
                     "layout(binding = 3) uniform usamplerBuffer table; layout(binding = 4) "
                     "uniform usampler2DArray faces;\n"
                     "void main() { if (i == 0) seen[0] = textureLod(sky, vec3(0, -1, 0), 0).r * "
                     "1000 + texelFetch(volume, ivec3(1, 0, 2), 0).r * 100"
                     "+ texelFetch(table, 0).b * 10 + texelFetch(faces, ivec3(0, 0, 4), 0).r; }");
    const uint8_t counting[] = {1, 2, 3, 4, 5, 6};
    millrace_arg cube = millrace_whole_image(
        IMAGE(&f, R8UI, .width = 1, .height = 1, .flags = MILLRACE_IMAGE_CUBE, .data = counting));
    millrace_arg volume = millrace_whole_image(
        IMAGE(&f, R8UI, .width = 2, .height = 1, .depth = 3, .data = counting));
    millrace_buffer seen = new_words(&f, "seen", 1, 0),
                    table = new_words(&f, "table", 1, 0x09080706);
    OK(LAUNCH(f.stream, look, millrace_whole(seen), cube, volume,
              millrace_texels(table, MILLRACE_FORMAT_RGBA8UI), cube));
    EXPECT_WORDS(seen, 4685);
    FAILS(LAUNCH(f.stream, look, millrace_whole(seen), cube, volume, millrace_whole(table), cube),
          INVALID, "millrace_texels");
    FAILS(LAUNCH(f.stream, look, millrace_whole(seen), cube, volume,
                 millrace_texels(table, MILLRACE_FORMAT_RGBA8), cube),
          INVALID, "takes unsigned integers, but buffer \"table\" is rgba8");
    fixture_close(&f);
}
END_TEST

TEST_REPEATED(a_graph_moves_texels_and_takes_a_new_image, 2)
{
    fixture f = open_with_or_without_push(_i);
    millrace_stream on = new_stream(&f, "recorder");
    uint32_t given[WORDS] = {0}, got[WORDS];
    millrace_image first = IMAGE(&f, R32UI, .width = 8, .height = 8),
                   second = IMAGE(&f, R32UI, .width = 8, .height = 8);
    millrace_prepared step;
    OK(millrace_prepared_create(
        f.device,
        MILLRACE_DESC(millrace_prepared_desc, .kernel = new_kernel(&f, "add", add_to_image),
                      .args = &(millrace_arg){.image = first}, .arg_count = 1),
        &step));
    OK(millrace_graph_begin(on));
    OK(millrace_image_upload(on, first, NULL, given, sizeof given, NULL));
    OK(millrace_prepared_launch(on, step, ONE_GROUP, &(uint32_t){7}, 4));
    OK(millrace_image_download(on, first, &(millrace_region){0, 0, 0, 1, 8, 1}, got, sizeof got,
                               &(millrace_layout){.row_pitch = 8}));
    millrace_graph graph = end_graph(on);
    memset(given, 1, sizeof given);
    for (int round = 0; round < 2; round++) {
        memset(got, 0, sizeof got);
        OK(millrace_graph_launch(on, graph));
        OK(millrace_stream_synchronize(on));
        for (size_t i = 0; i < WORDS; i++)
            ck_assert_uint_eq(got[i], i < 16 && i % 2 == 0 ? 7 : 0);
        if (round > 0)
            break;
        OK(millrace_image_destroy(first));
        FAILS(millrace_graph_launch(on, graph), MILLRACE_ERROR_DESTROYED, "one of its images");
        millrace_image_update change = {first, IMAGE(&f, R32UI, .width = 16, .height = 4)};
        millrace_graph_update_desc *update =
            MILLRACE_DESC(millrace_graph_update_desc, .images = &change, .image_count = 1);
        FAILS(millrace_graph_update(graph, update), INVALID,
              "16 x 4, but the recorded one is 2-D r32ui, 8 x 8");
        change.replacement = second;
        OK(millrace_graph_update(graph, update));
    }
    OK(millrace_image_read(second, NULL, got, sizeof got, NULL));
    EXPECT_ARRAY(got, WORDS, 7);
    fixture_close(&f);
}
END_TEST

TEST(what_does_not_suit_an_image_is_refused_with_both_sides_named)
{
    fixture f = fixture_open();
    millrace_kernel kernel = new_kernel(&f, "add", add_to_image);
    millrace_image image = IMAGE(&f, RGBA8, .width = 8, .height = 8), made;
    millrace_buffer words = new_words(&f, "words", WORDS, 0);
    char data[BYTES];
    FAILS(LAUNCH(f.stream, kernel, {.image = image}), INVALID,
          "is declared as r32ui, but image \"picture\" is rgba8");
    FAILS(LAUNCH(f.stream, kernel, {.image = IMAGE(&f, R32UI, .width = 8)}), INVALID,
          "is a 2-D image, but image \"picture\" is 1-D");
    FAILS(LAUNCH(f.stream, kernel, millrace_whole(words)), INVALID,
          "a buffer where a storage image");
    FAILS(LAUNCH(f.stream, kernel, {.image = {0}}), INVALID, "the image handle is zero");
    FAILS(LAUNCH(f.stream, f.add, {.image = image}), INVALID, "where a buffer is expected");
    FAILS(millrace_image_read(image, NULL, data, BYTES - 1, NULL), MILLRACE_ERROR_OUT_OF_RANGE,
          "spans 256 bytes");
    FAILS(millrace_image_read(image, &(millrace_region){UINT32_MAX, 0, 0, 2, 1, 1}, data, BYTES,
                              NULL),
          MILLRACE_ERROR_OUT_OF_RANGE, "ends at 8");
    FAILS(
        millrace_image_read(image, &(millrace_region){.width = 1, .height = 1}, data, BYTES, NULL),
        INVALID, "depth of 0");
    FAILS(millrace_image_read(image, NULL, data, BYTES, &(millrace_layout){.row_pitch = 8}),
          INVALID, "a row takes 32");
    FAILS(millrace_image_read(image, NULL, data, BYTES,
                              &(millrace_layout){.row_pitch = UINT64_MAX / 7 + 1}),
          MILLRACE_ERROR_OUT_OF_RANGE, "no memory holds");
    FAILS(millrace_copy_to_image(f.stream, image, NULL, words, 2, NULL), INVALID,
          "texel's 4 bytes");
    FAILS(millrace_copy_to_image(f.stream, image, NULL, words, 4, NULL),
          MILLRACE_ERROR_OUT_OF_RANGE, "\"words\"");
    FAILS(millrace_copy_image(f.stream, image, NULL, image, NULL), INVALID, "overlap");
    FAILS(millrace_image_create(
              f.device,
              MILLRACE_DESC(millrace_image_desc, .format = MILLRACE_FORMAT_R8, .width = 1U << 31),
              &made),
          MILLRACE_ERROR_OUT_OF_RANGE, "`width` is 2147483648");
    fixture_close(&f);
}
END_TEST

TEST(reflection_and_format_descriptions_agree_with_glsl)
{
    millrace_format_info info = {.struct_size = sizeof info};
    char source[4096] = "#version 450\nvoid main() {}\n";
    const millrace_reflection *found;
    for (uint32_t format = 1; format < MILLRACE_FORMAT_RGBA8_SRGB; format++) {
        OK(millrace_format_describe(format, &info));
        const char *prefix = info.component == MILLRACE_I32   ? "i"
                             : info.component == MILLRACE_U32 ? "u"
                                                              : "";
        text_append(source, sizeof source, "layout(binding = %u, %s) uniform %simage1DArray a%u;",
                    format, info.name, prefix, format);
    }
    OK(millrace_reflect(MILLRACE_DESC(millrace_kernel_desc, .glsl = source), &found));
    ck_assert_uint_eq(found->resource_count, MILLRACE_FORMAT_R8UI);
    for (uint32_t i = 0; i < found->resource_count; i++) {
        const millrace_resource *image = found->resources[i];
        OK(millrace_format_describe(i + 1, &info));
        ck_assert(image->format == i + 1 && image->component == info.component);
        ck_assert(image->dimensions == MILLRACE_DIMENSIONS_1D && image->arrayed);
    }
    millrace_reflection_free(found);
}
END_TEST

TEST(each_slice_of_a_texel_buffer_has_one_view_which_an_update_remakes)
{
    enum {
        SLICES = 20
    };
    fixture f = fixture_open();
    millrace_kernel kernel =
        new_kernel(&f, "add",
                   KERNEL_START "layout(binding = 0, r32ui) uniform uimageBuffer texels;\n"
                                "void main() { imageAtomicAdd(texels, int(i), amount); }");
    millrace_stream on = new_stream(&f, "recorder");
    millrace_buffer_update change = {new_words(&f, "old", (size_t)SLICES * WORDS, 0),
                                     new_words(&f, "new", (size_t)SLICES * WORDS, 10)};
    OK(millrace_graph_begin(on));
    for (uint64_t i = 0; i < 2 * (uint64_t)SLICES; i++)
        OK(LAUNCH(on, kernel, millrace_slice(change.recorded, i % SLICES * BYTES, BYTES)));
    millrace_graph graph = end_graph(on);
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_BUFFER_VIEW), SLICES);
    OK(millrace_graph_launch(on, graph));
    OK(millrace_graph_update(
        graph, MILLRACE_DESC(millrace_graph_update_desc, .buffers = &change, .buffer_count = 1)));
    OK(millrace_graph_launch(on, graph));
    EXPECT_WORDS(change.recorded, 2);
    EXPECT_WORDS(change.replacement, 12);
    fixture_close(&f);
}
END_TEST

TEST_REPEATED(an_image_whose_creation_fails_leaves_nothing, 3)
{
    static const char *const calls[] = {"vkCreateImage", "vkBindImageMemory", "vkQueueSubmit"};
    fixture f = fixture_open();
    millrace_image_desc *desc =
        MILLRACE_DESC(millrace_image_desc, .format = MILLRACE_FORMAT_R8, .width = 4, .data = "abc");
    millrace_image image;
    millrace_memory_info memory = {.struct_size = sizeof memory};
    char got[4];
    spy_keep_failing(calls[_i], VK_ERROR_OUT_OF_DEVICE_MEMORY);
    FAILS(millrace_image_create(f.device, desc, &image),
          _i == 2 ? MILLRACE_ERROR_SUBMIT : MILLRACE_ERROR_OUT_OF_MEMORY, "out of device memory");
    spy_stop_failing();
    OK(millrace_memory_describe(f.device, &memory));
    ck_assert(image.id == 0 && memory.used == 0);
    OK(millrace_image_read(new_image(&f, desc), NULL, got, sizeof got, NULL));
    ck_assert_str_eq(got, "abc");
    fixture_close(&f);
}
END_TEST

TEST(images_that_cannot_lie_among_buffers_get_memory_of_their_own)
{
    spy_keep_images_apart();
    fixture f = fixture_open();
    millrace_image from = IMAGE(&f, R8, .width = 4, .data = "abc");
    millrace_image to = IMAGE(&f, R8, .width = 4, .data = "xyz");
    millrace_buffer later = new_words(&f, "later", WORDS, 7);
    char got[4];
    OK(millrace_copy_image(new_stream(&f, "copier"), to, NULL, from, NULL));
    OK(millrace_image_read(to, NULL, got, sizeof got, NULL));
    ck_assert_str_eq(got, "abc");
    EXPECT_WORDS(later, 7);
    fixture_close(&f);
}
END_TEST
