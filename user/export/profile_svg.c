/* A profile's flame graph. The hue tells the kind of frame, and the name picks a shade of it. */
#include "base/cleanup.h"
#include "export/flame_svg.h"
#include "export/profile_format.h"
#include "view/profile_header.h"

#define SHADES 24

enum paint {
    PAINT_NATIVE,
    PAINT_INLINED,
    PAINT_KERNEL,
    PAINT_JIT,
    PAINT_BLOCKED,
    PAINT_INCOMPLETE,
    PAINT_THREAD,
};

static const struct flame_key legend[] = {
    [PAINT_NATIVE] = {0xfdb56b, "native"},
    [PAINT_INLINED] = {0xf7e68c, "inlined"},
    [PAINT_KERNEL] = {0x7fdccf, "kernel"},
    [PAINT_JIT] = {0xa9dd7a, "JIT"},
    [PAINT_BLOCKED] = {0x9cbcf7, "not running"},
    [PAINT_INCOMPLETE] = {0xf58a8a, "incomplete stacks"},
    [PAINT_THREAD] = {0xe4dfd6, "thread or label"},
    {FLAME_MERGED_COLOUR, "not drawn"},
    {},
};

static enum paint paint_of(const struct flame_box *box)
{
    if (box->role == FLAME_INCOMPLETE)
        return PAINT_INCOMPLETE;
    if (!box->function)
        return PAINT_THREAD;

    enum frame_kind kind = box->function->module.kind;
    if (kind == FRAME_LABEL)
        return box->blocked > 0 ? PAINT_BLOCKED : PAINT_THREAD;
    if (kind == FRAME_KERNEL)
        return PAINT_KERNEL;
    if (kind == FRAME_JIT)
        return PAINT_JIT;
    return box->function->is_inlined ? PAINT_INLINED : PAINT_NATIVE;
}

static uint32_t shade(uint32_t colour, const char *name)
{
    uint32_t hash = 0;

    for (size_t i = 0; name[i] && i < 64; i++)
        hash = hash * 31 + (unsigned char)name[i];
    return colour - hash % SHADES * 0x010101;
}

static uint32_t describe(const struct flame_box *box, struct strbuf *details, struct strbuf *badge,
                         const void *context)
{
    const struct profile_totals *totals = context;
    uint32_t colour = legend[paint_of(box)].colour;

    profile_format_value(totals, box->width < 0x1p64 ? (uint64_t)box->width : UINT64_MAX, details);
    strbuf_printf(details, ", %.2f%%", percent_of(box->width, (double)profile_total_value(totals)));
    if (box->blocked > 0)
        strbuf_printf(details, ", not running for %.0f%% of that",
                      percent_of(box->blocked, box->width));
    return box->function ? shade(colour, box->name) : colour;
}

int profile_write_svg(const struct profile *profile, const struct profile_layout *layout,
                      struct output *output)
{
    const struct profile_totals *totals = &profile->totals;
    struct flame_source source = {
        .sides = {{profile, .measure = {totals->unit == UNIT_SAMPLES, 1}}},
        .functions = profile->functions.items,
        .function_count = profile->functions.count,
        .by_thread = !totals->unknown.comms,
    };
    CLEANUP(flame_tree_free) struct flame_tree tree = {};
    CLEANUP(profile_header_free) struct profile_header header = {};
    CLEANUP(strbuf_free) struct strbuf notes = {};
    AUTO_FREE char *title = alloc_printf("Flame graph of %s", totals->event);

    flame_tree_build(&tree, &source);
    profile_header_build(&header, profile);
    ARRAY_FOREACH (line, &header.lines)
        strbuf_printf(&notes, "%s\n", line->text);

    struct flame_picture picture = {
        &tree, title, strbuf_string(&notes), legend, .describe = describe, .context = totals};
    return flame_svg_write(&picture, output);
}
