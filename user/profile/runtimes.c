#include "profile/runtimes.h"

#include <fnmatch.h>
#include <string.h>

#include "profile/totals.h"

#define MIN_PERCENT_OF_SAMPLES 1
/* Even a good map misses code that was unloaded, and a few stubs keep no frame pointer. */
#define TOLERATED_PERCENT 20

enum remedy {
    NO_REMEDY,
    NODE_MAP,
    JAVA_MAP,
    DOTNET_MAP,
    LUAJIT_MAP,
    OTHER_MAP,
    JAVA_FRAME_POINTERS,
    PYTHON,
    PERL,
    RUBY,
    PHP,
    LUA,
    REMEDY_COUNT,
};

_Static_assert(REMEDY_COUNT <= MAX_RUNTIME_REMEDIES, "all may apply at once");

#define ONLY_C(language) language " code shows only as its interpreter's C functions; "

static const char *const remedies[REMEDY_COUNT] = {
    [NODE_MAP] = "JavaScript frames have no names; run node with --perf-basic-prof "
                 "--interpreted-frames-native-stack",
    [JAVA_MAP] = "Java frames have no names; run `jcmd PID Compiler.perfmap` before the recording "
                 "ends, or java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
    [DOTNET_MAP] = ".NET frames have no names; run the program with DOTNET_PerfMapEnabled=1",
    [LUAJIT_MAP] = "LuaJIT's traces have no names; build it with -DLUAJIT_USE_PERFTOOLS, or use "
                   "`luajit -jp`",
    [OTHER_MAP] = "JIT-compiled frames have no names; have the runtime write /tmp/perf-PID.map",
    [JAVA_FRAME_POINTERS] = "stacks end in Java code; run java with -XX:+PreserveFramePointer",
    [PYTHON] = ONLY_C("Python") "use py-spy, or run Python 3.12 or later with -X perf",
    [PERL] = ONLY_C("Perl") "use Devel::NYTProf for its own",
    [RUBY] = ONLY_C("Ruby") "use rbspy for its own",
    [PHP] = ONLY_C("PHP") "use phpspy for its own",
    [LUA] = ONLY_C("Lua") "use a profiler built on debug.sethook for its own",
};

/* A runtime is known by the name of its program or library. */
static const struct {
    const char *pattern;
    enum remedy runtime;
} signs[] = {
    {"node", NODE_MAP},
    {"nodejs", NODE_MAP},
    {"libnode.so*", NODE_MAP},
    {"libjvm.so", JAVA_MAP},
    {"libcoreclr.so", DOTNET_MAP},
    {"libclrjit.so", DOTNET_MAP},
    {"luajit*", LUAJIT_MAP},
    {"libluajit*", LUAJIT_MAP},
    {"python", PYTHON},
    {"python[23]*", PYTHON},
    {"libpython[23]*", PYTHON},
    {"perl", PERL},
    {"perl5*", PERL},
    {"libperl.so*", PERL},
    {"ruby", RUBY},
    {"ruby[0-9]*", RUBY},
    {"libruby*", RUBY},
    {"php", PHP},
    {"php[0-9]*", PHP},
    {"php-fpm*", PHP},
    {"php-cgi*", PHP},
    {"libphp*", PHP},
    {"lua", LUA},
    {"lua5*", LUA},
};

struct runtime_process {
    enum remedy runtime;
    uint64_t samples, samples_ending_in_jit;
    uint64_t jit_frames, named_jit_frames;
};

/* What a module or a frame tells us. */
struct runtime_code {
    uint8_t runtime;
    bool is_jit, is_named;
    bool is_counted; /* in the frames of `pid` */
    uint32_t pid;
};

static struct runtime_code classify(const struct module_record *module)
{
    const char *name = basename(module->path);

    if (module->kind == MODULE_JIT)
        return (struct runtime_code){.is_jit = strncmp(name, "[anon", strlen("[anon")) == 0};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (fnmatch(signs[i].pattern, name, 0) == 0)
            return (struct runtime_code){.runtime = signs[i].runtime};
    return (struct runtime_code){};
}

static void add_frame(struct runtimes *runtimes, const struct frame_record *record)
{
    struct runtime_code frame = {};

    if (record->module < runtimes->modules.count)
        frame = runtimes->modules.items[record->module];
    frame.is_named = record->symbol != NO_SYMBOL;
    runtimes->has_code |= frame.runtime || frame.is_jit;
    ARRAY_PUSH(&runtimes->frames, frame);
}

