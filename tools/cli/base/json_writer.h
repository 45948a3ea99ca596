/* JSON on standard output, written as it comes: a run's report takes no memory however long it is,
 * and 64-bit integers stay exact. `key` is NULL for a list's item. */
#ifndef CLI_JSON_WRITER_H
#define CLI_JSON_WRITER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct json_writer {
    unsigned depth;
    bool after_value;
} json_writer;

/* `bracket` is one of { [ and } ]. */
void json_open(json_writer *json, const char *key, char bracket);
void json_close(json_writer *json, char bracket);

/* Writes what comes before a value, for a caller that prints the value itself. */
void json_begin_value(json_writer *json, const char *key);

/* NULL is null. Bytes that are not UTF-8 become U+FFFD. */
void json_string(json_writer *json, const char *key, const char *text);
void json_unsigned(json_writer *json, const char *key, uint64_t value);
void json_unsigned_list(json_writer *json, const char *key, const uint32_t *values, size_t count);
void json_string_list(json_writer *json, const char *key, const char *const *texts, size_t count);
void json_bool(json_writer *json, const char *key, bool value);

/* Adds the outcome to a report, and closes it. `error` is NULL if `exit_code` is 0. */
void json_end_report(json_writer *json, unsigned exit_code, const char *error);

#endif
