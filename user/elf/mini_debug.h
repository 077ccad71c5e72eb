/* MiniDebugInfo: an ELF file of local symbols, compressed with xz into .gnu_debugdata. */
#pragma once

#include "elf/binary.h"

/* Fails with -ENOENT if there is none, -E2BIG past 256 MB, and otherwise if it is damaged. */
int mini_debug_open(const struct binary *binary, struct binary **mini);
