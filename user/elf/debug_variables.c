#include "elf/debug_variables.h"

#include <ctype.h>
#include <errno.h>

#include "elf/debug_job.h"
#include "elf/die_type.h"
#include "elf/variable_search.h"

#define MAX_NESTING 16

struct question {
    const struct debug_variable_query *queries;
    size_t count;
};

/* The part of a variable that an expression has reached so far. */
struct selection {
    struct variable_search search;
    Dwarf_Die type;
    uint64_t bit_offset;
    Dwarf_Word bits; /* of a bit field */
    /* Parts of one variable may be in different places, so that is asked as late as can be. */
    bool is_behind_pointer;
    struct die_place pointed_at;
    char *member; /* the latest that was asked for */
};

static struct die_place place_of(struct selection *selection)
{
    struct die_place place = selection->pointed_at;
    uint64_t size = selection->bits ? 1 : die_type_size(&selection->type);

    if (!selection->is_behind_pointer)
        return variable_place(&selection->search, selection->bit_offset / 8, size);
    die_place_advance(&place, (int64_t)(selection->bit_offset / 8));
    return place;
}

static bool is_reference(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_reference_type ||
           dwarf_tag(type) == DW_TAG_rvalue_reference_type;
}

static bool follow_pointer(struct selection *selection)
{
    Dwarf_Die target;

    if ((dwarf_tag(&selection->type) != DW_TAG_pointer_type && !is_reference(&selection->type)) ||
        !die_type_of(&selection->type, &target))
        return false;
    selection->pointed_at = place_of(selection);
    die_place_follow(&selection->pointed_at);
    selection->is_behind_pointer = true;
    selection->bit_offset = 0;
    selection->type = target;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it */
static bool select_member(struct selection *selection, Dwarf_Die outer, unsigned nesting)
{
    Dwarf_Die field, type;
    uint64_t offset;

    /* Its own members hide those of its bases and unnamed members. */
    for (int is_inner = 0; is_inner <= (nesting < MAX_NESTING); is_inner++) {
        DIE_FOREACH_CHILD (&field, &outer) {
            const char *name = dwarf_diename(&field);

            if (!die_is_field(&field) || is_inner != !name || !die_type_of(&field, &type) ||
                !die_field_bits(&field, &offset))
                continue;
            if (name)
                nearest_offer(&selection->search.nearest, name);
            if (name ? strcmp(name, selection->member) != 0
                     : !select_member(selection, type, nesting + 1))
                continue;
            if (name) {
                selection->type = type;
                die_number(&field, DW_AT_bit_size, &selection->bits);
            }
            selection->bit_offset += offset;
            return true;
        }
    }
    return false;
}

static enum debug_absence select_element(struct selection *selection, uint64_t index)
{
    Dwarf_Die range, element;

    if (dwarf_tag(&selection->type) == DW_TAG_array_type) {
        uint64_t size = die_type_size(&selection->type);

        if (dwarf_child(&selection->type, &range) != 0 || dwarf_siblingof(&range, &range) == 0 ||
            !die_type_of(&selection->type, &element))
            return DEBUG_TOO_COMPLEX;
        if (size && index * die_type_size(&element) >= size)
            return DEBUG_NO_SUCH_MEMBER;
        selection->type = element;
    } else if (!follow_pointer(selection)) {
        return DEBUG_NO_SUCH_MEMBER;
    }
    selection->bit_offset += 8 * index * die_type_size(&selection->type);
    return DEBUG_PRESENT;
}

static size_t name_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || (text[length] & 0x80) ||
           (text[length] && strchr("_$:", text[length])))
        length++;
    return length;
}

/* Applies the first of the suffixes in `text`, and steps over it. */
static enum debug_absence select_next(struct selection *selection, const char **text)
{
    const char *at = *text;
    char *end;

