#include "os/cpu_list.h"

#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/parse.h"

bool cpu_list_parse(const char *text, unsigned count, cpu_set_t *cpus)
{
    AUTO_FREE char *copy = alloc_string(text);
    uint64_t highest = LESSER(count, CPU_SETSIZE) - 1;

    for (char *rest = copy, *range; (range = strsep(&rest, ","));) {
        const char *from = strsep(&range, "-");
        uint64_t first, last;

        from += strspn(from, " ");
        if (!parse_number(from, 0, highest, &first) ||
            !parse_number(range ?: from, first, highest, &last))
            return false;
        for (uint64_t cpu = first; cpu <= last; cpu++)
            CPU_SET(cpu, cpus);
    }
    return true;
}
