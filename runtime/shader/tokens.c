/* Finds the tokens of a shader's text, and compares them with lists of words. */
#include "runtime/shader/tokens.h"

#include <string.h>

static const char *skip_space_and_comments(const char *text)
{
    for (;;) {
        if (*text == ' ' || (*text >= '\t' && *text <= '\r')) {
            text++;
        } else if (text[0] == '/' && text[1] == '/') {
            text += strcspn(text, "\n");
        } else if (text[0] == '/' && text[1] == '*') {
            for (text += 2; *text && !(text[0] == '*' && text[1] == '/');)
                text++;
            text += *text ? 2 : 0;
        } else {
            return text;
        }
    }
}

/* Unlike isalnum, it does not depend on the locale. */
static bool is_in_word(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

token token_first(const char *text)
{
    text = skip_space_and_comments(text);
    size_t length = 0;
    while (is_in_word(text[length]))
        length++;
    if (length > 0)
        return (token){text, length, true};
    if (*text != '"')
        return (token){text, *text != '\0', false};
    length = 1 + strcspn(text + 1, "\"\n");
    return (token){text, length + (text[length] == '"'), false};
}

bool token_is(token found, const char *choices)
{
    while (*choices) {
        size_t length = strcspn(choices, " ");
        bool is_prefix = choices[length - 1] == '*';
        if ((is_prefix ? found.length >= length - 1 : found.length == length) &&
            memcmp(found.start, choices, length - is_prefix) == 0)
            return true;
        choices += length + (choices[length] == ' ');
    }
    return false;
}
