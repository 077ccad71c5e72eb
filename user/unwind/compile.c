#include "unwind/compile.h"

#include <errno.h>

#include "unwind/cfi.h"

static bool add_entries(const struct binary *binary, struct eh_frame frame,
                        struct table_builder *builder)
{
    bool is_sound = true;

    for (struct frame_entry entry; eh_frame_next(&frame, &entry) && !builder->is_too_large;) {
        uint64_t start, last;

        if (!binary_address_to_offset(binary, entry.start, &start) ||
            !binary_address_to_offset(binary, entry.start + entry.size - 1, &last) ||
            last - start != entry.size - 1)
            continue;
        table_begin_function(builder, start, entry.size);
        is_sound &= cfi_add_rules(&entry, builder);
    }
    return is_sound;
}

int unwind_compile(const struct binary *binary, struct unwind_table *table)
{
    struct table_builder builder = {};
    bool is_sound = binary->header.e_ident[EI_CLASS] != ELFCLASS64 ||
                    add_entries(binary, eh_frame_of(binary), &builder);

    return table_finish(&builder, table) ?: is_sound ? 0 : -EBADMSG;
}
