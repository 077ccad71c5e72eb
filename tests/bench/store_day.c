/*
 * Writes a store as an agent would beside a busy service: 10 s windows at 19 Hz on two busy cores.
 * Usage: store_day FOLDER WINDOWS [PERIOD]. It prints what the appends cost, and how often stacks
 * repeated. With PERIOD, the same stacks come again after that many windows.
 *
 * The service has 20,000 functions in four binaries, each with three calls, of which some are taken
 * more often than others. A stack is a random walk through them, 20 to 40 frames deep, and it ends
 * at any of 8 addresses in its last function.
 */
#include <stdio.h>

#include "agent/store.h"
#include "base/array.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/parse.h"
#include "record/build.h"
#include "sonde/profile_record.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define INTERVAL (10 * NS_PER_SECOND)
#define FREQUENCY 19
#define SAMPLES (2 * 10 * FREQUENCY)
#define MODULES 4
#define LAYERS 40
#define LAYER_SIZE 500
#define FUNCTIONS (LAYERS * LAYER_SIZE)
#define FUNCTIONS_PER_FILE 40
#define CALLS 3
#define LEAF_ADDRESSES 8
#define PLACES (CALLS + LEAF_ADDRESSES)
#define SHARED_ROOT 6 /* frames of the thread pool, which every stack has */

/* Each holds a number in the window plus 1, or 0. */
static struct {
    uint32_t frames[FUNCTIONS][PLACES], symbols[FUNCTIONS], files[FUNCTIONS / FUNCTIONS_PER_FILE];
    uint32_t frame_count, symbol_count, string_count;
} defined;

static uint64_t uptime;
static const unsigned short first_seed[3] = {7};
static unsigned short seed[3];
static ARRAY(uint64_t) stack_hashes;

static uint64_t read_uptime(void)
{
    return uptime;
}

static uint32_t add_string(struct strbuf *out, const char *kind, unsigned number)
{
    struct string_record record = {{RECORD_STRING}};
    AUTO_FREE char *text = alloc_printf("%s%u", kind, number);

    record_append_named(out, &record, sizeof(record), text);
    return defined.string_count++;
}

static uint32_t frame_at(struct strbuf *out, unsigned function, unsigned place)
{
    uint64_t address = 0x10000 + 512ULL * function;
    uint32_t *file = &defined.files[function / FUNCTIONS_PER_FILE];

    if (defined.frames[function][place])
        return defined.frames[function][place] - 1;
    if (!defined.symbols[function]) {
        struct symbol_record symbol = {{RECORD_SYMBOL}, address, 512};
        AUTO_FREE char *name = alloc_printf("_ZN7service12Handler%05u3runERKSs", function);

        record_append_named(out, &symbol, sizeof(symbol), name);
        defined.symbols[function] = ++defined.symbol_count;
    }
    if (!*file)
        *file = add_string(out, "src/service/handlers/part", function / FUNCTIONS_PER_FILE) + 1;

    struct frame_record frame = {{RECORD_FRAME},
                                 address + 37ULL * place,
                                 function * MODULES / FUNCTIONS,
                                 defined.symbols[function] - 1};
    bool is_inlined = (function + place) % 10 == 0;
    struct frame_source_record source = {
        {RECORD_FRAME_SOURCE}, defined.frame_count, 1 + is_inlined};
    struct source_level levels[] = {
        {is_inlined ? add_string(out, "detail::get", function % 500) : 0, *file - 1, 5},
        {NO_STRING, *file - 1, function % FUNCTIONS_PER_FILE * 30 + place + 10}};

    record_append(out, &frame, sizeof(frame), NULL, 0);
    record_append(out, &source, sizeof(source), levels + !is_inlined,
                  source.count * sizeof(*levels));
    defined.frames[function][place] = ++defined.frame_count;
    return defined.frame_count - 1;
}

