/* Declares the program's buffers, images and kernels in the captured batch, and remembers their
 * names.
 *
 * A record lasts until its handle table entry has a new owner. So destroying an object needs no
 * hook, and a buffer that only a graph holds is still known. The replay frees a buffer after its
 * last use. */
#include "streams/debug/capture/objects.h"

#include "runtime/base/dtype.h"
#include "runtime/base/plain_locale.h"
#include "runtime/base/text_json.h"
#include "streams/core/device.h"
#include "streams/resources/image.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_STREAMS = 1023 /* the batch format's limit, less the default stream */
};

typedef struct record_table {
    captured **records;
    size_t count;
} record_table;

static record_table tables[HANDLE_KIND_COUNT];

/* The kernels that have been declared. Each one's id is the start of a hash of its declaration. */
static record_table declared_kernels;

static captured *record_at(record_table *table, size_t index)
{
    if (index >= table->count) {
        size_t count = 2 * index + 16;
        captured **grown = realloc(table->records, count * sizeof(captured *));
        if (grown) {
            memset(grown + table->count, 0, (count - table->count) * sizeof(captured *));
            *table = (record_table){grown, count};
        }
    }
    if (index < table->count && !table->records[index])
        table->records[index] = calloc(1, sizeof(captured));
    if (index < table->count && table->records[index])
        return table->records[index];
    folder_fail("there is no memory for its records");
    return NULL;
}

captured *captured_find(const handle *entry, uint64_t id)
{
    captured *record = record_at(&tables[entry->table->kind], entry->index);
    if (record && record->id != id) {
        free(record->shadow);
        if (record->code)
            shader_release(record->code);
        *record = (captured){.id = id};
    }
    return record;
}

void captured_name(captured *record, const char *label)
{
    static uint64_t count;
    snprintf(record->name, sizeof record->name, "%s#%" PRIu64, label, ++count);
}

static text_buffer *begin_declaration(captured *record, const char *label, const char *kind)
{
    captured_name(record, label);
    text_buffer *to = folder_begin_step();
    text_put(to, "\"declare\": ");
    text_json_print(to, record->name);
    text_print(to, ", \"%s\": {", kind);
    return to;
}

void captured_declare_bytes(captured *record, const char *label, uint64_t size)
{
    text_print(begin_declaration(record, label, "buffer"),
               "\"dtype\": \"u8\", \"shape\": %" PRIu64 "}", size);
    folder_end_step();
}

static void declare_image(captured *record, const char *label, const millrace_image_info *shape)
{
    text_buffer *to = begin_declaration(record, label, "image");
    text_print(to, "\"format\": \"%s\", ", formats[shape->format].name);
    if (shape->dimensions == MILLRACE_DIMENSIONS_CUBE)
        text_put(to, "\"cube\": true, ");
    else if (shape->layers > 1)
        text_put(to, "\"layered\": true, ");
    text_put(to, "\"shape\": [");
    if (shape->layers > 1 || shape->dimensions == MILLRACE_DIMENSIONS_3D)
        text_print(to, "%u, ", shape->layers * shape->depth);
    if (shape->dimensions != MILLRACE_DIMENSIONS_1D)
        text_print(to, "%u, ", shape->height);
    text_print(to, "%u]}", shape->width);
    folder_end_step();
}

captured *captured_resource(const binding *bound)
{
    const resource *r = bound->resource;
    captured *record = captured_find(&r->handle, bound->id);
    if (!record || *record->name)
        return record;
    if (r->kind == RESOURCE_IMAGE)
        declare_image(record, r->handle.label, &image_of(r)->shape);
    else
        captured_declare_bytes(record, r->handle.label, r->size);
    if (r->memory_kind == GPU_MEMORY_DEVICE)
        return record;
    record->shadow = calloc(r->size + 1, 1);
    if (record->shadow)
        return record;
    folder_fail("there is no memory for a copy of a mapped buffer");
    return NULL;
}

static void print_constant(text_buffer *to, const millrace_constant_info *constant)
{
    uint32_t dtype = constant->dtype;
    text_print(to, "\"%u\": \"", constant->id);
    if (dtype == MILLRACE_I64) {
        text_print(to, "%" PRId64, (int64_t)constant->bits);
    } else if (dtype == MILLRACE_U64) {
        text_print(to, "%" PRIu64, constant->bits);
    } else if (dtype > MILLRACE_BF16 || !isfinite(constant->value)) {
        text_print(to, "%.0f", constant->value);
    } else {
        PLAIN_LOCALE();
        text_print(to, "%.16e", constant->value);
    }
    text_put(to, "\"");
}

/* The batch format can spell only the plain NaN of each sign. */
static bool is_nan_with_payload(const millrace_constant_info *constant)
{
    static const unsigned payload_bits[] = {
        [MILLRACE_F32] = 22, [MILLRACE_F64] = 51, [MILLRACE_F16] = 9, [MILLRACE_BF16] = 6};
    return constant->dtype < COUNT_OF(payload_bits) && isnan(constant->value) &&
           constant->bits % (UINT64_C(1) << payload_bits[constant->dtype]) != 0;
}

