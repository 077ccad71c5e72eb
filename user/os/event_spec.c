#include "os/event_spec.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/nearest.h"
#include "os/event_names.h"
#include "os/tracefs.h"

#define MAX_SUGGESTIONS 4
#define MAX_RAW_DIGITS 16
/* All of perf's, so that one which we lack is not taken for the name of a tracepoint. */
#define MODIFIER_LETTERS "ukhIGHpPSDWebR"

struct lookup {
    const char *wanted;
    struct perf_event_attr *attributes;
    bool is_found;
};

struct suggestions {
    const char *wanted;
    struct strbuf names;
    unsigned count, distance;
};

static void match_name(const struct named_event *event, void *context)
{
    struct lookup *lookup = context;

    if (strcasecmp(event->name, lookup->wanted) != 0)
        return;
    lookup->attributes->type = event->type;
    lookup->attributes->config = event->config;
    lookup->is_found = true;
}

static bool find_generic(const char *name, struct perf_event_attr *attributes)
{
    struct lookup lookup = {name, attributes};

    event_names_visit(match_name, &lookup);
    return lookup.is_found;
}

static bool parse_raw(const char *name, struct perf_event_attr *attributes)
{
    if (*name++ != 'r')
        return false;
    if (strncmp(name, "0x", 2) == 0)
        name += 2;

    size_t digits = strspn(name, "0123456789abcdefABCDEF");
    if (!digits || digits > MAX_RAW_DIGITS || name[digits])
        return false;
    attributes->type = PERF_TYPE_RAW;
    attributes->config = strtoull(name, NULL, 16);
    return true;
}

/* Keeps the names at the least distance. A tracepoint is also near to its name alone. */
static void suggest(const char *name, void *context)
{
    struct suggestions *suggestions = context;
    struct nearest nearest = {suggestions->wanted};
    const char *colon = strchr(name, ':');

    nearest_offer(&nearest, name);
    if (colon)
        nearest_offer(&nearest, colon + 1);
    if (!nearest.best || (suggestions->count && nearest.distance > suggestions->distance))
        return;
    if (nearest.distance < suggestions->distance)
        suggestions->count = suggestions->names.length = 0;
    suggestions->distance = nearest.distance;
    if (suggestions->count++ < MAX_SUGGESTIONS)
        strbuf_printf(&suggestions->names, "%s%s", suggestions->count > 1 ? " or " : "", name);
}

static void suggest_generic(const struct named_event *event, void *context)
{
    suggest(event->name, context);
}

static int reject(struct strbuf *why, const char *reason)
{
    strbuf_add_string(why, reason);
    return -EINVAL;
}

static int reject_unknown(const char *name, int tracepoints, struct strbuf *why)
{
    struct suggestions suggestions = {name};

    event_names_visit(suggest_generic, &suggestions);
    if (tracepoints >= 0)
        tracefs_visit(tracepoints, suggest, &suggestions);
    if (suggestions.count)
        strbuf_printf(why, "no such event; did you mean %s?", strbuf_string(&suggestions.names));
    else
        strbuf_add_string(why, "no such event; give a name such as cycles or page-faults, a "
                               "tracepoint such as sched:sched_switch, or a code such as r01c2");
    strbuf_free(&suggestions.names);
    return -EINVAL;
}

static int find_event(const char *name, struct perf_event_attr *attributes, struct strbuf *why)
{
    if (find_generic(name, attributes) || parse_raw(name, attributes))
        return 0;

    AUTO_CLOSE int tracepoints = tracefs_open_events();
    if (!strchr(name, ':'))
        return reject_unknown(name, tracepoints, why);

    uint64_t id = 0;
    int error = tracepoints < 0 ? tracepoints : tracefs_find(tracepoints, name, &id);
    if (error == -ENOENT && tracepoints >= 0)
        return reject_unknown(name, tracepoints, why);
    if (error)
        strbuf_printf(why,
                      "cannot read the kernel's tracepoints: %s; run as root, on a kernel "
                      "with tracefs",
                      strerror(-error));
    attributes->type = PERF_TYPE_TRACEPOINT;
    attributes->config = id;
    return error;
}

static void keep_modes(struct perf_event_attr *attributes, const char *modes)
{
    attributes->exclude_user = !strchr(modes, 'u');
    attributes->exclude_kernel = !strchr(modes, 'k');
    attributes->exclude_hv = true;
}

/* Takes the modifiers off the name, and returns them. */
static const char *cut_modifiers(char *name)
{
    char *colon = strrchr(name, ':');

    if (!colon || colon[1 + strspn(colon + 1, MODIFIER_LETTERS)])
        return "";
    *colon = '\0';
    return colon + 1;
}

int event_spec_parse(const char *text, struct event_spec *event, struct strbuf *why)
{
    *event = (struct event_spec){};
    if (strlen(text) + strlen(":u") >= sizeof(event->name))
        return reject(why, "no event has so long a name; give one event");
    if (strchr(text, '/'))
        return reject(why, "PMU terms are not supported; give the event's code, such as r01c2");
    if (strpbrk(text, ",{}*?"))
        return reject(why, "lists, groups and patterns are not supported; give one event");

    AUTO_FREE char *name = alloc_string(text);
    const char *modifiers = cut_modifiers(name);
    if (modifiers[strspn(modifiers, "uk")])
        return reject(why, "only the modifiers :u and :k are supported; leave out the others");
    if (*modifiers)
        keep_modes(&event->attributes, modifiers);
    snprintf(event->name, sizeof(event->name), "%s", text);
    return find_event(name, &event->attributes, why);
}

void event_spec_restrict(struct event_spec *event, char mode)
{
    const char modes[] = {mode, '\0'};

    cut_modifiers(event->name);

    size_t length = strlen(event->name);
    snprintf(event->name + length, sizeof(event->name) - length, ":%s", modes);
    keep_modes(&event->attributes, modes);
}

static bool is(const struct event_spec *event, uint32_t type, uint64_t config)
{
    return event->attributes.type == type && event->attributes.config == config;
}

bool event_is_clock(const struct event_spec *event)
{
    return is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK) ||
           is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
}

bool event_is_cpu_time(const struct event_spec *event)
{
    return event_is_clock(event) || is(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES) ||
           is(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES);
}

bool event_needs_pmu(const struct event_spec *event)
{
    return event->attributes.type != PERF_TYPE_SOFTWARE && !event_is_tracepoint(event);
}

const char *event_explain(const struct event_spec *event, int error)
{
    if (error == -EACCES || error == -EPERM)
        return "permission is denied; run as root on the host, and check "
               "kernel.perf_event_paranoid";
    if (error != -ENOENT && error != -EOPNOTSUPP && error != -EINVAL && error != -ENODEV)
        return NULL;
    if (!event_needs_pmu(event))
        return "this kernel does not offer it; choose another event";
    return "this machine has no hardware PMU, as in most virtual machines, or its PMU lacks this "
           "event; `sonde doctor` says which, and cpu-clock needs none";
}
