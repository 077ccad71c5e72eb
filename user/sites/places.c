#include "sites/places.h"

#include "sites/entry_site.h"
#include "sites/return_site.h"

#define CALLERS_MAX 32

/* What has been planned and learned of one function's exits. */
enum exit_state {
    EXITS_SHARED = 1, /* they have probes, for the sake of a function that jumps here */
    EXITS_OWN = 2,
    EXITS_UNSEEN = 4, /* it may leave by a jump that no probe follows */
    EXITS_BY_TAIL_CALL = 8,
};

struct places {
    const struct binary *binary;
    const struct code_map *code;
    const struct site_request *request;
    struct site_plan *plan;
    bool keeps_results;

    unsigned char *exits;       /* for each of the map's functions */
    struct idmap taken;         /* the instructions that stand for a place */
    struct idmap site_by_entry; /* the index plus one */
    struct idmap picked;        /* the entries that an IFUNC stands for */
};

static void places_free(struct places *places)
{
    free(places->exits);
    idmap_clear(&places->taken, NULL);
    idmap_clear(&places->site_by_entry, NULL);
    idmap_clear(&places->picked, NULL);
}

static void add_site(struct places *places, uint64_t address, bool is_stepped,
                     struct call_site site)
{
    uint64_t offset;

    site.flags |= is_stepped ? SITE_STEPPED : 0;
    if (binary_address_to_offset(places->binary, address, &offset))
        ARRAY_PUSH(&places->plan->sites, {address, offset, site});
}

static bool add_return(struct places *places, const struct code_function *function,
                       uint64_t address, bool is_shared)
{
    struct call_site site = {.flags = SITE_LEAVES | (is_shared ? SITE_SHARED : 0)};
    /* Go has results in more registers than C. */
    struct code_function as_seen = *function;
    struct return_site end;

    as_seen.jumps_anywhere |= places->code->is_go;
    if (!return_site_before(&as_seen, address, places->keeps_results, &end, &site.frame_bytes))
        return false;
    add_site(places, end.address, end.stepped, site);
    return true;
}

/* A function also returns from its cold parts, and from the functions that it jumps to. */
// NOLINTNEXTLINE(misc-no-recursion): TAIL_CALL_DEPTH_MAX bounds it
static unsigned add_exits(struct places *places, const struct code_function *function,
                          bool is_shared, int depth)
{
    if (!function || function->holds_stubs || depth > TAIL_CALL_DEPTH_MAX)
        return EXITS_UNSEEN;

    const struct code_span *span = &function->span;
    unsigned char *state = &places->exits[function - places->code->functions.items];
    if (*state & (is_shared ? EXITS_SHARED | EXITS_OWN : EXITS_OWN))
        return *state;
    *state |=
        (is_shared ? EXITS_SHARED : EXITS_OWN) | (function->jumps_anywhere ? EXITS_UNSEEN : 0);
    for (uint64_t at = span->start; at < span->end; at++) {
        unsigned marks = code_marks(span, at);
        struct instruction jump;

        if ((marks & MARK_RETURN) && !add_return(places, function, at, is_shared))
            *state |= EXITS_UNSEEN;
        if (!(marks & MARK_OUTWARD) || !code_decode(span, at, &jump) ||
            (jump.flow != FLOW_JUMP && jump.flow != FLOW_BRANCH))
            continue;

        const struct code_function *next =
            jump.operand == OPERAND_ADDRESS ? code_map_trusted(places->code, jump.target) : NULL;
        bool is_called = next && function_is_called(places->code, next->span.start);
        *state |= add_exits(places, next, is_shared || is_called, depth + 1) & EXITS_UNSEEN;
        *state |= next && (is_called || jump.flow == FLOW_JUMP) ? EXITS_BY_TAIL_CALL : 0;
    }
    return *state;
}

struct callers {
    struct return_site ends[CALLERS_MAX];
    uint64_t return_addresses[CALLERS_MAX];
    size_t count;
    bool are_cheap;
};

