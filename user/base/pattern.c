#include "base/pattern.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

/* regcomp writes each repetition out, and its cost grows with the cube of the copies. */
#define MAX_COPIED_PARTS 500
#define MAX_NESTING 100

static const char *end_of_brackets(const char *at)
{
    at += 1 + (at[1] == '^');
    for (at += *at == ']'; *at && *at != ']'; at++)
        if (*at == '[' && at[1] && strchr(":.=", at[1]))
            at = strchr(at + 2, ']') ?: at;
    return *at ? at : at - 1;
}

/* Of "{2}", "{2,}" or "{2,5}". It moves `at` to the last character. */
static size_t read_repeats(const char **at)
{
    char *end;
    size_t least = strtoul(*at + 1, &end, 10);
    size_t most = *end == ',' ? strtoul(end + 1, &end, 10) : least;

    *at = *end == '}' ? end : end - 1;
    return LESSER(most ?: least, RE_DUP_MAX) + !most;
}

static const char *judge_escape(char letter)
{
    if (isdigit((unsigned char)letter))
        return "it refers back to a group; write the text again instead";
    if (isalpha((unsigned char)letter) && !strchr("bBsSwW", letter))
        return "of the letters, only b, B, s, S, w and W may follow a backslash; for \\d write "
               "[0-9]";
    return NULL;
}

static const char *find_fault(const char *text)
{
    size_t starts[MAX_NESTING], depth = 0;
    size_t parts = 0, copied = 0, latest = 0; /* `latest` is what a repetition would copy */

    for (const char *at = text; *at; at++) {
        if (*at == '(') {
            if (depth == MAX_NESTING)
                return "its groups nest too deeply; simplify it";
            starts[depth++] = parts++;
        } else if (*at == ')' && depth) {
            latest = parts - starts[--depth];
        } else if (*at == '+' || *at == '{') {
            size_t added = latest * (*at == '+' ? 1 : read_repeats(&at) - 1);

            parts += added;
            latest += added;
            copied += added;
            if (copied > MAX_COPIED_PARTS)
                return "its repetitions come to more than 500 characters; use * instead";
        } else if (*at != '*' && *at != '?') {
            const char *fault = NULL;

            if (*at == '[')
                at = end_of_brackets(at);
            else if (*at == '\\' && at[1])
                fault = judge_escape(*++at);
            if (fault)
                return fault;
            parts += latest = 1;
        }
    }
    return NULL;
}

bool pattern_compile(regex_t *pattern, const char *text, struct strbuf *why)
{
    const char *fault = find_fault(text);
    char words[128];

    if (fault) {
        strbuf_add_string(why, fault);
        return false;
    }

    int code = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
    if (code) {
        regerror(code, pattern, words, sizeof(words));
        strbuf_printf(why, "%s; give an extended regular expression", words);
    }
    return !code;
}