static void print_shader(text_buffer *to, const captured *record, const kernel *k, const char *path)
{
    const shader *code = k->program.code;
    text_print(to, "\"file\": \"%s\"", path);
    if (*code->reflection.entry) {
        text_put(to, ", \"entry\": ");
        text_json_print(to, code->reflection.entry);
    }
    for (size_t i = 0; i < code->reflection.constant_count; i++) {
        text_put(to, i ? ", " : ", \"constants\": {");
        print_constant(to, code->reflection.constants[i]);
        if (is_nan_with_payload(code->reflection.constants[i]))
            folder_note_gap("constant %u of kernel \"%s\" is a NaN whose payload is left out",
                            code->reflection.constants[i]->id, record->name);
    }
    if (code->reflection.constant_count)
        text_put(to, "}");
    if (code->subgroup_size)
        text_print(to, ", \"subgroup_size\": %u", code->subgroup_size);
    if (code->full_subgroups)
        text_put(to, ", \"full_subgroups\": true");
    if (k->program.descriptor_count)
        text_print(to, ", \"descriptor_count\": %u", k->program.descriptor_count);
}

static void print_cuda_parameter(text_buffer *to, const millrace_cuda_parameter *p)
{
    static const char *const uses[] = {"null", "read", "write", "read-write"};
    text_put(to, "{");
    if (*p->name) {
        text_put(to, "\"name\": ");
        text_json_print(to, p->name);
        text_put(to, ", ");
    }
    if (p->is_value)
        text_print(to, "\"dtype\": \"%s\", \"count\": %u}",
                   dtype_name(p->dtype == MILLRACE_BOOL32 ? MILLRACE_U32 : p->dtype), p->count);
    else
        text_print(to, "\"pointer\": \"%s\"}", uses[p->is_null ? 0 : p->access]);
}

static void print_cuda(text_buffer *to, const millrace_cuda_desc *cuda, const char *path)
{
    text_print(to, "\"cuda\": {\"file\": \"%s\", \"entry\": ", path);
    text_json_print(to, cuda->entry);
    text_print(to, ", \"block_size\": [%u, %u, %u], \"shared_size\": %u, \"parameters\": [",
               cuda->block_size[0], cuda->block_size[1], cuda->block_size[2], cuda->shared_size);
    for (size_t i = 0; i < cuda->parameter_count; i++) {
        text_put(to, i ? ", " : "");
        print_cuda_parameter(to, &cuda->parameters[i]);
    }
    text_put(to, "]}");
}

/* Where a kernel's code is stored. A path is empty for code that is left out. */
typedef struct code_paths {
    resource_path shader, cuda;
} code_paths;

/* A twin's CUDA code is kept only if that is what ran. Its shader is always kept, so that any
 * device can replay the capture. */
static code_paths store_code(const program *p)
{
    code_paths paths = {0};
    const millrace_cuda_desc *cuda = p->code->reflection.cuda;
    if (p->code->words)
        paths.shader = folder_store(p->code->words, p->code->word_count * sizeof *p->code->words);
    if (p->cuda)
        paths.cuda = folder_store(cuda->code, cuda->code_size);
    return paths;
}

static void declare_kernel(captured *record, const kernel *k, const code_paths *paths)
{
    text_buffer *to = begin_declaration(record, k->base.handle.label, "kernel");
    if (*paths->shader.text)
        print_shader(to, record, k, paths->shader.text);
    if (*paths->cuda.text) {
        text_put(to, *paths->shader.text ? ", " : "");
        print_cuda(to, k->program.code->reflection.cuda, paths->cuda.text);
    }
    text_put(to, "}");
    folder_end_step();
}

static void hash_cuda(hasher *hash, const millrace_cuda_desc *cuda)
{
    hash_text(hash, cuda->entry);
    hash_bytes(hash, cuda->block_size, sizeof cuda->block_size);
    hash_number(hash, cuda->shared_size);
    for (size_t i = 0; i < cuda->parameter_count; i++) {
        const millrace_cuda_parameter *p = &cuda->parameters[i];
        const uint32_t facts[] = {p->is_value, p->access, p->dtype, p->count, p->is_null};
        hash_bytes(hash, facts, sizeof facts);
    }
}

static uint64_t identify(const kernel *k, const code_paths *paths)
{
    const shader *code = k->program.code;
    hasher hash = hash_start();
    hash_text(&hash, paths->shader.text);
    hash_text(&hash, paths->cuda.text);
    if (k->program.cuda)
        hash_cuda(&hash, code->reflection.cuda);
    hash_text(&hash, k->base.handle.label);
    hash_text(&hash, code->reflection.entry);
    hash_number(&hash, code->subgroup_size);
    hash_number(&hash, code->full_subgroups);
    hash_number(&hash, k->program.descriptor_count);
    for (size_t i = 0; i < code->reflection.constant_count; i++)
        hash_number(&hash, code->reflection.constants[i]->bits);
    digest sum = hash_finish(hash);
    uint64_t identity;
    memcpy(&identity, sum.bytes, sizeof identity);
    return identity;
}

/* The replay never frees a kernel, so one that the program makes again and again is declared only
 * once. */
captured *captured_kernel(const kernel *k)
{
    const shader *code = k->program.code;
    captured *record = captured_find(&k->base.handle, (uintptr_t)code), *declared;
    if (!record || *record->name)
        return record;
    code_paths paths = store_code(&k->program);
    uint64_t identity = identify(k, &paths);
    for (size_t i = 0; (declared = record_at(&declared_kernels, i)); i++) {
        if (!*declared->name) {
            declared->id = identity;
            declare_kernel(declared, k, &paths);
        }
        if (declared->id != identity)
            continue;
        shader_retain(code);
        record->code = code;
        memcpy(record->name, declared->name, sizeof record->name);
        return record;
    }
    return NULL;
}

const char *captured_stream(const stream *s)
{
    static size_t count;
    captured *record = s->role == STREAM_USER ? captured_find(&s->handle, s->handle.id) : NULL;
    if (record && !*record->name && count < MOST_STREAMS) {
        captured_name(record, s->handle.label);
        count++;
    }
    return record && *record->name ? record->name : NULL;
}
