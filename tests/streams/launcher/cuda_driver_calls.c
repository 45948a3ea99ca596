/* A CUDA kernel's code, grid and parameters reach the driver as they were given. */
#include "tests/support/fixture.h"
#include "tests/support/spy_cuda.h"
#include "tests/support/spy_tools.h"

#include <stdlib.h>

#define PTX_START ".version 8.0\n.target sm_90a\n.address_size 64\n"

static uint64_t address_of(millrace_buffer buffer)
{
    uint64_t address;
    OK(millrace_buffer_address(buffer, &address));
    return address;
}

#define EXPECT_PARAMETER(launch, index, type, value) \
    ck_assert(*(const type *)(launch)->parameters[index] == (value))

TEST(pointers_are_addresses_and_values_come_from_the_push_values)
{
    static const char ptx[] =
        "// .entry hidden() {}\n" PTX_START ".func (.param .b32 r) helper(.param .b32 x) { ret; }\n"
        ".visible .entry mix(.param .u8 flag, .param .u64 .ptr .global .align 16 a, /* , */\n"
        "    .param .f64 scale, .param .u64 scratch, .param .u64 b,\n"
        "    .param .align 4 .b8 words[1024])\n"
        ".reqntid 384, 1, 1 .maxnreg 168 { ret; }\n";
    static const millrace_cuda_parameter parameters[] = {
        {"flag", .is_value = 1, .dtype = MILLRACE_U8},
        {"a", .access = MILLRACE_ACCESS_READ},
        {"scale", .is_value = 1, .dtype = MILLRACE_F64},
        {"scratch", .is_null = 1},
        {.name = "b"},
        {"words", .is_value = 1, .dtype = MILLRACE_U32, .count = 256}};
    struct {
        uint8_t flag;
        double scale;
        uint32_t words[256];
    } push = {7, 2.5, {11, [255] = 13}};
    spy_fake_cuda(SPY_H100);
    fixture f = fixture_open();
    require_feature(&f, "cudaKernels");
    ck_assert_uint_eq(f.info.cuda_architecture, 90);
    ck_assert_uint_eq(f.info.compute_unit_count, SPY_MULTIPROCESSORS);
    millrace_kernel kernel;
    const millrace_cuda_desc *cuda = MILLRACE_DESC(
        millrace_cuda_desc, .code = ptx, .entry = "mix", .parameters = parameters,
        .parameter_count = COUNT_OF(parameters), .block_size = {384}, .shared_size = 227 * 1024);
    OK(millrace_kernel_shared(
        f.device, "mix", 3,
        MILLRACE_DESC(millrace_kernel_desc, .cuda = cuda, .flags = MILLRACE_KERNEL_EVICTABLE),
        &kernel));
    millrace_buffer a = new_words(&f, "a", (size_t)2 * WORDS, 0), b = new_words(&f, "b", WORDS, 0);
    OK(millrace_launch(f.stream, kernel, (millrace_grid){5, 3, 2},
                       (millrace_arg[]){millrace_slice(a, BYTES, BYTES), millrace_whole(b)}, 2,
                       &push, sizeof push));

    ck_assert_uint_eq(spy_cuda_launch_count(), 1);
    const spy_cuda_launch *seen = spy_cuda_launch_at(0);
    ck_assert_str_eq(seen->code, ptx);
    ck_assert_str_eq(seen->entry, "mix");
    ck_assert_mem_eq(seen->grid, ((uint32_t[]){5, 3, 2}), sizeof seen->grid);
    ck_assert_mem_eq(seen->block, ((uint32_t[]){384, 1, 1}), sizeof seen->block);
    ck_assert_uint_eq(seen->shared_size, cuda->shared_size);
    EXPECT_PARAMETER(seen, 0, uint8_t, 7);
    EXPECT_PARAMETER(seen, 1, uint64_t, address_of(a) + BYTES);
    EXPECT_PARAMETER(seen, 2, double, 2.5);
    EXPECT_PARAMETER(seen, 3, uint64_t, 0);
    EXPECT_PARAMETER(seen, 4, uint64_t, address_of(b));
    ck_assert_mem_eq(seen->parameters[5], push.words, sizeof push.words);
    fixture_close(&f);
}
END_TEST

/* tests/tools/test_cuda.py also captures this launch. */
TEST(a_pointer_inside_a_value_is_an_address_into_a_tracked_buffer)
{
    const char *capture = getenv("MILLRACE_TEST_CAPTURE");
    if (capture)
        setenv("MILLRACE_CAPTURE", capture, 1);
    spy_fake_cuda(SPY_H100);
    fixture f = fixture_open();
    require_feature(&f, "cudaKernels");
    millrace_kernel kernel;
    const millrace_cuda_desc *cuda = MILLRACE_DESC(
        millrace_cuda_desc, .code = PTX_START ".entry e(.param .align 8 .b8 span[16]) {}",
        .parameters = &(millrace_cuda_parameter){.is_value = 1, .dtype = MILLRACE_U64, .count = 2},
        .parameter_count = 1, .block_size = {1});
    OK(millrace_kernel_create(f.device, MILLRACE_DESC(millrace_kernel_desc, .cuda = cuda),
                              &kernel));
    millrace_arg tracked = millrace_whole(new_words(&f, "data", WORDS, 0));
    tracked.flags = MILLRACE_ARG_TRACKED;
    uint64_t span[] = {WORDS, address_of(tracked.buffer)};
    OK(millrace_launch(f.stream, kernel, (millrace_grid){1, 1, 1}, &tracked, 1, span, sizeof span));
    ck_assert_uint_eq(((const uint64_t *)spy_cuda_launch_at(0)->parameters[0])[1], span[1]);
    fixture_close(&f);
}
END_TEST

TEST(a_launch_is_labelled_for_a_debugging_tool)
{
    spy_skip_validation(); /* an old layer gets no labels */
    setenv("MILLRACE_LABELS", "1", 1);
    spy_fake_cuda(SPY_H100);
    fixture f = fixture_open();
    require_feature(&f, "cudaKernels");
    millrace_kernel kernel;
    const millrace_cuda_desc *cuda =
        MILLRACE_DESC(millrace_cuda_desc, .code = PTX_START ".entry e() {}", .block_size = {1});
    OK(millrace_kernel_create(
        f.device, MILLRACE_DESC(millrace_kernel_desc, .label = "tuned", .cuda = cuda), &kernel));
    OK(millrace_launch(f.stream, kernel, (millrace_grid){1, 1, 1}, NULL, 0, NULL, 0));
    fixture_close(&f);
    ck_assert_ptr_nonnull(strstr(spy_labels(), "[tuned]"));
}
END_TEST
