/* Draws a flame tree as one SVG file, which needs its script only to zoom and search. */
#pragma once

#include "os/output.h"
#include "view/flame_tree.h"

#define FLAME_MERGED_COLOUR 0xb8b8b8

struct flame_key {
    uint32_t colour;
    const char *meaning;
};

/* No text is escaped yet. */
struct flame_picture {
    const struct flame_tree *tree;
    const char *title;
    const char *notes;              /* lines, each with its newline */
    const struct flame_key *legend; /* ends with an empty one */
    bool has_two_sides;

    /* Appends what a box measures, and what follows its name on it. Returns 0xRRGGBB. */
    uint32_t (*describe)(const struct flame_box *box, struct strbuf *details, struct strbuf *badge,
                         const void *context);
    const void *context;
};

/* Logs, as output_write() does. */
int flame_svg_write(const struct flame_picture *picture, struct output *output);
