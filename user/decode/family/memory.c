/* The address space. */
#include <linux/mman.h>

#include "decode/families.h"
#include "decode/scalars.h"

static const struct constants protections =
    CONSTANTS("PROT_???", SYM(PROT_NONE), SYM(PROT_READ), SYM(PROT_WRITE), SYM(PROT_EXEC),
              SYM(PROT_SEM), SYM(PROT_GROWSDOWN), SYM(PROT_GROWSUP));

static const struct constants map_flags =
    CONSTANTS("MAP_???", {0, "MAP_FILE", MAP_TYPE}, SYM_IN(MAP_TYPE, MAP_SHARED),
              SYM_IN(MAP_TYPE, MAP_PRIVATE), SYM_IN(MAP_TYPE, MAP_SHARED_VALIDATE), SYM(MAP_FIXED),
              SYM(MAP_ANONYMOUS),
#ifdef MAP_32BIT
              SYM(MAP_32BIT),
#endif
              SYM(MAP_NORESERVE), SYM(MAP_POPULATE), SYM(MAP_NONBLOCK), SYM(MAP_GROWSDOWN),
              SYM(MAP_DENYWRITE), SYM(MAP_EXECUTABLE), SYM(MAP_LOCKED), SYM(MAP_STACK),
              SYM(MAP_HUGETLB), SYM(MAP_SYNC), SYM(MAP_FIXED_NOREPLACE));

static const struct constants remap_flags =
    CONSTANTS("MREMAP_???", SYM(MREMAP_MAYMOVE), SYM(MREMAP_FIXED), SYM(MREMAP_DONTUNMAP));

static void describe_remap_destination(struct call *call, const struct value *value)
{
    if ((call->args[3] & (MREMAP_MAYMOVE | MREMAP_FIXED)) == (MREMAP_MAYMOVE | MREMAP_FIXED))
        describe_address(call, value);
}

const struct syscall_row memory_rows[] = {
    {"brk", CLASS_MEMORY, {&type_address}, &type_hex},
    {"mmap",
     CLASS_MEMORY | CLASS_DESC,
     {&type_address, &type_unsigned, LONG_FLAGS(protections), FLAGS(map_flags), &type_fd,
      &type_hex},
     &type_hex},
    {"munmap", CLASS_MEMORY, {&type_address, &type_unsigned}},
    {"mprotect", CLASS_MEMORY, {&type_address, &type_unsigned, LONG_FLAGS(protections)}},
    {"mremap",
     CLASS_MEMORY,
     {&type_address, &type_unsigned, &type_unsigned, LONG_FLAGS(remap_flags),
      TYPE(describe_remap_destination)},
     &type_hex},
    {},
};
