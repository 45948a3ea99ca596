/* Binds images, samplers and texel buffers to a kernel's parameters. Vulkan leaves a view that does
 * not match the shader's declaration undefined, so every mismatch is refused here. Atomics need no
 * check, because every device must support them for the formats that a shader can declare them
 * with. */
#include "streams/launcher/texel_binding.h"

#include "streams/core/device.h"
#include "streams/launcher/checks.h"
#include "streams/resources/image.h"
#include "streams/resources/sampler.h"
#include "streams/resources/views.h"

#include <inttypes.h>

enum {
    FORMAT_BITS = 0xff << MILLRACE_ARG_FORMAT_SHIFT
};

static const struct kind {
    const char *name;
    unsigned use;                /* what the format must allow */
    gpu_use usage;               /* what a wrapped resource must allow */
    bool buffer, image, sampler; /* which members of a millrace_arg this kind takes */
} kinds[] = {
    [MILLRACE_RESOURCE_STORAGE_TEXEL_BUFFER] = {"a storage texel buffer", GPU_FORMAT_STORAGE_TEXELS,
                                                GPU_USE_STORAGE_TEXELS, .buffer = true},
    [MILLRACE_RESOURCE_UNIFORM_TEXEL_BUFFER] = {"a uniform texel buffer", GPU_FORMAT_UNIFORM_TEXELS,
                                                GPU_USE_UNIFORM_TEXELS, .buffer = true},
    [MILLRACE_RESOURCE_STORAGE_IMAGE] = {"a storage image", GPU_FORMAT_STORAGE, GPU_USE_STORAGE,
                                         .image = true},
    [MILLRACE_RESOURCE_SAMPLED_IMAGE] = {"a sampled image", GPU_FORMAT_SAMPLED, GPU_USE_SAMPLED,
                                         .image = true},
    [MILLRACE_RESOURCE_SAMPLER] = {"a sampler alone", .sampler = true},
    [MILLRACE_RESOURCE_IMAGE_AND_SAMPLER] = {"an image with a sampler", GPU_FORMAT_SAMPLED,
                                             GPU_USE_SAMPLED, .image = true, .sampler = true},
};

static const char *component_name(uint32_t dtype)
{
    if (dtype == MILLRACE_I32 || dtype == MILLRACE_U32)
        return dtype == MILLRACE_I32 ? "signed integers" : "unsigned integers";
    return dtype == MILLRACE_F32 ? "floats" : "numbers that are not 32 bits wide";
}

static millrace_status check_members(const millrace_arg *arg, const struct kind *wanted)
{
    if (arg->buffer.id && !wanted->buffer)
        return FAIL_INVALID("has a buffer where %s is expected", wanted->name);
    if (arg->image.id && !wanted->image)
        return FAIL_INVALID("has an image where %s is expected", wanted->name);
    if (arg->sampler.id && !wanted->sampler)
        return FAIL_INVALID("has a sampler where %s is expected", wanted->name);
    if (!wanted->buffer &&
        (arg->offset || (arg->size && arg->size != MILLRACE_WHOLE) || arg->flags))
        return FAIL_INVALID("has an offset, a size or a format where %s is expected", wanted->name);
    return MILLRACE_OK;
}

static millrace_status check_format(const device *d, const parameter *p, const resource *r,
                                    uint32_t format)
{
    const millrace_resource *declared = p->resource;
    const char *noun = handle_kind_name(r->handle.table->kind), *name = formats[format].name;
    if (declared->format && declared->format != format)
        return FAIL_INVALID("is declared as %s, but %s \"%s\" is %s",
                            formats[declared->format].name, noun, r->handle.label, name);
    if (declared->component != formats[format].component)
        return FAIL_INVALID("takes %s, but %s \"%s\" is %s, which gives %s",
                            component_name(declared->component), noun, r->handle.label, name,
                            component_name(formats[format].component));
    unsigned uses = gpu_format_uses(d->gpu, format);
    if (!(uses & kinds[declared->kind].use))
        return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                    "is %s, but %s \"%s\" is %s, which this device cannot use as one",
                    kinds[declared->kind].name, noun, r->handle.label, name);
    unsigned lacking = p->undeclared_uses & ~uses;
    if (lacking)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                    "declares no format, but %s \"%s\" is %s, which this device can %s only if the "
                    "shader declares it",
                    noun, r->handle.label, name,
                    lacking & (GPU_FORMAT_UNDECLARED_READ | GPU_FORMAT_UNDECLARED_TEXEL_READ)
                        ? "read"
                        : "write");
    return MILLRACE_OK;
}

