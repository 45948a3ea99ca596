/* What differs on Windows: paths and variables that are not ASCII, waits, and file descriptors.
 * Files are named here in UTF-16, so that a mistake in the conversion cannot cancel itself. */
#include "runtime/base/system/system.h"
#include "runtime/cache.h"
#include "tests/support/child.h"
#include "tests/support/fixture.h"
#include "tests/support/folder.h"

#include <uv.h>

/* No code page has all of these, and the last one takes two units of UTF-16. */
#define NAME "größe-水-🌊"
#define WIDE_NAME L"größe-水-🌊"

static void enter_named_folder(void)
{
    enter_folder();
    ck_assert(CreateDirectoryW(WIDE_NAME, NULL));
}

/* The pattern may end in a wildcard. */
static bool has_contents(const wchar_t *pattern)
{
    WIN32_FIND_DATAW file;
    HANDLE search = FindFirstFileW(pattern, &file);
    return search != INVALID_HANDLE_VALUE && FindClose(search) && file.nFileSizeLow > 0;
}

static void store_and_load(void)
{
    const digest key = {{1}};
    cache_bytes found;
    cache_store(&key, (cache_bytes){(const unsigned char *)"\r\n\x1a", 3});
    void *memory = cache_load(&key, &found);
    ck_assert(memory && found.size == 3 && memcmp(found.data, "\r\n\x1a", 3) == 0);
    free(memory);
}

TEST(the_cache_is_in_the_users_local_data_or_where_the_environment_says)
{
    wchar_t whole[MAX_PATH];
    enter_named_folder();
    ck_assert(GetFullPathNameW(WIDE_NAME, MAX_PATH, whole, NULL));
    ck_assert(SetEnvironmentVariableW(L"LOCALAPPDATA", whole));
    unsetenv("MILLRACE_CACHE");
    unsetenv("XDG_CACHE_HOME");
    store_and_load();
    ck_assert(has_contents(WIDE_NAME L"\\millrace\\*.millrace"));
    ck_assert(SetEnvironmentVariableW(L"MILLRACE_CACHE", L"a\\" WIDE_NAME L"\\new"));
    store_and_load();
    ck_assert(has_contents(L"a\\" WIDE_NAME L"\\new\\*.millrace"));
}
END_TEST

static void add_once(int unused)
{
    (void)unused;
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 1);
    add(&f, f.stream, data, 2);
    EXPECT_WORDS(data, 3);
    fixture_close(&f);
}

TEST(traces_and_captures_go_to_paths_in_any_script)
{
    enter_named_folder();
    OK(millrace_trace_begin(NAME "/" NAME ".json"));
    OK(millrace_trace_end());
    ck_assert(has_contents(WIDE_NAME L"\\" WIDE_NAME L".json"));
    ck_assert(SetEnvironmentVariableW(L"MILLRACE_TRACE", WIDE_NAME L"\\trace.json"));
    ck_assert(SetEnvironmentVariableW(L"MILLRACE_CAPTURE", L"a\\" WIDE_NAME));
    ck_assert(child_succeeds(child_start(add_once, 0)));
    ck_assert(has_contents(WIDE_NAME L"\\trace.json"));
    ck_assert(has_contents(L"a\\" WIDE_NAME L"\\batch.json"));
    FAILS(millrace_trace_begin("b/" NAME "/trace.json"), MILLRACE_ERROR_IO, NAME);
}
END_TEST

static void write_wide(const wchar_t *path, const char *text)
{
    FILE *file = _wfopen(path, L"wb");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

TEST(sources_and_includes_are_found_in_any_script_and_with_either_separator)
{
    static const char *const folders[] = {"a\\" NAME};
    enter_named_folder();
    ck_assert(CreateDirectoryW(L"a\\" WIDE_NAME, NULL));
    write_wide(WIDE_NAME L"\\main.comp",
               KERNEL_START "#include \"" NAME ".glsl\"\r\n#include <far.glsl>\r\n"
                            "WORDS(0, data); void main() { data[i] = BESIDE + FAR; }");
    write_wide(WIDE_NAME L"\\" WIDE_NAME L".glsl", "#define BESIDE 30\r\n");
    write_wide(L"a\\" WIDE_NAME L"\\far.glsl", "#define FAR 4\r\n");
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    millrace_kernel kernel;
    OK(millrace_kernel_create(f.device,
                              MILLRACE_DESC(millrace_kernel_desc, .file = NAME "\\main.comp",
                                            .include_folders = folders, .include_folder_count = 1),
                              &kernel));
    OK(launch_on(f.stream, kernel, millrace_whole(data), 0));
    EXPECT_WORDS(data, 34);
    fixture_close(&f);
}
END_TEST

static double processor_seconds(void)
{
    uv_rusage_t used;
    ck_assert_int_eq(uv_getrusage(&used), 0);
    return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
           1e-6 * (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec);
}

/* libuv's timed waits round down to whole milliseconds, so a shorter one could become a spin. */
TEST(a_device_uses_no_processor_time_once_it_is_idle)
{
    test_needs_default_path();
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    add(&f, f.stream, data, 1);
    EXPECT_WORDS(data, 1);
    double before = processor_seconds();
    add(&f, f.stream, data, 1); /* The maintenance thread submits and retires this. */
    uv_sleep(1500);
    ck_assert_double_lt(processor_seconds() - before, 0.05);
    EXPECT_WORDS(data, 2);
    fixture_close(&f);
}
END_TEST

TEST(a_wait_of_less_than_a_millisecond_lasts_its_time)
{
    uv_mutex_t lock;
    uv_cond_t never;
    ck_assert(uv_mutex_init(&lock) == 0 && uv_cond_init(&never) == 0);
    uv_mutex_lock(&lock);
    double start = test_clock();
    for (int i = 0; i < 100; i++)
        system_wait(&never, &lock, 900000);
    ck_assert_double_ge(test_clock() - start, 0.08);
}
END_TEST

TEST(file_descriptors_cannot_be_exported)
{
    fixture f = fixture_open();
    millrace_buffer buffer;
    millrace_stream stream;
    FAILS(millrace_buffer_create(f.device,
                                 MILLRACE_DESC(millrace_buffer_desc, .size = BYTES,
                                               .flags = MILLRACE_BUFFER_EXPORTABLE),
                                 &buffer),
          MILLRACE_ERROR_UNSUPPORTED, "externalMemoryFd");
    FAILS(millrace_stream_create(
              f.device, MILLRACE_DESC(millrace_stream_desc, .flags = MILLRACE_STREAM_EXPORTABLE),
              &stream),
          MILLRACE_ERROR_UNSUPPORTED, "externalSemaphoreFd");
    fixture_close(&f);
}
END_TEST
