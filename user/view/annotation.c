#include "view/annotation.h"

#include "os/isolate.h"
#include "view/annotation_rows.h"
#include "view/function_choice.h"

#define NONE UINT32_MAX

/* Which stacks were last added, counting from 1, so that recursion adds each only once. */
struct marks {
    uint32_t own, callees;
};

/* Where a site is kept, and the line that it is on. */
struct site_entry {
    uint32_t draft, site, line;
    struct marks marks;
};

struct gathering {
    const struct profile *profile;
    struct annotation_draft *drafts;
    size_t count;
    uint32_t *draft_of;                  /* for each function, or NONE */
    struct annotation_cost *stack_costs; /* for each stack */
    struct interner site_keys, line_keys;
    ARRAY(struct site_entry) sites;
    ARRAY(struct {
        uint32_t row;
        struct marks marks;
    })
    lines;
    struct marks *function_marks; /* for each draft */
};

typedef void site_visitor(struct gathering *gathering, struct site_entry *entry, uint32_t stack,
                          bool is_own);

static void add_once(const struct gathering *gathering, struct annotation_costs *costs,
                     struct marks *marks, uint32_t stack, bool is_own)
{
    struct annotation_cost *cost = is_own ? &costs->own : &costs->callees;
    uint32_t *mark = is_own ? &marks->own : &marks->callees;

    if (TAKE_LEAVING(*mark, stack + 1) == stack + 1)
        return;
    cost->value += gathering->stack_costs[stack].value;
    cost->samples += gathering->stack_costs[stack].samples;
}

/* Only recordings have places, and there frame N is the own function of place N. */
static uint64_t symbol_start_of(const struct profile *profile, uint32_t frame)
{
    const struct profile_place *place =
        frame < profile->places.count ? &profile->places.items[frame] : NULL;

    if (!place || place->symbol == NO_SYMBOL || profile->totals.imported_from)
        return 0;
    return profile->symbols.items[place->symbol].address;
}

/* `innermost` is the frame of the code that was inlined at the address, or else `frame` itself. */
static struct site_entry *site_of(struct gathering *gathering, uint32_t draft, uint32_t frame,
                                  uint32_t innermost)
{
    const struct profile_frame *at = &gathering->profile->frames.items[innermost];
    struct annotated_site site = {at->address, symbol_start_of(gathering->profile, frame),
                                  at->line ? at->file : NULL, at->file ? at->line : 0};
    uint64_t key[] = {(uint64_t)draft << 32 | site.line, site.address, (uintptr_t)site.file};
    uint32_t id = intern(&gathering->site_keys, key, sizeof(key));

    if (id == gathering->sites.count) {
        ARRAY_PUSH(&gathering->sites, {draft, gathering->drafts[draft].sites.count, NONE});
        ARRAY_PUSH(&gathering->drafts[draft].sites, site);
    }
    return &gathering->sites.items[id];
}

static void visit_sites(struct gathering *gathering, site_visitor *visit)
{
    const struct profile *profile = gathering->profile;

    for (uint32_t id = 0; id < profile->stacks.count; id++) {
        struct profile_stack stack = profile_stack(profile, id);
        struct annotation_cost cost = gathering->stack_costs[id];

        for (size_t i = 0, innermost = 0; (cost.value || cost.samples) && i < stack.depth; i++) {
            uint32_t function = profile_function_at(profile, stack, i);
            uint32_t draft = gathering->draft_of[function];

            if (draft != NONE)
                visit(gathering,
                      site_of(gathering, draft, stack.frames[i], stack.frames[innermost]), id,
                      innermost == 0);
            if (!profile->functions.items[function].is_inlined)
                innermost = i + 1;
        }
    }
}

static void count_site(struct gathering *gathering, struct site_entry *entry, uint32_t stack,
                       bool is_own)
{
    struct annotation_draft *draft = &gathering->drafts[entry->draft];
    struct marks *marks = &gathering->function_marks[entry->draft];

    if (marks->own != stack + 1 && marks->callees != stack + 1)
        draft->annotation->total += gathering->stack_costs[stack].value;
    add_once(gathering, &draft->annotation->costs, marks, stack, is_own);
    add_once(gathering, &draft->sites.items[entry->site].costs, &entry->marks, stack, is_own);
}

