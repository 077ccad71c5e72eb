/* Machine instructions as text, in the words that objdump would use. */
#pragma once

#include "base/cursor.h"
#include "base/strbuf.h"

struct disassembler {
    unsigned machine; /* ELF's e_machine */
    bool is_intel;
    /* Appends " <name+0xOFFSET>", or nothing. */
    void (*add_name)(const void *context, uint64_t address, struct strbuf *out);
    const void *context;
};

bool disassembler_knows(unsigned machine);

/* Takes what disassemble() wrote. */
bool disassembly_is_system_call(const char *text);

/*
 * Steps over the instruction at the start of `code`, which is not empty, and appends its text. A
 * byte that begins none is "(bad)". Returns where a direct call or jump leads, or 0.
 */
uint64_t disassemble(const struct disassembler *disassembler, struct cursor *code, uint64_t address,
                     struct strbuf *out);
