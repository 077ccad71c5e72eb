#include "view/annotation_rows.h"

#include <inttypes.h>

#include "base/text.h"

/* Lines without code or samples are shown if so few lie between two that have them. */
#define MAX_GAP_LINES 5

/* What the rows so far have said of the source. */
struct source_position {
    struct source_line last;
    uint32_t furthest; /* since the last heading */
};

PRINTF_LIKE(2) static const char *keep_text(struct annotation *annotation, const char *format, ...);

__attribute__((format(printf, 2, 0))) static const char *
keep_printable(struct annotation *annotation, const char *format, va_list arguments)
{
    CLEANUP(strbuf_free) struct strbuf raw = {};
    CLEANUP(strbuf_free) struct strbuf text = {};

    strbuf_vprintf(&raw, format, arguments);
    text_add_printable(&text, raw.data, raw.length);
    return intern_string(&annotation->strings, strbuf_string(&text));
}

static const char *keep_text(struct annotation *annotation, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *text = keep_printable(annotation, format, arguments);
    va_end(arguments);
    return text;
}

void annotation_add_note(struct annotation *annotation, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    ARRAY_PUSH(&annotation->notes, keep_printable(annotation, format, arguments));
    va_end(arguments);
}

static void fill_source(const struct annotation_draft *draft, struct annotation_row *row)
{
    struct annotation *annotation = draft->annotation;
    CLEANUP(strbuf_free) struct strbuf text = {};

    row->is_stand_in = draft->options->without_source ||
                       !source_file_add_line(source_files_get(draft->options->sources, row->file),
                                             row->line, &text);
    row->text = row->is_stand_in ? keep_text(annotation, "%s:%u", basename(row->file), row->line)
                                 : intern_string(&annotation->strings, strbuf_string(&text));
}

static void add_heading(struct annotation *annotation, uint64_t address, const char *text)
{
    ARRAY_PUSH(&annotation->rows, {ANNOTATION_HEADING, .address = address, .text = text});
}

/* Adds the line, after a heading or the lines that lead up to it. */
static struct annotation_row *add_source(struct annotation_draft *draft,
                                         struct source_position *position, struct source_line here)
{
    struct annotation *annotation = draft->annotation;
    struct annotation_row row = {ANNOTATION_SOURCE, .file = here.file};

    if (!position->furthest || here.file != position->last.file ||
        here.function != position->last.function) {
        add_heading(annotation, 0,
                    here.function
                        ? keep_text(annotation, "%s(), inlined from %s:", here.function, here.file)
                        : keep_text(annotation, "%s:", here.file));
        position->furthest = 0;
    }
    if (position->furthest && here.line > position->furthest &&
        here.line - position->furthest <= MAX_GAP_LINES + 1) {
        for (row.line = position->furthest + 1; row.line < here.line; row.line++) {
            fill_source(draft, &row);
            if (!row.is_stand_in)
                ARRAY_PUSH(&annotation->rows, row);
        }
    }
    *position = (struct source_position){here, GREATER(position->furthest, here.line)};
    row.line = here.line;
    fill_source(draft, &row);
    return ARRAY_PUSH(&annotation->rows, row);
}

static void add_costs(struct annotation_costs *sum, const struct annotation_costs *costs)
{
    sum->own.value += costs->own.value;
    sum->own.samples += costs->own.samples;
    sum->callees.value += costs->callees.value;
    sum->callees.samples += costs->callees.samples;
}

const struct source_line *annotation_line_at(const struct annotation_draft *draft,
                                             const struct listing *listing, uint64_t address)
{
    const struct listed_place *place = idmap_get(&listing->places, address);
    const struct source_line *line =
        place ? &place->lines[draft->options->without_inlined ? place->count - 1 : 0] : NULL;

    return line && line->file && line->line ? line : NULL;
}

static bool is_inlined_at(const struct listed_place *place, const char *name)
{
    for (size_t i = 0; place && i + 1 < place->count; i++)
        if (strcmp(place->lines[i].function, name) == 0)
            return true;
    return false;
}

static void add_instruction(struct annotation_draft *draft, const struct listing *listing,
                            const struct listed_instruction *instruction,
                            struct source_position *position, struct annotation_costs costs)
{
    struct annotation *annotation = draft->annotation;
    const struct listed_place *place = idmap_get(&listing->places, instruction->address);
    const struct source_line *line = annotation_line_at(draft, listing, instruction->address);
    struct source_line here = {};

    if (line)
        here = (struct source_line){line == &place->lines[place->count - 1] ? NULL : line->function,
                                    intern_string(&annotation->strings, line->file), line->line};
    if (here.file && !draft->options->without_source &&
        (here.line != position->last.line || here.file != position->last.file ||
         here.function != position->last.function))
        add_source(draft, position, here);
    ARRAY_PUSH(&annotation->rows, {ANNOTATION_INSTRUCTION, true, false, costs, instruction->address,
                                   instruction->target, here.file, here.line,
                                   keep_text(annotation, "%s", instruction->text)});
}

/* Returns the first site past the part. An inlined function gets only its own instructions. */
static size_t add_part(struct annotation_draft *draft, const struct listing *listing,
                       const struct listed_part *part, size_t site)
{
    struct annotation *annotation = draft->annotation;
    struct source_position position = {};
    bool has_skipped = false, has_shown = false;

    add_heading(annotation, part->start,
                keep_text(annotation, "%016" PRIx64 " <%s>:", part->start, part->name));
    ARRAY_FOREACH (instruction, &part->instructions) {
        struct annotation_costs costs = {};
        size_t first = site;

        while (site < draft->sites.count && !draft->sites.items[site].is_of_other_build &&
               draft->sites.items[site].address < instruction->end)
            add_costs(&costs, &draft->sites.items[site++].costs);
        if (draft->function->is_inlined && site == first &&
            !is_inlined_at(idmap_get(&listing->places, instruction->address),
                           draft->function->name)) {
            has_skipped = true;
            continue;
        }
        if (TAKE_LEAVING(has_skipped, false) && has_shown)
            add_heading(annotation, 0, "...");
        has_shown = true;
        add_instruction(draft, listing, instruction, &position, costs);
    }
    return site;
}

