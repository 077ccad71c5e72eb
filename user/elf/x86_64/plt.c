#include "elf/plt.h"

#include "elf/imports.h"
#include "elf/section.h"
#include "elf/symbols.h"

#define STUB_SIZE 16
#define SHORT_STUB_SIZE 8
/* Many stubs can share one long name. */
#define MAX_NAME_BYTES (64U << 20)

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define MOVE_TO_R11D "\x41\xbb"
#define BND_PREFIX "\xf2"
#define JUMP_THROUGH_SLOT "\xff\x25"

static bool skip(struct cursor *code, const char *bytes)
{
    size_t size = strlen(bytes);

    return code->left >= size && memcmp(code->at, bytes, size) == 0 && cursor_take(code, size);
}

/* The address of the slot, or 0 if this is no stub. */
static uint64_t slot_of(struct cursor stub, uint64_t end)
{
    skip(&stub, ENDBR64);
    if (skip(&stub, MOVE_TO_R11D))
        cursor_u32(&stub);
    skip(&stub, BND_PREFIX);
    if (!skip(&stub, JUMP_THROUGH_SLOT))
        return 0;

    int64_t distance = cursor_signed(&stub, 4);
    return stub.failed ? 0 : end - stub.left + distance;
}

static void add_section(const struct binary *binary, const char *section,
                        const struct imports *imports, struct symbol_table *table)
{
    CLEANUP(strbuf_free) struct strbuf name = {};
    size_t limit = table->names.length + MAX_NAME_BYTES;
    GElf_Shdr header;

    if (!section_find(binary, section, &header) || header.sh_size / STUB_SIZE > IMPORTS_MAX)
        return;

    struct cursor code = binary_bytes_at(binary, header.sh_addr, header.sh_size);
    size_t size = header.sh_entsize == SHORT_STUB_SIZE ? SHORT_STUB_SIZE : STUB_SIZE;
    for (uint64_t at = header.sh_addr; code.left >= size && table->names.length < limit;
         at += size) {
        const struct import *import =
            imports_at(imports, slot_of(cursor_slice(&code, size), at + size));

        if (!import) {
            symbol_table_add_unnamed(table, at, size);
            continue;
        }
        name.length = 0;
        strbuf_add(&name, import->name,
                   strnlen(import->name, SYMBOL_NAME_MAX - strlen(PLT_SUFFIX)));
        strbuf_add_string(&name, PLT_SUFFIX);
        symbol_table_add(table, at, size, name.data, name.length, 0);
    }
}

void plt_add_names(const struct binary *binary, struct symbol_table *table)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
    CLEANUP(imports_free) struct imports imports = {};

    /* The stubs of a static binary import nothing, and may be of either size. */
    if (binary->header.e_machine != EM_X86_64 || binary->header.e_ident[EI_CLASS] != ELFCLASS64 ||
        imports_read(binary, &imports) < 0 || !imports.by_slot.count)
        return;
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        add_section(binary, sections[i], &imports, table);
}
