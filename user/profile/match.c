#include "profile/match.h"

#include "base/cleanup.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define RUST_HASH_DIGITS 16
#define LEAST_CRATE_HASH_DIGITS 12
#define ADDRESS_MARK "+0x"

/* Ids in an interner, counted from 1. */
enum {
    NO_MODULE = 0,
    SEVERAL_MODULES = UINT32_MAX
};

/* What is known of a function before the other side has been seen. */
struct identity {
    uint32_t name;   /* for unnamed code, its address */
    uint32_t module; /* without its version */
    uint32_t build;  /* for unnamed code, if the module has a build id */
    bool is_unnamed;
};

struct usage {
    uint32_t modules[2];  /* as a function's name: where each side has it */
    bool is_module_of[2]; /* as a module's name or build id */
};

struct matching {
    struct match *match;
    ARRAY(struct usage) usages; /* for each string */
    struct interner keys;
    struct strbuf scratch;
};

/* The length of a suffix such as ".isra.0" or ".cold" at the start of the text, or 0. */
static size_t clone_suffix_length(const char *text)
{
    static const char *const numbered[] = {".isra.",   ".constprop.",   ".part.",
                                           ".cold.",   ".lto_priv.",    ".llvm.",
                                           ".__uniq.", ".specialized.", ".localalias."};
    static const char *const plain[] = {".cold", ".localalias"};

    for (size_t i = 0; i < COUNT_OF(numbered); i++) {
        size_t length = strlen(numbered[i]);

        if (text_starts_with(text, numbered[i]) && strspn(text + length, DIGITS))
            return length + strspn(text + length, DIGITS "ABCDEF");
    }
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        size_t length = strlen(plain[i]);

        if (text_starts_with(text, plain[i]) && strchr(".]", text[length]))
            return length;
    }
    return 0;
}

/* The length of the decoration at the start of the text, or 0. */
static size_t decoration_length(const char *text)
{
    static const char clone[] = " [clone ";
    size_t length;

    switch (*text) {
    case '.':
        return clone_suffix_length(text);
    case ' ':
        length = text_starts_with(text, clone) ? clone_suffix_length(text + strlen(clone)) : 0;
        return length && text[strlen(clone) + length] == ']' ? strlen(clone) + length + 1 : 0;
    case ':':
        return text_starts_with(text, "::h") && strspn(text + 3, HEX_DIGITS) == RUST_HASH_DIGITS
                   ? 3 + RUST_HASH_DIGITS
                   : 0;
    case '[':
        length = strspn(text + 1, HEX_DIGITS);
        return length >= LEAST_CRATE_HASH_DIGITS && text_starts_with(text + 1 + length, "]::")
                   ? length + 2
                   : 0;
    case '@': /* a symbol's version, and not "@plt" */
        length = 1 + (text[1] == '@');
        return text[length] >= 'A' && text[length] <= 'Z' ? strlen(text) : 0;
    default:
        return 0;
    }
}

void match_add_function_name(struct strbuf *out, const char *name)
{
    for (const char *at = name; *at;) {
        size_t skipped = at > name ? decoration_length(at) : 0;

        if (!skipped)
            strbuf_add_char(out, *at);
        at += skipped ?: 1;
    }
}

void match_add_module_name(struct strbuf *out, const char *name, size_t length)
{
    size_t end = length;

    for (bool has_ending = true; has_ending; end -= has_ending ? 3 : 0) {
        while (end && strchr(DIGITS ".-_", name[end - 1]))
            end--;
        has_ending = end >= 3 && memcmp(name + end - 3, ".so", 3) == 0;
    }
    strbuf_add(out, name, end ?: length);
}

/* Takes what is in the scratch buffer. */
static uint32_t take_string(struct matching *matching)
{
    struct strbuf *text = &matching->scratch;
    uint32_t id = intern(&matching->match->strings, strbuf_string(text), text->length);

    text->length = 0;
    if (id == matching->usages.count)
        ARRAY_PUSH(&matching->usages, {});
    return id + 1;
}

static struct usage *usage_of(const struct matching *matching, uint32_t string)
{
    return &matching->usages.items[string - 1];
}

