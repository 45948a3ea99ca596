/* Splits CSV text into lines and cells, and recognises numbers. Nothing here fails: these functions
 * say what a piece of text is, and csv.c decides what that means. */
#include "tools/cli/data/csv_cells.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define FULL_WIDTH_PREFIX "\xef\xbc" /* of U+FF01 to U+FF3F, which mirror ASCII from "!" on */
#define MINUS_SIGN "\xe2\x88\x92"

static bool starts_with(span text, const char *prefix)
{
    size_t length = strlen(prefix);
    return (size_t)(text.end - text.start) >= length && memcmp(text.start, prefix, length) == 0;
}

static span trim(span text)
{
    while (text.start < text.end && isblank((unsigned char)*text.start))
        text.start++;
    while (text.start < text.end && isblank((unsigned char)text.end[-1]))
        text.end--;
    return text;
}

/* A spreadsheet's "#N/A" is a value, not a comment; nor is a row of only delimiters a row. */
static bool is_blank_or_comment(span line)
{
    line = trim(line);
    if (starts_with(line, "# ") || starts_with(line, "```"))
        return true;
    return line.start + strspn(line.start, " \t,;|\"") >= line.end;
}

/* A quoted heading may hold line breaks. An unclosed quote does not swallow the file. */
static const char *find_line_end(span rest)
{
    for (const char *at = rest.start; at < rest.end; at++) {
        if (*at == '\n')
            return at;
        if (*at == '"' && (at == rest.start || strchr(",;\t|", at[-1]))) {
            const char *closing = memchr(at + 1, '"', (size_t)(rest.end - at - 1));
            while (closing && closing[1] == '"' && closing > at + 1) /* a quote within the text */
                closing = memchr(closing + 2, '"', (size_t)(rest.end - closing - 2));
            if (closing && strchr(",;\t|\n\" ", closing[1]))
                at = closing;
        }
    }
    return rest.end;
}

bool csv_next_line(span *rest, size_t *line, span *taken)
{
    while (rest->start < rest->end) {
        *taken = (span){rest->start, find_line_end(*rest)};
        rest->start = taken->end + (taken->end < rest->end);
        ++*line;
        for (const char *at = taken->start; at < taken->end; at++)
            *line += *at == '\n';
        if (!is_blank_or_comment(*taken))
            return true;
    }
    return false;
}

size_t csv_find_empty_row(span skipped, bool or_blank)
{
    size_t line = 1;
    for (const char *at = skipped.start; at < skipped.end; line++) {
        size_t blanks = strspn(at, " "), filling = strspn(at, " \t,;|\""),
               length = strcspn(at, "\n");
        if (filling == length && (or_blank || blanks < length))
            return line;
        at += length + 1;
    }
    return 0;
}

span csv_trim_line(span line, char delimiter)
{
    while (line.start < line.end &&
           (isblank((unsigned char)line.end[-1]) || line.end[-1] == delimiter))
        line.end--;
    return delimiter == ' ' ? trim(line) : line;
}

static const char *find_unquoted(span line, char wanted)
{
    bool quoted = false;
    for (const char *at = line.start; at < line.end; at++) {
        /* A quote within a cell, as in 5" disk, opens nothing. */
        quoted ^= *at == '"' &&
                  (quoted || at == line.start || strchr(",;\t| \"", at[-1]) || at[-1] == wanted);
        if (!quoted && *at == wanted)
            return at;
    }
    return line.end;
}

bool csv_has_unquoted(span line, char wanted)
{
    line = trim(line);
    return find_unquoted(line, wanted) < line.end;
}

/* Takes a byte, or a whole character that is a typographer's form of an ASCII one. */
static char take_plain_character(span *text)
{
    const unsigned char *at = (const unsigned char *)text->start;
    if (starts_with(*text, NO_BREAK_SPACE)) {
        text->start += strlen(NO_BREAK_SPACE);
        return ' ';
    }
    if (starts_with(*text, MINUS_SIGN)) {
        text->start += strlen(MINUS_SIGN);
        return '-';
    }
    if (starts_with(*text, FULL_WIDTH_PREFIX) && text->end - text->start > 2 && at[2] > 0x80 &&
        at[2] < 0xc0) {
        text->start += 3;
        return (char)(at[2] - 0x80 + ' ');
    }
    return *text->start++;
}

static void copy_plainly(span text, cell *copy)
{
    size_t length = 0;
    while (text.start < text.end && length < sizeof copy->text - 2) {
        copy->text[length] = take_plain_character(&text);
        length += length || copy->text[0] != ' ';
    }
    while (length && copy->text[length - 1] == ' ')
        length--;
    if (text.start < text.end)
        copy->text[length++] = '~'; /* so that the first part is not taken for the number */
    copy->text[length] = '\0';
}

bool csv_next_span(span *rest, char delimiter, span *taken)
{
    if (rest->start >= rest->end)
        return false;
    *taken = (span){rest->start, find_unquoted(*rest, delimiter)};
    rest->start = taken->end + (taken->end < rest->end);
    if (delimiter == ' ')
        *rest = trim(*rest);
    return true;
}

void csv_copy_cell(span text, cell *copy)
{
    text = trim(text);
    if (text.end - text.start >= 2 && *text.start == '"' && text.end[-1] == '"')
        text = trim((span){text.start + 1, text.end - 1});
    copy_plainly(text, copy);
}

bool csv_next_cell(span *rest, char delimiter, cell *taken)
{
    span text;
    if (!csv_next_span(rest, delimiter, &text))
        return false;
    csv_copy_cell(text, taken);
    return true;
}

bool csv_parse_number(const cell *value, char decimal, number *parsed)
{
    char plain[sizeof value->text], *end = plain;
    const char *at = value->text;
    if (*at == '-' || *at == '+')
        *end++ = *at++;

    size_t leading = strspn(at, "0123456789");
    bool may_group = leading >= 1 && leading <= 3 && *at != '0';
    memcpy(end, at, leading);
    end += leading;
    at += leading;
    char separator = *at;
    while (may_group && *at == separator && *at && *at != decimal && strchr(".,' ", *at) &&
           strspn(at + 1, "0123456789") == 3) {
        memcpy(end, at + 1, 3);
        end += 3;
        at += 4;
    }
    for (; *at; at++) {
        if (*at == '.' && decimal != '.')
            return false;
        *end++ = (char)(*at == decimal ? '.' : *at);
    }
    *end = '\0';
    return number_parse(plain, parsed);
}

bool csv_is_number(const cell *value)
{
    number ignored;
    return csv_parse_number(value, '.', &ignored) || csv_parse_number(value, ',', &ignored);
}

bool csv_is_word(const cell *value)
{
    static const char *const not_words[] = {"na",   "n/a",   "#n/a", "null", "none",
                                            "true", "false", "?",    "<na>"};
    const char *text = value->text;
    for (size_t i = 0; i < sizeof not_words / sizeof *not_words; i++)
        if (strcasecmp(text, not_words[i]) == 0)
            return false;
    if (text[0] == '#' && strpbrk(text, "!?")) /* "#DIV/0!" and its kin */
        return false;
    if (strchr("0123456789+-.", text[0]) || csv_is_number(value))
        return false;
    for (; *text; text++)
        if (isalpha((unsigned char)*text) || (unsigned char)*text >= 0x80 || *text == '#')
            return true;
    return false;
}
