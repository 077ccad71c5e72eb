/*
 * The running kernel's vmlinux. Its frames are defined in a kernel module that has a build id, and
 * at the file's own addresses, so that they can be annotated.
 */
#pragma once

#include "elf/binary.h"
#include "sym/kernel_symbols.h"

/* All zeroes is none. */
struct kernel_image {
    char *path;
    struct binary identity; /* only its build id */
    struct symbol_table functions;
    uint64_t slide; /* from an address in the file to where the kernel runs it */
};

/* Refuses a file that is not the running kernel's, whose symbols are `running`. Logs. */
int kernel_image_read(struct kernel_image *image, const char *path,
                      const struct kernel_symbols *running);
void kernel_image_free(struct kernel_image *image);
