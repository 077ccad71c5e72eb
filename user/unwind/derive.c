#include "unwind/derive.h"

#include <unistd.h>

#include "arch/frame_shape.h"

/* Failed trials repeat work. Real code needs under one step a byte. */
#define STEPS_PER_BYTE 3
#define CALLS_TO_JUDGE_BY 100
#define SIGNAL_SHAPE UINT32_MAX

struct mark {
    uint32_t shape; /* one more than its number; 0 until a trial gets here */
    uint32_t trial : 26;
    bool is_inside : 1; /* of an instruction */
    bool is_called : 1;
    bool never_returns : 1;
    bool is_call : 1;
    bool may_dispatch : 1; /* a jump to a computed address */
    bool follows_end : 1;  /* the first code after a jump, a return or a call, and any padding */
};

struct path {
    uint64_t address;
    struct frame_shape shape;
};

struct call {
    struct mark *callee;
    const struct mark *next; /* past any padding */
};

struct deriver {
    struct gaps gaps;
    ARRAY(size_t) starts; /* of each gap, in the next two */
    unsigned char *bytes;
    struct mark *marks;
    ARRAY(struct call) calls;
    struct interner shapes;
    int64_t steps_left;

    /* The current trial. */
    ARRAY(struct mark *) marked;
    ARRAY(struct path) branches, after_calls;
    struct evidence {
        bool is_confirmed;
        bool has_aligned_call, has_unaligned_call;
    } evidence;
    uint32_t trial;
    bool is_guess;
};

/* The code from an address to the end of its gap. */
struct place {
    struct cursor code;
    struct mark *mark; /* NULL outside the gaps */
};

static struct place place_in(const struct deriver *deriver, const struct gap *gap, uint64_t address)
{
    size_t into = address - gap->address;
    size_t at = deriver->starts.items[gap - deriver->gaps.list.items] + into;
    return (struct place){cursor_over(deriver->bytes + at, gap->size - into), deriver->marks + at};
}

static struct place place_of(const struct deriver *deriver, uint64_t address)
{
    const struct gap *gap = gaps_at(&deriver->gaps, address);

    return gap ? place_in(deriver, gap, address) : (struct place){};
}

static struct frame_shape shape_of(const struct deriver *deriver, const struct mark *mark)
{
    struct frame_shape shape;

    memcpy(&shape, intern_bytes(&deriver->shapes, mark->shape - 1), sizeof(shape));
    return shape;
}

static void read_gaps(struct deriver *deriver, const struct binary *binary, const struct gaps *gaps)
{
    size_t total = 0;

    ARRAY_FOREACH (gap, &gaps->list) {
        if (gap->size > DERIVE_MAX_BYTES - total)
            continue;
        ARRAY_PUSH(&deriver->gaps.list, *gap);
        ARRAY_PUSH(&deriver->starts, total);
        total += gap->size;
    }
    deriver->bytes = alloc_zeroed(total + 1, 1);
    deriver->marks = alloc_zeroed(total + 1, sizeof(struct mark));
    deriver->steps_left = STEPS_PER_BYTE * total;
    /* What cannot be read stays zeroes, which are no instruction. */
    for (size_t i = 0; i < deriver->starts.count; i++) {
        const struct gap *gap = &deriver->gaps.list.items[i];

        if (pread(binary->fd, deriver->bytes + deriver->starts.items[i], gap->size, gap->offset) <
            0)
            break;
    }
}

/* Reads a gap straight through, for the places from which trials may start. */
static void survey(struct deriver *deriver, const struct gap *gap)
{
    struct place start = place_in(deriver, gap, gap->address);
    struct mark *callee = NULL;
    bool has_ended = true;

    for (struct cursor code = start.code; code.left;) {
        size_t at = gap->size - code.left, length = signal_return_length(code);
        struct instruction instruction;

        /* A caller's rule is looked up a byte before its return address. */
        for (size_t i = at - !!at; length && i < at + length; i++)
            start.mark[i].shape = SIGNAL_SHAPE;
        if (length || !instruction_decode(&code, gap->address + at, &instruction)) {
            cursor_take(&code, length ?: 1);
            has_ended = true;
            continue;
        }
        if (has_ended && instruction_is_padding(&instruction))
            continue;

        if (callee)
            ARRAY_PUSH(&deriver->calls, {TAKE(callee), &start.mark[at]});
        start.mark[at].follows_end = has_ended;
        start.mark[at].may_dispatch =
            instruction.flow == FLOW_JUMP &&
            (instruction.operand == OPERAND_REGISTER || instruction.operand == OPERAND_COMPUTED);
        start.mark[at].is_call = instruction.flow == FLOW_CALL;
        has_ended = instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH;
        if (instruction.flow == FLOW_CALL && instruction.operand == OPERAND_ADDRESS) {
            callee = place_of(deriver, instruction.target).mark;
            if (callee)
                callee->is_called = true;
        }
    }
}

static bool agree(const struct frame_shape *a, const struct frame_shape *b)
{
    return a->is_outermost == b->is_outermost && a->fp_depth == b->fp_depth &&
           (a->fp_depth || a->sp_depth == b->sp_depth);
}

