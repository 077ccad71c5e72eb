/* Memory policy. */
#include <inttypes.h>
#include <linux/mempolicy.h>

#include "decode/errors.h"
#include "decode/families.h"
#include "decode/scalars.h"

static const struct constants modes =
    CONSTANTS("MPOL_???", SYM(MPOL_DEFAULT), SYM(MPOL_PREFERRED), SYM(MPOL_BIND),
              SYM(MPOL_INTERLEAVE), SYM(MPOL_LOCAL), SYM(MPOL_PREFERRED_MANY));
static const struct constants mode_flags = CONSTANTS(
    NULL, SYM(MPOL_F_STATIC_NODES), SYM(MPOL_F_RELATIVE_NODES), SYM(MPOL_F_NUMA_BALANCING));
static const struct constants query_flags =
    CONSTANTS("MPOL_???", SYM(MPOL_F_NODE), SYM(MPOL_F_ADDR), SYM(MPOL_F_MEMS_ALLOWED));
static const struct constants bind_flags =
    CONSTANTS("MPOL_???", SYM(MPOL_MF_STRICT), SYM(MPOL_MF_MOVE), SYM(MPOL_MF_MOVE_ALL));
static const struct constants move_flags =
    CONSTANTS("MPOL_???", SYM(MPOL_MF_MOVE), SYM(MPOL_MF_MOVE_ALL));

static void describe_mode(struct call *call, const struct value *value)
{
    struct emitter *emitter = &call->emitter;
    const char *name = constant_name(&modes, value->bits & ~(uint64_t)MPOL_MODE_FLAGS);

    if (!(value->bits & MPOL_MODE_FLAGS)) {
        emit_enum(emitter, &modes, value->bits);
        return;
    }
    emit_open_names(emitter);
    if (name)
        emit_word(emitter, name);

    uint64_t rest = emit_flag_names(emitter, &mode_flags, value->bits);
    if (!name)
        emit_hex(emitter, rest);
    emit_close_names(emitter, value->bits, BASE_HEX);
}

static void describe_node_word(struct call *call, const struct value *value)
{
    emit_wordf(&call->emitter, "%#016" PRIx64, value->bits);
}

/* The kernel takes one bit fewer than the argument says. */
static void describe_nodes(struct call *call, const struct value *pointer)
{
    uint64_t bits = call->args[pointer->type->count.argument];
    uint64_t words = (bits + 62) / 64;

    if (!pointer_begin(call, pointer))
        return;
    if (bits && !words)
        describe_address(call, pointer);
    else
        describe_elements_at(call, pointer, pointer_source(pointer), words);
}

#define NODES(when, bits_argument)                                                                 \
    POINTER(describe_nodes, when, TYPE(describe_node_word, 8),                                     \
            .count = {QUANTITY_ARGUMENT, bits_argument, 8, 6})

/* A node, or minus an errno. */
static void describe_page_status(struct call *call, const struct value *value)
{
    int64_t status = value_signed(value);
    const char *error = status < 0 && result_is_error(status) ? error_name((int)-status) : NULL;

    if (!error) {
        describe_signed(call, value);
        return;
    }
    emit_open_names(&call->emitter);
    emit_wordf(&call->emitter, "-%s", error);
    emit_close_names(&call->emitter, status, BASE_SIGNED);
}

const struct syscall_row numa_rows[] = {
    {"mbind",
     CLASS_MEMORY,
     {&type_address, &type_unsigned, TYPE(describe_mode), NODES(AT_ENTRY, 4), &type_unsigned,
      FLAGS(bind_flags)}},
    {"set_mempolicy", CLASS_MEMORY, {TYPE(describe_mode, 4), NODES(AT_ENTRY, 2), &type_unsigned}},
    {"get_mempolicy",
     CLASS_MEMORY,
     {OUT(ENUM(modes), .portable = true), NODES(AT_EXIT, 2), &type_unsigned, &type_address,
      LONG_FLAGS(query_flags)}},
    {"set_mempolicy_home_node",
     CLASS_MEMORY,
     {&type_address, &type_unsigned, &type_unsigned, &type_hex}},
    {"migrate_pages",
     CLASS_MEMORY,
     {&type_pid, &type_unsigned, NODES(AT_ENTRY, 1), NODES(AT_ENTRY, 1)}},
    {"move_pages",
     CLASS_MEMORY,
     {&type_pid, &type_unsigned, ARRAY_OF(AT_ENTRY, &type_address, ARG(1), .portable = true),
      ARRAY_OF(AT_ENTRY, &type_int, ARG(1), .portable = true),
      ARRAY_OF(AT_EXIT, TYPE(describe_page_status, 4), ARG(1), .portable = true),
      FLAGS(move_flags)}},
    {},
};
