#include "probe/breakpoint_set.h"

#include <errno.h>

#include "base/idmap.h"
#include "base/log.h"
#include "probe/breakpoint_values.h"

static unsigned action_of(const struct breakpoint_set *set, const struct sought_spec *sought)
{
    if (set->mode == TIME_SPANS)
        return sought == set->specs.items ? BREAKPOINT_BEGINS_SPAN : BREAKPOINT_ENDS_SPAN;
    return set->mode == TIME_CALLS ? BREAKPOINT_TIMES_CALL : BREAKPOINT_REPORTS;
}

static bool is_sought_in(const struct sought_spec *sought, const struct searched_file *file)
{
    if (sought->spec.library)
        return spec_allows_file(&sought->spec, file->path);
    /* An address means something in one file only. */
    if (sought->spec.kind == SPEC_ADDRESS)
        return file->is_program && !sought->is_found;
    return file->is_program || !sought->is_in_program;
}

/* Takes the match over. Two SPECs that name one place share a breakpoint. */
static struct breakpoint *breakpoint_at(struct breakpoint_set *set, struct idmap *by_address,
                                        struct spec_match *match, const char *path)
{
    struct breakpoint *breakpoint = idmap_get(by_address, match->address);

    if (breakpoint) {
        spec_match_free(match);
        return breakpoint;
    }
    breakpoint = NEW(struct breakpoint);
    *breakpoint = (struct breakpoint){*match, alloc_string(path), .plan.number = set->all.count};
    idmap_put(by_address, match->address, breakpoint);
    return *ARRAY_PUSH(&set->all, breakpoint);
}

/*
 * The planner moves a function's probe to a cheaper instruction, up to which only the registers of
 * its arguments are sure to stay the same. That instruction could also be another SPEC's.
 */
static bool may_move(const struct breakpoint_set *set, const struct breakpoint *breakpoint)
{
    if (set->mode == TIME_CALLS || breakpoint->match.is_ifunc)
        return true;
    ARRAY_FOREACH (sought, &set->specs)
        if (sought->spec.kind != SPEC_FUNCTION)
            return false;
    return breakpoint_reads_only_arguments(breakpoint);
}

static void choose_place(const struct breakpoint_set *set, struct breakpoint *breakpoint)
{
    const struct spec_match *match = &breakpoint->match;

    breakpoint->place = (struct wanted_place){
        .name = match->name,
        .address = match->address,
        .kind = may_move(set, breakpoint) ? PLACE_ARGUMENTS : PLACE_INSTRUCTION,
        .wants_return = set->mode == TIME_CALLS,
        .is_ifunc = match->is_ifunc,
        .semaphore = match->semaphore,
    };
}

static int add_matches(struct breakpoint_set *set, struct sought_spec *sought,
                       struct searched_file *file, struct idmap *by_address)
{
    spec_matches matches = {};
    int error = spec_match(&sought->spec, file, &matches);

    ARRAY_FOREACH (match, &matches) {
        if (set->mode == TIME_CALLS && !match->symbol)
            error = log_error(EINVAL,
                              "--hist: %s is not the start of a function; give one that is, or a "
                              "second SPEC to time up to",
                              sought->spec.text);
        breakpoint_at(set, by_address, match, file->path)->plan.actions |= action_of(set, sought);
    }
    if (matches.count)
        spec_warn_if_inlined(&sought->spec, file);
    sought->is_found |= matches.count > 0;
    sought->is_in_program |= matches.count && file->is_program;
    ARRAY_FREE(&matches);
    return error;
}

int breakpoint_set_add_file(struct breakpoint_set *set, const struct binary *binary,
                            const char *path, pid_t pid, bool is_program)
{
    struct searched_file *file = *ARRAY_PUSH(&set->files, NEW(struct searched_file));
    struct idmap by_address = {};
    size_t first = set->all.count;
    int error = 0;

    *file = (struct searched_file){binary, path, {.path = path}, is_program};
    file->search.root = pid ? alloc_printf("/proc/%d/root", pid) : NULL;
    ARRAY_FOREACH (sought, &set->specs)
        if (!error && is_sought_in(sought, file))
            error = add_matches(set, sought, file, &by_address);
    idmap_clear(&by_address, NULL);
    function_list_free(&file->functions);
    *file = (struct searched_file){binary, path, file->search, is_program};
    if (error || set->only_lists || first == set->all.count)
        return error;
    if (set->all.count > MAX_BREAKPOINTS)
        return log_error(E2BIG, "the SPECs match more than %d places; give narrower ones",
                         MAX_BREAKPOINTS);

    error = breakpoint_find_values(set, file, set->all.items + first, set->all.count - first);
    for (size_t i = first; i < set->all.count; i++)
        choose_place(set, set->all.items[i]);
    return error;
}

static int check_spec(struct breakpoint_set *set, const struct spec *spec, bool can_wait)
{
    ARRAY(struct searched_file *) files = {};
    int error = 0;

    ARRAY_FOREACH (file, &set->files)
        if (spec_allows_file(spec, (*file)->path))
            ARRAY_PUSH(&files, *file);
    if (files.count)
        error = spec_explain_miss(spec, files.items, files.count);
    else if (can_wait)
        log_notice("no file of the target matches %s yet; it is probed if one loads", spec->text);
    else if (!set->files.count)
        error = log_error(ESRCH, "%s was never probed: no process was seen; check the target",
                          spec->text);
    else
        error = log_error(ENOENT,
                          "cannot find %s: no file of the target has such a name; give "
                          "the library's path as the command",
                          spec->text);
    ARRAY_FREE(&files);
    return error;
}

static int check_value(const struct sought_value *value, const char *flag)
{
    return value->is_found || !value->problem ? 0
                                              : log_error(ENOENT, "%s: %s", flag, value->problem);
}

int breakpoint_set_check(struct breakpoint_set *set, bool can_wait)
{
    int error = 0;

    ARRAY_FOREACH (sought, &set->specs)
        if (!error && !sought->is_found)
            error = check_spec(set, &sought->spec, can_wait);
    ARRAY_FOREACH (value, &set->printed)
        error = error ?: check_value(value, "--print");
    error = error ?: check_value(&set->tested, "--if");
    if (!error && set->untestable)
        log_warning("--if cannot be tested at %zu of the places, so their hits are left out: %s",
                    set->untestable, set->tested.problem);
    return error;
}

static void breakpoint_free(struct breakpoint *breakpoint)
{
    ARRAY_FOREACH (value, &breakpoint->values)
        debug_value_free(value);
    ARRAY_FREE(&breakpoint->values);
    spec_match_free(&breakpoint->match);
    free(breakpoint->module);
    free(breakpoint);
}

void breakpoint_set_free(struct breakpoint_set *set)
{
    ARRAY_FOREACH (breakpoint, &set->all)
        breakpoint_free(*breakpoint);
    ARRAY_FOREACH (file, &set->files) {
        function_list_free(&(*file)->functions);
        free((char *)(*file)->search.root);
        free(*file);
    }
    ARRAY_FOREACH (sought, &set->specs)
        spec_free(&sought->spec);
    ARRAY_FOREACH (value, &set->printed) {
        free(value->name);
        free(value->problem);
    }
    ARRAY_FREE(&set->all);
    ARRAY_FREE(&set->files);
    ARRAY_FREE(&set->specs);
    ARRAY_FREE(&set->printed);
    free(set->tested.problem);
    condition_free(&set->condition);
    if (set->prototypes)
        prototypes_free(set->prototypes);
}
