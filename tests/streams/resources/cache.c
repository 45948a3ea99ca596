/* Kernels that come from the cache, and all that must keep them from coming from it. */
#include "runtime/base/files.h"
#include "runtime/shader/cached.h"
#include "tests/support/fixture.h"
#include "tests/support/folder.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KERNEL(...) MILLRACE_DESC(millrace_kernel_desc, __VA_ARGS__)
#define SETS(value) "WORDS(0, data);\nvoid main() { data[i] = " value "; }"

static const char including[] = KERNEL_START "#include \"outer.glsl\"\n" SETS("VALUE");

static fixture open_with_cache(void)
{
    enter_folder();
    setenv("MILLRACE_LOG", "debug", 1);
    capture_start();
    fixture f = fixture_open();
    capture_end();
    setenv("MILLRACE_CACHE", "cache", 1);
    return f;
}

/* Runs the kernel, and returns the log. `shader` and `pipeline` are "hit" or "miss". */
static const char *expect(const fixture *f, const millrace_kernel_desc *desc, uint32_t value,
                          const char *shader, const char *pipeline)
{
    millrace_kernel kernel;
    capture_start();
    OK(millrace_kernel_create(f->device, desc, &kernel));
    millrace_buffer data = new_words(f, "data", WORDS, 0);
    OK(launch_on(f->stream, kernel, millrace_whole(data), 0));
    EXPECT_WORDS(data, value);
    const char *log = capture_end();
    char lines[2][32];
    snprintf(lines[0], sizeof lines[0], "shader cache %s", shader);
    snprintf(lines[1], sizeof lines[1], "pipeline cache %s", pipeline);
    ck_assert_msg(strstr(log, lines[0]) && strstr(log, lines[1]), "for %u, not %s and %s: %.900s",
                  value, shader, pipeline, log);
    return log;
}

TEST(defines_constants_and_robust_access_each_have_their_own_entry)
{
    fixture f = open_with_cache();
    millrace_define define = {"VALUE", "1"};
    millrace_constant constant = {.name = "MORE", .value = 10};
    const millrace_kernel_desc *desc =
        KERNEL(.glsl = KERNEL_START
               "layout(constant_id = 0) const uint MORE = 0;\n" SETS("VALUE + MORE + amount"),
               .defines = &define, .define_count = 1, .constants = &constant, .constant_count = 1);
    expect(&f, desc, 11, "miss", "miss");
    expect(&f, desc, 11, "hit", "hit");
    define.value = "2";
    expect(&f, desc, 12, "miss", "miss");
    constant.value = 20;
    expect(&f, desc, 22, "hit", "miss");
    fixture_close(&f);

    capture_start();
    f = fixture_open_with(
        MILLRACE_DESC(millrace_device_desc, .flags = MILLRACE_DEVICE_UNCHECKED_ACCESS));
    capture_end();
    expect(&f, desc, 22, "hit", "miss");
    expect(&f, desc, 22, "hit", "hit");
    fixture_close(&f);
}
END_TEST

TEST(an_include_that_is_edited_hidden_or_removed_misses)
{
    fixture f = open_with_cache();
    const millrace_kernel_desc *desc = KERNEL(.glsl = including, .include_folder_count = 3,
                                              .include_folders = (const char *[]){"a", "b", "c"});
    write_text("b/outer.glsl", "#include \"inner.glsl\"\n");
    write_text("c/inner.glsl", "#define VALUE 1 + amount\n");
    expect(&f, desc, 1, "miss", "miss");
    expect(&f, desc, 1, "hit", "hit");
    write_text("c/inner.glsl", "#define VALUE 2 + amount\n");
    expect(&f, desc, 2, "miss", "miss");
    write_text("b/inner.glsl", "#define VALUE 3 + amount\n");
    expect(&f, desc, 3, "miss", "miss");
    write_text("a/outer.glsl", "#define VALUE 4 + amount\n");
    expect(&f, desc, 4, "miss", "miss");

    const millrace_reflection *found;
    millrace_kernel kernel;
    capture_start();
    OK(millrace_reflect(desc, &found));
    ck_assert(found->file_count == 1 && strcmp(found->files[0], "a/outer.glsl") == 0);
    millrace_reflection_free(found);
    ck_assert(remove("a/outer.glsl") == 0 && remove("b/outer.glsl") == 0);
    FAILS(millrace_kernel_create(f.device, desc, &kernel), MILLRACE_ERROR_COMPILE, "outer.glsl");
    ck_assert(strstr(capture_end(), "shader cache hit"));
    fixture_close(&f);
}
END_TEST

