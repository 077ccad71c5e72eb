#include <linux/mempolicy.h>

#include "cases.h"

static unsigned long nodes[5] = {5, 0, -1UL, 1, 2};

static void policies(void)
{
    static const int modes[] = {0, 1, 2, 3, 4, 5, 6, 7, 0x8002, 0x4000, 0x2009, 0x10001, -1};
    static const long counts[] = {0, 1, 2, 64, 65, 66, 321, -1};

    for (unsigned i = 0; i < sizeof(modes) / sizeof(modes[0]); i++) {
        FAKE(0, set_mempolicy, modes[i], NULL, 0);
        FAKE(0, get_mempolicy, modes + i, NULL, 0, NULL, i);
    }
    for (unsigned i = 0; i < sizeof(counts) / sizeof(counts[0]); i++) {
        FAKE(0, set_mempolicy, HIGH_BITS | MPOL_BIND, AT_EDGE(nodes), counts[i]);
        FAKE(0, get_mempolicy, NULL, AT_EDGE(nodes), counts[i], BAD, 0);
    }
    FAKE(-1, get_mempolicy, modes, nodes, 64, BAD, -1L);
    FAKE(0, mbind, BAD, 4096, MPOL_BIND, nodes, 65, MPOL_MF_STRICT);
    FAKE(0, mbind, NULL, -1L, HIGH_BITS | MPOL_BIND, BAD, 65, -1L);
    FAKE(0, mbind, NULL, 0, 0, NULL, 0, 0x100);
    FAKE(0, set_mempolicy_home_node, BAD, 4096, -1L, -1L);
}

static void migration(void)
{
    void *pages[] = {BAD, NULL, BAD, BAD};
    int targets[] = {0, 1, -1, 2}, status[] = {0, -14, -4000, -5000};

    FAKE(0, migrate_pages, 0, 65, nodes, nodes + 2);
    FAKE(-1, migrate_pages, -1, -1L, NULL, BAD);
    FAKE(0, move_pages, 0, 4, pages, targets, status, MPOL_MF_MOVE);
    FAKE(0, move_pages, 0, 0, pages, NULL, status, 0);
    FAKE(-1, move_pages, -1, 5, AT_EDGE(pages), BAD, status, -1L);
}

void run_cases(void)
{
    policies();
    migration();
}
