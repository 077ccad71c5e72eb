#include "base/nearest.h"

#include <ctype.h>
#include <stdbool.h>

#define MAX_EDITS 2

static bool same_letter(char a, char b)
{
    return a && tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Whether that many insertions, deletions, replacements or swaps turn one into the other. */
static bool is_within(const char *a, const char *b, unsigned edits)
{
    for (; same_letter(*a, *b); a++)
        b++;
    if (!*a && !*b)
        return true;
    if (!edits--)
        return false;
    return (*a && is_within(a + 1, b, edits)) || (*b && is_within(a, b + 1, edits)) ||
           (*a && *b &&
            (is_within(a + 1, b + 1, edits) ||
             (same_letter(a[0], b[1]) && same_letter(a[1], b[0]) &&
              is_within(a + 2, b + 2, edits))));
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    for (unsigned edits = 0; nearest->best ? edits < nearest->distance : edits <= MAX_EDITS;
         edits++) {
        if (is_within(nearest->wanted, name, edits)) {
            nearest->best = name;
            nearest->distance = edits;
        }
    }
}