static void name_frame(struct runtimes *runtimes, uint32_t id)
{
    if (id >= runtimes->frames.count)
        return;

    struct runtime_code *frame = &runtimes->frames.items[id];
    if (frame->is_counted && !frame->is_named)
        ((struct runtime_process *)idmap_get(&runtimes->processes, frame->pid))->named_jit_frames++;
    frame->is_named = true;
}

static void add_stack(struct runtimes *runtimes, const struct stack_record *stack)
{
    const struct stack_samples *samples = &stack->samples;
    struct runtime_process *process = idmap_get(&runtimes->processes, stack->header.pid);
    bool ends_in_jit = false;

    for (size_t i = 0; i < samples->depth && stack->frames[i] < runtimes->frames.count; i++) {
        struct runtime_code *frame = &runtimes->frames.items[stack->frames[i]];

        ends_in_jit = frame->is_jit;
        if (!frame->runtime && !frame->is_jit)
            continue;
        if (!process) {
            process = NEW(struct runtime_process);
            idmap_put(&runtimes->processes, stack->header.pid, process);
        }
        process->runtime = frame->runtime ?: process->runtime;
        if (frame->is_jit && !frame->is_counted) {
            frame->is_counted = true;
            frame->pid = stack->header.pid;
            process->jit_frames++;
            process->named_jit_frames += frame->is_named;
        }
    }
    if (!process)
        return;
    /* Without frame pointers, no stack need reach the JVM's own code. */
    if (!process->runtime && memcmp(samples->comm, "java", sizeof("java")) == 0)
        process->runtime = JAVA_MAP;
    process->samples += samples->count;
    if (ends_in_jit && samples->end != STACK_COMPLETE && samples->end != STACK_NOT_WALKED &&
        samples->end != STACK_TOO_DEEP)
        process->samples_ending_in_jit += samples->count;
}

void runtimes_add(struct runtimes *runtimes, const struct record_header *record)
{
    switch (record->kind) {
    case RECORD_MODULE:
        ARRAY_PUSH(&runtimes->modules, classify((const void *)record));
        break;
    case RECORD_FRAME:
        add_frame(runtimes, (const void *)record);
        break;
    case RECORD_FRAME_SYMBOL:
        name_frame(runtimes, ((const struct frame_symbol_record *)record)->frame);
        break;
    case RECORD_STACK:
        runtimes->samples += ((const struct stack_record *)record)->samples.count;
        if (runtimes->has_code)
            add_stack(runtimes, (const void *)record);
        break;
    }
}

static void weigh_process(void *value, void *context)
{
    const struct runtime_process *process = value;
    uint64_t *samples_by_remedy = context;
    uint64_t unnamed = process->jit_frames - process->named_jit_frames;

    if (process->runtime >= PYTHON) {
        if (!process->named_jit_frames)
            samples_by_remedy[process->runtime] += process->samples;
    } else if (percent_of(unnamed, process->jit_frames) > TOLERATED_PERCENT) {
        samples_by_remedy[process->runtime ?: OTHER_MAP] += process->samples;
    }
    if (process->runtime == JAVA_MAP &&
        percent_of(process->samples_ending_in_jit, process->samples) > TOLERATED_PERCENT)
        samples_by_remedy[JAVA_FRAME_POINTERS] += process->samples_ending_in_jit;
}

struct runtime_remedies runtimes_remedies(const struct runtimes *runtimes)
{
    uint64_t samples_by_remedy[REMEDY_COUNT] = {};
    struct runtime_remedies found = {};

    idmap_visit(&runtimes->processes, weigh_process, samples_by_remedy);
    for (size_t remedy = NO_REMEDY + 1; remedy < REMEDY_COUNT; remedy++)
        if (percent_of(samples_by_remedy[remedy], runtimes->samples) >= MIN_PERCENT_OF_SAMPLES)
            found.lines[found.count++] = remedies[remedy];
    return found;
}

void runtimes_free(struct runtimes *runtimes)
{
    ARRAY_FREE(&runtimes->modules);
    ARRAY_FREE(&runtimes->frames);
    idmap_clear(&runtimes->processes, free);
}
