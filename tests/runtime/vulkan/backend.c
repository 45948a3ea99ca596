/* The back end on a real device, through its own interface. */
#include "runtime/vulkan/backend.h"

#include "runtime/base/status.h"
#include "tests/support/spy.h"
#include "tests/support/test.h"

#include <stdlib.h>

enum {
    CELL = 256, /* bytes that one descriptor covers */
    CELL_WORDS = CELL / 4,
    CELLS = 1024
};

/* A device with one mapped buffer, and commands that are begun. */
typedef struct rig {
    const adapter *on;
    gpu *device;
    gpu_block block;
    gpu_buffer buffer;
    gpu_commands *commands;
    gpu_point done;
    const shader *code;
    gpu_pipeline *pipeline;
    uint32_t *words;
} rig;

static uint32_t second_queue(uint32_t count)
{
    (void)count;
    return 1;
}

static millrace_status rig_open(rig *r)
{
    TRY(adapter_select(NULL, &r->on));
    TRY(gpu_open(r->on, &(gpu_options){.robust = true, .first_urgent_queue = second_queue},
                 &r->device));
    uint64_t room;
    TRY(gpu_buffer_create(r->device, CELLS * CELL, false, &r->buffer, &room));
    TRY(gpu_block_allocate(r->device, GPU_MEMORY_READBACK, room, &r->block));
    TRY(gpu_buffer_bind(r->device, &r->buffer, &r->block, 0));
    TRY(gpu_timeline_create(r->device, &r->done.timeline));
    TRY(gpu_commands_create(r->device, &r->commands));
    r->words = memset(r->block.mapped, 0, CELLS * CELL);
    return gpu_commands_begin(r->commands);
}

static void rig_unload(rig *r)
{
    gpu_pipeline_destroy(r->device, r->pipeline);
    if (r->code)
        shader_release(r->code);
    r->pipeline = NULL;
    r->code = NULL;
}

static void rig_close(rig *r)
{
    if (r->device)
        gpu_drain(r->device);
    gpu_commands_destroy(r->commands);
    rig_unload(r);
    gpu_timeline_destroy(r->device, &r->done.timeline);
    gpu_buffer_destroy(r->device, &r->buffer);
    gpu_block_free(r->device, &r->block);
    gpu_close(r->device);
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_UNKNOWN), 0);
}

static millrace_status rig_load(rig *r, const char *glsl, const millrace_constant *constants,
                                size_t count)
{
    rig_unload(r);
    OK(shader_build(MILLRACE_DESC(millrace_kernel_desc, .glsl = glsl, .constants = constants,
                                  .constant_count = count),
                    &r->code));
    return gpu_pipeline_create(r->device, r->code, "tested", &r->pipeline);
}

static millrace_status rig_run(rig *r)
{
    gpu_barrier(r->commands, GPU_BARRIER_HOST | GPU_BARRIER_INDIRECT);
    r->done.value++;
    TRY(gpu_submit(r->commands, 0, NULL, 0, r->done));
    TRY(gpu_timeline_wait(r->device, r->done, MILLRACE_FOREVER));
    return gpu_commands_begin(r->commands);
}

static gpu_descriptor cell(const rig *r, uint64_t index)
{
    return (gpu_descriptor){r->buffer.native, index * CELL, CELL};
}

static void use_pools_if(bool wanted)
{
    if (wanted)
        test_disable("pushDescriptor");
}

static const millrace_grid one_group = {1, 1, 1};

static const char adding[] = "#version 450\n"
                             "layout(binding = 0) buffer B { uint sum; };\n"
                             "layout(push_constant) uniform P { uint step; };\n"
                             "void main() { sum += step; }\n";

static void add(rig *r, uint64_t index, uint32_t step)
{
    gpu_descriptor target = cell(r, index);
    gpu_dispatch(r->commands, r->pipeline, &target, &step, one_group);
}

