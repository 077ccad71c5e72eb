/* bpf, with a variant for each command's part of union bpf_attr. */
#include <linux/bpf.h>

#include "decode/families.h"
#include "decode/family/socket_types.h"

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

static const struct constants map_kinds = CONSTANTS(
    "BPF_MAP_TYPE_???", SYM(BPF_MAP_TYPE_UNSPEC), SYM(BPF_MAP_TYPE_HASH), SYM(BPF_MAP_TYPE_ARRAY),
    SYM(BPF_MAP_TYPE_PROG_ARRAY), SYM(BPF_MAP_TYPE_PERF_EVENT_ARRAY), SYM(BPF_MAP_TYPE_PERCPU_HASH),
    SYM(BPF_MAP_TYPE_PERCPU_ARRAY), SYM(BPF_MAP_TYPE_STACK_TRACE), SYM(BPF_MAP_TYPE_CGROUP_ARRAY),
    SYM(BPF_MAP_TYPE_LRU_HASH), SYM(BPF_MAP_TYPE_LRU_PERCPU_HASH), SYM(BPF_MAP_TYPE_LPM_TRIE),
    SYM(BPF_MAP_TYPE_ARRAY_OF_MAPS), SYM(BPF_MAP_TYPE_HASH_OF_MAPS), SYM(BPF_MAP_TYPE_DEVMAP),
    SYM(BPF_MAP_TYPE_SOCKMAP), SYM(BPF_MAP_TYPE_CPUMAP), SYM(BPF_MAP_TYPE_XSKMAP),
    SYM(BPF_MAP_TYPE_SOCKHASH), SYM(BPF_MAP_TYPE_CGROUP_STORAGE),
    SYM(BPF_MAP_TYPE_REUSEPORT_SOCKARRAY), SYM(BPF_MAP_TYPE_PERCPU_CGROUP_STORAGE),
    SYM(BPF_MAP_TYPE_QUEUE), SYM(BPF_MAP_TYPE_STACK), SYM(BPF_MAP_TYPE_SK_STORAGE),
    SYM(BPF_MAP_TYPE_DEVMAP_HASH), SYM(BPF_MAP_TYPE_STRUCT_OPS), SYM(BPF_MAP_TYPE_RINGBUF),
    SYM(BPF_MAP_TYPE_INODE_STORAGE), SYM(BPF_MAP_TYPE_TASK_STORAGE), SYM(BPF_MAP_TYPE_BLOOM_FILTER),
    SYM(BPF_MAP_TYPE_USER_RINGBUF));
static const struct constants program_kinds = CONSTANTS(
    "BPF_PROG_TYPE_???", SYM(BPF_PROG_TYPE_UNSPEC), SYM(BPF_PROG_TYPE_SOCKET_FILTER),
    SYM(BPF_PROG_TYPE_KPROBE), SYM(BPF_PROG_TYPE_SCHED_CLS), SYM(BPF_PROG_TYPE_SCHED_ACT),
    SYM(BPF_PROG_TYPE_TRACEPOINT), SYM(BPF_PROG_TYPE_XDP), SYM(BPF_PROG_TYPE_PERF_EVENT),
    SYM(BPF_PROG_TYPE_CGROUP_SKB), SYM(BPF_PROG_TYPE_CGROUP_SOCK), SYM(BPF_PROG_TYPE_LWT_IN),
    SYM(BPF_PROG_TYPE_LWT_OUT), SYM(BPF_PROG_TYPE_LWT_XMIT), SYM(BPF_PROG_TYPE_SOCK_OPS),
    SYM(BPF_PROG_TYPE_SK_SKB), SYM(BPF_PROG_TYPE_CGROUP_DEVICE), SYM(BPF_PROG_TYPE_SK_MSG),
    SYM(BPF_PROG_TYPE_RAW_TRACEPOINT), SYM(BPF_PROG_TYPE_CGROUP_SOCK_ADDR),
    SYM(BPF_PROG_TYPE_LWT_SEG6LOCAL), SYM(BPF_PROG_TYPE_LIRC_MODE2),
    SYM(BPF_PROG_TYPE_SK_REUSEPORT), SYM(BPF_PROG_TYPE_FLOW_DISSECTOR),
    SYM(BPF_PROG_TYPE_CGROUP_SYSCTL), SYM(BPF_PROG_TYPE_RAW_TRACEPOINT_WRITABLE),
    SYM(BPF_PROG_TYPE_CGROUP_SOCKOPT), SYM(BPF_PROG_TYPE_TRACING), SYM(BPF_PROG_TYPE_STRUCT_OPS),
    SYM(BPF_PROG_TYPE_EXT), SYM(BPF_PROG_TYPE_LSM), SYM(BPF_PROG_TYPE_SK_LOOKUP),
    SYM(BPF_PROG_TYPE_SYSCALL));