/* Fails unless plain calls are the only way in. One that is missed would only go untimed. */
static bool find_callers(const struct places *places, const struct code_function *function,
                         uint64_t entry, struct callers *callers)
{
    const struct code_transfer *calls = code_map_transfers(places->code, entry, &callers->count);

    /* Go's tables of methods hold offsets, which do not look like pointers. */
    if (places->code->is_go || !callers->count || callers->count > CALLERS_MAX ||
        entry != function->span.start ||
        (code_marks(&function->span, entry) & (MARK_ADDRESSED | MARK_POINTED)))
        return false;
    callers->are_cheap = true;
    for (size_t i = 0; i < callers->count; i++) {
        const struct code_function *caller = code_map_trusted(places->code, calls[i].from);
        struct return_site *end = &callers->ends[i];
        struct instruction call;

        if (!caller || !code_decode(&caller->span, calls[i].from, &call) || call.flow != FLOW_CALL)
            return false;
        callers->return_addresses[i] = call.address + call.length;
        if (!return_site_find(caller, callers->return_addresses[i], places->keeps_results, end))
            return false;
        callers->are_cheap &= !end->stepped && !end->shared;
    }
    return true;
}

static void add_ends(struct places *places, const struct callers *callers)
{
    for (size_t i = 0; i < callers->count; i++) {
        const struct return_site *end = &callers->ends[i];

        add_site(places, end->address, end->stepped,
                 (struct call_site){.return_distance = end->address - callers->return_addresses[i],
                                    .flags = SITE_ENDS_CALL | (end->shared ? SITE_SHARED : 0)});
    }
}

static bool jumps_out(const struct code_function *function)
{
    const struct code_span *span = &function->span;
    struct instruction next;

    for (uint64_t at = span->start; at < span->end; at++)
        if ((code_marks(span, at) & MARK_OUTWARD) && code_decode(span, at, &next) &&
            (next.flow == FLOW_JUMP || next.flow == FLOW_BRANCH))
            return true;
    return function->jumps_anywhere;
}

/* Returns the flags for its entry. */
static unsigned add_returns(struct places *places, const struct code_function *function,
                            uint64_t entry)
{
    struct callers callers;
    bool are_known = find_callers(places, function, entry, &callers);

    if (are_known && callers.are_cheap) {
        add_ends(places, &callers);
        return SITE_ENTRY_TIMED | (jumps_out(function) ? SITE_HANDS_OVER : 0);
    }

    unsigned exits = add_exits(places, function, false, 0);
    if (!(exits & EXITS_UNSEEN))
        return SITE_ENTRY_TIMED | (exits & EXITS_BY_TAIL_CALL ? SITE_HANDS_OVER : 0);
    if (are_known && !function->jumps_anywhere)
        add_ends(places, &callers);
    return SITE_ENTRY_TIMED;
}

static bool is_timed(const struct places *places, const struct wanted_place *place)
{
    return place->wants_return && !places->plan->is_sparse;
}

static bool add_entry(struct places *places, const struct wanted_place *place, uint64_t entry)
{
    struct call_site site = {.place = place - places->request->places.items, .flags = SITE_ENTERS};
    uintptr_t twin = (uintptr_t)idmap_get(&places->site_by_entry, entry);
    struct entry_site found;

    if (!entry_site_find(places->code, entry, place->kind == PLACE_ARGUMENTS, &places->taken,
                         &found))
        return false;
    if (is_timed(places, place))
        site.flags |= add_returns(places, code_map_function(places->code, entry), entry);
    if (found.unless_taken) {
        site.flags |= SITE_UNLESS_TAKEN;
        site.condition = found.instruction.condition;
    }
    /* Two places in one function see one call, and the second must not end the first. */
    if (twin) {
        site.flags |= SITE_HANDS_OVER;
        places->plan->sites.items[twin - 1].site.flags |= SITE_HANDS_OVER;
    }
    site.frame_bytes = found.frame_bytes;
    add_site(places, found.instruction.address, found.instruction.probing == PROBING_STEPPED, site);
    idmap_put(&places->taken, found.instruction.address, places);
    idmap_put(&places->site_by_entry, entry, (void *)places->plan->sites.count);
    return true;
}

