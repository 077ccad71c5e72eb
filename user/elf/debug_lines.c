#include "elf/debug_lines.h"

#include <errno.h>

#include "base/idmap.h"
#include "base/nearest.h"
#include "elf/debug_index.h"
#include "elf/debug_job.h"
#include "elf/die_name.h"

struct question {
    const char *name;
    uint32_t line;
    const uint64_t *addresses;
    size_t count;
};

struct search {
    struct debug_index *index;
    const struct question *question;
    struct strbuf places;
    struct nearest nearest;
    bool knows_file;
    uint64_t passed_over;
};

struct candidate {
    struct debug_unit *unit;
    struct line_statement statement;
    bool follows_other_line;
};

struct candidates {
    ARRAY(struct candidate) of_best_line;
};

static void put_name(struct strbuf *reply, Dwarf_Die *function)
{
    CLEANUP(strbuf_free) struct strbuf name = {};

    if (function)
        die_add_name(&name, function);
    reply_put_text(reply, strbuf_string(&name));
}

static void put_place(struct search *search, struct debug_place place, Dwarf_Die *function,
                      Dwarf_Die *caller)
{
    reply_put_number(&search->places, place.address);
    reply_put_number(&search->places, place.line);
    reply_put_number(&search->places, place.frame);
    reply_put_text(&search->places, place.file);
    put_name(&search->places, function);
    put_name(&search->places, caller);
}

static void put_definition(struct search *search, uint64_t address, uint32_t frame,
                           Dwarf_Die *function, Dwarf_Die *caller)
{
    AUTO_FREE char *file = function ? die_file(function) : NULL;
    Dwarf_Word line = 0;

    if (function)
        die_number(function, DW_AT_decl_line, &line);
    put_place(search, (struct debug_place){address, line, frame, file}, function, caller);
}

static void put_search(struct search *search, struct strbuf *reply)
{
    reply_put_number(reply, search->knows_file);
    reply_put_number(reply, search->passed_over);
    reply_put_text(reply, search->nearest.best);
    strbuf_add(reply, search->places.data, search->places.length);
    strbuf_free(&search->places);
}

static void add_candidates(struct search *search, struct debug_unit *unit, struct candidates *found)
{
    Dwarf_Files *files;
    size_t count;
    bool has_file = false;

    if (dwarf_getsrcfiles(&unit->die, &files, &count) != 0)
        return;

    AUTO_FREE bool *matches = alloc_zeroed(count + 1, sizeof(*matches));
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = unit_file(&unit->die, i);

        matches[i] = path_has_tail(path, search->question->name);
        has_file |= matches[i];
        if (path)
            nearest_offer(&search->nearest, basename(dwarf_filesrc(files, i, NULL, NULL)));
    }
    if (!has_file)
        return;
    search->knows_file = true;
    debug_unit_read_statements(search->index, unit);
    ARRAY_FOREACH (statement, &unit->statements) {
        uint32_t best =
            found->of_best_line.count ? found->of_best_line.items->statement.line : UINT32_MAX;

        if (statement->file >= count || !matches[statement->file] ||
            statement->line < search->question->line || statement->line > best)
            continue;
        if (statement->line < best)
            found->of_best_line.count = 0;
        ARRAY_PUSH(&found->of_best_line,
                   {unit, *statement,
                    statement == unit->statements.items || statement[-1].line != statement->line});
    }
}

/*
 * A caller's statement often begins at an instruction that is inlined from elsewhere. The line
 * belongs to the function that is defined closest above it. Returns NULL if none is.
 */
static Dwarf_Die *owner_of_line(struct debug_scopes *scopes, struct debug_place *place)
{
    Dwarf_Die *owner = NULL;
    Dwarf_Word closest = 0, line;
    uint32_t frame = 0;

    for (Dwarf_Die *die = scopes->dies; die < scopes->dies + scopes->count; die++) {
        if (dwarf_tag(die) == DW_TAG_lexical_block)
            continue;
        frame++;

        AUTO_FREE char *file = die_file(die);
        if (file && strcmp(basename(file), basename(place->file)) == 0 &&
            die_number(die, DW_AT_decl_line, &line) && line >= closest && line <= place->line) {
            owner = die;
            closest = line;
            place->frame = frame;
        }
    }
    return owner;
}

