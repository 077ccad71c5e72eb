/*
 * A box owns a run of the samples. Opening it sorts that run by the next frame, with a counting
 * sort, so the tree of all frames is never built.
 */
#include "view/flame_tree.h"

#include "base/cleanup.h"

#define SIZE_CLASSES 32
#define PREFETCH_DISTANCE 16 /* in walkers, whose stacks lie all over memory */

/* Keys below KEY_FUNCTIONS are special. The threads' follow the functions'. */
enum {
    KEY_ENDED,
    KEY_INCOMPLETE,
    KEY_FUNCTIONS
};

struct walker {
    const uint32_t *frames;
    double value, squares, samples;
    uint32_t key;
    uint32_t left : 28; /* frames not yet passed */
    uint32_t side : 1;
    bool is_before_thread : 1; /* whose key it already has */
    bool is_incomplete : 1;    /* and has not yet passed the box that says so */
    bool is_blocked : 1;
};

struct node {
    struct flame_box box;
    uint32_t key;
    size_t start, count; /* its walkers */
    uint32_t first_child, child_count;
};

struct group {
    struct node node;
    size_t filled;
};

struct building {
    const struct flame_source *source;
    struct interner threads; /* the addresses of their names */
    ARRAY(struct walker) walkers;
    struct walker *spare;
    uint32_t *frame_keys[2];
    ARRAY(struct node) nodes;
    ARRAY(uint32_t) unopened[SIZE_CLASSES]; /* each class is half as wide as the last */
    ARRAY(struct group) groups;             /* of the box being opened */
    uint32_t *group_of_key;                 /* counted from 1 */
};

static uint32_t thread_key(struct building *building, const char *comm)
{
    uint32_t thread = intern(&building->threads, &comm, sizeof(comm));

    return KEY_FUNCTIONS + building->source->function_count + thread;
}

static void add_side(struct building *building, uint8_t index)
{
    const struct flame_side *side = &building->source->sides[index];
    const struct profile *profile = side->profile;
    uint32_t *keys = alloc_resize(NULL, profile->frames.count, sizeof(*keys));

    for (size_t i = 0; i < profile->frames.count; i++) {
        uint32_t function = profile->frames.items[i].function;

        keys[i] = KEY_FUNCTIONS + (side->labels ? side->labels[function] : function);
    }
    building->frame_keys[index] = keys;
    ARRAY_FOREACH (sample, &profile->samples) {
        struct profile_stack stack = profile_stack(profile, sample->stack);
        struct sampled_sum sum = sampled_sum_of(sample, side->measure);
        struct walker walker = {
            stack.frames,
            sum.value,
            sum.squares,
            sum.samples,
            .key = building->source->by_thread ? thread_key(building, sample->comm) : 0,
            .left = stack.depth,
            .is_before_thread = building->source->by_thread,
            .side = index,
            .is_incomplete = sample->end != STACK_COMPLETE,
            .is_blocked = sample->state != STATE_RUNNING,
        };

        if (sum.value > 0)
            ARRAY_PUSH(&building->walkers, walker);
    }
}

static uint32_t step(const struct building *building, struct walker *walker)
{
    if (walker->is_before_thread) {
        walker->is_before_thread = false;
        return walker->key;
    }
    if (walker->is_incomplete) {
        walker->is_incomplete = false;
        return KEY_INCOMPLETE;
    }
    if (!walker->left)
        return KEY_ENDED;
    return building->frame_keys[walker->side][walker->frames[--walker->left]];
}

static void add_walker(struct flame_box *box, const struct walker *walker)
{
    box->width += walker->value;
    box->blocked += walker->is_blocked ? walker->value : 0;
    sampled_sum_add(&box->sides[walker->side],
                    (struct sampled_sum){walker->value, walker->squares, walker->samples});
}

static void name_node(const struct building *building, struct node *node)
{
    size_t index = node->key - KEY_FUNCTIONS, functions = building->source->function_count;
    struct flame_box *box = &node->box;

    if (node->key == KEY_INCOMPLETE) {
        box->role = FLAME_INCOMPLETE;
        box->name = "[incomplete]";
    } else if (index < functions) {
        box->role = FLAME_FUNCTION;
        box->function = &building->source->functions[index];
        box->name = box->function->name;
    } else {
        box->role = FLAME_THREAD;
        box->name = *(const char *const *)intern_bytes(&building->threads, index - functions);
    }
}

/* Moves each of the node's walkers on by a frame, and puts those with the same one together. */
static void group_walkers(struct building *building, const struct node *parent)
{
    struct walker *walkers = building->walkers.items + parent->start;
    size_t start = parent->start;

    building->groups.count = 0;
    for (size_t i = 0; i < parent->count; i++) {
        const struct walker *soon = &walkers[LESSER(i + PREFETCH_DISTANCE, parent->count - 1)];
        uint32_t key = walkers[i].key = step(building, &walkers[i]);

        if (soon->left)
            __builtin_prefetch(&soon->frames[soon->left - 1]);
        if (!building->groups.count || !building->group_of_key[key]) {
            ARRAY_PUSH(&building->groups, {.node.key = key});
            building->group_of_key[key] = building->groups.count;
        }

        struct node *node = &building->groups.items[building->group_of_key[key] - 1].node;
        node->count++;
        add_walker(&node->box, &walkers[i]);
    }
    ARRAY_FOREACH (group, &building->groups) {
        group->node.start = start;
        group->filled = start - parent->start;
        start += group->node.count;
    }
    if (building->groups.count > 1) {
        for (size_t i = 0; i < parent->count; i++) {
            uint32_t group = building->group_of_key[walkers[i].key] - 1;

            building->spare[building->groups.items[group].filled++] = walkers[i];
        }
        memcpy(walkers, building->spare, parent->count * sizeof(*walkers));
    }
    ARRAY_FOREACH (group, &building->groups)
        building->group_of_key[group->node.key] = 0;
}

