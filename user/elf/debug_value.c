#include "elf/debug_value.h"

#include "elf/debug_job.h"

const char *debug_absence_text(enum debug_absence absence)
{
    static const char *const texts[DEBUG_ABSENCE_COUNT] = {
        [DEBUG_PRESENT] = "can be read",
        [DEBUG_NO_SUCH_NAME] = "is not a variable in scope",
        [DEBUG_NO_SUCH_MEMBER] = "names a member or an element that does not exist",
        [DEBUG_BAD_EXPRESSION] = "is not of the form name, *name, a.b, a->b or a[1]",
        [DEBUG_OPTIMIZED_OUT] = "is optimized out here",
        [DEBUG_NOT_YET_SET] = "does not exist yet at the function's entry",
        [DEBUG_IN_FLOAT_REGISTER] = "is in a floating-point register, which BPF cannot read",
        [DEBUG_THREAD_LOCAL] = "is thread-local",
        [DEBUG_NOT_SCALAR] = "is neither a string nor a scalar of up to 8 bytes",
        [DEBUG_TOO_COMPLEX] = "is located in a way that sonde cannot follow",
        [DEBUG_AMBIGUOUS] = "is the name of several static variables",
    };

    return texts[absence];
}

void debug_value_free(struct debug_value *value)
{
    ARRAY_FOREACH (enumerator, &value->type.enumerators)
        free(enumerator->name);
    ARRAY_FREE(&value->type.enumerators);
    free(value->name);
    free(value->nearest);
    *value = (struct debug_value){};
}

void debug_value_put(struct strbuf *reply, const struct debug_value *value)
{
    const struct debug_type *type = &value->type;

    reply_put_text(reply, value->name);
    reply_put_text(reply, value->nearest);
    reply_put_number(reply, value->absence);
    strbuf_add(reply, &value->location, sizeof(value->location));
    reply_put_number(reply, type->kind);
    reply_put_number(reply, type->size);
    reply_put_number(reply, type->is_signed);
    reply_put_number(reply, type->is_const_string);
    reply_put_number(reply, type->enumerators.count);
    ARRAY_FOREACH (enumerator, &type->enumerators) {
        reply_put_text(reply, enumerator->name);
        reply_put_number(reply, enumerator->value);
    }
}

static uint64_t take_below(struct cursor *reply, uint64_t limit)
{
    uint64_t number = cursor_u64(reply);

    if (number < limit)
        return number;
    cursor_fail(reply);
    return 0;
}

void debug_value_take(struct cursor *reply, struct debug_value *value)
{
    struct debug_type *type = &value->type;

    *value = (struct debug_value){};
    value->name = reply_take_text(reply);
    value->nearest = reply_take_text(reply);
    value->absence = take_below(reply, DEBUG_ABSENCE_COUNT);
    cursor_read(reply, &value->location, sizeof(value->location));
    if (value->absence)
        value->location = (struct value_location){};
    type->kind = take_below(reply, DEBUG_KIND_COUNT);
    type->size = cursor_u64(reply);
    type->is_signed = cursor_u64(reply);
    type->is_const_string = cursor_u64(reply);
    for (uint64_t left = cursor_u64(reply); left && !reply->failed; left--) {
        char *name = reply_take_text(reply);

        ARRAY_PUSH(&type->enumerators, {name, (int64_t)cursor_u64(reply)});
    }
}
