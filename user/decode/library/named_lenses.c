/* The types that a prototype can name without a typedef. */
#include <dlfcn.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decode/family/file_types.h"
#include "decode/family/signal_types.h"
#include "decode/family/socket_types.h"
#include "decode/family/time_types.h"
#include "decode/library/lens.h"

/* clang-format off */
#define NAMES(...) (&(const struct constants)CONSTANTS(NULL, __VA_ARGS__))
#define INTEGER(style, size, ...) {LENS_INTEGER, style, size, size, __VA_ARGS__}
#define SIGNED(size, ...) INTEGER(SHOWN_PLAINLY, size, .is_signed = true, __VA_ARGS__)
#define ONE_OF(...) SIGNED(4, .constants = NAMES(__VA_ARGS__))
#define ANY_OF(...) SIGNED(4, .type = TYPE(describe_flags, 4, .constants = NAMES(__VA_ARGS__)))
#define KERNEL_STRUCT(c_type, decoder) \
    {LENS_OPAQUE, .size = sizeof(c_type), .alignment = 8, .type = &(decoder), \
     .passing = {PASSED_AS_INTEGER, PASSED_AS_INTEGER}}
/* clang-format on */

#define SOCKET_KIND_BITS 0xf

static const struct lens character = INTEGER(SHOWN_CHARACTER, 1);
static const struct lens text = {LENS_ARRAY, SHOWN_STRING, .alignment = 1, .element = &character,
                                 .length.ends_at_zero = true};

static const struct {
    const char *name;
    struct lens lens;
} lenses[] = {
    {"string", {LENS_POINTER, .size = 8, .alignment = 8, .element = &text}},
    {"int", SIGNED(4)},
    {"addr", INTEGER(SHOWN_ADDRESS, 8)},
    {"file", INTEGER(SHOWN_ADDRESS, 8)},
    {"void", {LENS_VOID, .alignment = 1}},
    {"char", INTEGER(SHOWN_CHARACTER, 1)},
    {"short", SIGNED(2)},
    {"long", SIGNED(8)},
    {"llong", SIGNED(8)},
    {"ushort", INTEGER(SHOWN_PLAINLY, 2)},
    {"uint", INTEGER(SHOWN_PLAINLY, 4)},
    {"ulong", INTEGER(SHOWN_PLAINLY, 8)},
    {"ullong", INTEGER(SHOWN_PLAINLY, 8)},
    {"octal", INTEGER(SHOWN_OCTAL, 4)},
    {"bool", INTEGER(SHOWN_BOOLEAN, 1)},
    {"float", {LENS_FLOAT, .size = 4, .alignment = 4}},
    {"double", {LENS_FLOAT, .size = 8, .alignment = 8}},
    {"ldouble", {LENS_FLOAT, .size = 16, .alignment = 16}},

    {"char_or_eof",
     INTEGER(SHOWN_CHARACTER, 4, .is_signed = true, .constants = NAMES({(uint64_t)EOF, "EOF"}))},
    {"open_flags", SIGNED(4, .type = &type_open_flags)},
    {"at_flags", SIGNED(4, .type = FLAGS(at_flags))},
    {"dirfd", ONE_OF({(uint64_t)AT_FDCWD, "AT_FDCWD"})},
    {"signal", SIGNED(4, .type = &type_signal)},
    {"clock", SIGNED(4, .type = &type_clock)},
    {"whence", SIGNED(4, .constants = &seek_origins)},
    {"family", SIGNED(4, .constants = &address_families)},
    {"timespec", KERNEL_STRUCT(struct timespec, type_timespec)},
    {"timeval", KERNEL_STRUCT(struct timeval, type_timeval)},
    {"category",
     ONE_OF(SYM(LC_CTYPE), SYM(LC_NUMERIC), SYM(LC_TIME), SYM(LC_COLLATE), SYM(LC_MONETARY),
            SYM(LC_MESSAGES), SYM(LC_ALL), SYM(LC_PAPER), SYM(LC_NAME), SYM(LC_ADDRESS),
            SYM(LC_TELEPHONE), SYM(LC_MEASUREMENT), SYM(LC_IDENTIFICATION))},
    {"buffering", ONE_OF(SYM(_IOFBF), SYM(_IOLBF), SYM(_IONBF))},
    {"mask_change", ONE_OF(SYM(SIG_BLOCK), SYM(SIG_UNBLOCK), SYM(SIG_SETMASK))},
    {"access_mode", ANY_OF(SYM(F_OK), SYM(R_OK), SYM(W_OK), SYM(X_OK))},
    {"protection", ANY_OF(SYM(PROT_NONE), SYM(PROT_READ), SYM(PROT_WRITE), SYM(PROT_EXEC))},
    {"map_flags", ANY_OF(SYM(MAP_SHARED_VALIDATE), SYM(MAP_SHARED), SYM(MAP_PRIVATE),
                         SYM(MAP_FIXED), SYM(MAP_ANONYMOUS), SYM(MAP_NORESERVE), SYM(MAP_POPULATE),
                         SYM(MAP_STACK), SYM(MAP_HUGETLB), SYM(MAP_FIXED_NOREPLACE))},
    {"dlopen_flags", ANY_OF(SYM(RTLD_LAZY), SYM(RTLD_NOW), SYM(RTLD_NOLOAD), SYM(RTLD_DEEPBIND),
                            SYM(RTLD_GLOBAL), SYM(RTLD_NODELETE))},
    {"wait_flags", ANY_OF(SYM(WNOHANG), SYM(WUNTRACED), SYM(WCONTINUED))},
    {"socket_kind",
     ANY_OF(SYM_IN(SOCKET_KIND_BITS, SOCK_STREAM), SYM_IN(SOCKET_KIND_BITS, SOCK_DGRAM),
            SYM_IN(SOCKET_KIND_BITS, SOCK_RAW), SYM_IN(SOCKET_KIND_BITS, SOCK_SEQPACKET),
            SYM(SOCK_CLOEXEC), SYM(SOCK_NONBLOCK))},
    {"message_flags", ANY_OF(SYM(MSG_OOB), SYM(MSG_PEEK), SYM(MSG_TRUNC), SYM(MSG_DONTWAIT),
                             SYM(MSG_WAITALL), SYM(MSG_NOSIGNAL), SYM(MSG_MORE))},
};

const struct lens *lens_named(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(lenses); i++)
        if (strlen(lenses[i].name) == length && memcmp(lenses[i].name, name, length) == 0)
            return &lenses[i].lens;
    return NULL;
}
