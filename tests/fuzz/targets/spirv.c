/* Any bytes are refused as SPIR-V with a message, or give a reflection that can be walked. */
#include "millrace.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const millrace_reflection *found;
    millrace_kernel_desc desc = {
        .struct_size = sizeof desc, .spirv = data, .spirv_size = size, .descriptor_count = 2};
    millrace_set_last_error("%s", "");
    if (millrace_reflect(&desc, &found) != MILLRACE_OK) {
        REQUIRE(millrace_last_error()[0]);
        return 0;
    }
    touch_text(found->entry);
    for (size_t i = 0; i < found->resource_count; i++) {
        const millrace_resource *resource = found->resources[i];
        touch_text(resource->name);
        REQUIRE((uint64_t)resource->first_arg + resource->count <= found->arg_count);
    }
    for (size_t i = 0; i < found->constant_count; i++) {
        touch_text(found->constants[i]->name);
        for (size_t name = 0; name < found->constants[i]->name_count; name++)
            touch_text(found->constants[i]->names[name]);
    }
    for (size_t i = 0; i < found->feature_count; i++)
        touch_text(found->features[i]);
    REQUIRE(found->group_size[0] && found->group_size[1] && found->group_size[2]);
    millrace_reflection_free(found);
    return 0;
}
