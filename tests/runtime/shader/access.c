/* What a kernel is found to read and write. Each case gives the access of every resource in order:
 * - unused, r read, w written, x both. */
#include "tests/runtime/shader/shaders.h"

typedef struct access_case {
    const char *code;
    const char *access;
} access_case;

static void expect_access(const millrace_kernel_desc *desc, const access_case *wanted)
{
    const millrace_reflection *found = &build(desc)->reflection;
    char got[16] = "";
    for (size_t i = 0; i < found->resource_count; i++)
        text_append(got, sizeof got, "%c", "-rwx"[found->resources[i]->access]);
    ck_assert_msg(strcmp(got, wanted->access) == 0, "%s gave %s, not %s", wanted->code, got,
                  wanted->access);
}

TEST(glsl_access_follows_the_code_and_not_the_qualifiers)
{
    static const char text[] = VERSION EXTENSION(KHR_memory_scope_semantics)
        EXTENSION(EXT_buffer_reference) "layout(buffer_reference) buffer Far { uint x; };"
                                        "layout(binding = 0) buffer A { uint u; float f; Far far; "
                                        "uint rest[]; } a;"
                                        "layout(binding = 1) buffer B { uint u; } b[2];"
                                        "layout(binding = 2, r32ui) uniform uimage2D picture;"
                                        "layout(binding = 3) uniform texture2D photo; "
                                        "layout(binding = 4) uniform sampler nearest;"
                                        "void inner() { b[1].u = 1; } void outer() { inner(); } "
                                        "void set(out uint x) { x = 1; }"
                                        "float look(texture2D t, sampler s) { return "
                                        "textureLod(sampler2D(t, s), vec2(0), 0).x; }"
                                        "void main() { BODY; }";
    static const access_case cases[] = {
        {"", "-----"},
        {"b[a.u].u = a.rest[3]", "rw---"},
        {"a.rest[0] += 1", "x----"},
        {"outer()", "-w---"},
        {"set(a.u)", "w----"},
        {"b[0].u = a.rest.length()", "rw---"},
        {"atomicAdd(a.u, b[0].u)", "xr---"},
        {"atomicCompSwap(a.u, 0, 1)", "x----"},
        {"atomicStore(b[0].u, atomicLoad(a.u, gl_ScopeDevice, 0, 0), gl_ScopeDevice, 0, 0)",
         "rw---"},
        {"a.far.x = 1", "r----"},
        {"a.u = imageLoad(picture, ivec2(0)).x", "w-r--"},
        {"imageStore(picture, ivec2(0), uvec4(a.u))", "r-w--"},
        {"imageAtomicMax(picture, ivec2(0), 1)", "--x--"},
        {"a.u = imageSize(picture).x", "w-r--"},
        {"a.f = look(photo, nearest)", "w--rr"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_access(KERNEL(.glsl = text, DEFINES({"BODY", cases[i].code})), &cases[i]);
}
END_TEST

/* Two buffers and an image, with fixed ids so that a case can use those numbers as literals. */
static const char before_body[] =
    "%glsl = OpExtInstImport \"GLSL.std.450\" %notes = OpExtInstImport "
    "\"NonSemantic.Notes\" " ASSEMBLY_HEAD
    "OpDecorate %Block Block OpMemberDecorate %Block 0 Offset 0 "
    "OpDecorate %1 Binding 0 OpDecorate %2 Binding 1 OpDecorate %3 Binding 2 " ASSEMBLY_TYPES
    "%Block = OpTypeStruct %uint %to_block = OpTypePointer StorageBuffer %Block "
    "%pointer = OpTypePointer StorageBuffer %uint %to_pointer = OpTypePointer Function %to_block "
    "%to_private = OpTypePointer Private %to_block %Holder = OpTypeStruct %to_block "
    "%Image = OpTypeImage %uint 2D 0 0 0 2 R32ui %to_image = OpTypePointer UniformConstant %Image "
    "%vector = OpTypeVector %uint 2 %pair = OpConstantNull %vector %true = OpConstantTrue %bool "
    "%block = OpConstantNull %Block %passing = OpTypeFunction %to_block %to_block "
    "%painting = OpTypeFunction %void %to_image "
    "%1 = OpVariable %to_block StorageBuffer %2 = OpVariable %to_block StorageBuffer "
    "%3 = OpVariable %to_image UniformConstant %preset = OpVariable %to_private Private %2 "
    "%same = OpFunction %to_block None %passing %given = OpFunctionParameter %to_block "
    "%same_start = OpLabel OpReturnValue %given OpFunctionEnd "
    "%paint = OpFunction %void None %painting %canvas = OpFunctionParameter %to_image "
    "%paint_start = OpLabel %handle = OpLoad %Image %canvas OpImageWrite %handle %pair %one "
    "OpReturn OpFunctionEnd " ASSEMBLY_FUNCTION(
        "callback", "OpStore %2 %block") "%main = OpFunction %void None %action %start = OpLabel ";

static const access_case assembled[] = {
    {"OpCopyMemory %2 %1", "rw-"},
    {"%p = OpCopyObject %to_block %1 OpStore %p %block", "w--"},
    {"%p = OpCopyObject %to_block %1 %v = OpLoad %Block %p", "r--"},
    {"%p = OpSelect %to_block %true %1 %2 OpStore %p %block", "ww-"},
    {"%p = OpPtrAccessChain %pointer %2 %one %zero OpStore %p %one", "-w-"},
    /* The second buffer arrives by the loop's back edge, after the store in the module's order. */
    {"OpBranch %loop %loop = OpLabel %p = OpPhi %to_block %1 %start %q %loop OpStore %p %block "
     "%q = OpSelect %to_block %true %p %2 OpBranchConditional %true %loop %end %end = OpLabel",
     "ww-"},
    {"%p = OpFunctionCall %to_block %same %1 OpStore %p %block", "w--"},
    {"%p = OpFunctionCall %to_block %same %1 %v = OpLoad %Block %p", "r--"},
    {"%v = OpFunctionCall %void %paint %3", "--w"},
    {"%p = OpAccessChain %pointer %1 %zero %v = OpExtInst %uint %glsl Frexp %one %p", "x--"},

    /* A pointer that is lost from sight may be written through. */
    {"%kept = OpVariable %to_pointer Function OpStore %kept %1", "x--"},
    {"%kept = OpVariable %to_pointer Function %2", "-x-"},
    {"%p = OpLoad %to_block %preset", "-x-"},
    {"%h = OpCompositeConstruct %Holder %1", "x--"},
    {"%u = OpUndef %Holder %h = OpCompositeInsert %Holder %2 %u 0", "-x-"},
    {"OpNop !0x00029999 %1", "x--"},
    {"OpNop !0x00049999 %uint %v %callback", "-w-"},

    /* OpCooperativeMatrix...: LoadKHR, StoreKHR, LoadTensorNV with a decoder, StoreTensorNV. */
    {"OpNop !0x00051169 %uint %v %1 %zero !0x0004116A %2 %v %zero", "rw-"},
    {"OpNop !0x000A14F7 %uint %v %1 %zero %zero !2 !3 !2 %callback", "rw-"},
    {"OpNop !0x000614F8 %1 %zero %zero !0 !0", "w--"},

    /* Literals that equal a resource's id, and notes for a debugger, are not uses. */
    {"%v = OpVectorShuffle %vector %pair %pair 2 3 %w = OpCompositeExtract %uint %v 1 "
     "OpLine %glsl 1 2 %x = OpExtInst %uint %glsl Trunc %one %y = OpExtInst %void %notes 1 %2",
     "---"},
};

TEST_REPEATED(pointers_are_followed_and_doubt_counts_as_a_write, COUNT_OF(assembled))
{
    char text[4096] = "";
    text_append(text, sizeof text, "%s%s OpReturn OpFunctionEnd", before_body, assembled[_i].code);
    expect_access(assemble(text), &assembled[_i]);
}
END_TEST