static const struct constants attach_points = CONSTANTS(
    "BPF_???", SYM(BPF_CGROUP_INET_INGRESS), SYM(BPF_CGROUP_INET_EGRESS),
    SYM(BPF_CGROUP_INET_SOCK_CREATE), SYM(BPF_CGROUP_SOCK_OPS), SYM(BPF_SK_SKB_STREAM_PARSER),
    SYM(BPF_SK_SKB_STREAM_VERDICT), SYM(BPF_CGROUP_DEVICE), SYM(BPF_SK_MSG_VERDICT),
    SYM(BPF_CGROUP_INET4_BIND), SYM(BPF_CGROUP_INET6_BIND), SYM(BPF_CGROUP_INET4_CONNECT),
    SYM(BPF_CGROUP_INET6_CONNECT), SYM(BPF_CGROUP_INET4_POST_BIND), SYM(BPF_CGROUP_INET6_POST_BIND),
    SYM(BPF_CGROUP_UDP4_SENDMSG), SYM(BPF_CGROUP_UDP6_SENDMSG), SYM(BPF_LIRC_MODE2),
    SYM(BPF_FLOW_DISSECTOR), SYM(BPF_CGROUP_SYSCTL), SYM(BPF_CGROUP_UDP4_RECVMSG),
    SYM(BPF_CGROUP_UDP6_RECVMSG), SYM(BPF_CGROUP_GETSOCKOPT), SYM(BPF_CGROUP_SETSOCKOPT),
    SYM(BPF_TRACE_RAW_TP), SYM(BPF_TRACE_FENTRY), SYM(BPF_TRACE_FEXIT), SYM(BPF_MODIFY_RETURN),
    SYM(BPF_LSM_MAC), SYM(BPF_TRACE_ITER), SYM(BPF_CGROUP_INET4_GETPEERNAME),
    SYM(BPF_CGROUP_INET6_GETPEERNAME), SYM(BPF_CGROUP_INET4_GETSOCKNAME),
    SYM(BPF_CGROUP_INET6_GETSOCKNAME), SYM(BPF_XDP_DEVMAP), SYM(BPF_CGROUP_INET_SOCK_RELEASE),
    SYM(BPF_XDP_CPUMAP), SYM(BPF_SK_LOOKUP), SYM(BPF_XDP), SYM(BPF_SK_SKB_VERDICT),
    SYM(BPF_SK_REUSEPORT_SELECT), SYM(BPF_SK_REUSEPORT_SELECT_OR_MIGRATE), SYM(BPF_PERF_EVENT),
    SYM(BPF_TRACE_KPROBE_MULTI), SYM(BPF_LSM_CGROUP));
static const struct constants map_flags =
    CONSTANTS("BPF_F_???", SYM(BPF_F_NO_PREALLOC), SYM(BPF_F_NO_COMMON_LRU), SYM(BPF_F_NUMA_NODE),
              SYM(BPF_F_RDONLY), SYM(BPF_F_WRONLY), SYM(BPF_F_STACK_BUILD_ID), SYM(BPF_F_ZERO_SEED),
              SYM(BPF_F_RDONLY_PROG), SYM(BPF_F_WRONLY_PROG), SYM(BPF_F_CLONE), SYM(BPF_F_MMAPABLE),
              SYM(BPF_F_PRESERVE_ELEMS), SYM(BPF_F_INNER_MAP));
