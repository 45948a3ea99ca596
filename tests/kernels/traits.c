/* What the kernels conclude from an adapter's description, and what they declare to its driver. */
#include "kernels/common/traits.h"
#include "streams/resources/kernel.h"
#include "tests/kernels/arrays.h"

#include <string.h>

enum {
    AMD = 0x1002,
    APPLE = 0x106b,
    NVIDIA = 0x10de,
    INTEL = 0x8086,
    OTHER = 0x1234
};

TEST(workgroups_and_subgroups_keep_to_each_limit_by_itself)
{
    static const char *const features[] = {"subgroupSizeControl", "computeFullSubgroups",
                                           "subgroupArithmetic",  "subgroupBallot",
                                           "subgroupShuffle",     "subgroupShuffleRelative"};
    static const struct {
        uint32_t vendor, least_lanes, lanes, most_lanes, subgroups, threads, width;
        uint32_t chosen_lanes, chosen_threads;
    } adapters[] = {
        {NVIDIA, 32, 32, 32, 32, 1024, 1024, 32, 1024},
        {APPLE, 4, 32, 32, 0, 1024, 1024, 0, 256},    /* no kernel can require a size */
        {OTHER, 64, 64, 64, 0, 1024, 1024, 64, 1024}, /* nor need it, where there is only one */
        {OTHER, 4, 4, 4, 32, 1024, 1024, 4, 128},
        {OTHER, 4, 4, 4, 16, 1024, 1024, 0, 1024}, /* too few subgroups for a usual workgroup */
        {OTHER, 1, 1, 1, 1024, 1024, 1024, 0, 1024},
        {OTHER, 16, 16, 16, 64, 384, 384, 16, 256},
        {OTHER, 16, 16, 16, 64, 1024, 128, 16, 128},
        {INTEL, 8, 32, 32, 64, 1024, 1024, 8, 512},
        {AMD, 32, 64, 64, UINT32_MAX, 1024, 1024, 64, 1024},
        {AMD, 64, 64, 64, UINT32_MAX, 1024, 1024, 64, 256}};
    for (size_t i = 0; i < COUNT_OF(adapters); i++) {
        adapter_traits t =
            traits_describe(&(millrace_adapter_info){.features = features,
                                                     .feature_count = COUNT_OF(features),
                                                     .vendor_id = adapters[i].vendor,
                                                     .min_subgroup_size = adapters[i].least_lanes,
                                                     .subgroup_size = adapters[i].lanes,
                                                     .max_subgroup_size = adapters[i].most_lanes,
                                                     .max_group_subgroups = adapters[i].subgroups,
                                                     .max_group_threads = adapters[i].threads,
                                                     .max_group_size = {adapters[i].width}});
        ck_assert_msg(t.subgroup_size == adapters[i].chosen_lanes &&
                          t.most_threads == adapters[i].chosen_threads,
                      "adapter %zu got subgroups of %u and %u threads", i, t.subgroup_size,
                      t.most_threads);
        ck_assert(t.has_full_subgroups == (t.subgroup_size != 0));
    }
}
END_TEST

static const char preserves_f32[] = "shaderSignedZeroInfNanPreserveFloat32";

/* Counts the device's kernels that declare the mode. No public call lists the built-in ones. */
static int count_preserving(const fixture *f)
{
    int count = 0;
    for (const handle *each = NULL; (each = handle_next(&kernel_table, f->device.id, each));) {
        const millrace_reflection *code;
        OK(millrace_kernel_reflect((millrace_kernel){each->id}, &code));
        for (size_t i = 0; i < code->feature_count; i++)
            count += strcmp(code->features[i], preserves_f32) == 0;
        millrace_reflection_free(code);
    }
    return count;
}

TEST_REPEATED(built_in_kernels_declare_that_they_need_inf_and_nan_if_the_device_offers_that, 2)
{
    if (_i)
        test_disable(preserves_f32);
    fixture f = fixture_open();
    if (!_i)
        require_feature(&f, preserves_f32);
    millrace_array x = millrace_matrix(new_words(&f, "x", 1, 0), MILLRACE_F32, 1, 1);
    millrace_array out = millrace_matrix(new_words(&f, "out", 1, 0), MILLRACE_F32, 1, 1);
    /* These are the three ways that a kernel is made. */
    OK(millrace_softmax(f.stream, out, x));
    OK(millrace_map(f.stream, out, "-x", &(millrace_map_input){"x", x, 0}, 1));
    OK(millrace_gemm(f.stream, out, millrace_number(1), x, x, millrace_number(0),
                     MILLRACE_DESC(millrace_gemm_desc, .epilogue = {"-product"})));
    ck_assert_int_eq(count_preserving(&f), _i ? 0 : 3);
    fixture_close(&f);
}
END_TEST
