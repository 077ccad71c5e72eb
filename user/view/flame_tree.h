/* Stacks merged from the root down, in a bounded number of boxes, for one profile or two. */
#pragma once

#include "profile/noise.h"

/* A box narrower than this part of the whole is merged with its narrow siblings. */
#define FLAME_NARROWEST 0.00005
/* Past either of these, further callees are merged too. The widest boxes are made first. */
#define FLAME_MAX_BOXES 20000
#define FLAME_MAX_DEPTH 1100

enum flame_role {
    FLAME_ROOT,
    FLAME_THREAD,
    FLAME_INCOMPLETE, /* holds the stacks that did not reach their thread's entry */
    FLAME_FUNCTION,
    FLAME_MERGED,
};

struct flame_box {
    enum flame_role role;
    const char *name;                        /* not yet escaped; NULL for a merged box */
    const struct profile_function *function; /* for FLAME_FUNCTION */
    uint32_t depth;
    uint32_t merged;    /* the frames that a merged box stands for, without their callees */
    double left, width; /* the width is the sum of the sides' values */
    double blocked;     /* the part of the width in which the thread was not running */
    struct sampled_sum sides[2];
};

struct flame_side {
    const struct profile *profile; /* NULL for no second side */
    const uint32_t *labels;        /* each function's place in `functions`; NULL for its own */
    struct sample_measure measure;
};

struct flame_source {
    struct flame_side sides[2];
    const struct profile_function *functions;
    size_t function_count;
    bool by_thread; /* the first level is the threads' names */
};

/* A box comes straight before its callees, which are in alphabetical order. The root is first. */
struct flame_tree {
    ARRAY(struct flame_box) boxes;
    uint32_t depth; /* of the deepest box */
    uint64_t merged_frames;
    double merged_width;
};

/* Takes time in proportion to the frames of the samples. The tree points into the source. */
void flame_tree_build(struct flame_tree *tree, const struct flame_source *source);
void flame_tree_free(struct flame_tree *tree);
