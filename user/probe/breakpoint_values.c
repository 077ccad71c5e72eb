#include "probe/breakpoint_values.h"

#include "arch/operands.h"
#include "base/log.h"
#include "decode/library/lens.h"
#include "elf/debug_types.h"
#include "elf/debug_variables.h"
#include "os/isolate.h"

/* A value that is known only by where it is. */
static struct debug_value untyped(const char *name, struct value_location location)
{
    return (struct debug_value){
        alloc_string(name),
        alloc_string(""),
        {DEBUG_INTEGER, location.size, location.flags & VALUE_SIGNED},
        location.base == VALUE_NOWHERE ? DEBUG_TOO_COMPLEX : DEBUG_PRESENT,
        location,
    };
}

static void add_argument(struct breakpoint *breakpoint, struct debug_value value)
{
    if (breakpoint->argument_count == MAX_SHOWN_ARGUMENTS) {
        breakpoint->has_more_arguments = true;
        debug_value_free(&value);
        return;
    }
    ARRAY_PUSH(&breakpoint->values, value);
    breakpoint->argument_count++;
}

/* A note gives only sizes, so whatever could be a pointer is tried as one to text. */
static void add_operands(struct breakpoint *breakpoint)
{
    AUTO_FREE char *copy = alloc_string(breakpoint->match.operands);
    char *rest;

    for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        struct debug_value value = untyped("", operand_parse(word));

        if (value.location.size == sizeof(uint64_t))
            value.location.flags |= VALUE_STRING;
        add_argument(breakpoint, value);
    }
}

/* The C library's own prototypes know flags and formats, which its DWARF does not. */
static bool has_builtin_prototype(const struct breakpoint_set *set,
                                  const struct searched_file *file,
                                  const struct breakpoint *breakpoint)
{
    return !file->is_program && breakpoint->prototype != set->prototypes->unknown;
}

static void add_parameters(struct breakpoint_set *set, const struct searched_file *file,
                           struct breakpoint *const *breakpoints, size_t count)
{
    AUTO_FREE struct debug_function_query *queries = alloc_zeroed(count, sizeof(*queries));
    AUTO_FREE struct debug_prototype *found = alloc_zeroed(count, sizeof(*found));
    AUTO_FREE struct breakpoint **asking = alloc_zeroed(count, sizeof(struct breakpoint *));
    size_t asked = 0;

    for (struct breakpoint *const *each = breakpoints; each < breakpoints + count; each++) {
        const struct spec_match *match = &(*each)->match;

        if (match->symbol)
            (*each)->prototype = prototypes_find(set->prototypes, match->symbol, NULL);
        if (match->symbol && !match->is_ifunc && !has_builtin_prototype(set, file, *each)) {
            asking[asked] = *each;
            queries[asked++].address = match->address;
        }
    }

    int error = asked ? debug_prototypes(file->binary, &file->search, queries, asked, found) : 0;
    if (error && error != -ENOENT)
        log_warning("cannot read the debug information of %s: %s; arguments are shown as numbers",
                    file->path, isolate_strerror(error));
    for (size_t i = 0; i < asked; i++) {
        if (!error && found[i].is_known) {
            asking[i]->prototype = NULL;
            asking[i]->has_more_arguments = found[i].is_variadic;
            ARRAY_FOREACH (parameter, &found[i].parameters)
                add_argument(asking[i], *parameter);
            found[i].parameters.count = 0;
        }
        debug_prototype_free(&found[i]);
    }
}

static struct debug_value from_prototype(const struct breakpoint_set *set,
                                         const struct prototype *prototype, const char *name)
{
    size_t index = argument_number(name) - 1;
    bool is_declared = prototype != set->prototypes->unknown && index < prototype->count;
    const struct lens *lens = is_declared ? prototype->parameters[index].lens : NULL;
    struct value_location location =
        operand_of_argument(is_declared ? prototype->parameters[index].words[0] : index);

    if (lens && lens->kind != LENS_INTEGER && lens->kind != LENS_POINTER)
        location.base = VALUE_NOWHERE;
    if (lens && lens->kind == LENS_INTEGER)
        location.size = lens->size;
    location.flags = !lens || (lens->kind == LENS_INTEGER && lens->is_signed) ? VALUE_SIGNED : 0;
    return untyped(name, location);
}

