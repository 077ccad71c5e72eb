/* The static probes that <sys/sdt.h> leaves in a binary's notes. */
#pragma once

#include "base/strbuf.h"
#include "elf/binary.h"

#define USDT_NOTES_MAX_MIB 64

struct usdt_probe {
    const char *provider;
    const char *name;
    const char *arguments; /* assembler operands, each as SIZE@OPERAND, between spaces */
    uint64_t address;
    uint64_t semaphore; /* the address of the count that enables it, or 0 */
};

/* All zeroes is an empty one. */
struct usdt_probes {
    ARRAY(struct usdt_probe) probes;
    struct strbuf notes;
};

/* A binary without such notes has no probes. Fails with -EBADMSG or -E2BIG. */
int usdt_read(const struct binary *binary, struct usdt_probes *found);
/* Parses `found->notes`. `base` is the address of .stapsdt.base, or 0. */
int usdt_parse(struct usdt_probes *found, uint64_t base);
void usdt_free(struct usdt_probes *found);
