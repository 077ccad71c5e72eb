#include "export/profile_html_counters.h"

#include <inttypes.h>
#include <math.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "emit/json.h"
#include "export/profile_html_data.h"
#include "profile/counter_records.h"
#include "view/counter_figures.h"

/* Windows are merged down to about this many, which is a pixel or two for each. */
#define MOST_POINTS 720
#define MOST_LINES 4
#define SLIVER_NS (100 * NS_PER_MS)

struct plot {
    const char *title, *unit;
    enum counter_group_id group;
    struct {
        const char *label, *key;
    } lines[MOST_LINES];
};

static const struct plot plots[] = {
    {"Host CPU",
     "%",
     GROUP_CPU,
     {{"user", "user_percent"},
      {"system", "system_percent"},
      {"iowait", "iowait_percent"},
      {"steal", "steal_percent"}}},
    {"Run queue", "", GROUP_TASKS, {{"runnable", "runnable"}, {"blocked", "blocked"}}},
    {"Memory",
     "KiB",
     GROUP_MEMORY,
     {{"used", "used_kib"}, {"available", "available_kib"}, {"swap", "swap_used_kib"}}},
    {"Busiest disk",
     "KiB/s",
     GROUP_DISK,
     {{"read", "read_kib_per_s"}, {"written", "written_kib_per_s"}}},
    {"Busiest interface",
     "KiB/s",
     GROUP_NETWORK,
     {{"in", "in_kib_per_s"}, {"out", "out_kib_per_s"}}},
    {"Pressure",
     "%",
     GROUP_PRESSURE,
     {{"CPU", "cpu_some_percent"}, {"I/O", "io_some_percent"}, {"memory", "memory_some_percent"}}},
};

static counter_sum traffic_of(const struct counter_row *row)
{
    bool is_disk = row->scope == SCOPE_DISK;

    return counter_row_get(row, is_disk ? DISK_READ_SECTORS : INTERFACE_BYTES_IN).sum +
           counter_row_get(row, is_disk ? DISK_WRITTEN_SECTORS : INTERFACE_BYTES_OUT).sum;
}

/* A sum would count a byte once for each layer of volumes or bridges that it crosses. */
static const char *busiest_device(const struct counter_set *total, enum counter_scope scope)
{
    const struct counter_row *busiest = NULL;

    ARRAY_FOREACH (row, &total->rows) {
        if (row->scope == scope && (!busiest || traffic_of(row) > traffic_of(busiest)))
            busiest = row;
    }
    return busiest ? busiest->name : "";
}

static void add_plots(struct strbuf *out, const char *const *devices)
{
    strbuf_add_string(out, "{\"plots\":[");
    for (size_t i = 0; i < COUNT_OF(plots); i++) {
        strbuf_printf(out, "%s{\"title\":\"%s\",\"unit\":\"%s\",\"device\":", i ? "," : "",
                      plots[i].title, plots[i].unit);
        page_add_text(out, devices[i]);
        strbuf_add_string(out, ",\"labels\":[");
        for (size_t line = 0; line < MOST_LINES && plots[i].lines[line].key; line++)
            strbuf_printf(out, "%s\"%s\"", line ? "," : "", plots[i].lines[line].label);
        strbuf_add_string(out, "]}");
    }
    strbuf_add_char(out, ']');
}

/* Its start, its end, and then a list of values for each plot. Empties the set. */
static void add_point(struct strbuf *out, struct counter_set *set, const char *const *devices,
                      uint64_t origin)
{
    strbuf_printf(out, "[%" PRId64 ",%" PRId64, (int64_t)(set->start - origin),
                  (int64_t)(set->end - origin));
    for (size_t i = 0; i < COUNT_OF(plots); i++) {
        const struct plot *plot = &plots[i];
        const struct counter_row *row =
            counter_set_row(set, counter_groups[plot->group].scope, devices[i]);

        for (size_t line = 0; line < MOST_LINES && plot->lines[line].key; line++) {
            double value = counter_figure_value(
                counter_figure_named(plot->group, plot->lines[line].key), set, row);

            strbuf_add_string(out, line ? "," : ",[");
            if (isfinite(value))
                strbuf_printf(out, "%.5g", value);
            else
                strbuf_add_string(out, "null");
        }
        strbuf_add_char(out, ']');
    }
    strbuf_add_char(out, ']');
    counter_set_free(set);
}

/* The sliver with which a run ends joins too, since its few events would make a spike. */
static bool joins(const struct counter_set *point, const struct counter_set *next, uint64_t step)
{
    uint64_t length = point->end - point->start;

    if (counters_have_gap(point->end, next->start) || counters_have_gap(next->start, point->end))
        return false;
    return length < step || next->end - next->start < LESSER(step, SLIVER_NS);
}

void page_add_counters(struct strbuf *out, const struct strbuf *records, uint64_t origin)
{
    CLEANUP(counter_set_free) struct counter_set total = {};
    CLEANUP(counter_set_free) struct counter_set point = {};
    const char *devices[COUNT_OF(plots)];

    if (!records->length)
        return;
    for (size_t at = 0; at < records->length;) {
        CLEANUP(counter_set_free) struct counter_set set = {};

        counters_next(records, &at, &set);
        counter_set_add(&total, &set);
    }
    for (size_t i = 0; i < COUNT_OF(plots); i++)
        devices[i] = busiest_device(&total, counter_groups[plots[i].group].scope);
    json_key(out, "counters");
    add_plots(out, devices);
    strbuf_add_string(out, ",\"points\":[");
    for (size_t at = 0; at < records->length;) {
        CLEANUP(counter_set_free) struct counter_set set = {};

        counters_next(records, &at, &set);
        if (point.end && !joins(&point, &set, (total.end - total.start) / MOST_POINTS)) {
            add_point(out, &point, devices, origin);
            strbuf_add_char(out, ',');
        }
        counter_set_add(&point, &set);
    }
    add_point(out, &point, devices, origin);
    strbuf_add_string(out, "]}");
}