static struct debug_value copy_of(const struct debug_value *original, const char *name)
{
    struct debug_value copy = {alloc_string(name), alloc_string(""), original->type,
                               original->absence, original->location};

    copy.type.enumerators = (__typeof__(copy.type.enumerators)){};
    ARRAY_FOREACH (each, &original->type.enumerators)
        ARRAY_PUSH(&copy.type.enumerators, {alloc_string(each->name), each->value});
    if (copy.type.kind == DEBUG_INTEGER)
        copy.location.flags &= ~VALUE_STRING;
    return copy;
}

/* Finds "argN", or a parameter by its name. */
static bool find_argument(const struct breakpoint_set *set, const struct breakpoint *breakpoint,
                          const char *name, struct debug_value *value)
{
    size_t number = argument_number(name);

    for (size_t i = 0; i < breakpoint->argument_count; i++)
        if (strcmp(breakpoint->values.items[i].name, name) == 0)
            number = i + 1;
    if (number && breakpoint->prototype)
        *value = from_prototype(set, breakpoint->prototype, name);
    else if (number && number <= breakpoint->argument_count)
        *value = copy_of(&breakpoint->values.items[number - 1], name);
    else
        return false;
    return true;
}

/* Fills `values` with one for each breakpoint. */
static int find_name(const struct breakpoint_set *set, const struct searched_file *file,
                     struct breakpoint *const *breakpoints, size_t count, const char *name,
                     struct debug_value *values)
{
    AUTO_FREE struct debug_variable_query *queries = alloc_zeroed(count, sizeof(*queries));
    AUTO_FREE struct debug_value *found = alloc_zeroed(count, sizeof(*found));
    size_t asked = 0;

    for (size_t i = 0; i < count; i++) {
        const struct spec_match *match = &breakpoints[i]->match;

        if (find_argument(set, breakpoints[i], name, &values[i]))
            continue;
        if (match->is_ifunc) /* the address is not that of the code that runs */
            values[i] = untyped(name, (struct value_location){});
        else
            queries[asked++] = (struct debug_variable_query){name, match->address,
                                                             match->symbol ? 1 : match->frame};
    }

    int error = asked ? debug_variables(file->binary, &file->search, queries, asked, found) : 0;
    for (size_t i = 0, next = 0; i < count; i++)
        if (!values[i].name)
            values[i] = found[next++];
    return error ? log_error(error, "cannot look for %s in %s: %s; leave it out", name, file->path,
                             isolate_strerror(error))
                 : 0;
}

static void note_problem(struct sought_value *sought, const struct breakpoint *breakpoint,
                         const struct debug_value *value, const char *problem)
{
    bool has_nearest = value->nearest && *value->nearest;

    if (!sought->problem)
        sought->problem =
            alloc_printf("at %s, %s %s; %s%s%s", breakpoint->match.name, value->name, problem,
                         has_nearest ? "did you mean " : "try another name or line",
                         has_nearest ? value->nearest : "", has_nearest ? "?" : "");
}

static void add_printed(struct sought_value *sought, struct breakpoint *breakpoint,
                        struct debug_value value)
{
    if (value.absence == DEBUG_NO_SUCH_NAME || value.absence == DEBUG_NO_SUCH_MEMBER ||
        value.absence == DEBUG_BAD_EXPRESSION || value.absence == DEBUG_AMBIGUOUS ||
        value.absence == DEBUG_NOT_SCALAR)
        note_problem(sought, breakpoint, &value, debug_absence_text(value.absence));
    else
        sought->is_found = true;
    ARRAY_PUSH(&breakpoint->values, value);
}

