/* A kernel or a view that is created while other threads submit must not act as the destroyed one
 * whose memory it reuses. Each writes a different number, so a mix-up shows in the result. */
#include "runtime/shader/shader.h"
#include "tests/support/fixture.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MAKERS = 4,
    NUMBERS = 13 * MAKERS /* few, so that the driver soon has every kernel in its cache */
};

static const char constant_source[] =
    KERNEL_START "WORDS(0, data); layout(constant_id = 0) const uint number = 0;\n"
                 "void main() { data[i] = number + amount; }";
static const char image_source[] =
    KERNEL_START "WORDS(0, data); layout(binding = 1) uniform usampler2D picture;\n"
                 "void main() { data[i] = textureSize(picture, 0).x + amount; }";
static const char texels_source[] =
    KERNEL_START "WORDS(0, data); layout(binding = 1) uniform usamplerBuffer texels;\n"
                 "void main() { data[i] = textureSize(texels) + amount; }";

static fixture f;
static const shader *constant_code;
static millrace_kernel image_kernel, texels_kernel;
static atomic_uint busy_makers;

static void write_by_new_kernel(millrace_buffer data, uint32_t number)
{
    millrace_kernel kernel;
    millrace_constant constant = {.name = "number", .value = number};
    OK(millrace_kernel_create(f.device,
                              MILLRACE_DESC(millrace_kernel_desc, .spirv = constant_code->words,
                                            .spirv_size = constant_code->word_count * 4,
                                            .constants = &constant, .constant_count = 1),
                              &kernel));
    OK(launch_on(f.stream, kernel, millrace_whole(data), 0));
    OK(millrace_kernel_destroy(kernel));
}

static void write_by_new_cuda_kernel(millrace_buffer data, uint32_t number)
{
    static const millrace_cuda_parameter parameters[] = {{.name = "data"},
                                                         {.is_value = 1, .dtype = MILLRACE_U32}};
    char ptx[512];
    snprintf(ptx, sizeof ptx,
             ".version 6.0\n.target sm_50\n.address_size 64\n"
             ".entry set(.param .u64 data, .param .u32 amount) {\n"
             "    .reg .u32 i; .reg .u64 at;\n"
             "    mov.u32 i, %%tid.x; ld.param.u64 at, [data]; mad.wide.u32 at, i, 4, at;\n"
             "    st.global.u32 [at], %u;\n"
             "}",
             number);
    millrace_kernel kernel;
    const millrace_cuda_desc *cuda =
        MILLRACE_DESC(millrace_cuda_desc, .code = ptx, .parameters = parameters,
                      .parameter_count = COUNT_OF(parameters), .block_size = {WORDS});
    OK(millrace_kernel_create(f.device, MILLRACE_DESC(millrace_kernel_desc, .cuda = cuda),
                              &kernel));
    OK(launch_on(f.stream, kernel, millrace_whole(data), 0));
    OK(millrace_kernel_destroy(kernel));
}

static void launch_with_view(millrace_kernel kernel, millrace_buffer data, millrace_arg view)
{
    const millrace_arg args[] = {millrace_whole(data), view};
    OK(millrace_launch(f.stream, kernel, ONE_GROUP, args, 2, &(uint32_t){0}, sizeof(uint32_t)));
}

static void write_by_new_image(millrace_buffer data, uint32_t number)
{
    millrace_image image;
    OK(millrace_image_create(f.device,
                             MILLRACE_DESC(millrace_image_desc, .format = MILLRACE_FORMAT_R32UI,
                                           .width = number, .height = 1),
                             &image));
    launch_with_view(image_kernel, data, millrace_whole_image(image));
    OK(millrace_image_destroy(image));
}

static void write_by_new_texels(millrace_buffer data, uint32_t number)
{
    millrace_buffer texels;
    OK(millrace_buffer_create(
        f.device, MILLRACE_DESC(millrace_buffer_desc, .size = number * sizeof(uint32_t)), &texels));
    launch_with_view(texels_kernel, data, millrace_texels(texels, MILLRACE_FORMAT_R32UI));
    OK(millrace_buffer_destroy(texels));
}

typedef struct maker {
    pthread_t thread;
    void (*write_number)(millrace_buffer data, uint32_t number);
    uint32_t first;
} maker;

static void *make_and_use(void *argument)
{
    const maker *self = argument;
    millrace_buffer data;
    OK(millrace_buffer_create(
        f.device,
        MILLRACE_DESC(millrace_buffer_desc, .size = BYTES, .memory = MILLRACE_MEMORY_READBACK),
        &data));
    uint32_t rounds = f.info.kind == MILLRACE_ADAPTER_CPU ? 30 : 1000;
    for (uint32_t round = 0; round < rounds; round++) {
        uint32_t number = 1 + (self->first + round * MAKERS) % NUMBERS;
        self->write_number(data, number);
        EXPECT_WORDS(data, number);
    }
    OK(millrace_buffer_destroy(data));
    busy_makers--;
    return NULL;
}

static void stall(int signal)
{
    (void)signal;
    nanosleep(&(struct timespec){.tv_nsec = 300000}, NULL);
}

/* Signals stall the makers in the middle of the driver's calls, which widens any race there. */
static void run_makers(void (*write_number)(millrace_buffer, uint32_t))
{
    maker makers[MAKERS];
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = stall, .sa_flags = SA_RESTART}, NULL);
    busy_makers = MAKERS;
    for (uint32_t i = 0; i < MAKERS; i++) {
        makers[i] = (maker){.write_number = write_number, .first = i};
        makers[i].thread = start_thread(make_and_use, &makers[i]);
    }
    for (uint32_t i = 0; busy_makers > 0; i++) {
        pthread_kill(makers[i % MAKERS].thread, SIGUSR1);
        usleep(100);
    }
    for (uint32_t i = 0; i < MAKERS; i++)
        join_thread(makers[i].thread);
}

TEST_REPEATED(an_object_that_is_created_during_submissions_is_not_stale, 4)
{
    void (*const ways[])(millrace_buffer, uint32_t) = {
        write_by_new_kernel, write_by_new_image, write_by_new_texels, write_by_new_cuda_kernel};
    test_needs_default_path();
    f = fixture_open();
    if (ways[_i] == write_by_new_cuda_kernel)
        require_feature(&f, "cudaKernels");
    OK(shader_build(MILLRACE_DESC(millrace_kernel_desc, .glsl = constant_source), &constant_code));
    image_kernel = new_kernel(&f, "image", image_source);
    texels_kernel = new_kernel(&f, "texels", texels_source);
    for (unsigned long done = 0; test_goes_on(done, 1); done++)
        run_makers(ways[_i]);
    shader_release(constant_code);
    fixture_close(&f);
}
END_TEST