static const struct constants program_flags =
    CONSTANTS("BPF_F_???", SYM(BPF_F_STRICT_ALIGNMENT), SYM(BPF_F_ANY_ALIGNMENT),
              SYM(BPF_F_TEST_RND_HI32), SYM(BPF_F_TEST_STATE_FREQ), SYM(BPF_F_SLEEPABLE));
static const struct constants file_flags =
    CONSTANTS("BPF_F_???", SYM(BPF_F_RDONLY), SYM(BPF_F_WRONLY));
static const struct constants attach_flags =
    CONSTANTS("BPF_F_???", SYM(BPF_F_ALLOW_OVERRIDE), SYM(BPF_F_ALLOW_MULTI), SYM(BPF_F_REPLACE));
static const struct constants lookup_flags = CONSTANTS("BPF_???", SYM(BPF_ANY), SYM(BPF_F_LOCK));
static const struct constants element_flags =
    CONSTANTS("BPF_???", SYM(BPF_ANY), SYM(BPF_NOEXIST), SYM(BPF_EXIST), SYM(BPF_F_LOCK));

/* More than any kernel's union, so that what newer callers add is seen. */
#define ATTRIBUTE_BYTES 256
#define SIZE_ARGUMENT 2

static void describe_extra_data(struct call *call, const unsigned char *bytes, size_t known,
                                size_t size)
{
    size_t at = known;

    while (at < size && !bytes[at])
        at++;
    if (at >= size)
        return;
    if (!call->style.verbose) {
        emit_abbreviated(&call->emitter);
        return;
    }
    emit_field(&call->emitter, "extra_data");
    emit_binary(&call->emitter, bytes + known, size - known, false);
    emit_comment(&call->emitter, "bytes %zu..%zu", known, size - 1);
}

/* A map's NUMA node counts only with its flag. */
static const struct type type_node = {describe_unsigned};

static bool is_in_use(const struct field *field, const void *bytes)
{
    return field->type != &type_node ||
           ((const union bpf_attr *)bytes)->map_flags & BPF_F_NUMA_NODE;
}

/* The element's `detail` is the name of the union's member, if it has one. */
static void describe_attributes(struct call *call, const struct value *pointer)
{
    const struct type *type = pointer->type->element;
    const struct capture *capture = call_capture(call, CAPTURED_AT_ENTRY, pointer->bits);
    uint32_t stated = call->args[SIZE_ARGUMENT];
    size_t size = LESSER(stated, ATTRIBUTE_BYTES), known = 0;

    if (!pointer_begin(call, pointer))
        return;
    if (!size || !capture || capture->length < size) {
        describe_unreadable(call, pointer->bits);
        return;
    }

    /* The kernel takes what the size leaves out as zero. */
    _Alignas(uint64_t) unsigned char bytes[ATTRIBUTE_BYTES] = {};

    memcpy(bytes, capture->bytes, size);
    emit_open_struct(&call->emitter);
    if (type->detail) {
        emit_field(&call->emitter, type->detail);
        emit_open_struct(&call->emitter);
    }
    for (const struct field *field = type->fields; field->name; field++) {
        struct value holder = {type, 0, bytes, sizeof(bytes), .source = CAPTURED_AT_ENTRY};

        if (field->offset < size && is_in_use(field, bytes))
            describe_field(call, &holder, field);
        known = GREATER(known, (size_t)field->offset + field->size);
    }
    if (type->detail)
        emit_close(&call->emitter);
    describe_extra_data(call, bytes, known, size);
    if (stated > size)
        emit_cut(&call->emitter);
    emit_close(&call->emitter);
}

