/* The functions of the kernel and its modules, from /proc/kallsyms. All zeroes is none. */
#pragma once

#include "elf/symbol_table.h"

#define KERNEL_MODULE_NAME "[kernel.kallsyms]"

struct kernel_symbols {
    struct symbol_table functions;
    struct symbol_table modules; /* the same ranges joined, and named "[module]" */
    uint32_t last_bpf_id;
    uint64_t modules_hash; /* of those that were loaded at the reading */
    size_t added_bytes;    /* of BPF programs' names since then, which outlast the programs */
};

/*
 * Fills an empty set from kallsyms' text, which it cuts into pieces. BPF programs and trampolines
 * are named only where `generated`, which may be NULL, has their bounds.
 */
void kernel_symbols_parse(struct kernel_symbols *symbols, char *text,
                          const struct symbol_table *generated);

/* The same for the running kernel. Warns if that hides them. */
void kernel_symbols_read(struct kernel_symbols *symbols);

/* Call it before a search. If the address may be in a BPF program, it adds those loaded since. */
void kernel_symbols_update(struct kernel_symbols *symbols, uint64_t address);

/* Reads them again if the modules have changed, or to be rid of the names of old BPF programs. */
void kernel_symbols_refresh(struct kernel_symbols *symbols);

/* Of the text of /proc/modules, which it cuts into pieces. A module's users do not count. */
uint64_t kernel_symbols_hash_modules(char *text);

void kernel_symbols_free(struct kernel_symbols *symbols);
