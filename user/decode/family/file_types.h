/* Types that several families of file calls share. */
#pragma once

#include "decode/scalars.h"

extern const struct type type_open_flags; /* with the access mode: O_RDONLY|O_CLOEXEC */
extern const struct constants open_flags; /* without it */
extern const struct constants at_flags;
extern const struct constants extended_file_flags; /* FS_XFLAG_* */
extern const struct constants seek_origins;

/* Shows what a newer program put after a structure's `known` bytes, unless it is all zero. */
void describe_extension(struct call *call, uint64_t address, size_t known, size_t size);
