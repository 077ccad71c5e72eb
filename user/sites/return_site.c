#include "sites/return_site.h"

/* The instructions passed add to the call's time. */
#define SLIDE_MAX 32

bool return_site_find(const struct code_function *function, uint64_t return_address,
                      struct return_site *site)
{
    const struct code_span *span = &function->span;
    bool shared = function->jumps_anywhere || (code_marks(span, return_address) & MARK_ENTERED);
    struct instruction instruction;
    uint64_t at = return_address;
    bool found = false;

    for (int passed = 0; passed < SLIDE_MAX && code_decode(span, at, &instruction); passed++) {
        bool emulated = instruction.probing == PROBING_EMULATED;
        /* If a call through a slot is to a library, it has a probe already. */
        bool is_slot_call = instruction.flow != FLOW_NEXT && instruction.operand == OPERAND_MEMORY;

        if (emulated || (instruction.probing == PROBING_STEPPED && (!found || is_slot_call))) {
            *site = (struct return_site){at, !emulated, shared};
            found = true;
        }
        at += instruction.length;
        if (emulated || !instruction_is_passable(&instruction) ||
            (code_marks(span, at) & MARK_ENTERED))
            break;
    }
    return found;
}

bool function_never_returns(const char *name)
{
    static const char *const names[] = {
        "_Exit",         "_Unwind_Resume", "_ZSt9terminatev",
        "__assert_fail", "__chk_fail",     "__cxa_rethrow",
        "__cxa_throw",   "__longjmp_chk",  "__stack_chk_fail",
        "_exit",         "_longjmp",       "abort",
        "err",           "errx",           "exit",
        "longjmp",       "pthread_exit",   "quick_exit",
        "siglongjmp",    "thrd_exit",      "verr",
        "verrx",
    };

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    /* std::__throw_length_error() and its kin */
    return strncmp(name, "_ZSt", strlen("_ZSt")) == 0 && strstr(name, "__throw_");
}
