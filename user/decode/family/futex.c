/* Futexes. */
#include <linux/futex.h>

#include "decode/families.h"
#include "decode/family/time_types.h"

#define COMMAND_BITS 0x7f

/* clang-format off */
#define SHARED_OR_PRIVATE(command) {command##_PRIVATE, #command "_PRIVATE"}, {command, #command}
#define ON_EITHER_CLOCK(command) \
    {command##_PRIVATE, #command "_PRIVATE"}, {command, #command}, \
    {command##_PRIVATE | FUTEX_CLOCK_REALTIME, #command "_PRIVATE|FUTEX_CLOCK_REALTIME"}, \
    {(command) | FUTEX_CLOCK_REALTIME, #command "|FUTEX_CLOCK_REALTIME"}
/* clang-format on */

static const struct constants operations =
    CONSTANTS("FUTEX_???", SHARED_OR_PRIVATE(FUTEX_WAKE), ON_EITHER_CLOCK(FUTEX_WAIT),
              ON_EITHER_CLOCK(FUTEX_WAIT_BITSET), SHARED_OR_PRIVATE(FUTEX_WAKE_BITSET),
              SYM(FUTEX_FD), {FUTEX_FD | FUTEX_PRIVATE_FLAG, "FUTEX_FD|FUTEX_PRIVATE_FLAG"},
              SHARED_OR_PRIVATE(FUTEX_REQUEUE), SHARED_OR_PRIVATE(FUTEX_CMP_REQUEUE),
              SHARED_OR_PRIVATE(FUTEX_WAKE_OP), SHARED_OR_PRIVATE(FUTEX_LOCK_PI),
              SHARED_OR_PRIVATE(FUTEX_LOCK_PI2), SHARED_OR_PRIVATE(FUTEX_UNLOCK_PI),
              SHARED_OR_PRIVATE(FUTEX_TRYLOCK_PI), ON_EITHER_CLOCK(FUTEX_WAIT_REQUEUE_PI),
              SHARED_OR_PRIVATE(FUTEX_CMP_REQUEUE_PI));
static const struct type type_operation = {describe_enum, 4, .constants = &operations};

static const struct constants bitsets = CONSTANTS(NULL, SYM(FUTEX_BITSET_MATCH_ANY));

static const struct constants shifts = CONSTANTS(NULL, SYM(FUTEX_OP_OPARG_SHIFT));
static const struct constants changes =
    CONSTANTS("FUTEX_OP_???", SYM(FUTEX_OP_SET), SYM(FUTEX_OP_ADD), SYM(FUTEX_OP_OR),
              SYM(FUTEX_OP_ANDN), SYM(FUTEX_OP_XOR));
static const struct constants comparisons =
    CONSTANTS("FUTEX_OP_CMP_???", SYM(FUTEX_OP_CMP_EQ), SYM(FUTEX_OP_CMP_NE), SYM(FUTEX_OP_CMP_LT),
              SYM(FUTEX_OP_CMP_LE), SYM(FUTEX_OP_CMP_GT), SYM(FUTEX_OP_CMP_GE));

/* One part of a packed word, as in FUTEX_OP_ADD<<28. */
static void emit_shifted(struct emitter *emitter, const struct constants *names, uint32_t part,
                         unsigned shift)
{
    const char *name = names ? constant_name(names, part) : NULL;

    emit_open_phrase(emitter, "<<");
    if (name)
        emit_constant(emitter, name, part, BASE_HEX);
    else
        emit_hex(emitter, part);
    emit_unsigned(emitter, shift);
    emit_close(emitter);
    if (names && names->unknown && (!name || emitter->style.constants == CONSTANTS_RAW))
        emit_comment(emitter, "%s", names->unknown);
}

/* Undoes FUTEX_OP(). */
static void describe_wake_operation(struct call *call, const struct value *value)
{
    struct emitter *emitter = &call->emitter;
    uint32_t word = value->bits;

    emit_open_phrase(emitter, "|");
    if (word >> 28 & FUTEX_OP_OPARG_SHIFT)
        emit_shifted(emitter, &shifts, FUTEX_OP_OPARG_SHIFT, 28);
    emit_shifted(emitter, &changes, word >> 28 & 0x7, 28);
    emit_shifted(emitter, NULL, word >> 12 & 0xfff, 12);
    emit_shifted(emitter, &comparisons, word >> 24 & 0xf, 24);
    emit_hex(emitter, word & 0xfff);
    emit_close(emitter);
}

/* clang-format off */
#define COMMAND(command, ...) {command, 0, {#command, 0, {&type_address, &type_operation, __VA_ARGS__}}}
/* clang-format on */

static const struct syscall_variant commands[] = {
    COMMAND(FUTEX_WAKE, &type_uint),
    COMMAND(FUTEX_WAIT, &type_uint, IN(&type_timespec)),
    COMMAND(FUTEX_WAIT_BITSET, &type_uint, IN(&type_timespec), &type_unused, ENUM(bitsets)),
    COMMAND(FUTEX_WAKE_BITSET, &type_uint, &type_unused, &type_unused, ENUM(bitsets)),
    COMMAND(FUTEX_FD, &type_uint),
    COMMAND(FUTEX_REQUEUE, &type_uint, &type_uint, &type_address),
    COMMAND(FUTEX_CMP_REQUEUE, &type_uint, &type_uint, &type_address, &type_uint),
    COMMAND(FUTEX_CMP_REQUEUE_PI, &type_uint, &type_uint, &type_address, &type_uint),
    COMMAND(FUTEX_WAKE_OP, &type_uint, &type_uint, &type_address, TYPE(describe_wake_operation, 4)),
    COMMAND(FUTEX_LOCK_PI, &type_unused, IN(&type_timespec)),
    COMMAND(FUTEX_LOCK_PI2, &type_unused, IN(&type_timespec)),
    COMMAND(FUTEX_UNLOCK_PI),
    COMMAND(FUTEX_TRYLOCK_PI),
    COMMAND(FUTEX_WAIT_REQUEUE_PI, &type_uint, IN(&type_timespec), &type_address),
    {},
};

static const struct constants waiter_flags =
    CONSTANTS("FUTEX_???", SYM(FUTEX_32), SYM(FUTEX_PRIVATE_FLAG));

static const struct type type_waiter =
    STRUCT(struct futex_waitv, FIELD(struct futex_waitv, val, &type_hex),
           FIELD(struct futex_waitv, uaddr, &type_address),
           FIELD(struct futex_waitv, flags, FLAGS(waiter_flags)),
           FIELD(struct futex_waitv, __reserved, &type_hex, ONLY_IF_SET));

/* The kernel takes no more than FUTEX_WAITV_MAX, so not even -v shows more. */
static void describe_waiters(struct call *call, const struct value *pointer)
{
    struct type bounded = *pointer->type;
    struct value waiters = *pointer;

    if (pointer_limit(&bounded, &call->style) > FUTEX_WAITV_MAX)
        bounded.limit = FUTEX_WAITV_MAX;
    waiters.type = &bounded;
    describe_array(call, &waiters);
}

const struct syscall_row futex_rows[] = {
    {"futex",
     0,
     {&type_address, &type_operation, &type_uint, &type_address, &type_address, &type_hex32},
     .selector = &(struct selector){1, COMMAND_BITS, .tables = VARIANT_TABLES(commands)}},
    {"futex_waitv",
     0,
     {POINTER(describe_waiters, AT_ENTRY, &type_waiter, .count = INT_ARG(1), .portable = true),
      &type_uint, &type_hex32, IN(&type_timespec, .portable = true), &type_clock}},
    {"set_robust_list", 0, {&type_address, &type_unsigned}},
    {"get_robust_list",
     0,
     {&type_pid, OUT(&type_address, .portable = true), OUT(&type_unsigned, .portable = true)}},
    {},
};
