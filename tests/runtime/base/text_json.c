/* The JSON string escaper, against RFC 8259's spellings and cJSON's parser. */
#include "runtime/base/text_json.h"
#include "tests/support/test.h"

#include <cjson/cJSON.h>
#include <stdlib.h>

/* The caller frees the result. */
static char *printed(const char *text)
{
    text_buffer json = {0};
    text_json_print(&json, text);
    return json.data;
}

TEST(only_what_json_forbids_is_escaped)
{
    static const char *const cases[][2] = {
        {"", "\"\""},
        {"a/é€😀\x7F", "\"a/é€😀\x7F\""},
        {"\"\\\n\x1F ", "\"\\u0022\\u005c\\u000a\\u001f \""},
        {"caf\xE9.", "\"caf\\ufffd.\""},
        {"\xED\xA0\x80", "\"\\ufffd\\ufffd\\ufffd\""},
        {"\xE2\x82", "\"\\ufffd\\ufffd\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char quoted[64], *json = printed(cases[i][0]);
        ck_assert_uint_eq(text_json_quote(quoted, sizeof quoted, cases[i][0]), strlen(cases[i][1]));
        ck_assert_str_eq(quoted, cases[i][1]);
        ck_assert_str_eq(json, cases[i][1]);
        free(json);
    }
}
END_TEST

TEST(text_that_does_not_fit_is_cut_between_characters_and_closed)
{
    static const char *const cuts[] = {"\"\"", "\"a\"", "\"a€\"", "\"a€\\u000a\"",
                                       "\"a€\\u000az\""};
    for (size_t room = 3, cut = 0; room < 20; room++) {
        cut += cut + 1 < COUNT_OF(cuts) && strlen(cuts[cut + 1]) < room;
        char quoted[20];
        memset(quoted, '#', sizeof quoted);
        ck_assert_uint_eq(text_json_quote(quoted, room, "a€\nz"), strlen(cuts[cut]));
        ck_assert_str_eq(quoted, cuts[cut]);
        ck_assert_int_eq(quoted[room], '#');
    }
}
END_TEST

TEST(long_text_is_printed_whole)
{
    static const char piece[] = "a😀\"\té";
    char text[1000 * sizeof piece], *end = text;
    for (int i = 0; i < 1000; i++)
        end = stpcpy(end, piece);
    char *json = printed(text);
    cJSON *parsed = cJSON_Parse(json);
    ck_assert_pstr_eq(cJSON_GetStringValue(parsed), text);
    cJSON_Delete(parsed);
    free(json);
}
END_TEST
