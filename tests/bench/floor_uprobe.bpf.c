/* The least that a uprobe can do: one counter. sonde is measured against it, so it never grows. */
#include "lib/license.h"

__u64 hits;

SEC("uprobe")
int count_hit(void *context)
{
    hits++;
    return 0;
}