static void merge_into(struct flame_box *merged, const struct flame_box *box)
{
    merged->merged++;
    merged->width += box->width;
    sampled_sum_add(&merged->sides[0], box->sides[0]);
    sampled_sum_add(&merged->sides[1], box->sides[1]);
}

static int alphabetically(const void *left, const void *right)
{
    const struct node *a = left, *b = right;

    return strcmp(a->box.name, b->box.name) ?: COMPARE(a->key, b->key);
}

static void open_later(struct building *building, uint32_t node)
{
    double width = building->nodes.items[node].box.width;
    size_t size = 0;

    for (; size + 1 < SIZE_CLASSES && 2 * width <= building->nodes.items[0].box.width; size++)
        width *= 2;
    ARRAY_PUSH(&building->unopened[size], node);
}

static void open_node(struct building *building, uint32_t index)
{
    struct node parent = building->nodes.items[index];
    struct node merged = {.box = {FLAME_MERGED, .depth = parent.box.depth + 1}};
    double narrowest = FLAME_NARROWEST * building->nodes.items[0].box.width;
    size_t first = building->nodes.count;
    bool has_room = first < FLAME_MAX_BOXES && parent.box.depth < FLAME_MAX_DEPTH;

    group_walkers(building, &parent);
    ARRAY_FOREACH (group, &building->groups) {
        if (group->node.key == KEY_ENDED)
            continue;
        group->node.box.depth = parent.box.depth + 1;
        name_node(building, &group->node);
        if (has_room && group->node.box.width >= narrowest)
            ARRAY_PUSH(&building->nodes, group->node);
        else
            merge_into(&merged.box, &group->node.box);
    }
    qsort(building->nodes.items + first, building->nodes.count - first, sizeof(parent),
          alphabetically);
    for (size_t i = first; i < building->nodes.count; i++)
        open_later(building, i);
    if (merged.box.merged)
        ARRAY_PUSH(&building->nodes, merged);
    building->nodes.items[index].first_child = first;
    building->nodes.items[index].child_count = building->nodes.count - first;
}

static void lay_out(struct building *building, struct flame_tree *tree)
{
    ARRAY(uint32_t) pending = {};

    ARRAY_PUSH(&pending, 0);
    while (pending.count) {
        const struct node *node = &building->nodes.items[pending.items[--pending.count]];
        double left = node->box.left;

        ARRAY_PUSH(&tree->boxes, node->box);
        tree->depth = GREATER(tree->depth, node->box.depth);
        tree->merged_frames += node->box.merged;
        tree->merged_width += node->box.merged ? node->box.width : 0;
        for (uint32_t i = 0; i < node->child_count; i++) {
            struct flame_box *child = &building->nodes.items[node->first_child + i].box;

            child->left = left;
            left += child->width;
            ARRAY_PUSH(&pending, node->first_child + node->child_count - 1 - i);
        }
    }
    ARRAY_FREE(&pending);
}

static void building_free(struct building *building)
{
    intern_free(&building->threads);
    ARRAY_FREE(&building->walkers);
    ARRAY_FREE(&building->nodes);
    ARRAY_FREE(&building->groups);
    for (size_t i = 0; i < SIZE_CLASSES; i++)
        ARRAY_FREE(&building->unopened[i]);
    free(building->spare);
    free(building->frame_keys[0]);
    free(building->frame_keys[1]);
    free(building->group_of_key);
}

void flame_tree_build(struct flame_tree *tree, const struct flame_source *source)
{
    CLEANUP(building_free) struct building building = {source};
    struct node root = {.box = {FLAME_ROOT, "all"}};

    for (uint8_t side = 0; side < 2 && source->sides[side].profile; side++)
        add_side(&building, side);
    building.spare = alloc_resize(NULL, building.walkers.count, sizeof(*building.spare));
    building.group_of_key = alloc_zeroed(
        KEY_FUNCTIONS + source->function_count + intern_count(&building.threads), sizeof(uint32_t));
    root.count = building.walkers.count;
    ARRAY_FOREACH (walker, &building.walkers)
        add_walker(&root.box, walker);
    ARRAY_PUSH(&building.nodes, root);
    if (root.count)
        open_later(&building, 0);
    for (size_t size = 0; size < SIZE_CLASSES; size++)
        for (size_t i = 0; i < building.unopened[size].count; i++)
            open_node(&building, building.unopened[size].items[i]);
    lay_out(&building, tree);
}

void flame_tree_free(struct flame_tree *tree)
{
    ARRAY_FREE(&tree->boxes);
}
