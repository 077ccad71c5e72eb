/* bpf and perf_event_open. bpf's attributes are shown as their address. */
#include <linux/bpf.h>
#include <linux/perf_event.h>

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

static const struct constants event_flags =
    CONSTANTS("PERF_FLAG_???", SYM(PERF_FLAG_FD_NO_GROUP), SYM(PERF_FLAG_FD_OUTPUT),
              SYM(PERF_FLAG_PID_CGROUP), SYM(PERF_FLAG_FD_CLOEXEC));

static const struct constants event_kinds = CONSTANTS(
    "PERF_TYPE_???", SYM(PERF_TYPE_HARDWARE), SYM(PERF_TYPE_SOFTWARE), SYM(PERF_TYPE_TRACEPOINT),
    SYM(PERF_TYPE_HW_CACHE), SYM(PERF_TYPE_RAW), SYM(PERF_TYPE_BREAKPOINT));
static const struct constants attribute_sizes =
    CONSTANTS("PERF_ATTR_SIZE_???", SYM(PERF_ATTR_SIZE_VER0), SYM(PERF_ATTR_SIZE_VER1),
              SYM(PERF_ATTR_SIZE_VER2), SYM(PERF_ATTR_SIZE_VER3), SYM(PERF_ATTR_SIZE_VER4),
              SYM(PERF_ATTR_SIZE_VER5), SYM(PERF_ATTR_SIZE_VER6), SYM(PERF_ATTR_SIZE_VER7));
static const struct constants hardware_events =
    CONSTANTS("PERF_COUNT_HW_???", SYM(PERF_COUNT_HW_CPU_CYCLES), SYM(PERF_COUNT_HW_INSTRUCTIONS),
              SYM(PERF_COUNT_HW_CACHE_REFERENCES), SYM(PERF_COUNT_HW_CACHE_MISSES),
              SYM(PERF_COUNT_HW_BRANCH_INSTRUCTIONS), SYM(PERF_COUNT_HW_BRANCH_MISSES),
              SYM(PERF_COUNT_HW_BUS_CYCLES), SYM(PERF_COUNT_HW_STALLED_CYCLES_FRONTEND),
              SYM(PERF_COUNT_HW_STALLED_CYCLES_BACKEND), SYM(PERF_COUNT_HW_REF_CPU_CYCLES));
static const struct constants software_events =
    CONSTANTS("PERF_COUNT_SW_???", SYM(PERF_COUNT_SW_CPU_CLOCK), SYM(PERF_COUNT_SW_TASK_CLOCK),
              SYM(PERF_COUNT_SW_PAGE_FAULTS), SYM(PERF_COUNT_SW_CONTEXT_SWITCHES),
              SYM(PERF_COUNT_SW_CPU_MIGRATIONS), SYM(PERF_COUNT_SW_PAGE_FAULTS_MIN),
              SYM(PERF_COUNT_SW_PAGE_FAULTS_MAJ), SYM(PERF_COUNT_SW_ALIGNMENT_FAULTS),
              SYM(PERF_COUNT_SW_EMULATION_FAULTS), SYM(PERF_COUNT_SW_DUMMY),
              SYM(PERF_COUNT_SW_BPF_OUTPUT), SYM(PERF_COUNT_SW_CGROUP_SWITCHES));
static const struct constants sample_parts = CONSTANTS(
    "PERF_SAMPLE_???", SYM(PERF_SAMPLE_IP), SYM(PERF_SAMPLE_TID), SYM(PERF_SAMPLE_TIME),
    SYM(PERF_SAMPLE_ADDR), SYM(PERF_SAMPLE_READ), SYM(PERF_SAMPLE_CALLCHAIN), SYM(PERF_SAMPLE_ID),
    SYM(PERF_SAMPLE_CPU), SYM(PERF_SAMPLE_PERIOD), SYM(PERF_SAMPLE_STREAM_ID), SYM(PERF_SAMPLE_RAW),
    SYM(PERF_SAMPLE_BRANCH_STACK), SYM(PERF_SAMPLE_REGS_USER), SYM(PERF_SAMPLE_STACK_USER),
    SYM(PERF_SAMPLE_WEIGHT), SYM(PERF_SAMPLE_DATA_SRC), SYM(PERF_SAMPLE_IDENTIFIER),
    SYM(PERF_SAMPLE_TRANSACTION), SYM(PERF_SAMPLE_REGS_INTR), SYM(PERF_SAMPLE_PHYS_ADDR),
    SYM(PERF_SAMPLE_AUX), SYM(PERF_SAMPLE_CGROUP), SYM(PERF_SAMPLE_DATA_PAGE_SIZE),
    SYM(PERF_SAMPLE_CODE_PAGE_SIZE), SYM(PERF_SAMPLE_WEIGHT_STRUCT));