static void answer_line(struct debug_index *index, const void *context, struct strbuf *reply)
{
    const struct question *question = context;
    struct search search = {index, question, .nearest = {basename(question->name)}};
    struct idmap owners = {}, addresses = {};
    struct candidates found = {};
    struct debug_scopes scopes;

    ARRAY_FOREACH (unit, &index->units)
        add_candidates(&search, unit, &found);
    ARRAY_FOREACH (candidate, &found.of_best_line) {
        AUTO_FREE char *file = unit_file(&candidate->unit->die, candidate->statement.file);
        struct debug_place place = {candidate->statement.address, candidate->statement.line, 0,
                                    file};

        if (debug_scopes_at(index, place.address, &scopes) && scopes.unit != candidate->unit)
            continue;

        Dwarf_Die *owner = owner_of_line(&scopes, &place);
        const struct candidate *earlier =
            owner ? idmap_put(&owners, (uintptr_t)owner->addr, candidate) : NULL;

        if (earlier) {
            search.passed_over += candidate->follows_other_line;
            continue;
        }
        if (owner == scopes.dies && place.address == scopes.entry)
            place.address = debug_prologue_end(&scopes);
        if (!owner && scopes.count)
            owner = scopes.dies;
        if (!idmap_put(&addresses, place.address, candidate))
            put_place(&search, place, owner, place.frame > 1 ? scopes.dies : NULL);
    }
    put_search(&search, reply);
    idmap_clear(&owners, NULL);
    idmap_clear(&addresses, NULL);
    ARRAY_FREE(&found.of_best_line);
}

static void add_if_inlined(void *context, Dwarf_Die *die, Dwarf_Die *function)
{
    struct search *search = context;

    if (dwarf_tag(die) != DW_TAG_inlined_subroutine || !dwarf_diename(die))
        return;
    nearest_offer(&search->nearest, dwarf_diename(die));
    if (die_is_named(die, search->question->name) && debug_entry_of(search->index, die))
        put_definition(search, debug_entry_of(search->index, die), 0, die, function);
}

static void answer_inlined(struct debug_index *index, const void *context, struct strbuf *reply)
{
    const struct question *question = context;
    struct search search = {index, question, .nearest = {question->name}};

    ARRAY_FOREACH (unit, &index->units)
        die_walk(&unit->die, add_if_inlined, &search);
    put_search(&search, reply);
}

static void answer_functions(struct debug_index *index, const void *context, struct strbuf *reply)
{
    const struct question *question = context;
    struct search search = {index, question};
    struct debug_scopes scopes;

    for (size_t i = 0; i < question->count; i++) {
        bool is_known = debug_scopes_at(index, question->addresses[i], &scopes);

        put_definition(&search, question->addresses[i], 1, is_known ? scopes.dies : NULL, NULL);
    }
    put_search(&search, reply);
}

static int ask(const struct debug_job *job, struct debug_places *places)
{
    CLEANUP(strbuf_free) struct strbuf bytes = {};
    int error = debug_job_run(job, &bytes);
    struct cursor reply = cursor_over(bytes.data, bytes.length);

    *places = (struct debug_places){.knows_file = cursor_u64(&reply)};
    places->passed_over = cursor_u64(&reply);
    places->nearest = reply_take_text(&reply);
    while (reply.left) {
        struct debug_place *place = ARRAY_PUSH(&places->all, {cursor_u64(&reply)});

        place->line = cursor_u64(&reply);
        place->frame = cursor_u64(&reply);
        place->file = reply_take_text(&reply);
        place->function = reply_take_text(&reply);
        place->caller = reply_take_text(&reply);
    }
    return error ?: reply.failed ? -EBADMSG : 0;
}

int debug_line_places(const struct binary *binary, const struct debug_search *search,
                      const char *file, uint32_t line, struct debug_places *places)
{
    struct question question = {file, line};

    return ask(&(struct debug_job){binary, search, false, answer_line, &question}, places);
}

int debug_inlined_places(const struct binary *binary, const struct debug_search *search,
                         const char *function, struct debug_places *places)
{
    struct question question = {function};

    return ask(&(struct debug_job){binary, search, false, answer_inlined, &question}, places);
}

int debug_function_places(const struct binary *binary, const struct debug_search *search,
                          const uint64_t *addresses, size_t count, struct debug_places *places)
{
    struct question question = {.addresses = addresses, .count = count};
    int error =
        ask(&(struct debug_job){binary, search, false, answer_functions, &question}, places);

    return error ?: places->all.count == count ? 0 : -EBADMSG;
}

bool debug_place_is_in_file(const struct debug_place *place, const char *file)
{
    return path_has_tail(place->file, file);
}

void debug_places_free(struct debug_places *places)
{
    ARRAY_FOREACH (place, &places->all) {
        free(place->file);
        free(place->function);
        free(place->caller);
    }
    ARRAY_FREE(&places->all);
    free(TAKE(places->nearest));
}
