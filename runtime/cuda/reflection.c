/* Presents CUDA code as a shader: each pointer is a storage buffer, and the values are the members
 * of a push block. So launches, and the tools above them, treat both kinds of kernel alike. */
#include "runtime/cuda/code.h"

#include "runtime/base/arithmetic.h"
#include "runtime/base/dtype.h"

#include <inttypes.h>
#include <string.h>

/* A pointer's memory has no declared layout, so its block is a struct without members. */
static const millrace_type any_bytes = {.name = "", .kind = MILLRACE_TYPE_STRUCT};

static millrace_status reflect_pointer(const millrace_cuda_parameter *p, uint32_t argument,
                                       arena *kept, const millrace_resource **result)
{
    millrace_resource *resource;
    TRY(ALLOCATE(kept, resource, 1));
    *resource = (millrace_resource){.name = p->name,
                                    .names = &p->name,
                                    .name_count = *p->name != 0,
                                    .type = &any_bytes,
                                    .binding = argument,
                                    .count = 1,
                                    .first_arg = argument,
                                    .kind = MILLRACE_RESOURCE_STORAGE_BUFFER,
                                    .access = p->access};
    *result = resource;
    return MILLRACE_OK;
}

static millrace_status reflect_value(const millrace_cuda_parameter *p, uint32_t offset, arena *kept,
                                     const millrace_member **result)
{
    struct {
        millrace_member member;
        millrace_type scalar, array;
    } * made;
    TRY(ALLOCATE(kept, made, 1));
    /* A shader would have a bool of one byte as u8, and a complex number as its two parts. */
    uint32_t dtype = p->dtype == MILLRACE_BOOL ? MILLRACE_U8 : dtype_of_parts(p->dtype);
    uint64_t count = DTYPE_BIT(p->dtype) & COMPLEX_DTYPES ? 2 * larger(p->count, 1) : p->count;
    uint64_t size = dtype_bytes(dtype);
    made->scalar =
        (millrace_type){.name = "", .kind = MILLRACE_TYPE_SCALAR, .dtype = dtype, .size = size};
    made->array = (millrace_type){.name = "",
                                  .kind = MILLRACE_TYPE_ARRAY,
                                  .size = size * count,
                                  .element = &made->scalar,
                                  .count = count,
                                  .stride = size};
    made->member = (millrace_member){p->name, count ? &made->array : &made->scalar, offset};
    *result = &made->member;
    return MILLRACE_OK;
}

millrace_status cuda_reflect(const cuda_code *code, arena *kept, shader *result)
{
    static const char *const features[] = {"cudaKernels"};
    const millrace_cuda_desc *desc = &code->desc;
    const millrace_resource **resources =
        arena_allocate(kept, code->argument_count, sizeof(millrace_resource *));
    const millrace_member **members =
        arena_allocate(kept, desc->parameter_count, sizeof(millrace_member *));
    if (!resources || !members)
        return FAIL_HOST_MEMORY("a shader");
    millrace_type *push;
    shader_image *images;
    TRY(ALLOCATE(kept, push, 1));
    TRY(ALLOCATE(kept, images, code->argument_count));
    *push = (millrace_type){
        .name = "", .kind = MILLRACE_TYPE_STRUCT, .size = code->push_size, .members = members};
    for (size_t i = 0; i < desc->parameter_count; i++) {
        const millrace_cuda_parameter *p = &desc->parameters[i];
        if (p->is_value)
            TRY(reflect_value(p, code->places[i], kept, &members[push->member_count++]));
        else if (cuda_takes_argument(p))
            TRY(reflect_pointer(p, code->places[i], kept, &resources[code->places[i]]));
    }
    result->images = images;
    result->needs.has[FEATURE_cudaKernels] = true;
    result->reflection = (millrace_reflection){
        .entry = desc->entry,
        .resources = resources,
        .resource_count = code->argument_count,
        .arg_count = code->argument_count,
        .push = push->member_count ? push : NULL,
        .push_size = code->push_size,
        .features = features,
        .feature_count = COUNT_OF(features),
        .shared_size = code->entry.shared_size + desc->shared_size,
    };
    memcpy(result->reflection.group_size, desc->block_size, sizeof desc->block_size);
    return MILLRACE_OK;
}

/* Names need not agree, but one that stands for another thing in the shader shows that the twins
 * differ in their order or padding. Only a device that runs the CUDA code would go wrong. */
static millrace_status check_place(const millrace_cuda_parameter *p, uint32_t place,
                                   const millrace_reflection *twin)
{
    for (size_t i = 0; cuda_takes_argument(p) && i < twin->resource_count; i++) {
        const millrace_resource *same = twin->resources[i];
        if (strcmp(same->name, p->name) == 0 && place - same->first_arg >= same->count)
            return FAIL_INVALID(
                "\"%s\" is the shader's argument %u, but its CUDA twin's argument %u", p->name,
                same->first_arg, place);
    }
    for (size_t i = 0; p->is_value && twin->push && i < twin->push->member_count; i++) {
        const millrace_member *same = twin->push->members[i];
        if (strcmp(same->name, p->name) == 0 && same->offset != place)
            return FAIL_INVALID("\"%s\" is at byte %" PRIu64 " of the shader's push values, but at "
                                "byte %u of its CUDA twin's",
                                p->name, same->offset, place);
    }
    return MILLRACE_OK;
}

millrace_status cuda_check_twin(const cuda_code *code, const millrace_reflection *twin)
{
    for (size_t i = 0; i < twin->resource_count; i++) {
        const millrace_resource *resource = twin->resources[i];
        if (resource->kind != MILLRACE_RESOURCE_STORAGE_BUFFER &&
            resource->kind != MILLRACE_RESOURCE_UNIFORM_BUFFER)
            return FAIL_INVALID("the shader's argument %u (\"%s\") is no plain buffer, so its CUDA "
                                "twin cannot take it",
                                resource->first_arg, resource->name);
    }
    if (twin->arg_count != code->argument_count)
        return FAIL_INVALID("the shader takes %zu argument%s, but its CUDA twin takes %u",
                            twin->arg_count, twin->arg_count == 1 ? "" : "s", code->argument_count);
    if (twin->push_size != code->push_size)
        return FAIL_INVALID("the shader has %zu bytes of push values, but its CUDA twin has %u",
                            twin->push_size, code->push_size);
    for (size_t i = 0; i < code->desc.parameter_count; i++) {
        if (*code->desc.parameters[i].name)
            TRY(check_place(&code->desc.parameters[i], code->places[i], twin));
    }
    return MILLRACE_OK;
}
