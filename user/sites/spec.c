#include "sites/spec.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/parse.h"

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define CONDITION_FORM "give NAME, one of == != < <= > >=, and a number, as in 'arg1 > 4096'"

static char *trim(char *text)
{
    char *end = text + strlen(text);

    while (end > text && strchr(BLANKS, end[-1]))
        *--end = '\0';
    return text + strspn(text, BLANKS);
}

static bool consists_of(const char *text, const char *allowed)
{
    return *text && !text[strspn(text, allowed)];
}

static char *after_prefix(char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool parse_hex(const char *digits, uint64_t *value)
{
    errno = 0;
    *value = strtoull(digits, NULL, 16);
    return !errno && consists_of(digits, DIGITS "abcdefABCDEF");
}

/* The first colon that is not part of C++'s "::" or of a tag such as [abi:cxx11]. */
static char *find_separator(char *text)
{
    for (char *at = text; *at && *at != '[' && *at != '<'; at++) {
        if (at[0] == ':' && at[1] == ':')
            at++;
        else if (*at == ':')
            return at;
    }
    return NULL;
}

static const char *parse_scoped(char *text, struct spec *spec)
{
    char *separator = find_separator(text);

    if (separator) {
        *separator = '\0';
        spec->scope = trim(text);
        text = separator + 1;
    }
    spec->name = trim(text);
    if (spec->scope && !*spec->scope)
        return "nothing comes before the colon; give FILE:LINE, FILE:FUNCTION or "
               "usdt:PROVIDER:NAME";
    return *spec->name ? NULL : "the name is missing; see `sonde probe --help` for the forms";
}

static const char *parse_code(char *text, struct spec *spec)
{
    char *hex = *text == '*' ? after_prefix(trim(text + 1), "0x") : NULL;

    if (hex) {
        spec->kind = SPEC_ADDRESS;
        return parse_hex(hex, &spec->number) ? NULL : "that is no address; give one like *0x401136";
    }
    if (after_prefix(text, "0x") || consists_of(text + (*text == '*'), DIGITS))
        return "a number alone is no place; give FILE:LINE, or an address like '*0x401136'";

    const char *problem = parse_scoped(text, spec);
    if (problem || !spec->scope || !consists_of(spec->name, DIGITS))
        return problem;
    spec->kind = SPEC_LINE;
    return parse_number(TAKE(spec->name), 1, INT32_MAX, &spec->number)
               ? NULL
               : "there is no such line; lines count from 1";
}

const char *spec_parse(const char *text, struct spec *spec)
{
    *spec = (struct spec){text};
    if (strlen(text) > SPEC_TEXT_MAX)
        return "it is longer than 4096 bytes; use a glob";

    char *at = strrchr(spec->storage = alloc_string(text), '@');
    if (at) {
        *at = '\0';
        spec->library = trim(at + 1);
        if (!*spec->library)
            return "no library follows the @; give one like malloc@libc*";
    }

    char *place = trim(spec->storage);
    char *usdt = after_prefix(place, "usdt:"), *watch = after_prefix(place, "watch:");

    if (usdt && *usdt != ':') {
        spec->kind = SPEC_USDT;
        return parse_scoped(usdt, spec);
    }
    if (watch && *watch != ':') {
        spec->kind = SPEC_WATCH;
        spec->name = trim(watch);
        return *spec->name ? NULL : "the variable is missing; give watch:VARIABLE";
    }
    return parse_code(place, spec);
}

void spec_free(struct spec *spec)
{
    free(TAKE(spec->storage));
}

bool spec_allows_file(const struct spec *spec, const char *path)
{
    if (!spec->library)
        return true;

    const char *name = strchr(spec->library, '/') ? path : basename(path);
    size_t length = strlen(spec->library);

    /* "libc" and "libc.so" both stand for libc.so.6. */
    return fnmatch(spec->library, name, 0) == 0 ||
           (strncmp(spec->library, name, length) == 0 && (!name[length] || name[length] == '.'));
}

static bool parse_constant(char *text, struct condition *condition)
{
    bool has_minus = *text == '-';
    uint64_t size = 0;

    text = trim(text + (has_minus || *text == '+'));
    if (strlen(text) == 3 && text[0] == '\'' && text[2] == '\'')
        size = (unsigned char)text[1];
    else if (strcasecmp(text, "true") == 0)
        size = 1;
    else if (strcasecmp(text, "null") == 0 || strcasecmp(text, "false") == 0)
        size = 0;
    else if (after_prefix(text, "0x") ? !parse_hex(text + 2, &size)
                                      : !parse_number(text, 0, UINT64_MAX, &size))
        return false;
    condition->is_negative = has_minus && size;
    condition->constant = has_minus ? -size : size;
    return !has_minus || size <= 1ULL << 63;
}

const char *condition_parse(const char *text, struct condition *condition)
{
    static const struct {
        const char *text;
        unsigned outcomes;
    } operators[] = {
        {"==", IS_EQUAL},
        {"!=", IS_LESS | IS_GREATER},
        {"<=", IS_LESS | IS_EQUAL},
        {">=", IS_GREATER | IS_EQUAL},
        {"<", IS_LESS},
        {">", IS_GREATER},
        {"=", IS_EQUAL},
    };
    AUTO_FREE char *copy = alloc_string(text);
    char *sign = strpbrk(copy, "=!<>");
    char *number = NULL;

    *condition = (struct condition){};
    if (strstr(text, "&&") || strstr(text, "||"))
        return "only one comparison is supported; filter the output for the others";
    while (sign && sign > copy && sign[-1] == '-' && *sign == '>')
        sign = strpbrk(sign + 1, "=!<>");
    for (size_t i = 0; sign && !number && i < COUNT_OF(operators); i++) {
        number = after_prefix(sign, operators[i].text);
        condition->outcomes = operators[i].outcomes;
    }
    if (!number)
        return "it is no comparison; " CONDITION_FORM;
    *sign = '\0';

    const char *name = trim(copy);
    if (!*name || isdigit((unsigned char)*name) || strpbrk(name, BLANKS))
        return "it does not begin with one name; " CONDITION_FORM;
    number = trim(number);
    if (number[*number == '-'] == '0' && isdigit((unsigned char)number[1 + (*number == '-')]))
        return "a leading zero could mean octal; give the number in decimal, or with 0x";
    if (!parse_constant(number, condition))
        return "it does not end in a whole number of 64 bits; " CONDITION_FORM;
    condition->name = alloc_string(name);
    return NULL;
}

void condition_free(struct condition *condition)
{
    free(TAKE(condition->name));
}

struct breakpoint_test condition_test(const struct condition *condition, bool is_signed)
{
    struct breakpoint_test test = {condition->constant, is_signed, condition->outcomes};

    if (condition->constant >> 63 && condition->is_negative != is_signed)
        test.outcomes = test.outcomes & (is_signed ? IS_LESS : IS_GREATER) ? ANY_OUTCOME : 0;
    return test;
}

unsigned argument_number(const char *name)
{
    uint64_t number;

    return strncmp(name, "arg", 3) == 0 && parse_number(name + 3, 1, INT32_MAX, &number) ? number
                                                                                         : 0;
}
