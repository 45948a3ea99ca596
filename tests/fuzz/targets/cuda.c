/* Any bytes are refused as PTX or a cubin with a message, or give an entry that can be described.
 */
#include "runtime/cuda/entry.h"
#include "tests/fuzz/target.h"

#include <elf.h>

/* Describes every parameter as bytes of the size that the reader found. */
static void reflect(const uint8_t *data, size_t size, const cuda_entry *entry)
{
    static millrace_cuda_parameter parameters[CUDA_MOST_PARAMETERS];
    for (uint32_t i = 0; i < entry->parameter_count; i++)
        parameters[i] = (millrace_cuda_parameter){
            .is_value = 1, .dtype = MILLRACE_U8, .count = entry->parameter_sizes[i]};
    const millrace_cuda_desc *cuda = MILLRACE_DESC(
        millrace_cuda_desc, .code = data, .code_size = size, .entry = entry->name,
        .parameters = parameters, .parameter_count = entry->parameter_count, .block_size = {128});
    const millrace_reflection *found;
    if (millrace_reflect(MILLRACE_DESC(millrace_kernel_desc, .cuda = cuda), &found) != MILLRACE_OK)
        return;
    REQUIRE(strcmp(found->entry, entry->name) == 0 && found->push_size <= CUDA_PARAMETER_BYTES);
    touch(found->cuda->code, found->cuda->code_size);
    millrace_reflection_free(found);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    arena kept = {0};
    cuda_entry entry = {0};
    char *text = terminated_copy(data, size);
    millrace_set_last_error("%s", "");
    millrace_status status = strncmp(text, ELFMAG, SELFMAG) == 0
                                 ? cubin_read_entry((source_bytes){data, size}, NULL, &kept, &entry)
                                 : ptx_read_entry(text, NULL, &kept, &entry);
    if (status == MILLRACE_OK) {
        REQUIRE(entry.body == 0 || text[entry.body] == '{');
        reflect(data, size, &entry);
    } else {
        REQUIRE(millrace_last_error()[0]);
    }
    arena_free(&kept);
    free(text);
    return 0;
}
