/* The entries of .eh_frame. Stripping leaves it, and compilers describe each function there. */
#pragma once

#include "elf/section.h"

struct eh_frame {
    struct cursor bytes;
    uint64_t address;
    size_t next; /* the offset of the entry to read next */
    bool is_debug_frame;
};

struct frame_entry {
    uint64_t start;
    uint64_t size;
    bool is_signal_frame; /* these begin a byte before their code */
    uint64_t code_factor;
    int64_t data_factor;
    struct cursor initial_instructions, instructions;
};

/* Finds it by its section or, failing that, through PT_GNU_EH_FRAME. Empty if there is none. */
struct eh_frame eh_frame_of(const struct binary *binary);

/* The same entries in .debug_frame's dialect. Empty if there is none, or it is above 512 MiB. */
struct eh_frame debug_frame_of(const struct binary *binary, struct strbuf *storage);

/* Reads the next entry that describes code, passing over any that it cannot understand. */
bool eh_frame_next(struct eh_frame *frame, struct frame_entry *entry);