/* A number that the kernel replaces. */
static void describe_answer(struct call *call, const struct value *value)
{
    size_t offset = (const char *)value->bytes - (const char *)value->holder->bytes;
    const uint32_t *after =
        call_memory(call, CAPTURED_AT_EXIT, call->args[1], offset + sizeof(*after));

    emit_unsigned(&call->emitter, value->bits);
    call_split(call);
    if (after && after[offset / sizeof(*after)] != value->bits) {
        emit_changed(&call->emitter);
        emit_unsigned(&call->emitter, after[offset / sizeof(*after)]);
    }
}

static void describe_kernel_version(struct call *call, const struct value *value)
{
    emit_open_names(&call->emitter);
    emit_open_function(&call->emitter, "KERNEL_VERSION");
    emit_unsigned(&call->emitter, value->bits >> 16);
    emit_unsigned(&call->emitter, (uint8_t)(value->bits >> 8));
    emit_unsigned(&call->emitter, (uint8_t)value->bits);
    emit_close(&call->emitter);
    emit_close_names(&call->emitter, value->bits, BASE_HEX);
}

/* clang-format off */
#define ATTRIBUTES(member_name, ...) \
    {NULL, ATTRIBUTE_BYTES, .detail = (member_name), .is_aggregate = true, \
     .fields = (const struct field[]){__VA_ARGS__, {}}}
#define AT(member, ...) FIELD(union bpf_attr, member, __VA_ARGS__)
#define WITHIN(part, member, ...) NAMED_FIELD(#member, union bpf_attr, part.member, __VA_ARGS__)
#define NUMBER(member) AT(member, &type_unsigned)
#define ADDRESS(member) AT(member, &type_address)
#define DESCRIPTOR(member) AT(member, &type_fd)
/* clang-format on */

static const struct type type_map =
    ATTRIBUTES(NULL, AT(map_type, ENUM(map_kinds)), NUMBER(key_size), NUMBER(value_size),
               NUMBER(max_entries), AT(map_flags, FLAGS(map_flags)), DESCRIPTOR(inner_map_fd),
               AT(numa_node, &type_node), AT(map_name, &type_chars),
               AT(map_ifindex, &type_interface_index), DESCRIPTOR(btf_fd), NUMBER(btf_key_type_id),
               NUMBER(btf_value_type_id), NUMBER(btf_vmlinux_value_type_id), NUMBER(map_extra));
static const struct type type_whole_map = ATTRIBUTES(NULL, DESCRIPTOR(map_fd));
static const struct type type_key = ATTRIBUTES(NULL, DESCRIPTOR(map_fd), ADDRESS(key));
static const struct type type_next_key =
    ATTRIBUTES(NULL, DESCRIPTOR(map_fd), ADDRESS(key), ADDRESS(next_key));
static const struct type type_lookup = ATTRIBUTES(
    NULL, DESCRIPTOR(map_fd), ADDRESS(key), ADDRESS(value), AT(flags, LONG_FLAGS(lookup_flags)));
static const struct type type_element = ATTRIBUTES(
    NULL, DESCRIPTOR(map_fd), ADDRESS(key), ADDRESS(value), AT(flags, LONG_ENUM(element_flags)));
static const struct type type_program = ATTRIBUTES(
    NULL, AT(prog_type, ENUM(program_kinds)), NUMBER(insn_cnt), ADDRESS(insns),
    AT(license, STRING(AT_ENTRY)), NUMBER(log_level), NUMBER(log_size),
    AT(log_buf, STRING(AT_ENTRY)), AT(kern_version, TYPE(describe_kernel_version)),
    AT(prog_flags, FLAGS(program_flags)), AT(prog_name, &type_chars),
    AT(prog_ifindex, &type_interface_index), AT(expected_attach_type, ENUM(attach_points)),
    DESCRIPTOR(prog_btf_fd), NUMBER(func_info_rec_size), ADDRESS(func_info), NUMBER(func_info_cnt),
    NUMBER(line_info_rec_size), ADDRESS(line_info), NUMBER(line_info_cnt), NUMBER(attach_btf_id),
    DESCRIPTOR(attach_prog_fd), ADDRESS(fd_array));