static void count_line(struct gathering *gathering, struct site_entry *entry, uint32_t stack,
                       bool is_own)
{
    struct annotation_draft *draft = &gathering->drafts[entry->draft];
    struct annotation *annotation = draft->annotation;
    const struct annotated_site *site = &draft->sites.items[entry->site];

    if (!site->line)
        return;
    if (entry->line == NONE) {
        const char *file = intern_string(&annotation->strings, site->file);
        uint64_t key[] = {(uintptr_t)file, site->line};

        entry->line = intern(&gathering->line_keys, key, sizeof(key));
        if (entry->line == gathering->lines.count) {
            ARRAY_PUSH(&gathering->lines, {annotation->lines.count});
            ARRAY_PUSH(&annotation->lines,
                       {ANNOTATION_SOURCE, true, .file = file, .line = site->line});
        }
    }

    __auto_type line = &gathering->lines.items[entry->line];
    add_once(gathering, &annotation->lines.items[line->row].costs, &line->marks, stack, is_own);
}

/* Why no binary is even looked for, or NULL. */
static const char *obstacle_of(const struct profile *profile, const struct profile_module *module)
{
    if (profile->totals.imported_from)
        return "another tool's file does not tie its frames to the bytes of a binary";
    if (module->kind == FRAME_KERNEL)
        return "the kernel rewrites its code as it runs, and a recording holds no copy";
    if (module->kind == FRAME_JIT)
        return "this code was compiled at run time, and a recording holds no copy";
    if (module->kind == FRAME_LABEL)
        return "this is a label and not code; annotate the functions that lead to it";
    return module->has_file_addresses ? NULL : "its file could not be read during the recording";
}

static void note_failure(struct annotation *annotation, const struct profile_module *module,
                         int error)
{
    AUTO_FREE char *remedy =
        *module->build_id
            ? alloc_printf("give --debug-dir a directory that holds the one with build id %s",
                           module->build_id)
            : alloc_string("give --debug-dir a directory that holds a copy made with cp -p");

    if (error == -BINARY_REPLACED)
        annotation_add_note(annotation, "no instructions: %s is no longer the binary recorded; %s",
                            module->path, remedy);
    else if (error == -BINARY_UNVERIFIABLE)
        annotation_add_note(annotation,
                            "no instructions: %s has no build id, and this recording does not say "
                            "which version of it ran; record again",
                            module->path);
    else if (error == -LISTING_FOREIGN)
        annotation_add_note(annotation, "no instructions: %s is for another architecture",
                            module->path);
    else
        annotation_add_note(annotation, "no instructions: cannot read %s: %s; %s", module->path,
                            isolate_strerror(error), remedy);
}

static int by_address(const void *left, const void *right)
{
    const struct annotated_site *a = left, *b = right;

    return COMPARE(a->address, b->address) ?: COMPARE(a->line, b->line);
}

static int by_row_address(const void *left, const void *right)
{
    const struct annotated_site *site = left;
    const struct listed_instruction *instruction = right;

    return site->address < instruction->address ? -1 : site->address >= instruction->end;
}

/* The binary's lines win, so that the sums agree with the instructions that are shown. */
static void take_lines(struct annotation_draft *draft, const struct listing *listing)
{
    ARRAY_FOREACH (site, &draft->sites) {
        const struct listed_part *part = listing_part_at(listing, site->address);
        const struct listed_instruction *instruction =
            part && part->instructions.count
                ? bsearch(site, part->instructions.items, part->instructions.count,
                          sizeof(*instruction), by_row_address)
                : NULL;
        const struct source_line *line =
            instruction ? annotation_line_at(draft, listing, instruction->address) : NULL;

        if (line) {
            site->file = intern_string(&draft->annotation->strings, line->file);
            site->line = line->line;
        }
    }
}

/* The gathering still needs the draft's own sites in their first order. */
static void lay_out(struct annotation_draft *draft, const struct listing *listing)
{
    struct annotation_draft sorted = *draft;
    AUTO_FREE struct annotated_site *sites =
        alloc_copy(draft->sites.items, draft->sites.count * sizeof(*sites));

    sorted.sites.items = sites;
    ARRAY_SORT(&sorted.sites, by_address);
    annotation_add_instructions(&sorted, listing);
}

static bool is_same_binary(const struct profile_module *a, const struct profile_module *b)
{
    return a->path == b->path && a->build_id == b->build_id && a->modified_ns == b->modified_ns &&
           a->has_file_addresses == b->has_file_addresses;
}