static bool has_dimensions(const millrace_image_info *shape, const millrace_resource *declared)
{
    bool cube = shape->dimensions == MILLRACE_DIMENSIONS_CUBE;
    if (cube && declared->dimensions == MILLRACE_DIMENSIONS_2D)
        return declared->arrayed;
    return shape->dimensions == declared->dimensions &&
           (declared->arrayed || shape->layers == (cube ? 6 : 1));
}

static millrace_status check_image(const device *d, const parameter *p, const binding *bound)
{
    const millrace_resource *declared = p->resource;
    const resource *r = bound->resource;
    const millrace_image_info *shape = &image_of(r)->shape;
    if (!has_dimensions(shape, declared))
        return FAIL_INVALID(
            "is a %s image%s, but image \"%s\" is %s", image_dimensions_name(declared->dimensions),
            declared->arrayed ? " array" : "", r->handle.label, image_shape_text(shape).text);
    TRY(check_format(d, p, r, shape->format));
    if (bound->sampling.linear && !(gpu_format_uses(d->gpu, shape->format) & GPU_FORMAT_LINEAR))
        return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                    "has a linear sampler, but image \"%s\" is %s, which this device cannot filter",
                    r->handle.label, formats[shape->format].name);
    if (bound->sampling.unnormalized &&
        (declared->arrayed || declared->dimensions > MILLRACE_DIMENSIONS_2D))
        return FAIL_INVALID("has an unnormalized sampler, which suits no 3-D image, cube or array");
    return MILLRACE_OK;
}

/* Checks a texel buffer's format and range, and rounds `size` down to whole texels. */
static millrace_status check_texels(const command *c, const millrace_arg *arg, const parameter *p,
                                    binding *bound, uint64_t *size)
{
    const millrace_resource *declared = p->resource;
    gpu_texel_limits limits = gpu_texel_buffer_limits(c->bound_on->gpu);
    uint32_t format = arg->flags >> MILLRACE_ARG_FORMAT_SHIFT;
    format = format ? format : declared->format;
    if (format == MILLRACE_FORMAT_NONE || format >= FORMAT_END)
        return FAIL_INVALID(
            "is a texel buffer with no known format; give one with millrace_texels");
    TRY(check_format(c->bound_on, p, bound->resource, format));
    uint64_t count = *size / formats[format].texel_size;
    if (count > limits.most_texels)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "binds %" PRIu64 " texels; this device's limit is %u", count,
                    limits.most_texels);
    *size = count * formats[format].texel_size;
    bound->format = (uint8_t)format;
    parameter as_bytes = {declared, .largest = UINT64_MAX, .alignment = limits.alignment};
    return check_bound_range(c, &as_bytes, arg->offset, *size);
}

/* Checks that what the argument names is alive, and gives the bytes that it covers. */
static millrace_status find_objects(const device *d, const millrace_arg *arg, const parameter *p,
                                    binding *bound, uint64_t *size)
{
    const struct kind *wanted = &kinds[p->resource->kind];
    if (arg->sampler.id || (p->access && p->resource->kind == MILLRACE_RESOURCE_SAMPLER))
        TRY(sampler_read(d, arg->sampler, &bound->sampling));
    if (!bound->id && (!p->access || p->resource->kind == MILLRACE_RESOURCE_SAMPLER))
        return MILLRACE_OK;
    TRY(check_resource(d, wanted->image ? &image_table : &buffer_table, bound->resource,
                       bound->id));
    *size = wanted->image ? MILLRACE_WHOLE : arg->size;
    return resource_check_range(bound->resource, arg->offset, size);
}

