/* Copies a millrace_cuda_desc, lays out its parameters, and checks it against its code. A driver
 * checks none of this, and a mismatch would give wrong results or lose the device. */
#include "runtime/cuda/code.h"

#include "runtime/base/arithmetic.h"
#include "runtime/base/desc.h"
#include "runtime/base/dtype.h"
#include "runtime/base/text.h"
#include "runtime/cuda/elf.h"

#include <inttypes.h>
#include <string.h>

enum {
    READ_AND_WRITE = MILLRACE_ACCESS_READ | MILLRACE_ACCESS_WRITE,
    /* These hold on every CUDA device. */
    MOST_BLOCK_THREADS = 1024,
    MOST_BLOCK_DEPTH = 64,
    WARP_THREADS = 32,
    WARP_GRANULE = 4,    /* Registers are shared out among four schedulers, */
    REGISTER_GRANULE = 8 /* and a thread's count of them is rounded up to this. */
};

static millrace_status read_cubin(cuda_code *code, arena *kept)
{
    millrace_cuda_desc *desc = &code->desc;
    unsigned char *copy;
    if (!desc->code_size)
        return FAIL_INVALID("the CUDA code is a cubin, so it needs its `code_size`");
    TRY(ALLOCATE(kept, copy, desc->code_size));
    desc->code = memcpy(copy, desc->code, desc->code_size);
    return cubin_read_entry((source_bytes){copy, desc->code_size}, desc->entry, kept, &code->entry);
}

static millrace_status read_ptx(cuda_code *code, size_t size, arena *kept)
{
    millrace_cuda_desc *desc = &code->desc;
    /* NVRTC counts the 0 that ends its text. Only UTF-16 and UTF-32 have one so near the start. */
    size_t length = strnlen(desc->code, size);
    size = length >= sizeof(uint32_t) ? length : size;
    char *text;
    TRY(ALLOCATE(kept, text, text_decoding_room(desc->code, size)));
    text_decoding decoded = text_decode(text, desc->code, size);
    if (decoded.outcome != TEXT_DECODED)
        return FAIL(
            MILLRACE_ERROR_COMPILE,
            "the CUDA code is neither a cubin nor text that can be read; save PTX as UTF-8");
    desc->code = text;
    desc->code_size = decoded.size;
    return ptx_read_entry(text, desc->entry, kept, &code->entry);
}

static millrace_status read_code(cuda_code *code, arena *kept)
{
    millrace_cuda_desc *desc = &code->desc;
    if (!desc->code)
        return FAIL_INVALID("the CUDA description's `code` is NULL");
    size_t size = desc->code_size ? desc->code_size : strlen(desc->code);
    if (size > SOURCE_LARGEST_SIZE)
        return FAIL(MILLRACE_ERROR_COMPILE, "the CUDA code has %zu bytes; the most is %d MiB", size,
                    SOURCE_LARGEST_MIB);
    code->is_cubin =
        size >= strlen(ELF_MAGIC) && memcmp(desc->code, ELF_MAGIC, strlen(ELF_MAGIC)) == 0;
    TRY(code->is_cubin ? read_cubin(code, kept) : read_ptx(code, size, kept));
    desc->entry = code->entry.name;
    return MILLRACE_OK;
}

/* The message is meant to follow "parameter 1". */
static millrace_status place_parameter(cuda_code *code, size_t index, millrace_cuda_parameter *p)
{
    if (p->reserved || (p->access & ~READ_AND_WRITE))
        return FAIL(MILLRACE_ERROR_UNSUPPORTED, "has an unknown access or reserved bit");
    if (p->is_value && (p->access || p->is_null))
        return FAIL_INVALID("is a value, but only a pointer can have an access or be null");
    if (!p->is_value && (p->dtype || p->count))
        return FAIL_INVALID("has a dtype or a count, but `is_value` is not set");
    if (p->dtype >= DTYPE_COUNT)
        return FAIL_INVALID("has the dtype %u, which is no millrace_dtype", p->dtype);
    uint64_t size = p->is_value ? dtype_bytes(p->dtype) * larger(p->count, 1) : sizeof(uint64_t);
    if (size != code->entry.parameter_sizes[index])
        return FAIL_INVALID("is described as a %s of %" PRIu64 " bytes, but has %u in the code",
                            p->is_value ? "value" : "pointer", size,
                            code->entry.parameter_sizes[index]);
    if (p->is_value) {
        code->places[index] = (uint32_t)round_up(code->push_size, dtype_bytes(p->dtype));
        code->push_size = code->places[index] + (uint32_t)size;
        if (code->push_size > CUDA_PARAMETER_BYTES)
            return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                        "ends past the %d bytes that push values may have", CUDA_PARAMETER_BYTES);
    } else if (!p->is_null) {
        p->access = p->access ? p->access : READ_AND_WRITE;
        code->places[index] = code->argument_count++;
    }
    return MILLRACE_OK;
}