static const struct constants read_parts = CONSTANTS(
    "PERF_FORMAT_???", SYM(PERF_FORMAT_TOTAL_TIME_ENABLED), SYM(PERF_FORMAT_TOTAL_TIME_RUNNING),
    SYM(PERF_FORMAT_ID), SYM(PERF_FORMAT_GROUP), SYM(PERF_FORMAT_LOST));

/* The bit fields that follow read_format, in order. NULL stands for the two of precise_ip. */
static const char *const switches[] = {"disabled",
                                       "inherit",
                                       "pinned",
                                       "exclusive",
                                       "exclude_user",
                                       "exclude_kernel",
                                       "exclude_hv",
                                       "exclude_idle",
                                       "mmap",
                                       "comm",
                                       "freq",
                                       "inherit_stat",
                                       "enable_on_exec",
                                       "task",
                                       "watermark",
                                       NULL,
                                       NULL,
                                       "mmap_data",
                                       "sample_id_all",
                                       "exclude_host",
                                       "exclude_guest",
                                       "exclude_callchain_kernel",
                                       "exclude_callchain_user",
                                       "mmap2",
                                       "comm_exec",
                                       "use_clockid",
                                       "context_switch",
                                       "write_backward",
                                       "namespaces",
                                       "ksymbol",
                                       "bpf_event",
                                       "aux_output",
                                       "cgroup",
                                       "text_poke",
                                       "build_id",
                                       "inherit_thread",
                                       "remove_on_exec",
                                       "sigtrap"};

/* The first version's members, which every caller has. */
struct event_attributes {
    uint32_t type, size;
    uint64_t config, period, sample_type, read_format, switches;
};

#define SWITCH_FREQUENCY (1 << 10)
#define PRECISION_SHIFT 15

static void describe_switches(struct call *call, uint64_t bits)
{
    static const char *const skids[] = {"arbitrary skid", "constant skid",
                                        "requested to have 0 skid", "must have 0 skid"};
    unsigned precision = bits >> PRECISION_SHIFT & 3;

    for (unsigned i = 0; i < sizeof(switches) / sizeof(switches[0]); i++) {
        if (i == PRECISION_SHIFT) {
            describe_member(call, "precise_ip", &type_uint, precision);
            emit_comment(&call->emitter, "%s", skids[precision]);
        } else if (switches[i] && bits >> i & 1) {
            describe_member(call, switches[i], &type_uint, 1);
        }
    }
}

static void describe_attributes(struct call *call, const struct value *value)
{
    const struct event_attributes *event = value->bytes;
    struct emitter *emitter = &call->emitter;

    emit_open_struct(emitter);
    describe_member(call, "type", ENUM(event_kinds), event->type);
    describe_member(call, "size", ENUM(attribute_sizes), event->size);
    emit_field(emitter, "config");
    if (event->type <= PERF_TYPE_SOFTWARE)
        emit_enum(emitter, event->type ? &software_events : &hardware_events, event->config);
    else if (event->type == PERF_TYPE_TRACEPOINT)
        emit_unsigned(emitter, event->config);
    else
        emit_hex(emitter, event->config);
    describe_member(call, event->switches & SWITCH_FREQUENCY ? "sample_freq" : "sample_period",
                    &type_u64, event->period);
    describe_member(call, "sample_type", LONG_FLAGS(sample_parts), event->sample_type);
    describe_member(call, "read_format", LONG_FLAGS(read_parts), event->read_format);
    describe_switches(call, event->switches);
    emit_abbreviated(emitter);
    emit_close(emitter);
}

static const struct type type_attributes =
    OPAQUE_STRUCT(describe_attributes, struct event_attributes);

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
    {"perf_event_open",
     CLASS_DESC,
     {IN(&type_attributes), &type_pid, &type_int, &type_fd, LONG_FLAGS(event_flags)},
     &type_fd},
    {},
};