/* Serves the draft, and every later one of the same binary. */
static void read_binary(struct gathering *gathering, size_t first, bool *is_served)
{
    const struct profile_module *module = &gathering->drafts[first].function->module;
    const struct annotation_options *options = gathering->drafts[first].options;
    CLEANUP(listing_free) struct listing listing = {};
    struct listing_request request = {
        {module->path, module->build_id, module->file_size, module->modified_ns},
        options->search,
        options->is_intel,
    };

    for (size_t i = first; i < gathering->count; i++)
        if (is_same_binary(module, &gathering->drafts[i].function->module))
            ARRAY_FOREACH (site, &gathering->drafts[i].sites)
                ARRAY_PUSH(&request.addresses, {site->address, site->costs.own.samples > 0});

    int error = listing_read(&request, &listing);
    for (size_t i = first; i < gathering->count; i++) {
        struct annotation_draft *draft = &gathering->drafts[i];

        if (!is_same_binary(module, &draft->function->module))
            continue;
        is_served[i] = true;
        draft->built_ns = module->modified_ns ?: listing.modified_ns;
        if (error) {
            note_failure(draft->annotation, module, error);
        } else if (draft->sites.count) {
            take_lines(draft, &listing);
            lay_out(draft, &listing);
        }
    }
    ARRAY_FREE(&request.addresses);
}

static void read_binaries(struct gathering *gathering)
{
    AUTO_FREE bool *is_served = alloc_zeroed(gathering->count, sizeof(*is_served));

    for (size_t i = 0; i < gathering->count; i++) {
        const struct annotation_draft *draft = &gathering->drafts[i];
        const char *obstacle = obstacle_of(gathering->profile, &draft->function->module);

        if (obstacle)
            annotation_add_note(draft->annotation, "no instructions: %s", obstacle);
        else if (!is_served[i])
            read_binary(gathering, i, is_served);
    }
}

static void finish(struct annotation_draft *draft, const struct profile *profile)
{
    struct annotation *annotation = draft->annotation;

    annotation->needs_callees = profile_is_of_call_sites(profile) || !annotation->costs.own.value;
    ARRAY_SORT(&draft->sites, by_address);
    if (!annotation->rows.count)
        annotation_add_recorded(draft);
    annotation_finish_sources(draft);
    ARRAY_FREE(&draft->sites);
}

void annotations_make(struct annotation *annotations, const struct profile *profile,
                      const uint32_t *functions, size_t count,
                      const struct annotation_options *options)
{
    CLEANUP(source_files_free) struct source_files own_sources = {};
    struct annotation_options settled = *options;
    AUTO_FREE struct annotation_draft *drafts = alloc_zeroed(count, sizeof(*drafts));
    AUTO_FREE struct marks *marks = alloc_zeroed(count, sizeof(*marks));
    AUTO_FREE uint32_t *draft_of = alloc_zeroed(profile->functions.count, sizeof(*draft_of));
    AUTO_FREE struct annotation_cost *costs = alloc_zeroed(profile->stacks.count, sizeof(*costs));
    struct gathering gathering = {profile, drafts, count, draft_of, costs, .function_marks = marks};

    settled.sources = settled.sources ?: &own_sources;
    memset(draft_of, 0xff, profile->functions.count * sizeof(*draft_of));
    for (size_t i = 0; i < count; i++) {
        annotations[i].function = functions[i];
        drafts[i] = (struct annotation_draft){&annotations[i],
                                              &profile->functions.items[functions[i]], &settled};
        draft_of[functions[i]] = i;
    }
    ARRAY_FOREACH (sample, &profile->samples) {
        costs[sample->stack].value += profile_value(profile, sample);
        costs[sample->stack].samples += sample->count;
    }
    visit_sites(&gathering, count_site);
    read_binaries(&gathering);
    visit_sites(&gathering, count_line);
    for (size_t i = 0; i < count; i++)
        finish(&drafts[i], profile);
    intern_free(&gathering.site_keys);
    intern_free(&gathering.line_keys);
    ARRAY_FREE(&gathering.sites);
    ARRAY_FREE(&gathering.lines);
}

void annotation_free(struct annotation *annotation)
{
    ARRAY_FREE(&annotation->notes);
    ARRAY_FREE(&annotation->rows);
    ARRAY_FREE(&annotation->lines);
    intern_free(&annotation->strings);
}
