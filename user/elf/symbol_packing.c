#include "elf/symbol_packing.h"

#include <errno.h>

void symbol_table_pack(const struct symbol_table *table, struct strbuf *bytes)
{
    uint64_t sizes[] = {table->symbols.count * sizeof(struct symbol), table->names.length};

    strbuf_add(bytes, sizes, sizeof(sizes));
    strbuf_add(bytes, table->symbols.items, sizes[0]);
    strbuf_add(bytes, table->names.data, sizes[1]);
}

int symbol_table_unpack(struct cursor *bytes, struct symbol_table *table)
{
    uint64_t size = cursor_u64(bytes), length = cursor_u64(bytes);
    const void *symbols = cursor_take(bytes, size);
    const char *names = cursor_take(bytes, length);

    if (!bytes->failed && !size)
        return 0;
    if (bytes->failed || size % sizeof(struct symbol) || !length || names[length - 1])
        return -EBADMSG;

    table->symbols.items = alloc_copy(symbols, size);
    table->symbols.count = table->symbols.capacity = size / sizeof(struct symbol);
    table->names = (struct strbuf){alloc_copy(names, length), length, length};
    ARRAY_FOREACH (symbol, &table->symbols) {
        if (symbol->name >= length) {
            symbol_table_free(table);
            return -EBADMSG;
        }
    }
    return 0;
}
