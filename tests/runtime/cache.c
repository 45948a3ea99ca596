/* The cache's hash and its files. */
#include "runtime/cache.h"

#include "runtime/base/files.h"
#include "tests/support/child.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define ZEROS "000000000000000000000000000000000000000000000000000000000000"
#define NAME(digits) digits ZEROS ".millrace"
#define ENTRY "a/" NAME("0001")

static const digest key = {{0, 1}};
static const cache_bytes hello = {(const unsigned char *)"hello", 5};

static void use_scratch_cache(void)
{
    enter_folder();
    setenv("MILLRACE_CACHE", "a", 1);
}

static bool holds(const digest *name, cache_bytes wanted)
{
    cache_bytes found;
    void *memory = cache_load(name, &found);
    bool same =
        memory && found.size == wanted.size && memcmp(found.data, wanted.data, found.size) == 0;
    free(memory);
    return same;
}

static int count_files(const char *folder)
{
    return folder_list(folder, NULL, NULL);
}

static void set_last_use(const char *path, double when)
{
    ck_assert_int_eq(FILE_CALL(uv_fs_utime, path, when, when), 0);
}

/* NIST's examples. */
TEST(the_hash_is_sha_256)
{
    static const struct {
        const char *text;
        int repeats;
        const char *sum;
    } cases[] = {
        {"", 1, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
        {"abc", 1, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"},
        {"abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq", 1,
         "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1"},
        {"aaaaaaaaaa", 100000, "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        hasher hash = hash_start();
        for (int repeat = 0; repeat < cases[i].repeats; repeat++)
            hash_bytes(&hash, cases[i].text, strlen(cases[i].text));
        digest sum = hash_finish(hash);
        char digits[65] = "";
        for (size_t byte = 0; byte < sizeof sum.bytes; byte++)
            text_append(digits, sizeof digits, "%02x", sum.bytes[byte]);
        ck_assert_str_eq(digits, cases[i].sum);
    }
}
END_TEST

TEST(an_entry_cut_or_changed_at_any_byte_or_under_another_key_is_refused)
{
    unsigned char file[sizeof(cache_header) + 5];
    cache_header header = cache_header_for(&key, hello);
    memcpy(file, &header, sizeof header);
    memcpy(file + sizeof header, hello.data, hello.size);
    cache_bytes whole = {file, sizeof file};
    cache_bytes payload;
    ck_assert(cache_parse_entry(whole, &key, &payload));
    ck_assert(!cache_parse_entry(whole, &(digest){{0, 2}}, &payload));
    for (size_t i = 0; i < sizeof file; i++) {
        ck_assert(!cache_parse_entry((cache_bytes){file, i}, &key, &payload));
        file[i] ^= 1;
        ck_assert(!cache_parse_entry(whole, &key, &payload));
        file[i] ^= 1;
    }
}
END_TEST

TEST(the_folder_follows_the_environment_and_is_private)
{
    enter_folder();
    char *here = getcwd(NULL, 0);
    umask(0);
    setenv("HOME", here, 1);
    unsetenv("XDG_CACHE_HOME");
    cache_store(&key, hello);
    ck_assert_int_eq(count_files("."), 3); /* `none` made nothing */
    unsetenv("MILLRACE_CACHE");
    cache_store(&key, hello);
    setenv("XDG_CACHE_HOME", here, 1);
    cache_store(&key, hello);
    setenv("MILLRACE_CACHE", "b/new/er", 1);
    cache_store(&key, hello);
    const char *paths[] = {".cache/millrace/" NAME("0001"), "millrace/" NAME("0001"),
                           "b/new/er/" NAME("0001"), "b/new/er", "b/new"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct stat file;
        ck_assert_msg(stat(paths[i], &file) == 0 && (file.st_mode & 077) == 0, "%s", paths[i]);
    }
    free(here);
}
END_TEST

TEST(an_entry_that_others_may_write_or_a_pipe_is_ignored_and_replaced)
{
    use_scratch_cache();
    ck_assert(mkfifo(ENTRY, 0600) == 0 && !holds(&key, hello));
    cache_store(&key, hello);
    ck_assert(holds(&key, hello));
    ck_assert(chmod(ENTRY, 0666) == 0 && !holds(&key, hello));
}
END_TEST

TEST(a_limit_on_file_size_only_drops_the_entry)
{
    use_scratch_cache();
    struct rlimit usual;
    ck_assert(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, usual.rlim_max});
    cache_store(&key, hello);
    setrlimit(RLIMIT_FSIZE, &usual);
    ck_assert_int_eq(count_files("a"), 0);
}
END_TEST

TEST(a_full_shard_loses_what_was_used_longest_ago_and_no_file_of_the_users)
{
    use_scratch_cache();
    cache_store(&key, hello);
    set_last_use(ENTRY, 1);
    const char *old[] = {"a/0 notes", "a/" NAME("0002") ".txt", "a/" NAME("0003") ".a1b2c3",
                         "a/" NAME("0004"), "a/" NAME("0005")};
    for (size_t i = 0; i < COUNT_OF(old); i++) {
        write_text(old[i], "");
        ck_assert(truncate(old[i], CACHE_SHARD_SIZE / 2) == 0);
        set_last_use(old[i], 10 + (double)i);
    }
    ck_assert(holds(&key, hello));
    cache_store(&(digest){{0, 6}}, hello);
    for (size_t i = 0; i < COUNT_OF(old); i++)
        ck_assert_int_eq(access(old[i], F_OK) == 0, i != 2 && i != 3);
    ck_assert(holds(&key, hello) && holds(&(digest){{0, 6}}, hello));
}
END_TEST

static void store_and_load(int rounds)
{
    static const unsigned char zeros[20000];
    const cache_bytes large = {zeros, sizeof zeros};
    for (int round = 0; round < rounds; round++) {
        cache_store(&key, large);
        ck_assert(holds(&key, large));
    }
    _exit(EXIT_SUCCESS); /* The exit handler of a forked child would remove the folder. */
}

TEST(processes_that_write_one_entry_at_once_always_read_it_whole)
{
    intptr_t writers[4];
    use_scratch_cache();
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        writers[i] = child_start(store_and_load, 100);
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        ck_assert(child_succeeds(writers[i]));
    ck_assert_int_eq(count_files("a"), 1);
}
END_TEST