static bool is_in_argument_register(const struct value_location *location)
{
    if (location->loads || location->scale)
        return false;
    for (unsigned i = 0; location->base == VALUE_REGISTER && i < CALL_REGISTERS; i++)
        if (location->reg == operand_of_argument(i).reg)
            return true;
    return location->base == VALUE_NOWHERE || location->base == VALUE_CONSTANT;
}

/* NULL if there is no obstacle. */
static const char *why_untestable(const struct breakpoint_set *set, const struct debug_value *value)
{
    if (value->absence)
        return debug_absence_text(value->absence);
    if (value->type.kind == DEBUG_FLOAT)
        return "is not a whole number";
    if (set->mode == TIME_CALLS && !is_in_argument_register(&value->location))
        return "is not an argument in a register, which the histogram of a function needs";
    return NULL;
}

static void add_test(struct breakpoint_set *set, struct breakpoint *breakpoint,
                     const struct debug_value *value)
{
    struct breakpoint_plan *plan = &breakpoint->plan;
    const char *obstacle = why_untestable(set, value);

    if (plan->actions == BREAKPOINT_ENDS_SPAN)
        return;
    if (obstacle) {
        note_problem(&set->tested, breakpoint, value, obstacle);
        plan->actions &= BREAKPOINT_ENDS_SPAN;
        set->untestable++;
        return;
    }
    set->tested.is_found = true;
    plan->tested = value->location;
    plan->test = condition_test(&set->condition, value->location.flags & VALUE_SIGNED);
}

static void finish_plan(const struct breakpoint_set *set, struct breakpoint *breakpoint)
{
    struct breakpoint_plan *plan = &breakpoint->plan;

    if (set->mode != SHOW_HITS)
        return;
    if (breakpoint->prototype)
        prototype_plan(breakpoint->prototype, &set->style, &plan->call);
    ARRAY_FOREACH (value, &breakpoint->values) {
        uint32_t size = value->type.kind == DEBUG_CHAR_ARRAY ? value->type.size : 0;

        plan->text_limits[plan->value_count] = LESSER(set->style.string_limit, size ?: UINT16_MAX);
        plan->values[plan->value_count++] = value->location;
    }
}

/* `printed` is NULL for the name that is tested. */
static int add_name(struct breakpoint_set *set, const struct searched_file *file,
                    struct breakpoint *const *breakpoints, size_t count, const char *name,
                    struct sought_value *printed)
{
    AUTO_FREE struct debug_value *values = alloc_zeroed(count, sizeof(*values));
    int error = find_name(set, file, breakpoints, count, name, values);

    for (size_t i = 0; i < count; i++) {
        if (!error && printed) {
            add_printed(printed, breakpoints[i], values[i]);
            continue;
        }
        if (!error)
            add_test(set, breakpoints[i], &values[i]);
        debug_value_free(&values[i]);
    }
    return error;
}

int breakpoint_find_values(struct breakpoint_set *set, const struct searched_file *file,
                           struct breakpoint *const *breakpoints, size_t count)
{
    int error = 0;

    set->prototypes = set->prototypes ?: prototypes_new();
    if (set->mode == SHOW_HITS || set->condition.name)
        add_parameters(set, file, breakpoints, count);
    for (size_t i = 0; i < count; i++)
        if (breakpoints[i]->match.operands)
            add_operands(breakpoints[i]);

    ARRAY_FOREACH (printed, &set->printed)
        error = error ?: add_name(set, file, breakpoints, count, printed->name, printed);
    if (!error && set->condition.name)
        error = add_name(set, file, breakpoints, count, set->condition.name, NULL);
    for (size_t i = 0; i < count; i++)
        finish_plan(set, breakpoints[i]);
    return error;
}

bool breakpoint_reads_only_arguments(const struct breakpoint *breakpoint)
{
    const struct breakpoint_plan *plan = &breakpoint->plan;

    for (size_t i = 0; i < plan->value_count; i++)
        if (!is_in_argument_register(&plan->values[i]))
            return false;
    return is_in_argument_register(&plan->tested);
}
