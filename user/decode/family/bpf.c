/* bpf. Its attributes are shown as their address. */
#include <linux/bpf.h>

#include "decode/families.h"
#include "decode/scalars.h"

static const struct constants commands = CONSTANTS(
    "BPF_???", SYM(BPF_MAP_CREATE), SYM(BPF_MAP_LOOKUP_ELEM), SYM(BPF_MAP_UPDATE_ELEM),
    SYM(BPF_MAP_DELETE_ELEM), SYM(BPF_MAP_GET_NEXT_KEY), SYM(BPF_PROG_LOAD), SYM(BPF_OBJ_PIN),
    SYM(BPF_OBJ_GET), SYM(BPF_PROG_ATTACH), SYM(BPF_PROG_DETACH), SYM(BPF_PROG_TEST_RUN),
    SYM(BPF_PROG_GET_NEXT_ID), SYM(BPF_MAP_GET_NEXT_ID), SYM(BPF_PROG_GET_FD_BY_ID),
    SYM(BPF_MAP_GET_FD_BY_ID), SYM(BPF_OBJ_GET_INFO_BY_FD), SYM(BPF_PROG_QUERY),
    SYM(BPF_RAW_TRACEPOINT_OPEN), SYM(BPF_BTF_LOAD), SYM(BPF_BTF_GET_FD_BY_ID),
    SYM(BPF_TASK_FD_QUERY), SYM(BPF_MAP_LOOKUP_AND_DELETE_ELEM), SYM(BPF_MAP_FREEZE),
    SYM(BPF_BTF_GET_NEXT_ID), SYM(BPF_MAP_LOOKUP_BATCH), SYM(BPF_MAP_LOOKUP_AND_DELETE_BATCH),
    SYM(BPF_MAP_UPDATE_BATCH), SYM(BPF_MAP_DELETE_BATCH), SYM(BPF_LINK_CREATE),
    SYM(BPF_LINK_UPDATE), SYM(BPF_LINK_GET_FD_BY_ID), SYM(BPF_LINK_GET_NEXT_ID),
    SYM(BPF_ENABLE_STATS), SYM(BPF_ITER_CREATE), SYM(BPF_LINK_DETACH), SYM(BPF_PROG_BIND_MAP));

#define OPENS(command) VARIANT(command, {&type_command, &type_address, &type_uint}, &type_fd)

static const struct syscall_variant opening_commands[] = {
    OPENS(BPF_MAP_CREATE),
    OPENS(BPF_PROG_LOAD),
    OPENS(BPF_OBJ_GET),
    OPENS(BPF_PROG_GET_FD_BY_ID),
    OPENS(BPF_MAP_GET_FD_BY_ID),
    OPENS(BPF_RAW_TRACEPOINT_OPEN),
    OPENS(BPF_BTF_LOAD),
    OPENS(BPF_BTF_GET_FD_BY_ID),
    OPENS(BPF_LINK_CREATE),
    OPENS(BPF_LINK_GET_FD_BY_ID),
    OPENS(BPF_ENABLE_STATS),
    OPENS(BPF_ITER_CREATE),
    {},
};

const struct syscall_row bpf_rows[] = {
    {"bpf",
     CLASS_DESC,
     {ENUM(commands), &type_address, &type_uint},
     .selector = &(struct selector){0, .tables = VARIANT_TABLES(opening_commands)}},
    {},
};