TEST(one_text_in_two_folders_includes_each_folders_file)
{
    fixture f = open_with_cache();
    write_text("a/outer.glsl", "#define VALUE 1 + amount\n");
    write_text("b/outer.glsl", "#define VALUE 2 + amount\n");
    expect(&f, KERNEL(.glsl = including, .file = "a/main.comp"), 1, "miss", "miss");
    expect(&f, KERNEL(.glsl = including, .file = "b/main.comp"), 2, "miss", "miss");
    expect(&f, KERNEL(.glsl = including, .file = "a/main.comp"), 1, "hit", "hit");
    fixture_close(&f);
}
END_TEST

TEST(a_hit_repeats_the_compilers_warnings)
{
    fixture f = open_with_cache();
    const millrace_kernel_desc *desc =
        KERNEL(.glsl = KERNEL_START "#extension GL_unheard_of : warn\n" SETS("7 + amount"));
    ck_assert(strstr(expect(&f, desc, 7, "miss", "miss"), "GL_unheard_of"));
    ck_assert(strstr(expect(&f, desc, 7, "hit", "hit"), "GL_unheard_of"));
    fixture_close(&f);
}
END_TEST

/* Stores the entry again with a valid checksum and one byte changed: a pipeline's is then in its
 * pipelineCacheUUID, and a shader's in the digest of its includes. */
static void pass_off_as_foreign(const char *name, void *unused)
{
    (void)unused;
    digest key;
    for (size_t i = 0; i < sizeof key.bytes; i++) {
        const char *digits = name + 2 * i;
        key.bytes[i] = (unsigned char)strtoul((char[]){digits[0], digits[1], 0}, NULL, 16);
    }
    cache_bytes payload;
    unsigned char *memory = cache_load(&key, &payload);
    ck_assert(memory);
    memory[sizeof(cache_header) + offsetof(VkPipelineCacheHeaderVersionOne, pipelineCacheUUID)] ^=
        1;
    cache_store(&key, payload);
    free(memory);
}

static void cut_short(const char *name, void *folder)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "%s/%s", (const char *)folder, name);
    ck_assert_int_eq(truncate(path, sizeof(cache_header) + 8), 0);
}

TEST(entries_that_are_cut_short_or_foreign_are_ignored_and_rewritten)
{
    fixture f = open_with_cache();
    const millrace_kernel_desc *desc = KERNEL(.glsl = KERNEL_START SETS("5 + amount"));
    expect(&f, desc, 5, "miss", "miss");
    for (int foreign = 1; foreign >= 0; foreign--) {
        ck_assert_int_eq(folder_list("cache", foreign ? pass_off_as_foreign : cut_short, "cache"),
                         2);
        expect(&f, desc, 5, "miss", "miss");
        expect(&f, desc, 5, "hit", "hit");
    }
    fixture_close(&f);
}
END_TEST

TEST(data_that_the_driver_refuses_and_a_folder_that_cannot_be_made_are_no_errors)
{
    fixture f = open_with_cache();
    const millrace_kernel_desc *desc = KERNEL(.glsl = KERNEL_START SETS("5 + amount"));
    expect(&f, desc, 5, "miss", "miss");
    spy_fail("vkCreatePipelineCache", 1, VK_ERROR_UNKNOWN);
    expect(&f, desc, 5, "hit", "miss");
    write_text("file", "");
    setenv("MILLRACE_CACHE", "file/cache", 1);
    ck_assert(strstr(expect(&f, desc, 5, "miss", "miss"), "cannot write to the cache"));
    fixture_close(&f);
}
END_TEST

TEST(a_shaders_payload_is_refused_unless_it_ends_after_a_whole_request)
{
    enum {
        START = sizeof(digest) + sizeof(uint64_t)
    };
    static const char rest[] = "code"
                               "\0"
                               "\1name\0from";
    unsigned char bytes[START + sizeof rest] = {0};
    memcpy(bytes + sizeof(digest), &(uint64_t){4}, sizeof(uint64_t));
    memcpy(bytes + START, rest, sizeof rest);
    static cached_shader entry;
    for (size_t size = 0; size <= sizeof bytes; size++)
        ck_assert(cached_parse_shader((cache_bytes){bytes, size}, &entry) ==
                  (size == START + 5 || size == sizeof bytes));
    ck_assert_str_eq(entry.requests[0].from, "from");
    bytes[START + 5] = INCLUDES_DEEPEST + 1;
    ck_assert(!cached_parse_shader((cache_bytes){bytes, sizeof bytes}, &entry));
}
END_TEST
