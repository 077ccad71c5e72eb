/*
 * One file's DWARF, open in libdw. Use it only in an isolated job: the file is mapped, and libdw is
 * not proof against a hostile one.
 */
#pragma once

#include <elfutils/libdw.h>

#include "elf/debug_file.h"

struct dwarf_image {
    Elf *elf;
    Dwarf *dwarf;
    ARRAY(struct strbuf) inflated; /* the sections that libelf cannot decompress */
};

struct code_section {
    uint64_t start, size;
};

/* All zeroes is a closed one. */
struct debug_info {
    Dwarf *dwarf;
    struct cursor line_programs;     /* .debug_line */
    ARRAY(struct code_section) code; /* sorted */
    struct dwarf_image own, shared;
    struct binary *debug_file, *shared_file; /* each NULL unless it had to be found */
};

/*
 * Opens the DWARF in the binary, which must outlive `info`, or else in its debug file. Fails with
 * -ENOENT if there is none, -ENOLINK if it needs a file from dwz that is missing, and -EBADMSG.
 * Close it either way.
 */
int debug_info_open(struct debug_info *info, const struct binary *binary,
                    const struct debug_search *search);
void debug_info_close(struct debug_info *info);

/* Linkers leave the DWARF of a function that they drop at an address near 0 or -1, outside code. */
bool debug_info_has_code_at(const struct debug_info *info, uint64_t address);