static bool claim(struct deriver *deriver, struct mark *marks, size_t length,
                  const struct frame_shape *shape)
{
    uint32_t number = intern(&deriver->shapes, shape, sizeof(*shape)) + 1;

    for (size_t i = 0; i < length; i++) {
        if (marks[i].shape)
            return false;
        marks[i].shape = number;
        marks[i].trial = deriver->trial;
        marks[i].is_inside = i;
        ARRAY_PUSH(&deriver->marked, &marks[i]);
    }
    return true;
}

static void take_back(struct deriver *deriver, size_t kept)
{
    while (deriver->marked.count > kept)
        deriver->marked.items[--deriver->marked.count]->shape = 0;
}

/* Queues where the instruction leads. Returns false if it contradicts the shape. */
static bool note_transfer(struct deriver *deriver, const struct instruction *instruction,
                          const struct frame_shape *shape)
{
    struct evidence *evidence = &deriver->evidence;

    if (instruction->flow == FLOW_RETURN) {
        evidence->is_confirmed = true;
        return shape->sp_depth == shape_on_entry.sp_depth;
    }
    if (instruction->flow == FLOW_CALL) {
        const struct mark *callee = instruction->operand == OPERAND_ADDRESS
                                        ? place_of(deriver, instruction->target).mark
                                        : NULL;

        *(shape_is_aligned(shape) ? &evidence->has_aligned_call : &evidence->has_unaligned_call) =
            true;
        if (!shape->is_outermost && !(callee && callee->never_returns))
            ARRAY_PUSH(&deriver->after_calls, {instruction->address + instruction->length, *shape});
    } else if (instruction->operand == OPERAND_ADDRESS) {
        ARRAY_PUSH(&deriver->branches, {instruction->target, *shape});
    } else if (instruction->operand == OPERAND_MEMORY) {
        evidence->is_confirmed |= shape_fits_stub(shape);
    }
    return true;
}

static bool join(struct deriver *deriver, const struct mark *mark, const struct frame_shape *shape)
{
    if (mark->shape == SIGNAL_SHAPE)
        return true;

    struct frame_shape there = shape_of(deriver, mark);
    deriver->evidence.is_confirmed |= mark->trial != deriver->trial;
    return !mark->is_inside && agree(shape, &there);
}

static bool has_lost_a_register(const struct frame_shape *shape)
{
    return shape->slots[SAVED_FP] == SLOT_LOST || shape->slots[SAVED_SPARE_FP] == SLOT_LOST;
}

/* Follows one path to its end or its next call. Returns false at a contradiction. */
static bool follow(struct deriver *deriver, struct path path)
{
    struct place place = place_of(deriver, path.address);
    struct frame_shape *shape = &path.shape;
    struct instruction instruction;

    while (place.mark && place.code.left &&
           (shape->sp_depth || shape->fp_depth || shape->is_outermost)) {
        if (place.mark->shape)
            return join(deriver, place.mark, shape);
        if (place.mark->is_called && !agree(shape, &shape_on_entry))
            return false;
        if (--deriver->steps_left < 0 ||
            !instruction_decode(&place.code, path.address, &instruction) ||
            !claim(deriver, place.mark, instruction.length, shape))
            return false;
        if (instruction.flow != FLOW_NEXT && !note_transfer(deriver, &instruction, shape))
            return false;
        if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH)
            break;
        shape_follow(shape, &instruction);
        if (deriver->is_guess && has_lost_a_register(shape))
            return false;
        path.address += instruction.length;
        place.mark += instruction.length;
    }
    return true;
}

/* All that can be reached without returning from a call. It is kept or taken back as one. */
static bool follow_piece(struct deriver *deriver, struct path first, bool is_after_call)
{
    size_t marked = deriver->marked.count, calls = deriver->after_calls.count;
    struct evidence before = deriver->evidence;
    bool holds = follow(deriver, first);

    while (holds && deriver->branches.count)
        holds = follow(deriver, deriver->branches.items[--deriver->branches.count]);
    /* Running on into the next function leaves the stack a word out of step. */
    if (is_after_call && deriver->evidence.has_unaligned_call && !before.has_unaligned_call)
        holds = false;
    if (!holds) {
        take_back(deriver, marked);
        deriver->after_calls.count = calls;
        deriver->branches.count = 0;
        deriver->evidence = before;
    }
    return holds;
}

/* The middle of a function, taken for an entry, would agree with the next function's entry. */
static bool may_confirm_falsely(const struct deriver *deriver, const struct path *after_call)
{
    return !deriver->evidence.is_confirmed && deriver->is_guess &&
           agree(&after_call->shape, &shape_on_entry);
}

enum assumption {
    ASSUME_KNOWN,    /* it is called, or is the program's entry */
    ASSUME_FUNCTION, /* reached through a pointer, or from elsewhere */
    ASSUME_CASE,     /* reached through the last jump table */
};

static bool try_from(struct deriver *deriver, uint64_t address, const struct frame_shape *shape,
                     enum assumption assumption)
{
    const struct evidence *evidence = &deriver->evidence;

