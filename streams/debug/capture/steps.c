/* Writes transfers as steps of the captured batch. Every buffer is declared as bytes, so that a
 * view can start anywhere. Texels pass between the host and an image through a buffer that only the
 * replay has. */
#include "streams/debug/capture/steps.h"

#include "runtime/base/text_json.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void steps_end(text_buffer *to, const char *stream_name)
{
    if (stream_name) {
        text_put(to, ", \"stream\": ");
        text_json_print(to, stream_name);
    }
    folder_end_step();
}

void steps_open_view(text_buffer *to, const char *name, uint64_t begin, uint64_t end)
{
    text_put(to, "{\"buffer\": ");
    text_json_print(to, name);
    text_print(to, ", \"offset\": %" PRIu64 ", \"count\": %" PRIu64, begin, end - begin);
}

void steps_print_view(text_buffer *to, const work *w, size_t index)
{
    const binding *bound = &w->command.bindings[index];
    const char *name = work_resource(w, index)->name;
    if (bound->resource->kind == RESOURCE_IMAGE || (!bound->format && bound->access.begin == 0 &&
                                                    bound->access.end == bound->resource->size)) {
        text_json_print(to, name);
        return;
    }
    steps_open_view(to, name, bound->access.begin, bound->access.end);
    if (bound->format)
        text_print(to, ", \"format\": \"%s\"", formats[bound->format].name);
    text_put(to, "}");
}

void steps_print_bytes(text_buffer *to, const void *data, size_t size)
{
    text_put(to, "\"");
    for (size_t i = 0; i < size; i++)
        text_print(to, "%02x", ((const unsigned char *)data)[i]);
    text_put(to, "\"");
}

static void add_raw(const work *w, const char *name, const char *verb, const void *data,
                    uint64_t begin, uint64_t end)
{
    resource_path path = folder_store(data, end - begin);
    text_buffer *to = folder_begin_step();
    text_print(to, "\"%s\": ", verb);
    steps_open_view(to, name, begin, end);
    text_print(to, "}, \"raw\": \"%s\"", path.text);
    steps_end(to, w->stream);
}

/* Returns whether `data`, which goes at byte `begin` of a buffer, holds an address within that
 * buffer. Nothing else would reveal a linked list or a tree inside one buffer. */
static bool points_into(const resource *b, const char *data, uint64_t begin, uint64_t end)
{
    uint64_t first = b->memory.buffer.address + b->memory.offset, value;
    for (uint64_t at = round_up(begin, sizeof value); at + sizeof value <= end;
         at += sizeof value) {
        memcpy(&value, data + (at - begin), sizeof value);
        if (b->memory.buffer.address && value - first < b->size)
            return true;
    }
    return false;
}

void steps_add_bytes(const work *w, size_t index, const char *verb, const void *data,
                     uint64_t begin, uint64_t end)
{
    captured *record = work_resource(w, index);
    record->holds_addresses |= points_into(w->command.bindings[index].resource, data, begin, end);
    add_raw(w, record->name, verb, data, begin, end);
}

static void print_region(text_buffer *to, const char *key, millrace_region box)
{
    text_print(to, ", \"%s\": [%u, %u, %u, %u, %u, %u]", key, box.x, box.y, box.z, box.width,
               box.height, box.depth);
}

static void add_image_transfer(const work *w, const void *texels, uint64_t size)
{
    bool up = command_is_upload(&w->command);
    captured between;
    captured_declare_bytes(&between, "texels", size);
    if (up)
        add_raw(w, between.name, "write", texels, 0, size);
    text_buffer *to = folder_begin_step();
    text_put(to, "\"copy_texels\": ");
    text_json_print(to, up ? between.name : work_resource(w, 0)->name);
    text_put(to, ", \"to\": ");
    text_json_print(to, up ? work_resource(w, 0)->name : between.name);
    print_region(to, up ? "to_region" : "region", w->command.staged.box);
    steps_end(to, w->stream);
    if (!up)
        add_raw(w, between.name, "expect", texels, 0, size);
}

static void add_staged(const work *w)
{
    const command *c = &w->command;
    const byte_access *range = &c->bindings[0].access;
    uint64_t size = pitched_size(&c->staged.layout);
    const void *data = c->staged.host;
    void *packed = NULL;
    if (pitched_has_gaps(&c->staged.layout)) {
        data = packed = malloc(size);
        if (!packed) {
            folder_fail("there is no memory for a copy of a transfer's rows");
            return;
        }
        pitched_gather(&c->staged.layout, packed, c->staged.host);
    }
    if (command_is_staged_image(c))
        add_image_transfer(w, data, size);
    else
        steps_add_bytes(w, 0, command_is_upload(c) ? "write" : "expect", data, range->begin,
                        range->end);
    free(packed);
}

/* Prints the members that a "copy_texels" step has and a "copy" step lacks. */
static void print_texel_members(text_buffer *to, const command *c)
{
    if (c->kind == COMMAND_COPY_IMAGE) {
        print_region(to, "region", c->image_copy.from);
        print_region(to, "to_region", c->image_copy.to);
        return;
    }
    print_region(to, c->kind == COMMAND_COPY_TO_IMAGE ? "to_region" : "region", c->texels.box);
    text_print(to, ", \"row_pitch\": %" PRIu64 ", \"slice_pitch\": %" PRIu64,
               c->texels.layout.row_pitch, c->texels.layout.slice_pitch);
}

static void add_copy(const work *w)
{
    bool of_texels = w->command.kind != COMMAND_COPY;
    work_resource(w, 0)->holds_addresses |= work_resource(w, 1)->holds_addresses;
    text_buffer *to = folder_begin_step();
    text_put(to, of_texels ? "\"copy_texels\": " : "\"copy\": ");
    steps_print_view(to, w, 1);
    text_put(to, ", \"to\": ");
    steps_print_view(to, w, 0);
    if (of_texels)
        print_texel_members(to, &w->command);
    steps_end(to, w->stream);
}

static void add_fill(const work *w)
{
    text_buffer *to = folder_begin_step();
    text_put(to, "\"fill\": ");
    steps_print_view(to, w, 0);
    text_put(to, ", \"bytes\": ");
    steps_print_bytes(to, &w->command.fill_word, sizeof w->command.fill_word);
    steps_end(to, w->stream);
}

void steps_add_transfer(const work *w)
{
    command_kind kind = w->command.kind;
    if (kind == COMMAND_FILL)
        add_fill(w);
    else if (command_is_staged(&w->command))
        add_staged(w);
    else if (kind == COMMAND_COPY || kind == COMMAND_COPY_TO_IMAGE ||
             kind == COMMAND_COPY_FROM_IMAGE || kind == COMMAND_COPY_IMAGE)
        add_copy(w);
    else
        folder_note_gap("a command of kind %d has no step", (int)kind);
}