static void add_bare_site(struct annotation_draft *draft, const struct annotated_site *site)
{
    struct annotation *annotation = draft->annotation;
    struct annotation_row *last =
        annotation->rows.count ? &annotation->rows.items[annotation->rows.count - 1] : NULL;
    const char *text =
        site->address ? "(no instruction is known here)" : "(no address or line is known)";

    if (annotation->rows.count && last->kind == ANNOTATION_INSTRUCTION && last->is_stand_in &&
        last->address == site->address) {
        add_costs(&last->costs, &site->costs);
        return;
    }
    if (site->symbol_start)
        text = keep_text(annotation, "<%s+0x%" PRIx64 ">", draft->function->name,
                         site->address - site->symbol_start);
    ARRAY_PUSH(&annotation->rows, {ANNOTATION_INSTRUCTION, true, true, site->costs, site->address,
                                   0, site->file, site->line, text});
}

void annotation_add_instructions(struct annotation_draft *draft, const struct listing *listing)
{
    struct annotation *annotation = draft->annotation;
    size_t site = 0, bare = 0;

    while (site < draft->sites.count && !draft->sites.items[site].is_of_other_build) {
        const struct listed_part *part = listing_part_at(listing, draft->sites.items[site].address);
        size_t next = part ? add_part(draft, listing, part, site) : site;

        if (next == site) {
            add_bare_site(draft, &draft->sites.items[next++]);
            bare++;
        }
        site = next;
    }
    annotation->has_instructions = bare < site;
    if (bare)
        annotation_add_note(annotation,
                            "some addresses have no instructions: no symbol of up to %d MiB holds "
                            "them; give a debug file with --debug-dir",
                            LISTING_MAX_FUNCTION_BYTES >> 20);
    if (site == draft->sites.count)
        return;
    annotation_add_note(annotation,
                        "several builds ran as %s; the samples of the others come last, without "
                        "instructions",
                        draft->function->module.path);
    add_heading(annotation, 0, "In other builds:");
    while (site < draft->sites.count)
        add_bare_site(draft, &draft->sites.items[site++]);
}

static int by_file_and_line(const void *left, const void *right)
{
    const struct annotation_row *a = left, *b = right;

    return strcmp(a->file, b->file) ?: COMPARE(a->line, b->line);
}

void annotation_add_recorded(struct annotation_draft *draft)
{
    struct annotation *annotation = draft->annotation;
    struct source_position position = {};

    ARRAY_SORT(&annotation->lines, by_file_and_line);
    ARRAY_FOREACH (line, &annotation->lines) {
        struct annotation_row *row =
            add_source(draft, &position, (struct source_line){NULL, line->file, line->line});

        row->has_costs = true;
        row->costs = line->costs;
    }
    ARRAY_FOREACH (site, &draft->sites)
        if (!site->line)
            add_bare_site(draft, site);
}

static int heaviest_first(const void *left, const void *right)
{
    const struct annotation_row *a = left, *b = right;

    return COMPARE(b->costs.own.value, a->costs.own.value)
               ?: COMPARE(b->costs.callees.value, a->costs.callees.value)
                      ?: by_file_and_line(a, b);
}

static void note_sources(struct annotation_draft *draft)
{
    struct annotation *annotation = draft->annotation;
    CLEANUP(intern_free) struct interner seen = {};
    const char *first_missing = NULL;
    size_t missing = 0;
    int error = 0;

    ARRAY_FOREACH (row, &annotation->rows) {
        size_t known = intern_count(&seen);

        if (row->kind != ANNOTATION_SOURCE || intern(&seen, &row->file, sizeof(row->file)) != known)
            continue;

        const struct source_file *file = source_files_get(draft->options->sources, row->file);
        if (file->error && !missing++) {
            first_missing = row->file;
            error = file->error;
        }
        if (!file->error && draft->built_ns && file->modified_ns > draft->built_ns)
            annotation_add_note(
                annotation, "%s is newer than the binary, so its lines may have moved", file->path);
        else if (!file->error && strcmp(file->path, row->file) != 0)
            annotation_add_note(annotation, "%s stands for %s", file->path, row->file);
    }
    if (missing)
        annotation_add_note(
            annotation, "no source for %s%s: %s%s", first_missing,
            missing > 1 ? keep_text(annotation, " and %zu more", missing - 1) : "",
            source_file_strerror(error),
            error == -ENOENT
                ? "; if the tree is elsewhere, give it with --source-dir in sonde annotate"
                : "");
}

void annotation_finish_sources(struct annotation_draft *draft)
{
    ARRAY_SORT(&draft->annotation->lines, heaviest_first);
    ARRAY_FOREACH (line, &draft->annotation->lines)
        fill_source(draft, line);
    if (!draft->options->without_source)
        note_sources(draft);
}

void annotation_row_describe(const struct annotation_row *row, struct strbuf *out)
{
    if (row->kind == ANNOTATION_INSTRUCTION && (row->address || !row->is_stand_in))
        strbuf_printf(out, "  %" PRIx64 ":   ", row->address);
    else if (row->kind == ANNOTATION_SOURCE && !row->is_stand_in)
        strbuf_printf(out, *row->text ? "%-4u " : "%u", row->line);
    strbuf_add_string(out, row->text);
}
