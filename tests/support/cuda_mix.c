/* The kernel of cuda_mix.h, in PTX and in the GLSL that stands in for it. */
#include "tests/support/cuda_mix.h"

#include "tests/support/spy_cuda.h"

static const char ptx[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                          ".entry mix(.param .u64 to, .param .u64 a, .param .u32 amount) {\n"
                          "    .reg .u32 i, sum, word;\n"
                          "    .reg .u64 target, source;\n"
                          "    mov.u32 i, %tid.x;\n"
                          "    ld.param.u64 target, [to];\n"
                          "    ld.param.u64 source, [a];\n"
                          "    mad.wide.u32 target, i, 4, target;\n"
                          "    mad.wide.u32 source, i, 4, source;\n"
                          "    ld.param.u32 sum, [amount];\n"
                          "    add.u32 sum, sum, i;\n"
                          "    ld.global.u32 word, [target];\n"
                          "    mad.lo.u32 sum, word, 9, sum;\n"
                          "    ld.global.u32 word, [source];\n"
                          "    mad.lo.u32 sum, word, 5, sum;\n"
                          "    st.global.u32 [target], sum;\n"
                          "}\n";

static const spy_stand_in stand_in = {
    "mix", "wr", BYTES,
    "#version 450\n#extension GL_EXT_buffer_reference : require\n"
    "layout(local_size_x = 64) in;\n"
    "layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };\n"
    "layout(push_constant) uniform Push { Words to, a; uint amount; };\n"
    "void main() {\n"
    "    uint i = gl_LocalInvocationID.x;\n"
    "    to.at[i] = to.at[i] * 9 + a.at[i] * 5 + amount + i;\n"
    "}"};

static const millrace_cuda_parameter parameters[] = {
    {.name = "to"},
    {"a", .access = MILLRACE_ACCESS_READ},
    {"amount", .is_value = 1, .dtype = MILLRACE_U32}};

const millrace_cuda_desc cuda_mix = {sizeof cuda_mix, ptx, .parameters = parameters,
                                     .parameter_count = COUNT_OF(parameters),
                                     .block_size = {WORDS}};

void cuda_mix_prepare(void)
{
    spy_supply_cuda();
    spy_set_stand_in(&stand_in);
}

millrace_kernel cuda_mix_create(const fixture *f)
{
    millrace_kernel kernel;
    require_feature(f, "cudaKernels");
    OK(millrace_kernel_create(
        f->device, MILLRACE_DESC(millrace_kernel_desc, .label = "mix", .cuda = &cuda_mix),
        &kernel));
    return kernel;
}