/* Returns whether no earlier argument of the command has a texel view of the same buffer. */
static bool is_first_view(const binding_storage *storage, size_t index)
{
    size_t first = 0;
    while (storage->bindings[first].resource != storage->bindings[index].resource ||
           !storage->bindings[first].format)
        first++;
    return first == index;
}

millrace_status texel_binding_make(binding_storage *storage, const command *c, size_t index,
                                   const parameter *p)
{
    const millrace_arg *arg = &c->args[index];
    const device *d = c->bound_on;
    binding *bound = &storage->bindings[index];
    uint64_t size = 0;
    TRY(check_argument_flags(arg, p, FORMAT_BITS));
    TRY(check_members(arg, &kinds[p->resource->kind]));
    millrace_status status = find_objects(d, arg, p, bound, &size);
    if (status != MILLRACE_OK)
        return FAIL(status, "is refused: %s", millrace_last_error());
    if (!p->access)
        return MILLRACE_OK;
    if (!bound->resource) {
        if (bound->sampling.linear && p->samples_integers)
            return FAIL_INVALID("is a linear sampler, but the kernel's images hold integers");
        return texel_binding_describe(d, p, bound, c->stored, &storage->descriptors[index]);
    }
    TRY(kinds[p->resource->kind].image ? check_image(d, p, bound)
                                       : check_texels(c, arg, p, bound, &size));
    if (size == 0)
        return MILLRACE_OK;
    bool write = (arg->access ? arg->access : p->access) & MILLRACE_ACCESS_WRITE;
    bound->access =
        (byte_access){&bound->resource->tracking, arg->offset, arg->offset + size, write};
    if (kinds[p->resource->kind].buffer && is_first_view(storage, index))
        TRY(views_prune_texels(bound->resource));
    return texel_binding_describe(d, p, bound, c->stored, &storage->descriptors[index]);
}

millrace_status texel_binding_describe(const device *d, const parameter *p, const binding *bound,
                                       bool stored, gpu_descriptor *descriptor)
{
    const struct kind *wanted = &kinds[p->resource->kind];
    uint64_t view = 0, sampler = 0;
    /* Even creating a view needs the usage, so this cannot be left to sharing_check_uses. */
    if ((wanted->buffer || wanted->image) &&
        resource_check_use(bound->resource, wanted->usage) != MILLRACE_OK)
        return FAIL_INVALID("is refused: %s", millrace_last_error());
    if (wanted->buffer) {
        *descriptor = (gpu_descriptor){0};
        return views_of_texels(bound->resource, bound->format, bound->access.begin,
                               bound->access.end - bound->access.begin, stored,
                               &descriptor->buffer);
    }
    if (wanted->image)
        TRY(views_of_image(bound->resource, p->resource->dimensions, p->resource->arrayed, &view));
    if (wanted->sampler) {
        gpu_sampling how = bound->sampling;
        how.integer = p->samples_integers;
        TRY(gpu_sampler_find(d->gpu, how, &sampler));
    }
    *descriptor = gpu_image_descriptor(view, sampler);
    return MILLRACE_OK;
}

millrace_arg millrace_texels(millrace_buffer which, uint32_t format)
{
    /* The format is clamped, so that a number which is too large cannot pass for the format in its
     * low bits. */
    return (millrace_arg){.buffer = which,
                          .size = MILLRACE_WHOLE,
                          .flags = (uint32_t)smaller(format, 0xff) << MILLRACE_ARG_FORMAT_SHIFT};
}

millrace_arg millrace_whole_image(millrace_image image)
{
    return (millrace_arg){.image = image};
}

millrace_arg millrace_sampled(millrace_image image, millrace_sampler sampler)
{
    return (millrace_arg){.image = image, .sampler = sampler};
}