    deriver->marked.count = deriver->after_calls.count = 0;
    deriver->evidence = (struct evidence){};
    deriver->is_guess = assumption != ASSUME_KNOWN;
    deriver->trial++;
    if (!follow_piece(deriver, (struct path){address, *shape}, false))
        return false;
    /* A call may never return, so what follows it may fail alone. */
    for (size_t i = 0; i < deriver->after_calls.count; i++)
        if (!may_confirm_falsely(deriver, &deriver->after_calls.items[i]))
            follow_piece(deriver, deriver->after_calls.items[i], true);

    if (assumption == ASSUME_KNOWN || evidence->is_confirmed ||
        (assumption == ASSUME_FUNCTION && evidence->has_aligned_call &&
         !evidence->has_unaligned_call))
        return true;
    take_back(deriver, 0);
    return false;
}

static void try_called(struct deriver *deriver, const struct gap *gap)
{
    const struct mark *marks = place_in(deriver, gap, gap->address).mark;

    for (size_t at = 0; at < gap->size; at++)
        if (marks[at].is_called && !marks[at].shape)
            try_from(deriver, gap->address + at, &shape_on_entry, ASSUME_KNOWN);
}

static void try_the_rest(struct deriver *deriver, const struct gap *gap)
{
    const struct mark *marks = place_in(deriver, gap, gap->address).mark;
    const struct mark *dispatch = NULL;

    for (size_t at = 0; at < gap->size; at++) {
        if (marks[at].is_called)
            dispatch = NULL;
        if (marks[at].follows_end && !marks[at].shape) {
            struct frame_shape shape = dispatch ? shape_of(deriver, dispatch) : shape_on_entry;

            if (!dispatch || !try_from(deriver, gap->address + at, &shape, ASSUME_CASE))
                try_from(deriver, gap->address + at, &shape_on_entry, ASSUME_FUNCTION);
        }
        if (marks[at].may_dispatch && marks[at].shape && marks[at].shape != SIGNAL_SHAPE) {
            struct frame_shape shape = shape_of(deriver, &marks[at]);

            if (!agree(&shape, &shape_on_entry))
                dispatch = &marks[at];
        }
    }
}

/*
 * Such code needs no rules, and may defeat them: V8's builtins jump to one another within a frame
 * that they did not make.
 */
static bool keeps_frame_pointers(const struct deriver *deriver, const struct gap *gap)
{
    const struct mark *marks = place_in(deriver, gap, gap->address).mark;
    size_t framed = 0, frameless = 0;

    for (size_t at = 0; at < gap->size; at++)
        if (marks[at].is_call && marks[at].shape && marks[at].shape != SIGNAL_SHAPE)
            ++*(shape_of(deriver, &marks[at]).fp_depth ? &framed : &frameless);
    return framed >= CALLS_TO_JUDGE_BY && framed > 2 * frameless;
}

static void add_rules(const struct deriver *deriver, const struct gap *gap,
                      struct table_builder *builder)
{
    const struct mark *marks = place_in(deriver, gap, gap->address).mark;
    uint32_t last = 0;
    bool has_begun = false;

    for (size_t at = 0; at < gap->size; last = marks[at++].shape) {
        struct unwind_rule rule = {};

        if (marks[at].shape == last)
            continue;
        if (!TAKE_LEAVING(has_begun, true))
            table_begin_function(builder, gap->offset, gap->size);
        if (marks[at].shape == SIGNAL_SHAPE) {
            rule = signal_return_rule;
        } else if (marks[at].shape) {
            struct frame_shape shape = shape_of(deriver, &marks[at]);

            rule = shape_rule(&shape);
        }
        table_add_rule(builder, at, &rule);
    }
}

void derive_rules(const struct binary *binary, const struct gaps *gaps,
                  struct table_builder *builder)
{
    struct deriver deriver = {};

    read_gaps(&deriver, binary, gaps);
    ARRAY_FOREACH (gap, &deriver.gaps.list)
        survey(&deriver, gap);
    ARRAY_FOREACH (call, &deriver.calls)
        call->callee->never_returns |= call->next->is_called;
    /* A library's entry may be any code, but that fails the trial by returning. */
    try_from(&deriver, binary->header.e_entry, &(struct frame_shape){.is_outermost = true},
             ASSUME_KNOWN);
    ARRAY_FOREACH (gap, &deriver.gaps.list)
        try_called(&deriver, gap);
    ARRAY_FOREACH (gap, &deriver.gaps.list)
        try_the_rest(&deriver, gap);
    ARRAY_FOREACH (gap, &deriver.gaps.list)
        if (builder->prefers_frame_pointers || !keeps_frame_pointers(&deriver, gap))
            add_rules(&deriver, gap, builder);

    gaps_free(&deriver.gaps);
    ARRAY_FREE(&deriver.starts);
    ARRAY_FREE(&deriver.calls);
    free(deriver.bytes);
    free(deriver.marks);
    intern_free(&deriver.shapes);
    ARRAY_FREE(&deriver.marked);
    ARRAY_FREE(&deriver.branches);
    ARRAY_FREE(&deriver.after_calls);
}