TEST_REPEATED(arguments_reach_scattered_sets_gaps_arrays_and_aliases, 2)
{
    static const char glsl[] =
        "#version 450\n"
        "layout(set = 0, binding = 9) buffer Unused { uint x; } unused[2];\n"
        "layout(set = 11, binding = 0) buffer Out { uint sum; };\n"
        "layout(set = 1, binding = 700) uniform U { uint scale; };\n"
        "layout(set = 1, binding = 3) readonly buffer In { uint x; } parts[2];\n"
        "layout(set = 2, binding = 3) readonly buffer A { uint first; };\n"
        "layout(set = 2, binding = 3) readonly buffer B { uvec2 pair; };\n"
        "void main() { sum = parts[0].x + 10 * parts[1].x + 100 * scale + 1000 * first + 10000 * "
        "pair.y; }\n";
    rig r = {0};
    use_pools_if(_i);
    OK(rig_open(&r));
    OK(rig_load(&r, glsl, NULL, 0));
    for (size_t i = 1; i <= 4; i++)
        r.words[i * CELL_WORDS] = (uint32_t)i;
    r.words[4 * CELL_WORDS + 1] = 5;
    gpu_descriptor arguments[] = {{0},         {0},         cell(&r, 1), cell(&r, 2),
                                  cell(&r, 3), cell(&r, 4), cell(&r, 0)};
    gpu_dispatch(r.commands, r.pipeline, arguments, NULL, one_group);
    OK(rig_run(&r));
    ck_assert_uint_eq(r.words[0], 54321);
    rig_close(&r);
}

TEST(descriptor_pools_grow_once_and_are_reused)
{
    rig r = {0};
    use_pools_if(true);
    OK(rig_open(&r));
    OK(rig_load(&r, adding, NULL, 0));
    long pools[2];
    for (int round = 0; round < 2; round++) {
        for (uint32_t i = 0; i < CELLS; i++)
            add(&r, i, i);
        OK(rig_run(&r));
        pools[round] = spy_live(VK_OBJECT_TYPE_DESCRIPTOR_POOL);
    }
    for (size_t i = 0; i < CELLS; i++)
        ck_assert_uint_eq(r.words[i * CELL_WORDS], 2 * i);
    ck_assert_int_gt(pools[0], 1);
    ck_assert_int_eq(pools[1], pools[0]);
    rig_close(&r);
}

TEST(constants_of_each_size_and_a_push_block_that_ends_inside_a_word_arrive)
{
    static const char glsl[] = "#version 450\n"
                               "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
                               "layout(constant_id = 1) const uint16_t small = uint16_t(1);\n"
                               "layout(constant_id = 4) const uint64_t large = 1ul;\n"
                               "layout(constant_id = 9) const bool flag = false;\n"
                               "layout(binding = 0) buffer B { uint x[]; };\n"
                               "layout(push_constant) uniform P { uint word; uint16_t last; };\n"
                               "void main() { x[0] = small; x[1] = uint(large >> 32); x[2] = flag "
                               "? word : 0; x[3] = last; }\n";
    const millrace_constant constants[] = {
        {.id = 1, .value = 40000}, {.id = 4, .value = 7 * 0x1p32}, {.id = 9, .value = 1}};
    const uint16_t push[] = {11, 0, 513};
    rig r = {0};
    OK(rig_open(&r));
    if (!r.on->features.has[FEATURE_storagePushConstant16] ||
        !r.on->features.has[FEATURE_shaderInt64])
        test_skip("no 16-bit push constants or 64-bit integers");
    OK(rig_load(&r, glsl, constants, COUNT_OF(constants)));
    gpu_dispatch(r.commands, r.pipeline, (gpu_descriptor[]){cell(&r, 0)}, push, one_group);
    OK(rig_run(&r));
    static const uint32_t expected[] = {40000, 7, 11, 513};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        ck_assert_uint_eq(r.words[i], expected[i]);
    rig_close(&r);
}

