/* Recognises source in a language other than GLSL, and says how to make SPIR-V of it. It looks only
 * at text that has failed to compile, so a wrong guess can never refuse valid GLSL. */
#include "runtime/shader/source.h"
#include "runtime/shader/tokens.h"

#include <string.h>

enum {
    LONGEST_NAME = 256 /* of a file or an entry point that is put in a command */
};

typedef struct language {
    const char *name, *suffix;
    /* The command that makes SPIR-V of it, or NULL if there is none. In it, <in> and <out> stand
     * for the two files, and <entry> for the entry point. */
    const char *command;
    struct {
        const char *first, *second; /* the choices for two tokens in a row; `second` may be NULL */
    } signs[3];
} language;

/* The first language that has a sign in the text is taken. So Slang comes before HLSL, which it
 * extends, and Metal before OpenCL C, with which it shares `kernel void`. */
static const language languages[] = {
    {"SPIR-V assembly",
     ".spvasm",
     "spirv-as --target-env vulkan1.2 <in> -o <out>",
     {{"OpMemoryModel OpEntryPoint", NULL}}},
    {"WGSL", ".wgsl", "naga <in> <out>", {{"@", "compute workgroup_size group binding"}}},
    {"Slang",
     ".slang",
     "slangc <in> -entry <entry> -stage compute -target spirv -o <out>",
     {{"(", "\"compute\""}, {"ParameterBlock", "<"}}},
    {"HLSL",
     ".hlsl",
     "dxc -spirv -fspv-target-env=vulkan1.2 -T cs_6_0 -E <entry> <in> -Fo <out>",
     {{"[", "numthreads"}, {":", "SV_*"}, {"RWStructuredBuffer RWBuffer RWTexture*", "<"}}},
    {"Metal", ".metal", NULL, {{"metal_stdlib thread_position_in_grid", NULL}}},
    {"CUDA", ".cu", NULL, {{"__global__", NULL}, {"threadIdx blockIdx", "."}}},
    {"CUDA's PTX", ".ptx", NULL, {{"target", "sm_*"}}},
    {"OpenCL C", ".cl", "clspv <in> -o <out>", {{"__kernel", NULL}, {"kernel", "void"}}},
};

static bool has_suffix(const char *file, const language *kind)
{
    const char *dot = file ? strrchr(file, '.') : NULL;
    return dot && strcmp(dot, kind->suffix) == 0;
}

static bool has_sign(const char *text, const language *kind)
{
    EACH_TOKEN(text, each)
    {
        for (size_t i = 0; i < COUNT_OF(kind->signs) && kind->signs[i].first; i++) {
            if (token_is(each, kind->signs[i].first) &&
                (!kind->signs[i].second || token_is(token_next(each), kind->signs[i].second)))
                return true;
        }
    }
    return false;
}

/* Returns NULL for GLSL. A #version line outweighs the file's suffix, and the suffix the signs. */
static const language *recognise(const char *file, const char *text)
{
    if (source_find_directive(text, "version", ""))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(languages); i++) {
        if (has_suffix(file, &languages[i]))
            return &languages[i];
    }
    for (size_t i = 0; i < COUNT_OF(languages); i++) {
        if (has_sign(text, &languages[i]))
            return &languages[i];
    }
    return NULL;
}

/* Returns the name of the first function that has HLSL's attribute numthreads, or else "main". */
static token find_entry(const char *text)
{
    bool has_attribute = false;
    EACH_TOKEN(text, each)
    {
        has_attribute |= token_is(each, "numthreads");
        if (!has_attribute || !token_is(each, "void"))
            continue;
        token name = token_next(each);
        if (name.is_word && name.length <= LONGEST_NAME)
            return name;
    }
    return token_first("main");
}

/* Whether the file's name can stand in the command as it is. The tools tell the language by the
 * suffix, and no shell may find a meaning in the name. */
static bool suits_command(const char *file, const language *kind)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./";
    return has_suffix(file, kind) && file[0] != '-' && file[strspn(file, plain)] == '\0' &&
           strlen(file) <= LONGEST_NAME;
}

static void append_command(char *advice, size_t size, const language *kind, const char *file,
                           const char *text)
{
    bool keeps_name = suits_command(file, kind);
    const char *stem = keeps_name ? file : "kernel";
    int stem_length = (int)(strlen(stem) - (keeps_name ? strlen(kind->suffix) : 0));
    if (!keeps_name)
        text_append(advice, size, "save it as %s%s, ", stem, kind->suffix);
    text_append(advice, size, "make SPIR-V of it with `");
    for (const char *at = kind->command; *at; at++) {
        if (*at != '<') {
            text_append(advice, size, "%c", *at);
            continue;
        }
        token part = token_first(at + 1);
        if (token_is(part, "entry")) {
            token entry = find_entry(text);
            text_append(advice, size, "%.*s", (int)entry.length, entry.start);
        } else {
            text_append(advice, size, "%.*s%s", stem_length, stem,
                        token_is(part, "in") ? kind->suffix : ".spv");
        }
        at = strchr(at, '>');
    }
    text_append(advice, size, "`, and give Millrace the result");
}

void source_explain_language(const millrace_kernel_desc *desc, const char *text)
{
    const language *kind = recognise(desc->file, text);
    if (!kind)
        return;
    char advice[STATUS_TEXT_SIZE / 2] = "";
    if (strncmp(kind->name, "CUDA", strlen("CUDA")) == 0)
        text_append(advice, sizeof advice,
                    "for NVIDIA's GPUs, give PTX or a cubin as the kernel's `cuda` code, and for "
                    "others rewrite the kernel in GLSL");
    else if (kind->command)
        append_command(advice, sizeof advice, kind, desc->file, text);
    else
        text_append(advice, sizeof advice,
                    "Vulkan has no compiler for it, so rewrite the kernel in GLSL");
    /* The compiler's first error stays, in case the text was meant as GLSL after all. */
    const char *errors = millrace_last_error();
    status_set_text("%s looks like %s, and Millrace takes GLSL or SPIR-V; %s\nas GLSL: %.*s",
                    desc->file && desc->file[0] ? desc->file : "the source", kind->name, advice,
                    (int)strcspn(errors, "\n"), errors);
}