static void add_sample(struct strbuf *out, uint64_t time)
{
    unsigned depth = 20 + nrand48(seed) % 21, thread = nrand48(seed) % 8, function = 0;
    struct stack_record stack = {{RECORD_STACK, STACK_HAS_OWNER, 0, time, 100, 100 + thread},
                                 {1, NS_PER_SECOND / FREQUENCY, "worker", thread % 2, 0, depth}};
    uint32_t frames[LAYERS + 1] = {};
    uint64_t hash = 0;

    for (unsigned layer = 0; layer < depth; layer++) {
        unsigned chance = layer < SHARED_ROOT ? 0 : nrand48(seed) % 100;
        unsigned place = layer + 1 == depth ? CALLS + nrand48(seed) % LEAF_ADDRESSES
                                            : (chance >= 70) + (chance >= 90);
        uint32_t call = function * PLACES + place;

        frames[depth - 1 - layer] = frame_at(out, function, place);
        hash = XXH3_64bits_withSeed(&call, sizeof(call), hash);
        function = (layer + 1) * LAYER_SIZE + XXH3_64bits(&call, sizeof(call)) % LAYER_SIZE;
    }
    ARRAY_PUSH(&stack_hashes, hash);
    record_append(out, &stack, sizeof(stack), frames, (depth + 1) * sizeof(*frames));
}

static void fill(struct window *window)
{
    struct strbuf *out = &window->tracks[TRACK_CPU];
    struct sampling_record sampling = {{RECORD_SAMPLING, SAMPLING_HAS_STACKS | SAMPLING_WEIGHS_NS},
                                       FREQUENCY};
    struct owner_record owner = {{RECORD_OWNER}, "service"};

    out->length = 0;
    memset(&defined, 0, sizeof(defined));
    record_append_named(out, &sampling, sizeof(sampling), "cpu-clock");
    record_append_named(out, &owner, sizeof(owner), "/system.slice/service.service");
    for (unsigned i = 0; i < MODULES; i++) {
        struct module_record module = {{RECORD_MODULE}, MODULE_NATIVE, 20, {i + 1}};
        AUTO_FREE char *path = alloc_printf("/opt/service/lib/libpart%u.so", i);

        record_append_named(out, &module, sizeof(module), path);
    }
    for (unsigned i = 0; i < SAMPLES; i++)
        add_sample(out, window->start);
}

static int compare_hashes(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static size_t count_distinct_stacks(void)
{
    size_t count = 0;

    ARRAY_SORT(&stack_hashes, compare_hashes);
    for (size_t i = 0; i < stack_hashes.count; i++)
        count += !i || stack_hashes.items[i] != stack_hashes.items[i - 1];
    return count;
}

int main(int argc, char **argv)
{
    uint64_t count, period = UINT64_MAX, spent = 0, longest = 0;
    struct window window = {};
    struct store *store;

    if (argc < 3 || argc > 4 || !parse_number(argv[2], 1, 1000000, &count) ||
        (argc == 4 && !parse_number(argv[3], 1, 1000000, &period))) {
        fputs("usage: store_day FOLDER WINDOWS [PERIOD]\n", stderr);
        return 2;
    }
    if (store_open(&store, &(struct store_options){argv[1], .uptime_ns = read_uptime}))
        return 1;
    window.end = (clock_read_ns(CLOCK_REALTIME) / INTERVAL - count) * INTERVAL;
    for (uint64_t i = 0; i < count; i++) {
        window.start = window.end;
        window.end += INTERVAL;
        uptime += INTERVAL;
        if (i % period == 0)
            memcpy(seed, first_seed, sizeof(seed));
        fill(&window);

        uint64_t before = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        if (store_append(store, &window))
            return 1;

        uint64_t cost = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before;
        spent += cost;
        longest = GREATER(longest, cost);
    }
    store_close(store);
    window_free(&window);
    printf("{\"append_ms\": %.3f, \"longest_ms\": %.3f, \"samples\": %zu, \"stacks\": %zu}\n",
           (double)spent / count / NS_PER_MS, (double)longest / NS_PER_MS, stack_hashes.count,
           count_distinct_stacks());
    return 0;
}
