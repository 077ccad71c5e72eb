/* User and group ids, and capabilities. */
#include <linux/capability.h>
#include <linux/limits.h>

#include "decode/families.h"
#include "decode/family/process_types.h"

const struct constants capabilities = CONSTANTS(
    "CAP_???", SYM(CAP_CHOWN), SYM(CAP_DAC_OVERRIDE), SYM(CAP_DAC_READ_SEARCH), SYM(CAP_FOWNER),
    SYM(CAP_FSETID), SYM(CAP_KILL), SYM(CAP_SETGID), SYM(CAP_SETUID), SYM(CAP_SETPCAP),
    SYM(CAP_LINUX_IMMUTABLE), SYM(CAP_NET_BIND_SERVICE), SYM(CAP_NET_BROADCAST), SYM(CAP_NET_ADMIN),
    SYM(CAP_NET_RAW), SYM(CAP_IPC_LOCK), SYM(CAP_IPC_OWNER), SYM(CAP_SYS_MODULE),
    SYM(CAP_SYS_RAWIO), SYM(CAP_SYS_CHROOT), SYM(CAP_SYS_PTRACE), SYM(CAP_SYS_PACCT),
    SYM(CAP_SYS_ADMIN), SYM(CAP_SYS_BOOT), SYM(CAP_SYS_NICE), SYM(CAP_SYS_RESOURCE),
    SYM(CAP_SYS_TIME), SYM(CAP_SYS_TTY_CONFIG), SYM(CAP_MKNOD), SYM(CAP_LEASE),
    SYM(CAP_AUDIT_WRITE), SYM(CAP_AUDIT_CONTROL), SYM(CAP_SETFCAP), SYM(CAP_MAC_OVERRIDE),
    SYM(CAP_MAC_ADMIN), SYM(CAP_SYSLOG), SYM(CAP_WAKE_ALARM), SYM(CAP_BLOCK_SUSPEND),
    SYM(CAP_AUDIT_READ), SYM(CAP_PERFMON), SYM(CAP_BPF), SYM(CAP_CHECKPOINT_RESTORE));

static const struct constants versions =
    CONSTANTS("_LINUX_CAPABILITY_VERSION_???", SYM(_LINUX_CAPABILITY_VERSION_1),
              SYM(_LINUX_CAPABILITY_VERSION_2), SYM(_LINUX_CAPABILITY_VERSION_3));

static const struct type type_header =
    STRUCT(struct __user_cap_header_struct,
           FIELD(struct __user_cap_header_struct, version, ENUM(versions)),
           FIELD(struct __user_cap_header_struct, pid, &type_pid));

/* One word of a set, whose lowest bit is capability `first`. */
static void emit_capability_word(struct emitter *emitter, uint32_t word, unsigned first)
{
    uint32_t rest = word;

    emit_open_names(emitter);
    for (unsigned bit = 0; bit < 32; bit++) {
        const char *name = word >> bit & 1 ? constant_name(&capabilities, first + bit) : NULL;

        if (name) {
            emit_wordf(emitter, "1<<%s", name);
            rest &= ~(1U << bit);
        }
    }
    if (rest && rest != word)
        emit_hex(emitter, rest);
    emit_close_names(emitter, word, BASE_HEX);
    if (rest && rest == word && emitter->style.constants != CONSTANTS_RAW)
        emit_comment(emitter, "%s", capabilities.unknown);
}

static void emit_capability_set(struct emitter *emitter, const char *name, uint32_t low,
                                uint32_t high)
{
    emit_field(emitter, name);
    emit_open_phrase(emitter, "|");
    if (low || !high)
        emit_capability_word(emitter, low, 0);
    if (high)
        emit_capability_word(emitter, high, 32);
    emit_close(emitter);
}

/* The header's version says whether the sets have one word or two. */
static void describe_sets(struct call *call, const struct value *pointer)
{
    const struct __user_cap_header_struct *header =
        call_memory(call, CAPTURED_AT_ENTRY, call->args[0], sizeof(*header));
    struct __user_cap_data_struct words[2] = {};
    bool is_wide = header && (header->version == _LINUX_CAPABILITY_VERSION_2 ||
                              header->version == _LINUX_CAPABILITY_VERSION_3);
    size_t size = is_wide ? sizeof(words) : sizeof(words[0]);

    if (!pointer_begin(call, pointer))
        return;

    const void *bytes = call_memory(call, pointer_source(pointer), pointer->bits, size);
    if (!header || !bytes) {
        describe_unreadable(call, pointer->bits);
        return;
    }
    memcpy(words, bytes, size);
    emit_open_struct(&call->emitter);
    emit_capability_set(&call->emitter, "effective", words[0].effective, words[1].effective);
    emit_capability_set(&call->emitter, "permitted", words[0].permitted, words[1].permitted);
    emit_capability_set(&call->emitter, "inheritable", words[0].inheritable, words[1].inheritable);
    emit_close(&call->emitter);
}

static const struct type type_words =
    OPAQUE_STRUCT(describe_nothing, struct __user_cap_data_struct);

#define SETS(when)                                                                                 \
    POINTER(describe_sets, when, &type_words, .count = FIXED(2), .limit = 2, .portable = true)

static void describe_new_groups(struct call *call, const struct value *pointer)
{
    if ((uint32_t)call->args[0] <= NGROUPS_MAX)
        describe_array(call, pointer);
    else
        describe_address(call, pointer);
}

const struct syscall_row credential_rows[] = {
    {"getuid", CLASS_CREDS | CLASS_PURE},
    {"geteuid", CLASS_CREDS | CLASS_PURE},
    {"getgid", CLASS_CREDS | CLASS_PURE},
    {"getegid", CLASS_CREDS | CLASS_PURE},
    {"setuid", CLASS_CREDS, {&type_uid}},
    {"setgid", CLASS_CREDS, {&type_uid}},
    {"setfsuid", CLASS_CREDS, {&type_uid}},
    {"setfsgid", CLASS_CREDS, {&type_uid}},
    {"setreuid", CLASS_CREDS, {&type_uid, &type_uid}},
    {"setregid", CLASS_CREDS, {&type_uid, &type_uid}},
    {"setresuid", CLASS_CREDS, {&type_uid, &type_uid, &type_uid}},
    {"setresgid", CLASS_CREDS, {&type_uid, &type_uid, &type_uid}},
    {"getresuid", CLASS_CREDS, {OUT(&type_uid), OUT(&type_uid), OUT(&type_uid)}},
    {"getresgid", CLASS_CREDS, {OUT(&type_uid), OUT(&type_uid), OUT(&type_uid)}},
    {"capget", CLASS_CREDS, {IN(&type_header, .portable = true), SETS(AT_EXIT)}},
    {"capset", CLASS_CREDS, {IN(&type_header, .portable = true), SETS(AT_ENTRY)}},
    {"setgroups",
     CLASS_CREDS,
     {&type_int, POINTER(describe_new_groups, AT_ENTRY, &type_uid, .count = INT_ARG(0))}},
    {"getgroups",
     CLASS_CREDS,
     {&type_int, ARRAY_OF(AT_EXIT, &type_uid, RESULT, .capacity = INT_ARG(0))}},
    {},
};