static const struct type type_pin = ATTRIBUTES(NULL, AT(pathname, &type_path), DESCRIPTOR(bpf_fd),
                                               AT(file_flags, FLAGS(file_flags)));
static const struct type type_attachment = ATTRIBUTES(
    NULL, DESCRIPTOR(target_fd), DESCRIPTOR(attach_bpf_fd), AT(attach_type, ENUM(attach_points)),
    AT(attach_flags, FLAGS(attach_flags)), DESCRIPTOR(replace_bpf_fd));
static const struct type type_detachment =
    ATTRIBUTES(NULL, DESCRIPTOR(target_fd), AT(attach_type, ENUM(attach_points)));
static const struct type type_next_id = ATTRIBUTES(
    NULL, NUMBER(start_id), AT(next_id, TYPE(describe_answer)), AT(open_flags, FLAGS(file_flags)));
static const struct type type_program_id =
    ATTRIBUTES(NULL, NUMBER(prog_id), NUMBER(next_id), AT(open_flags, FLAGS(file_flags)));
static const struct type type_map_id =
    ATTRIBUTES(NULL, NUMBER(map_id), NUMBER(next_id), AT(open_flags, FLAGS(file_flags)));
static const struct type type_btf_id = ATTRIBUTES(NULL, NUMBER(btf_id));
static const struct type type_link_id = ATTRIBUTES(NULL, NUMBER(link_id));
static const struct type type_information =
    ATTRIBUTES("info", WITHIN(info, bpf_fd, &type_fd),
               WITHIN(info, info_len, TYPE(describe_answer)), WITHIN(info, info, &type_address));
#define BATCH_SIZE_AND_MAP                                                                         \
    WITHIN(batch, count, TYPE(describe_answer)), WITHIN(batch, map_fd, &type_fd),                  \
        WITHIN(batch, elem_flags, LONG_FLAGS(lookup_flags)), WITHIN(batch, flags, &type_hex)
static const struct type type_batch_lookup = ATTRIBUTES(
    "batch", WITHIN(batch, in_batch, &type_address), WITHIN(batch, out_batch, &type_address),
    WITHIN(batch, keys, &type_address), WITHIN(batch, values, &type_address), BATCH_SIZE_AND_MAP);
static const struct type type_batch_update =
    ATTRIBUTES("batch", WITHIN(batch, keys, &type_address), WITHIN(batch, values, &type_address),
               BATCH_SIZE_AND_MAP);
static const struct type type_batch_delete =
    ATTRIBUTES("batch", WITHIN(batch, keys, &type_address), BATCH_SIZE_AND_MAP);
static const struct type type_tracepoint =
    ATTRIBUTES("raw_tracepoint", WITHIN(raw_tracepoint, name, STRING(AT_ENTRY)),
               WITHIN(raw_tracepoint, prog_fd, &type_fd));
static const struct type type_btf =
    ATTRIBUTES(NULL, AT(btf, BYTES(AT_ENTRY, MEMBER(union bpf_attr, btf_size))),
               ADDRESS(btf_log_buf), NUMBER(btf_size), NUMBER(btf_log_size), NUMBER(btf_log_level));
static const struct type type_link = ATTRIBUTES(
    "link_create", WITHIN(link_create, prog_fd, &type_fd), WITHIN(link_create, target_fd, &type_fd),
    WITHIN(link_create, attach_type, ENUM(attach_points)), WITHIN(link_create, flags, &type_hex));

/* clang-format off */
#define COMMAND(command, when, type, result) \
    {command, 0, {#command, 0, \
     {&type_command, POINTER(describe_attributes, when, &(type), .portable = true), &type_uint}, result}}
