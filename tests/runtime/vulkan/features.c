/* The table of features and $MILLRACE_DISABLE, on a made-up driver that has everything. */
#include "runtime/vulkan/features.h"

#include "runtime/vulkan/disable.h"
#include "tests/support/test.h"

static feature_offer offer_everything(uint32_t version)
{
    feature_offer offer = {.version = version};
    memset(offer.has, true, sizeof offer.has);
    memset(&offer.chain, 1, sizeof offer.chain);
    return offer;
}

static bool asks_for(const feature_request *request, const char *extension)
{
    for (uint32_t i = 0; i < request->extension_count; i++) {
        if (strcmp(request->extensions[i], extension) == 0)
            return true;
    }
    return false;
}

static bool is_chained(const feature_request *request, const void *part)
{
    const VkBaseInStructure *link = request->chain.core.pNext;
    while (link && link != part)
        link = link->pNext;
    return link != NULL;
}

TEST(every_feature_has_a_place_in_vulkan)
{
    feature_offer all = offer_everything(VK_API_VERSION_1_3), none = {0};
    feature_set full = features_offered(&all, UINT32_MAX), empty = features_offered(&none, 0);
    for (feature which = 0; which < FEATURE_COUNT; which++) {
        bool found_elsewhere = which == FEATURE_multipleQueues || which == FEATURE_timestamps ||
                               which == FEATURE_unifiedMemory ||
                               which == FEATURE_mappedDeviceMemory;
        ck_assert_msg(full.has[which] == !found_elsewhere && !empty.has[which], "%s",
                      feature_name(which));
    }
}

TEST(a_request_has_only_what_its_features_need)
{
    feature_offer offer = offer_everything(VK_API_VERSION_1_3);
    feature_request request;
    features_request(&offer, &(feature_set){.has[FEATURE_shaderBufferFloat16AtomicAdd] = true},
                     &request);
    ck_assert(request.chain.atomic_float2.shaderBufferFloat16AtomicAdd);
    ck_assert(!request.chain.atomic_float2.shaderBufferFloat16Atomics);
    ck_assert(!request.chain.core.features.robustBufferAccess);
    ck_assert(request.chain.version12.timelineSemaphore);
    ck_assert(request.chain.version12.subgroupBroadcastDynamicId);
    ck_assert(is_chained(&request, &request.chain.atomic_float2));
    ck_assert(!is_chained(&request, &request.chain.matrix));
    ck_assert(asks_for(&request, "VK_EXT_shader_atomic_float2"));
    ck_assert(asks_for(&request, "VK_EXT_shader_atomic_float"));
    ck_assert(asks_for(&request, "VK_KHR_portability_subset"));
    ck_assert_uint_eq(request.extension_count, 3);
}

TEST(a_promoted_extension_is_asked_for_only_before_its_version)
{
    feature_offer older = offer_everything(VK_API_VERSION_1_2),
                  newer = offer_everything(VK_API_VERSION_1_3);
    feature_set wanted = {.has[FEATURE_maintenance4] = true};
    feature_request request;
    features_request(&older, &wanted, &request);
    ck_assert(asks_for(&request, "VK_KHR_maintenance4"));
    features_request(&newer, &wanted, &request);
    ck_assert(!asks_for(&request, "VK_KHR_maintenance4"));
    ck_assert(is_chained(&request, &request.chain.maintenance4));
}

TEST(cooperative_matrix2_turns_on_just_the_parts_that_the_driver_has)
{
    feature_offer offer = offer_everything(VK_API_VERSION_1_3);
    offer.chain.matrix2.cooperativeMatrixBlockLoads = VK_FALSE;
    feature_set wanted = features_offered(&offer, 0);
    feature_request request;
    features_request(&offer, &wanted, &request);
    ck_assert(asks_for(&request, "VK_NV_cooperative_matrix2"));
    ck_assert(request.chain.matrix2.cooperativeMatrixTensorAddressing);
    ck_assert(!request.chain.matrix2.cooperativeMatrixBlockLoads);
}

TEST(disabling_a_feature_takes_those_that_depend_on_it)
{
    feature_set set, disabled;
    memset(set.has, true, sizeof set.has);
    OK(disable_parse(" pushDescriptor, vulkanMemoryModelDeviceScope,,", &disabled));
    disable_apply(&set, &disabled);
    char gone[256] = "";
    for (feature which = 0; which < FEATURE_COUNT; which++) {
        if (!set.has[which])
            text_append(gone, sizeof gone, "%s ", feature_name(which));
    }
    ck_assert_str_eq(gone, "pushDescriptor vulkanMemoryModel vulkanMemoryModelDeviceScope "
                           "shaderBFloat16CooperativeMatrix cooperativeMatrix cooperativeMatrix2 ");
}

TEST(an_unknown_feature_is_refused_with_the_nearest_or_all_names)
{
    feature_set disabled;
    FAILS(disable_parse("shaderInt8,pushdescriptors", &disabled), MILLRACE_ERROR_INVALID_ARGUMENT,
          "\"pushdescriptors\"; the nearest ones are pushDescriptor");
    FAILS(disable_parse("warpDrive", &disabled), MILLRACE_ERROR_INVALID_ARGUMENT,
          feature_name(FEATURE_COUNT - 1));
}