TEST(a_shader_past_a_feature_or_a_limit_never_reaches_the_driver)
{
#define OUT "#version 450\nlayout(binding = 0) buffer B { uint x[]; };\n"
    static const struct {
        const char *glsl, *message;
    } cases[] = {
        {OUT "layout(local_size_x_id = 0) in; void main() { x[0] = 1; }", "in x is 100000"},
        {OUT "layout(local_size_x = 128, local_size_y = 128) in; void main() { x[0] = 1; }",
         "16384 threads"},
        {OUT "shared uint s[1 << 20]; void main() { s[x[0]] = 1; barrier(); x[1] = s[x[2]]; }",
         "4194304 bytes of shared memory"},
        {OUT "layout(push_constant) uniform P { uint p[4096]; }; void main() { x[0] = p[x[1]]; }",
         "16384 bytes of push constants"},
    };
    rig r = {0};
    test_disable("shaderFloat64");
    OK(rig_open(&r));
    spy_fail("vkCreateShaderModule", 1, VK_ERROR_UNKNOWN);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        FAILS(rig_load(&r, cases[i].glsl, &(millrace_constant){.value = 100000}, i == 0),
              MILLRACE_ERROR_OUT_OF_RANGE, cases[i].message);
    FAILS(rig_load(&r, OUT "void main() { x[0] = uint(sqrt(double(x[1]))); }", NULL, 0),
          MILLRACE_ERROR_UNSUPPORTED, "shaderFloat64");

    rig_unload(&r);
    OK(shader_build(MILLRACE_DESC(millrace_kernel_desc, .glsl = adding), &r.code));
    shader changed = *r.code;
    changed.spirv_version = 0x10700;
    FAILS(gpu_pipeline_create(r.device, &changed, "", &r.pipeline), MILLRACE_ERROR_UNSUPPORTED,
          "SPIR-V 1.7");
    millrace_resource many = *changed.reflection.resources[0];
    many.count = UINT32_MAX;
    changed = *r.code;
    changed.reflection.resources = (const millrace_resource *[]){&many, &many};
    changed.reflection.resource_count = 2;
    FAILS(gpu_pipeline_create(r.device, &changed, "", &r.pipeline), MILLRACE_ERROR_OUT_OF_RANGE,
          "8589934590 storage buffers");
    ck_assert(!spy_has_failed());
    FAILS(rig_load(&r, adding, NULL, 0), MILLRACE_ERROR_COMPILE, "the driver");
    rig_close(&r);
}

TEST_REPEATED(bytes_pass_through_every_kind_of_memory_at_any_alignment, GPU_MEMORY_KIND_COUNT)
{
    rig r = {0};
    gpu_block block;
    gpu_buffer buffer;
    test_needs_staged_path(); /* unified device memory would be mapped too */
    OK(rig_open(&r));
    uint64_t unit = gpu_memory_alignment(r.device), room;
    FAILS(gpu_block_allocate(r.device, _i, 1ull << 50, &block), MILLRACE_ERROR_OUT_OF_MEMORY,
          "1125899906842624 bytes");
    OK(gpu_buffer_create(r.device, unit, false, &buffer, &room));
    OK(gpu_block_allocate(r.device, _i, unit + room, &block));
    OK(gpu_buffer_bind(r.device, &buffer, &block, unit));
    ck_assert((block.mapped == NULL) == (_i == GPU_MEMORY_DEVICE));
    ck_assert((buffer.address != 0) == r.on->features.has[FEATURE_bufferDeviceAddress]);

    gpu_fill(r.commands, (gpu_descriptor){buffer.native, 4, 8}, 0x64636261);
    gpu_barrier(r.commands, 0);
    gpu_copy(r.commands, (gpu_descriptor){r.buffer.native, 1, 5},
             (gpu_descriptor){buffer.native, 6, 5});
    OK(rig_run(&r));
    ck_assert_mem_eq(r.words, "\0cdabc\0", 7);
    if (block.mapped) {
        block.coherent = false; /* so that validation sees the range's rounding */
        OK(gpu_block_invalidate(r.device, &block, unit + 5, 3));
        ck_assert_mem_eq(block.mapped + unit + 5, "bcd", 3);
    }
    gpu_buffer_destroy(r.device, &buffer);
    gpu_block_free(r.device, &block);
    rig_close(&r);
}