static millrace_status fail_count(const cuda_entry *entry, size_t described)
{
    char sizes[256] = "";
    for (uint32_t i = 0; i < entry->parameter_count; i++)
        text_append(sizes, sizeof sizes, "%s%u", i ? ", " : " (of ", entry->parameter_sizes[i]);
    return FAIL_INVALID("entry \"%s\" has %u parameter%s%s%s, but the description has %zu",
                        entry->name, entry->parameter_count, entry->parameter_count == 1 ? "" : "s",
                        sizes, *sizes ? " bytes)" : "", described);
}

static millrace_status read_parameters(cuda_code *code, arena *kept)
{
    millrace_cuda_desc *desc = &code->desc;
    const cuda_entry *entry = &code->entry;
    if (desc->parameter_count != entry->parameter_count)
        return fail_count(entry, desc->parameter_count);
    if (desc->parameter_count > 0 && !desc->parameters)
        return FAIL_INVALID("`parameters` is NULL, but parameter_count is %zu",
                            desc->parameter_count);
    if (entry->parameter_bytes > CUDA_PARAMETER_BYTES)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "entry \"%s\" has %" PRIu64 " bytes of parameters; the most is %d", entry->name,
                    entry->parameter_bytes, CUDA_PARAMETER_BYTES);
    millrace_cuda_parameter *copies;
    TRY(ALLOCATE(kept, copies, desc->parameter_count));
    for (size_t i = 0; i < desc->parameter_count; i++) {
        copies[i] = desc->parameters[i];
        copies[i].name = arena_copy_text(kept, copies[i].name ? copies[i].name : "");
        if (!copies[i].name)
            return FAIL_HOST_MEMORY("a shader");
        millrace_status status = place_parameter(code, i, &copies[i]);
        if (status != MILLRACE_OK)
            return FAIL(status, "parameter %zu (\"%s\") %s", i, copies[i].name,
                        millrace_last_error());
        for (size_t earlier = 0; earlier < i && *copies[i].name; earlier++) {
            if (strcmp(copies[earlier].name, copies[i].name) == 0)
                return FAIL_INVALID("parameter %zu (\"%s\") has the same name as parameter %zu", i,
                                    copies[i].name, earlier);
        }
    }
    desc->parameters = copies;
    return MILLRACE_OK;
}

static millrace_status check_block(cuda_code *code)
{
    const cuda_entry *entry = &code->entry;
    const uint32_t *required = entry->required_block;
    uint32_t *size = code->desc.block_size;
    /* The driver would run each block as a cluster of its own, and report nothing. */
    if (entry->has_clusters)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                    "entry \"%s\" needs clusters of blocks, which Vulkan cannot launch",
                    entry->name);
    if (size[0] == 0)
        return FAIL_INVALID("the CUDA description's block size is 0");
    size[1] += size[1] == 0;
    size[2] += size[2] == 0;
    if ((uint64_t)size[0] * size[1] > MOST_BLOCK_THREADS / size[2] || size[2] > MOST_BLOCK_DEPTH)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "the block is %u x %u x %u; CUDA allows %d threads, and %d in z", size[0],
                    size[1], size[2], MOST_BLOCK_THREADS, MOST_BLOCK_DEPTH);
    if (required[0] && memcmp(size, required, sizeof entry->required_block) != 0)
        return FAIL_INVALID("the block is %u x %u x %u, but entry \"%s\" requires %u x %u x %u",
                            size[0], size[1], size[2], entry->name, required[0], required[1],
                            required[2]);
    uint32_t threads = cuda_block_threads(code);
    if (entry->most_threads && threads > entry->most_threads)
        return FAIL_INVALID("the block has %u threads, but entry \"%s\" allows %" PRIu64, threads,
                            entry->name, entry->most_threads);
    if (round_up(threads, (uint64_t)WARP_GRANULE * WARP_THREADS) *
            round_up(entry->registers, REGISTER_GRANULE) >
        CUDA_BLOCK_REGISTERS)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "%u threads of %u registers do not fit in a block's %d; make the block "
                    "smaller, or give the kernel __launch_bounds__",
                    threads, entry->registers, CUDA_BLOCK_REGISTERS);
    return MILLRACE_OK;
}

millrace_status cuda_code_build(const millrace_cuda_desc *given, arena *kept,
                                const cuda_code **result)
{
    cuda_code *code;
    TRY(ALLOCATE(kept, code, 1));
    TRY(DESC_READ(millrace_cuda_desc, given, &code->desc));
    code->desc.struct_size = sizeof code->desc;
    TRY(read_code(code, kept));
    TRY(read_parameters(code, kept));
    TRY(check_block(code));
    *result = code;
    return MILLRACE_OK;
}
