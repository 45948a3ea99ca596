/* Adds a hint to the GLSL compiler's errors for each #extension line that a text lacks.
 *
 * The compiler names the extension itself for built-in functions, variables, literals and layout
 * qualifiers. But until its extension is on, a keyword is an ordinary name, and gives a mere syntax
 * error. Only the compiler knows whether an #if hides the word, or another extension provides it.
 * So the text is compiled again, and an extension is missing if it makes a difference. */
#include "runtime/shader/includes.h"
#include "runtime/shader/tokens.h"

#include <string.h>

#define TYPES "GL_EXT_shader_explicit_arithmetic_types"

static const struct {
    const char *words, *extension;
} keywords[] = {
    {"int8_t uint8_t i8vec* u8vec*", TYPES "_int8"},
    {"int16_t uint16_t i16vec* u16vec*", TYPES "_int16"},
    {"int32_t uint32_t i32vec* u32vec*", TYPES "_int32"},
    {"int64_t uint64_t i64vec* u64vec*", TYPES "_int64"},
    {"float16_t f16vec* f16mat*", TYPES "_float16"},
    {"float32_t f32vec* f32mat*", TYPES "_float32"},
    {"float64_t f64vec* f64mat*", TYPES "_float64"},
    {"bfloat16_t bf16vec*", "GL_EXT_bfloat16"},
    {"floate5m2_t fe5m2vec*", "GL_EXT_float_e5m2"},
    {"floate4m3_t fe4m3vec*", "GL_EXT_float_e4m3"},
    {"coopmat", "GL_KHR_cooperative_matrix"},
    {"tensorLayoutNV tensorViewNV", "GL_NV_cooperative_matrix2"},
    {"nonuniformEXT", "GL_EXT_nonuniform_qualifier"},
    {"spirv_*", "GL_EXT_spirv_intrinsics"},
};

/* Errors that speak of "the enabled extensions" and name none. */
static const struct {
    const char *error, *what, *extension;
} vague_errors[] = {
    {"without a format layout qualifier' : not supported", "an image with no format",
     "GL_EXT_shader_image_load_formatted"},
    {"'empty { } initializer' : not supported", "an empty initializer", "GL_EXT_null_initializer"},
    {"'shared block' : not supported", "a shared block", "GL_EXT_shared_memory_block"},
};

enum {
    ROWS = COUNT_OF(keywords),
    HINTS_SIZE = STATUS_TEXT_SIZE / 2,
    LONGEST_KEYWORD = 32
};

/* Notes in `used` the first word of each row of `keywords` that the text has. */
static void find_keywords(const char *text, token used[ROWS])
{
    EACH_TOKEN(text, each)
    {
        for (size_t row = 0; each.is_word && each.length <= LONGEST_KEYWORD && row < ROWS; row++) {
            if (!used[row].length && token_is(each, keywords[row].words))
                used[row] = each;
        }
    }
}

/* Compiles with the extension of each used row but `left_out`. The last error then has the
 * compiler's errors, and is empty if there were none. */
static millrace_status retry_without(size_t left_out, const token used[ROWS], source_retry *retry,
                                     const void *context)
{
    char lines[HINTS_SIZE] = "";
    for (size_t row = 0; row < ROWS; row++) {
        if (used[row].length && row != left_out)
            text_append(lines, sizeof lines, "\n#extension %s : require", keywords[row].extension);
    }
    millrace_status status = retry(context, lines);
    if (status == MILLRACE_OK)
        status_set_text("%s", "");
    return status == MILLRACE_ERROR_COMPILE ? MILLRACE_OK : status;
}

static void add_hint(char *hints, const char *what, size_t length, const char *extension)
{
    text_append(hints, HINTS_SIZE, "\nhint: %.*s needs \"#extension %s : require\" after #version",
                (int)length, what, extension);
}

static millrace_status hint_at_keywords(char *hints, const char *errors, token used[ROWS],
                                        source_retry *retry, const void *context)
{
    bool has_any = false;
    for (size_t row = 0; row < ROWS; row++) {
        if (strstr(errors, keywords[row].extension))
            used[row].length = 0;
        has_any |= used[row].length > 0;
    }
    if (!has_any)
        return MILLRACE_OK;
    TRY(retry_without(ROWS, used, retry, context));
    char with_all[STATUS_TEXT_SIZE] = "";
    text_append(with_all, sizeof with_all, "%s", millrace_last_error());
    for (size_t row = 0; row < ROWS && strcmp(with_all, errors) != 0; row++) {
        if (!used[row].length)
            continue;
        TRY(retry_without(row, used, retry, context));
        if (strcmp(millrace_last_error(), with_all) != 0)
            add_hint(hints, used[row].start, used[row].length, keywords[row].extension);
    }
    return MILLRACE_OK;
}

millrace_status source_fail_with_hints(const char *text, const includes *included,
                                       source_retry *retry, const void *context)
{
    char errors[STATUS_TEXT_SIZE] = "", hints[HINTS_SIZE] = "";
    text_append(errors, sizeof errors, "%s", millrace_last_error());
    token used[ROWS] = {{0}};
    find_keywords(text, used);
    for (size_t i = 0; i < included->count; i++)
        find_keywords(included->texts[i], used);
    for (size_t i = 0; i < included->desc->define_count; i++) {
        if (included->desc->defines[i].value)
            find_keywords(included->desc->defines[i].value, used);
    }
    TRY(hint_at_keywords(hints, errors, used, retry, context));
    for (size_t i = 0; i < COUNT_OF(vague_errors); i++) {
        if (strstr(errors, vague_errors[i].error))
            add_hint(hints, vague_errors[i].what, strlen(vague_errors[i].what),
                     vague_errors[i].extension);
    }
    /* Long errors are cut, so that the hints outlast the context that callers put in front. */
    int most = hints[0] ? STATUS_TEXT_SIZE * 3 / 4 - (int)strlen(hints) : STATUS_TEXT_SIZE;
    return FAIL(MILLRACE_ERROR_COMPILE, "%.*s%s", most, errors, hints);
}
