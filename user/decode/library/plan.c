/* Compiles a prototype into the steps of sonde/call_capture.h. */
#include "decode/library/lens.h"

uint32_t lens_limit(const struct lens *array, const struct decode_style *style)
{
    uint32_t most = CALL_PIECE_BYTES / GREATER(array->element->size, 1);
    uint32_t asked = array->style == SHOWN_STRING ? 0 : style->array_limit;

    return LESSER(asked ?: style->string_limit, most);
}

struct planner {
    const struct prototype *prototype;
    const struct decode_style *style;
    struct call_plan *plan;
    bool at_return;
};

/* At the return, the stack's words may have been overwritten. */
static bool is_in_reach(const struct planner *planner, unsigned word)
{
    return word < CALL_REGISTERS || word == WORD_RESULT || (word != NO_WORD && !planner->at_return);
}

static void add(struct planner *planner, struct call_step step)
{
    if (planner->plan->steps < CALL_STEPS && is_in_reach(planner, step.word))
        planner->plan->step[planner->plan->steps++] = step;
}

/* Returns false if BPF cannot know the length. */
static bool set_count(const struct planner *planner, struct call_step *step, struct length length)
{
    const struct prototype *prototype = planner->prototype;
    const struct lens *counter = prototype->result;

    if (length.source == LENGTH_FIXED)
        step->limit = LESSER(step->limit, length.number);
    if (length.source == LENGTH_FIXED || length.source == LENGTH_NONE)
        return true;
    if (length.source == LENGTH_RESULT && planner->at_return) {
        step->count_word = WORD_RESULT;
    } else if (length.source == LENGTH_ARGUMENT && length.number < prototype->count) {
        step->count_word = prototype->parameters[length.number].words[0];
        counter = prototype->parameters[length.number].lens;
    }
    if (length.times_next) {
        if (length.number + 1 >= prototype->count)
            return false;
        step->flags |= CALL_STEP_PRODUCT;
        step->factor_word = prototype->parameters[length.number + 1].words[0];
    }
    if (counter->size < sizeof(uint64_t))
        step->flags |= CALL_STEP_INT_COUNT;
    return counter->kind == LENS_INTEGER && is_in_reach(planner, step->count_word);
}

static void add_pointee(struct planner *planner, const struct lens *to, struct call_step step)
{
    step.count_word = NO_WORD;
    if (to->kind != LENS_ARRAY) {
        step.unit = 1;
        step.limit = to->size;
        if (to->size && to->size <= CALL_PIECE_BYTES)
            add(planner, step);
        return;
    }
    step.unit = to->element->size;
    step.limit = lens_limit(to, planner->style);
    if (to->length.ends_at_zero && to->element->size == 1)
        step.flags |= CALL_STEP_STRING;
    if (set_count(planner, &step, to->length))
        add(planner, step);
}

/* What a pointer points to, and what the pointers in that do. */
static void add_pointer(struct planner *planner, const struct lens *pointer, unsigned word)
{
    if (pointer->kind != LENS_POINTER)
        return;

    const struct lens *to = pointer->element;
    struct call_step indirect = {.word = word, .flags = CALL_STEP_INDIRECT};

    add_pointee(planner, to, (struct call_step){.word = word});
    if (to->kind == LENS_POINTER)
        add_pointee(planner, to->element, indirect);
    for (size_t i = 0; i < to->member_count && to->size <= CALL_PIECE_BYTES; i++) {
        indirect.offset = to->members[i].offset;
        if (to->members[i].lens->kind == LENS_POINTER)
            add_pointee(planner, to->members[i].lens->element, indirect);
    }
}

static void add_parameters(struct planner *planner)
{
    for (size_t i = 0; i < planner->prototype->count; i++) {
        const struct parameter *parameter = &planner->prototype->parameters[i];
        uint32_t limit = LESSER(planner->style->string_limit, CALL_PIECE_BYTES);

        if (parameter->lens->is_hidden || parameter_is_output(parameter) != planner->at_return)
            continue;
        if (parameter->is_format)
            add(planner,
                (struct call_step){parameter->words[0], NO_WORD, CALL_STEP_FORMAT, .limit = limit});
        else
            add_pointer(planner, parameter->lens, parameter->words[0]);
    }
}

void prototype_plan(const struct prototype *prototype, const struct decode_style *style,
                    struct call_plan *plan)
{
    struct planner planner = {prototype, style, plan};

    *plan = (struct call_plan){.stack_words = prototype->variadic.stack_words,
                               .variadic = prototype->variadic};
    /* The stack is read once, so then it includes what a format may take. */
    if (plan->stack_words && prototype->parameters[prototype->count - 1].is_format)
        plan->stack_words = CALL_STACK_WORDS;
    add_parameters(&planner);
    plan->entry_steps = plan->steps;
    planner.at_return = true;
    add_pointer(&planner, prototype->result, WORD_RESULT);
    add_parameters(&planner);
}