#define UNDECODED_OPEN(command) \
    {command, 0, {#command, 0, {&type_command, &type_address, &type_uint}, &type_fd}}
/* clang-format on */

static const struct syscall_variant decoded_commands[] = {
    COMMAND(BPF_MAP_CREATE, AT_ENTRY, type_map, &type_fd),
    COMMAND(BPF_PROG_LOAD, AT_ENTRY, type_program, &type_fd),
    COMMAND(BPF_OBJ_GET, AT_ENTRY, type_pin, &type_fd),
    COMMAND(BPF_PROG_GET_FD_BY_ID, AT_ENTRY, type_program_id, &type_fd),
    COMMAND(BPF_MAP_GET_FD_BY_ID, AT_ENTRY, type_map_id, &type_fd),
    COMMAND(BPF_BTF_GET_FD_BY_ID, AT_ENTRY, type_btf_id, &type_fd),
    COMMAND(BPF_LINK_GET_FD_BY_ID, AT_ENTRY, type_link_id, &type_fd),
    COMMAND(BPF_RAW_TRACEPOINT_OPEN, AT_ENTRY, type_tracepoint, &type_fd),
    COMMAND(BPF_BTF_LOAD, AT_ENTRY, type_btf, &type_fd),
    COMMAND(BPF_LINK_CREATE, AT_ENTRY, type_link, &type_fd),
    COMMAND(BPF_MAP_LOOKUP_ELEM, AT_ENTRY, type_lookup, NULL),
    COMMAND(BPF_MAP_UPDATE_ELEM, AT_ENTRY, type_element, NULL),
    COMMAND(BPF_MAP_LOOKUP_AND_DELETE_ELEM, AT_ENTRY, type_lookup, NULL),
    COMMAND(BPF_MAP_DELETE_ELEM, AT_ENTRY, type_key, NULL),
    COMMAND(BPF_MAP_GET_NEXT_KEY, AT_ENTRY, type_next_key, NULL),
    COMMAND(BPF_MAP_FREEZE, AT_ENTRY, type_whole_map, NULL),
    COMMAND(BPF_OBJ_PIN, AT_ENTRY, type_pin, NULL),
    COMMAND(BPF_PROG_ATTACH, AT_ENTRY, type_attachment, NULL),
    COMMAND(BPF_PROG_DETACH, AT_ENTRY, type_detachment, NULL),
    COMMAND(BPF_PROG_GET_NEXT_ID, AT_BOTH, type_next_id, NULL),
    COMMAND(BPF_MAP_GET_NEXT_ID, AT_BOTH, type_next_id, NULL),
    COMMAND(BPF_BTF_GET_NEXT_ID, AT_BOTH, type_next_id, NULL),
    COMMAND(BPF_LINK_GET_NEXT_ID, AT_BOTH, type_next_id, NULL),
    COMMAND(BPF_OBJ_GET_INFO_BY_FD, AT_BOTH, type_information, NULL),
    COMMAND(BPF_MAP_LOOKUP_BATCH, AT_BOTH | EVEN_ON_ERROR, type_batch_lookup, NULL),
    COMMAND(BPF_MAP_LOOKUP_AND_DELETE_BATCH, AT_BOTH | EVEN_ON_ERROR, type_batch_lookup, NULL),
    COMMAND(BPF_MAP_UPDATE_BATCH, AT_BOTH | EVEN_ON_ERROR, type_batch_update, NULL),
    COMMAND(BPF_MAP_DELETE_BATCH, AT_BOTH | EVEN_ON_ERROR, type_batch_delete, NULL),
    UNDECODED_OPEN(BPF_ENABLE_STATS),
    UNDECODED_OPEN(BPF_ITER_CREATE),
    {},
};

const struct syscall_row bpf_rows[] = {
    {"bpf",
     CLASS_DESC,
     {ENUM(commands), &type_address, &type_uint},
     .selector = &(struct selector){0, .tables = VARIANT_TABLES(decoded_commands)}},
    {},
};
