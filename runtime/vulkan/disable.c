/* Parses $MILLRACE_DISABLE, and turns off the named features with all that depend on them. */
#include "runtime/vulkan/disable.h"

#include "runtime/base/plain_locale.h"
#include "runtime/base/status.h"

#include <stdio.h>
#include <string.h>

#define NEEDS(dependent, base)              \
    {                                       \
        FEATURE_##dependent, FEATURE_##base \
    }

static const struct dependency {
    feature dependent, base;
} dependencies[] = {
    NEEDS(robustBufferAccess2, robustBufferAccess),
    NEEDS(computeFullSubgroups, subgroupSizeControl),
    NEEDS(cudaKernels, bufferDeviceAddress),
    NEEDS(uniformAndStorageBuffer16BitAccess, storageBuffer16BitAccess),
    NEEDS(uniformAndStorageBuffer8BitAccess, storageBuffer8BitAccess),
    NEEDS(variablePointers, variablePointersStorageBuffer),
    NEEDS(vulkanMemoryModelDeviceScope, vulkanMemoryModel),
    /* The memory model without device scope would forbid that scope, which every plain GLSL atomic
     * uses (VUID-RuntimeSpirv-vulkanMemoryModel-06265). */
    NEEDS(vulkanMemoryModel, vulkanMemoryModelDeviceScope),
    NEEDS(workgroupMemoryExplicitLayout8BitAccess, workgroupMemoryExplicitLayout),
    NEEDS(workgroupMemoryExplicitLayout16BitAccess, workgroupMemoryExplicitLayout),
    NEEDS(shaderBufferInt64Atomics, shaderInt64),
    NEEDS(shaderSharedInt64Atomics, shaderInt64),
    NEEDS(shaderBufferFloat64Atomics, shaderFloat64),
    NEEDS(shaderBufferFloat64AtomicAdd, shaderFloat64),
    NEEDS(shaderBufferFloat64AtomicMinMax, shaderFloat64),
    NEEDS(shaderSharedFloat64Atomics, shaderFloat64),
    NEEDS(shaderSharedFloat64AtomicAdd, shaderFloat64),
    NEEDS(shaderSharedFloat64AtomicMinMax, shaderFloat64),
    NEEDS(shaderSubgroupRotateClustered, shaderSubgroupRotate),
    NEEDS(shaderQuadControl, shaderMaximalReconvergence),
    NEEDS(shaderBFloat16DotProduct, shaderBFloat16Type),
    NEEDS(shaderBFloat16CooperativeMatrix, shaderBFloat16Type),
    NEEDS(shaderBFloat16CooperativeMatrix, cooperativeMatrix),
    NEEDS(cooperativeMatrix, vulkanMemoryModel),
    NEEDS(cooperativeMatrix2, cooperativeMatrix),
};

static millrace_status disable_one(const char *name, feature_set *disabled)
{
    PLAIN_LOCALE();
    char similar[STATUS_TEXT_SIZE] = "", all[STATUS_TEXT_SIZE] = "";
    for (feature which = 0; which < FEATURE_COUNT; which++) {
        const char *known = feature_name(which);
        if (strcmp(known, name) == 0) {
            disabled->has[which] = true;
            return MILLRACE_OK;
        }
        if (strcasestr(known, name) || strcasestr(name, known))
            text_append(similar, sizeof similar, "%s%s", *similar ? ", " : "", known);
        text_append(all, sizeof all, "%s%s", *all ? ", " : "", known);
    }
    return FAIL_INVALID("MILLRACE_DISABLE: there is no feature \"%s\"; the %s ones are %s", name,
                        *similar ? "nearest" : "known", *similar ? similar : all);
}

millrace_status disable_parse(const char *list, feature_set *disabled)
{
    *disabled = (feature_set){0};
    while (list && *list) {
        size_t length = strcspn(list, ", \t");
        char name[128];
        snprintf(name, sizeof name, "%.*s", (int)length, list);
        if (length > 0)
            TRY(disable_one(name, disabled));
        list += length > 0 ? length : 1;
    }
    return MILLRACE_OK;
}

void disable_apply(feature_set *set, const feature_set *disabled)
{
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        set->has[i] &= !disabled->has[i];
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < COUNT_OF(dependencies); i++) {
            if (set->has[dependencies[i].dependent] && !set->has[dependencies[i].base]) {
                set->has[dependencies[i].dependent] = false;
                changed = true;
            }
        }
    }
}
