#include <linux/bpf.h>
#include <string.h>

#include "cases.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static void every_command(void)
{
    static const int decoded[] = {BPF_MAP_CREATE,
                                  BPF_PROG_LOAD,
                                  BPF_OBJ_GET,
                                  BPF_PROG_GET_FD_BY_ID,
                                  BPF_MAP_GET_FD_BY_ID,
                                  BPF_BTF_GET_FD_BY_ID,
                                  BPF_LINK_GET_FD_BY_ID,
                                  BPF_RAW_TRACEPOINT_OPEN,
                                  BPF_BTF_LOAD,
                                  BPF_LINK_CREATE,
                                  BPF_MAP_LOOKUP_ELEM,
                                  BPF_MAP_UPDATE_ELEM,
                                  BPF_MAP_LOOKUP_AND_DELETE_ELEM,
                                  BPF_MAP_DELETE_ELEM,
                                  BPF_MAP_GET_NEXT_KEY,
                                  BPF_MAP_FREEZE,
                                  BPF_OBJ_PIN,
                                  BPF_PROG_ATTACH,
                                  BPF_PROG_DETACH,
                                  BPF_PROG_GET_NEXT_ID,
                                  BPF_MAP_GET_NEXT_ID,
                                  BPF_BTF_GET_NEXT_ID,
                                  BPF_LINK_GET_NEXT_ID,
                                  BPF_OBJ_GET_INFO_BY_FD,
                                  BPF_MAP_LOOKUP_BATCH,
                                  BPF_MAP_LOOKUP_AND_DELETE_BATCH,
                                  BPF_MAP_UPDATE_BATCH,
                                  BPF_MAP_DELETE_BATCH};
    union bpf_attr attributes;

    for (size_t i = 0; i < COUNT(decoded); i++) {
        patterned(&attributes, sizeof(attributes), 1);
        if (decoded[i] == BPF_MAP_CREATE)
            attributes.map_flags |= BPF_F_NUMA_NODE;
        FAKE(3, bpf, decoded[i], &attributes, sizeof(attributes));
        FAKE(-22, bpf, decoded[i], &attributes, 0);
        memset(&attributes, 0, sizeof(attributes));
        FAKE(3, bpf, decoded[i], AT_EDGE(attributes), sizeof(attributes));
    }
}

static void every_name(void)
{
    for (unsigned i = 0; i < 48; i++) {
        union bpf_attr map = {.map_type = i, .map_flags = 1U << i % 32, .map_name = "counts"};
        union bpf_attr program = {.prog_type = i,
                                  .license = (long)"GPL",
                                  .log_size = 64,
                                  .log_buf = (long)"",
                                  .prog_flags = 1U << i % 32,
                                  .prog_name = "probe",
                                  .expected_attach_type = i};

        FAKE(3, bpf, BPF_MAP_CREATE, &map, offsetof(union bpf_attr, map_ifindex));
        FAKE(3, bpf, BPF_PROG_LOAD, &program, offsetof(union bpf_attr, prog_btf_fd));
    }
    for (unsigned flags = 0; flags < 6; flags++) {
        FAKE(0, bpf, BPF_MAP_UPDATE_ELEM, &(union bpf_attr){.flags = flags}, 32);
        FAKE(0, bpf, BPF_MAP_LOOKUP_ELEM, &(union bpf_attr){.flags = flags}, 32);
        FAKE(0, bpf, BPF_MAP_LOOKUP_AND_DELETE_ELEM, &(union bpf_attr){.flags = flags}, 32);
        FAKE(0, bpf, BPF_MAP_UPDATE_BATCH, &(union bpf_attr){.batch.elem_flags = flags}, 56);
    }
}

static void strings(void)
{
    FAKE(0, bpf, BPF_OBJ_PIN, (&(union bpf_attr){.pathname = (long)"/sys/fs/bpf/a"}), 16);
    FAKE(3, bpf, BPF_OBJ_GET, (&(union bpf_attr){.pathname = (long)"/sys/fs/bpf/a"}), 16);
    FAKE(3, bpf, BPF_BTF_LOAD, (&(union bpf_attr){.btf = (long)"\x9f\xeb\1", .btf_size = 4}), 28);
    FAKE(3, bpf, BPF_RAW_TRACEPOINT_OPEN,
         (&(union bpf_attr){.raw_tracepoint = {(long)"sys_enter", 4}}), 12);
}

void run_cases(void)
{
    for (int command = -1; command < 38; command++)
        FAKE(3, bpf, command, BAD, 64);
    FAKE(-22, bpf, HIGH_BITS, NULL, HIGH_BITS);
    every_command();
    every_name();
    strings();
}