/* Where "+0x1f00" starts in the name of unnamed code, or NULL for any other name. */
static const char *address_in(const struct profile_function *function)
{
    const char *name = function->name, *module = function->module.name;
    const char *mark = strrchr(name, '+');

    if (!mark || !text_starts_with(mark, ADDRESS_MARK) || mark[3 + strspn(mark + 3, HEX_DIGITS)])
        return NULL;
    /* A folded file has no modules. */
    return text_starts_with(name, module) || !*function->module.path || *module == '[' ? mark
                                                                                       : NULL;
}

static struct identity identify(struct matching *matching, const struct profile_function *function,
                                size_t side)
{
    const char *address = address_in(function);
    const char *module = address ? function->name : function->module.name;
    struct identity identity = {.is_unnamed = address};

    match_add_module_name(&matching->scratch, module,
                          address ? (size_t)(address - module) : strlen(module));
    identity.module = take_string(matching);
    usage_of(matching, identity.module)->is_module_of[side] = true;
    if (function->module.build_id && *function->module.build_id) {
        strbuf_printf(&matching->scratch, "/%s", function->module.build_id);
        identity.build = take_string(matching);
        usage_of(matching, identity.build)->is_module_of[side] = true;
    }
    match_add_function_name(&matching->scratch, address ?: function->name);
    identity.name = take_string(matching);

    uint32_t *seen = &usage_of(matching, identity.name)->modules[side];
    *seen = *seen == NO_MODULE || *seen == identity.module ? identity.module : SEVERAL_MODULES;
    return identity;
}

static bool is_in_both(const struct matching *matching, uint32_t module)
{
    return module && usage_of(matching, module)->is_module_of[0] &&
           usage_of(matching, module)->is_module_of[1];
}

static const char *pool_name(struct matching *matching, const struct profile_function *function)
{
    strbuf_printf(&matching->scratch, "[unnamed code in %.*s]",
                  (int)(address_in(function) - function->name), function->name);
    return intern_bytes(&matching->match->strings, take_string(matching) - 1);
}

/*
 * A named function's module counts only where it tells two of one name apart. Modules that one
 * side lacks then count as one, since the program may have been renamed.
 */
static uint32_t label_of(struct matching *matching, struct profile_function function,
                         struct identity identity)
{
    struct match *match = matching->match;
    const uint32_t *modules = usage_of(matching, identity.name)->modules;
    bool is_pooled = identity.is_unnamed && !is_in_both(matching, identity.build);
    bool is_ambiguous = modules[0] == SEVERAL_MODULES || modules[1] == SEVERAL_MODULES;
    uint32_t key[2] = {is_pooled ? 0 : identity.name, NO_MODULE};

    if (identity.is_unnamed && !is_pooled)
        key[1] = identity.build;
    else if (is_pooled || (is_ambiguous && is_in_both(matching, identity.module)))
        key[1] = identity.module;

    uint32_t label = intern(&matching->keys, key, sizeof(key));
    if (label < match->functions.count) {
        match->functions.items[label].is_inlined &= function.is_inlined;
        return label;
    }
    if (is_pooled)
        function.name = pool_name(matching, &function);
    else if (!identity.is_unnamed)
        function.name = intern_bytes(&match->strings, identity.name - 1);
    ARRAY_PUSH(&match->functions, function);
    ARRAY_PUSH(&match->is_pooled, is_pooled);
    return label;
}

void match_build(struct match *match, const struct profile *const profiles[2])
{
    struct matching matching = {match};
    struct identity *identities[2];

    for (size_t side = 0; side < 2; side++) {
        size_t count = profiles[side]->functions.count;

        identities[side] = alloc_resize(NULL, count, sizeof(struct identity));
        match->labels[side] = alloc_resize(NULL, count, sizeof(uint32_t));
        for (size_t i = 0; i < count; i++)
            identities[side][i] = identify(&matching, &profiles[side]->functions.items[i], side);
    }
    for (size_t side = 2; side-- > 0;) {
        for (size_t i = 0; i < profiles[side]->functions.count; i++)
            match->labels[side][i] =
                label_of(&matching, profiles[side]->functions.items[i], identities[side][i]);
        free(identities[side]);
    }
    ARRAY_FREE(&matching.usages);
    intern_free(&matching.keys);
    strbuf_free(&matching.scratch);
}

void match_free(struct match *match)
{
    ARRAY_FREE(&match->functions);
    ARRAY_FREE(&match->is_pooled);
    free(match->labels[0]);
    free(match->labels[1]);
    intern_free(&match->strings);
}