static bool add_instruction(struct places *places, const struct wanted_place *place)
{
    const struct code_function *function = code_map_trusted(places->code, place->address);
    struct call_site site = {.place = place - places->request->places.items, .flags = SITE_REACHES};
    struct instruction instruction;

    if (!function || !code_decode(&function->span, place->address, &instruction) ||
        instruction.probing == PROBING_UNSAFE || idmap_get(&places->taken, place->address))
        return false;
    if (is_timed(places, place)) {
        site.flags |= SITE_ENTRY_TIMED;
        add_exits(places, function, false, 0);
    }
    add_site(places, place->address, instruction.probing == PROBING_STEPPED, site);
    idmap_put(&places->taken, place->address, places);
    return true;
}

/* A resolver picks among the functions whose addresses it takes, unless it asks the loader. */
static bool add_implementations(struct places *places, const struct wanted_place *place)
{
    const struct code_function *resolver = code_map_trusted(places->code, place->address);
    bool has_any = false, has_all = true;
    struct instruction next;

    for (uint64_t at = place->address; resolver && code_decode(&resolver->span, at, &next);
         at += next.length) {
        if (next.flow == FLOW_CALL && next.operand != OPERAND_ADDRESS)
            has_all = false;
        if (next.flow != FLOW_NEXT || next.operand != OPERAND_ADDRESS ||
            !code_map_function(places->code, next.target))
            continue;

        const void *owner = idmap_get(&places->picked, next.target);
        if (!owner && add_entry(places, place, next.target))
            idmap_put(&places->picked, next.target, (void *)place);
        else if (owner != place)
            has_all = false;
        has_any = true;
    }
    return has_any && has_all;
}

/* The places with the least choice go first. */
enum turn {
    TURN_INSTRUCTIONS,
    TURN_IFUNCS,
    TURN_ENTRIES,
    TURNS,
};

static enum turn turn_of(const struct wanted_place *place)
{
    return place->kind == PLACE_INSTRUCTION ? TURN_INSTRUCTIONS
           : place->is_ifunc                ? TURN_IFUNCS
                                            : TURN_ENTRIES;
}

static bool add_place(struct places *places, const struct wanted_place *place)
{
    switch (turn_of(place)) {
    case TURN_INSTRUCTIONS:
        return add_instruction(places, place);
    case TURN_IFUNCS:
        return add_implementations(places, place);
    default:
        /* Its calls count once, under the name by which they are made. */
        return idmap_get(&places->picked, place->address) ||
               add_entry(places, place, place->address);
    }
}

static void plan_place(struct places *places, const struct wanted_place *place)
{
    struct site_plan *plan = places->plan;
    size_t first = plan->sites.count;

    if (!add_place(places, place))
        ARRAY_PUSH(&plan->unseen, place->name);
    for (size_t i = first; i < plan->sites.count; i++)
        plan->sites.items[i].place_name = place->name;
}

void places_plan(const struct binary *binary, const struct code_map *code,
                 const struct site_request *request, struct site_plan *plan)
{
    CLEANUP(places_free)
    struct places places = {binary,
                            code,
                            request,
                            plan,
                            request->wants_results,
                            alloc_zeroed(code->functions.count + 1, 1)};

    ARRAY_FOREACH (place, &request->places)
        places.keeps_results |= place->kind != PLACE_ENTRY;
    for (enum turn turn = 0; turn < TURNS; turn++)
        ARRAY_FOREACH (place, &request->places)
            if (turn_of(place) == turn)
                plan_place(&places, place);
}
