/* Finds the name that a mistyped one most likely meant. */
#pragma once

struct nearest {
    const char *wanted;
    const char *best; /* NULL until a name within two edits is offered */
    unsigned distance;
};

void nearest_offer(struct nearest *nearest, const char *name);