    selection->search.nearest.best = NULL;
    if (*at == '[' && isdigit((unsigned char)at[1])) {
        uint64_t index = strtoull(at + 1, &end, 0);

        *text = end + 1;
        return *end == ']' && index <= INT32_MAX ? select_element(selection, index)
                                                 : DEBUG_BAD_EXPRESSION;
    }
    at += *at == '.' ? 1 : strncmp(at, "->", 2) == 0 ? 2 : 0;
    if (at == *text || !name_length(at))
        return DEBUG_BAD_EXPRESSION;
    *text = at + name_length(at);
    free(selection->member);
    selection->member = alloc_printf("%.*s", (int)name_length(at), at);
    selection->search.nearest = (struct nearest){selection->member};
    follow_pointer(selection);
    return select_member(selection, selection->type, 0) ? DEBUG_PRESENT : DEBUG_NO_SUCH_MEMBER;
}

static enum debug_absence select_part(struct selection *selection, const char *suffixes,
                                      size_t stars, struct debug_value *value)
{
    enum debug_absence absence = DEBUG_PRESENT;

    if (!selection->search.has_die || !die_type_of(&selection->search.die, &selection->type)) {
        if (*suffixes || stars || !selection->search.has_symbol)
            return DEBUG_TOO_COMPLEX;
        value->type = (struct debug_type){DEBUG_INTEGER, selection->search.symbol.st_size, true};
        die_place_finish(variable_place(&selection->search, 0, 0), 0, 0, value);
        return value->absence;
    }
    while (!absence) {
        if (is_reference(&selection->type))
            follow_pointer(selection);
        if (*suffixes)
            absence = select_next(selection, &suffixes);
        else if (stars--)
            absence = select_element(selection, 0);
        else
            break;
    }
    if (absence)
        return absence;
    die_type_describe(&selection->type, &value->type);
    die_place_finish(place_of(selection), selection->bit_offset % 8, selection->bits, value);
    return value->absence;
}

/* The colon in file.c:name, or NULL. */
static const char *end_of_file_name(const char *text)
{
    const char *colon = strchr(text, ':');

    return colon && colon[1] != ':' ? colon : NULL;
}

static void put_variable(struct debug_scopes *scopes, const struct debug_variable_query *query,
                         struct strbuf *reply)
{
    CLEANUP(debug_value_free) struct debug_value value = {alloc_string(query->expression)};
    size_t stars = strspn(query->expression, "*");
    const char *text = query->expression + stars, *colon = end_of_file_name(text);
    AUTO_FREE char *file = colon ? alloc_printf("%.*s", (int)(colon - text), text) : NULL;

    text = colon ? colon + 1 : text;

    AUTO_FREE char *name = alloc_printf("%.*s", (int)name_length(text), text);
    struct selection selection = {{scopes, name, file, query->frame}};

    value.absence = *name ? variable_find(&selection.search) : DEBUG_BAD_EXPRESSION;
    if (!value.absence)
        value.absence = select_part(&selection, text + strlen(name), stars, &value);
    if (value.absence == DEBUG_NO_SUCH_NAME || value.absence == DEBUG_NO_SUCH_MEMBER)
        value.nearest = alloc_string(selection.search.nearest.best ?: "");
    debug_value_put(reply, &value);
    free(selection.member);
    binary_free_p(&selection.search.debug_file);
}

static void answer(struct debug_index *index, const void *context, struct strbuf *reply)
{
    const struct question *question = context;
    struct debug_scopes scopes;

    for (size_t i = 0; i < question->count; i++) {
        debug_scopes_at(index, question->queries[i].address, &scopes);
        put_variable(&scopes, &question->queries[i], reply);
    }
}

int debug_variables(const struct binary *binary, const struct debug_search *search,
                    const struct debug_variable_query *queries, size_t count,
                    struct debug_value *values)
{
    CLEANUP(strbuf_free) struct strbuf bytes = {};
    struct question question = {queries, count};
    int error = debug_job_run(&(struct debug_job){binary, search, true, answer, &question}, &bytes);
    struct cursor reply = cursor_over(bytes.data, bytes.length);

    for (size_t i = 0; i < count; i++)
        debug_value_take(&reply, &values[i]);
    return error ?: reply.failed ? -EBADMSG : 0;
}