TEST(a_batch_starts_after_the_point_that_it_waits_for_on_another_queue)
{
    rig r = {0};
    gpu_commands *later;
    gpu_point end = {.value = 5};
    uint64_t reached;
    OK(rig_open(&r));
    OK(rig_load(&r, adding, NULL, 0));
    OK(gpu_timeline_create(r.device, &end.timeline));
    OK(gpu_commands_create(r.device, &later));
    OK(gpu_commands_begin(later));
    FAILS(gpu_timeline_wait(r.device, end, 1000), MILLRACE_NOT_READY, NULL);

    add(&r, 0, 42);
    gpu_copy(later, cell(&r, 1), cell(&r, 0));
    gpu_barrier(later, GPU_BARRIER_HOST);
    r.done.value = 1;
    OK(gpu_submit(r.commands, 0, NULL, 0, r.done));
    OK(gpu_submit(later, r.on->info.queue_count - 1, &r.done, 1, end));
    OK(gpu_timeline_wait(r.device, end, MILLRACE_FOREVER));
    OK(gpu_timeline_read(r.device, end.timeline, &reached));
    ck_assert_uint_eq(reached, 5);
    ck_assert_uint_eq(r.words[CELL_WORDS], 42);
    gpu_commands_destroy(later);
    gpu_timeline_destroy(r.device, &end.timeline);
    rig_close(&r);
}

TEST(commands_that_failed_or_were_abandoned_can_be_begun_again)
{
    static const char *const calls[] = {"vkCreateDescriptorPool", "vkAllocateDescriptorSets",
                                        "vkEndCommandBuffer", "vkQueueSubmit"};
    rig r = {0};
    use_pools_if(true);
    OK(rig_open(&r));
    OK(rig_load(&r, adding, NULL, 0));
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        spy_fail(calls[i], 1, VK_ERROR_OUT_OF_DEVICE_MEMORY);
        add(&r, 0, 100);
        add(&r, 1, 100);
        FAILS(rig_run(&r), MILLRACE_ERROR_OUT_OF_MEMORY, NULL);
        ck_assert_str_eq(millrace_last_error(), "out of device memory");
        OK(gpu_commands_begin(r.commands));
    }
    add(&r, 0, 100);
    OK(gpu_commands_begin(r.commands));
    add(&r, 0, 1);
    OK(rig_run(&r));
    ck_assert_uint_eq(r.words[0], 1);
    ck_assert_uint_eq(r.words[CELL_WORDS], 0);
    rig_close(&r);
}

static millrace_status open_and_add_one(rig *r)
{
    TRY(rig_open(r));
    TRY(rig_load(r, adding, NULL, 0));
    add(r, 0, 1);
    return rig_run(r);
}

TEST(whichever_vulkan_call_fails_nothing_leaks)
{
    const adapter *listed; /* ahead, so that every round makes the same calls */
    unsigned failures = 0;
    use_pools_if(true);
    OK(adapter_select(NULL, &listed));
    for (bool struck = true; struck; failures += struck) {
        rig r = {0};
        spy_fail(NULL, failures + 1, VK_ERROR_OUT_OF_HOST_MEMORY);
        millrace_status status = open_and_add_one(&r);
        struck = spy_has_failed();
        spy_stop_failing();
        if (status == MILLRACE_OK)
            ck_assert_uint_eq(r.words[0], 1);
        else
            FAILS(status, MILLRACE_ERROR_OUT_OF_MEMORY, "out of host memory");
        ck_assert(struck || status == MILLRACE_OK);
        rig_close(&r);
    }
    ck_assert_uint_gt(failures, 20);
}
