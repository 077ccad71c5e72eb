#include "elf/usdt.h"

#include <errno.h>

#include "elf/section.h"

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3

static struct cursor take_padded(struct cursor *notes, uint32_t size)
{
    struct cursor field = cursor_slice(notes, size);

    cursor_take(notes, LESSER(-size % sizeof(uint32_t), notes->left));
    return field;
}

static bool add_probe(struct usdt_probes *found, struct cursor note, uint64_t base)
{
    struct usdt_probe probe = {.address = cursor_u64(&note)};
    uint64_t linked_base = cursor_u64(&note);
    /* Tools that move a binary's sections leave its notes as they were. */
    uint64_t moved = base && linked_base ? base - linked_base : 0;

    probe.semaphore = cursor_u64(&note);
    probe.provider = cursor_string(&note);
    probe.name = cursor_string(&note);
    probe.arguments = cursor_string(&note);
    probe.semaphore += probe.semaphore ? moved : 0;
    /* The linker zeroes the address of a probe in code that it discards. */
    if (!note.failed && probe.address) {
        probe.address += moved;
        ARRAY_PUSH(&found->probes, probe);
    }
    return !note.failed;
}

int usdt_parse(struct usdt_probes *found, uint64_t base)
{
    struct cursor notes = cursor_over(found->notes.data, found->notes.length);

    while (notes.left) {
        uint32_t owner_size = cursor_u32(&notes);
        uint32_t size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        struct cursor owner = take_padded(&notes, owner_size);
        struct cursor note = take_padded(&notes, size);

        if (notes.failed)
            return -EBADMSG;
        if (type == NOTE_TYPE && strcmp(cursor_string(&owner) ?: "", NOTE_OWNER) == 0 &&
            !add_probe(found, note, base))
            return -EBADMSG;
    }
    return 0;
}

int usdt_read(const struct binary *binary, struct usdt_probes *found)
{
    GElf_Shdr base;
    int error = section_read(binary, ".note.stapsdt", USDT_NOTES_MAX_MIB << 20, &found->notes);

    if (error)
        return error == -ENOENT ? 0 : error;
    return usdt_parse(found, section_find(binary, ".stapsdt.base", &base) ? base.sh_addr : 0);
}

void usdt_free(struct usdt_probes *found)
{
    ARRAY_FREE(&found->probes);
    strbuf_free(&found->notes);
}
