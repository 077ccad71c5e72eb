/* Compiles one binary's unwind table, as the sampler does, and prints its size in bytes. */
#include "unwind/compile.h"

int main(int argc, char **argv)
{
    CLEANUP(binary_free_p) struct binary *binary = NULL;
    CLEANUP(unwind_table_free) struct unwind_table table = {};

    if (argc != 2 || binary_open(argv[1], &binary) < 0 ||
        unwind_compile(binary, &(struct debug_search){}, &table) < 0)
        return 1;
    printf("%zu\n", table.count * sizeof(*table.cells));
    return !table.count;
}
