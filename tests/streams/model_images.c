/* Work on one image of words, among all that a random program does to buffers. */
#include "tests/streams/model.h"

static const char step_source[] =
    KERNEL_START "layout(binding = 0, r32ui) uniform uimage2D picture;\n"
                 "void main() { ivec2 at = ivec2(i % 8, i / 8);"
                 "imageStore(picture, at, imageLoad(picture, at) * 3 + amount); }";

void model_begin_image(model *m)
{
    if (!m->image_kernel.id)
        m->image_kernel = new_kernel(&m->f, "step image", step_source);
    memcpy(m->texels, random_bytes(m, sizeof m->texels), sizeof m->texels);
    CALL(millrace_image_create(m->f.device,
                               MILLRACE_DESC(millrace_image_desc, .format = MILLRACE_FORMAT_R32UI,
                                             .width = MODEL_SIDE, .height = MODEL_SIDE,
                                             .data = m->texels),
                               &m->image));
}

OPERATION(read_image, 10)
{
    unsigned char got[sizeof m->texels];
    WAIT(millrace_image_read(m->image, NULL, got, sizeof got, NULL));
    expect_same(m, "the image", got, (unsigned char *)m->texels, sizeof got);
}

void model_end_image(model *m)
{
    read_image(m);
    CALL(millrace_image_destroy(m->image));
}

OPERATION(launch_on_image, 40)
{
    uint32_t amount = (uint32_t)model_pick(m, UINT32_MAX);
    CALL(launch_on(pick_stream(m), m->image_kernel, millrace_whole_image(m->image), amount));
    for (size_t i = 0; i < COUNT_OF(m->texels); i++)
        m->texels[i] = m->texels[i] * 3 + amount;
}

static millrace_region pick_region(model *m)
{
    millrace_region box = {model_pick(m, MODEL_SIDE), model_pick(m, MODEL_SIDE), .depth = 1};
    box.width = 1 + model_pick(m, MODEL_SIDE - box.x);
    box.height = 1 + model_pick(m, MODEL_SIDE - box.y);
    return box;
}

static void move_rows(model *m, millrace_region box, unsigned char *bytes, uint64_t pitch,
                      bool to_image)
{
    for (size_t row = 0; row < box.height; row++) {
        void *texels = &m->texels[(box.y + row) * MODEL_SIDE + box.x], *line = bytes + row * pitch;
        memcpy(to_image ? texels : line, to_image ? line : texels, box.width * sizeof *m->texels);
    }
}

OPERATION(copy_between_image_and_buffer, 60)
{
    millrace_region box = pick_region(m);
    millrace_layout layout = {.row_pitch = 4 * (box.width + model_pick(m, 3))};
    range bytes = pick_binding(m);
    bool to_image = model_pick(m, 2);
    if (bytes.size < layout.row_pitch * box.height)
        return;
    millrace_stream on = pick_stream(m);
    CALL(to_image ? millrace_copy_to_image(on, m->image, &box, bytes.buffer->handle, bytes.offset,
                                           &layout)
                  : millrace_copy_from_image(on, bytes.buffer->handle, bytes.offset, &layout,
                                             m->image, &box));
    move_rows(m, box, bytes_of(bytes), layout.row_pitch, to_image);
}

OPERATION(write_image, 20)
{
    millrace_region box = pick_region(m);
    millrace_layout layout = {.row_pitch = 4 * (uint64_t)box.width + model_pick(m, 7)};
    uint64_t size = layout.row_pitch * box.height;
    unsigned char *bytes = random_bytes(m, size);
    if (model_pick(m, 3))
        CALL(millrace_image_upload(pick_stream(m), m->image, &box, bytes, size, &layout));
    else
        WAIT(millrace_image_write(m->image, &box, bytes, size, &layout));
    move_rows(m, box, bytes, layout.row_pitch, true);
    memset(bytes, MODEL_SPOILED, size);
}
