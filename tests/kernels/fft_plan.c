/* The plans of Fourier transforms, for many more sizes and adapters than a test could run. */
#include "kernels/fft/plan.h"
#include "tests/support/test.h"

static bool pass_is_sound(const fft_limits *limits, const fft_pass *pass, bool across)
{
    uint64_t length = 1;
    bool is_sound = pass->points <= limits->points;
    for (uint32_t stage = 0; stage < FFT_MOST_STAGES; stage++) {
        uint32_t radix = pass->radices[stage];
        length *= radix;
        if (radix > 1)
            is_sound = is_sound && pass->points / radix * radix * pass->team >= pass->length &&
                       (stage == 0 || pass->radices[stage - 1] > 1);
    }
    fft_tile tile = fft_tile_for(limits, pass, across);
    uint64_t shared_bytes =
        (uint64_t)tile.lines * tile.pitch * limits->number_bytes * 2 / tile.turns;
    return is_sound && length == pass->length && tile.lines > 0 &&
           tile.lines * pass->team <= limits->threads && shared_bytes < limits->shared_bytes &&
           (pass->radices[1] == 1 || tile.pitch >= pass->length);
}

static void check_plan(const fft_limits *limits, uint32_t size, bool across)
{
    fft_plan plan;
    fft_plan_make(&plan, limits, size, across);
    bool is_sound = plan.padded_size == size ||
                    (plan.padded_size >= 2 * size - 1 && plan.padded_size < 4 * (uint64_t)size);
    uint64_t product = 1;
    for (uint32_t i = 0; i < plan.pass_count; i++) {
        product *= plan.passes[i].length;
        is_sound =
            is_sound && pass_is_sound(limits, &plan.passes[i], across || plan.pass_count > 1);
    }
    if (plan.padded_size > size && plan.pass_count == 1) {
        uint32_t last = FFT_MOST_STAGES - 1;
        while (plan.passes[0].radices[last] == 1)
            last--;
        is_sound = is_sound && plan.passes[0].radices[last] == plan.passes[0].radices[0];
    }
    if (!is_sound || product != plan.padded_size)
        ck_abort_msg("the plan for %u points, with %u in a thread, is wrong", size, limits->points);
}

TEST(every_size_has_a_plan_within_the_limits_of_a_workgroup)
{
    for (uint32_t i = 0; i < 12; i++) {
        adapter_traits traits = {.info.max_shared_memory = i % 2 ? 16384 : 49152,
                                 .most_threads = i % 2 ? PORTABLE_THREADS : 1024,
                                 .thread_registers = 128 >> i % 3};
        fft_limits limits = fft_limits_of(&traits, i < 6 ? MILLRACE_F32 : MILLRACE_F64);
        for (uint32_t size = 1; size < 1 << 28; size += 1 + size / 500) {
            check_plan(&limits, size, false);
            check_plan(&limits, size, true);
        }
        static const uint32_t radices[] = {2, 3, 5, 13};
        for (size_t r = 0; r < COUNT_OF(radices); r++) {
            for (uint64_t size = 1; size < 1 << 28; size *= radices[r])
                check_plan(&limits, (uint32_t)size, false);
        }
    }
}

TEST(a_line_that_fits_in_a_workgroup_takes_one_launch)
{
    adapter_traits traits = {
        .info.max_shared_memory = 49152, .most_threads = 1024, .thread_registers = AMPLE_REGISTERS};
    fft_limits limits = fft_limits_of(&traits, MILLRACE_F32);
    static const uint32_t passes[][2] = {
        {1009, 1}, {4093, 1}, {8192, 1}, {1 << 20, 2}, {1 << 24, 3}};
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        fft_plan plan;
        fft_plan_make(&plan, &limits, passes[i][0], false);
        ck_assert_uint_eq(plan.pass_count, passes[i][1]);
    }
}
