/* Plans for packaged programs, checked against binutils, and for damaged copies of one. */
#include "unit.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/idmap.h"
#include "elf/eh_frame.h"
#include "os/procfs.h"
#include "sites/plan.h"
#include "sites/return_site.h"

#define PROGRAM "/bin/tar"
#define SMALL_PROGRAM "/bin/true"
#define CODE(bytes) cursor_over(bytes, sizeof(bytes) - 1)

DEFINE_CLEANUP(FILE *, pclose)

static struct binary *opened(const char *path)
{
    struct binary *binary;

    assert_int_equal(binary_open(path, &binary), 0);
    return binary;
}

static bool wants_every_import(const void *context, const char *name)
{
    return true;
}

static int plan_library_calls(const struct binary *binary, const char *name, size_t site_budget,
                              struct site_plan *plan)
{
    struct site_request request = {
        .wants_import = wants_every_import, .is_program = true, .site_budget = site_budget};

    return site_plan(binary, name, &request, plan);
}

static void eh_frame_agrees_with_readelf(void **state)
{
    CLEANUP(binary_free_p) struct binary *binary = opened(PROGRAM);
    CLEANUP(pclose_p) FILE *listing = popen("readelf -wfN " PROGRAM " | grep -o 'pc=.*'", "r");
    struct eh_frame frame = eh_frame_of(binary);
    struct frame_entry entry;
    size_t count = 0;

    for (unsigned long start, end; fscanf(listing, " pc=%lx..%lx", &start, &end) == 2;) {
        if (start == end)
            continue;
        assert_true(eh_frame_next(&frame, &entry));
        assert_int_equal(entry.start, start);
        assert_int_equal(entry.size, end - start);
        count++;
    }
    assert_false(eh_frame_next(&frame, &entry));
    assert_true(count > 100);
}

static void sites_are_objdumps_instructions_and_name_its_functions(void **state)
{
    CLEANUP(binary_free_p) struct binary *binary = opened(PROGRAM);
    CLEANUP(site_plan_free) struct site_plan plan = {};
    CLEANUP(pclose_p) FILE *listing = popen("objdump -d --no-show-raw-insn " PROGRAM, "r");
    struct idmap unmatched = {};
    size_t stepped = 0;

    assert_int_equal(plan_library_calls(binary, PROGRAM, SIZE_MAX, &plan), 0);
    ARRAY_FOREACH (planned, &plan.sites) {
        idmap_put(&unmatched, planned->address, &planned->site);
        stepped += !!(planned->site.flags & SITE_STEPPED);
    }
    for (char line[512], *rest; fgets(line, sizeof(line), listing);) {
        uint64_t address = strtoull(line, &rest, 16);
        const struct call_site *site = *rest == ':' ? idmap_remove(&unmatched, address) : NULL;

        if (site && site->kind != SITE_NO_CALL && !site->slot_distance)
            assert_non_null(strstr(line, plan.functions.items[site->function]));
    }
    assert_int_equal(idmap_count(&unmatched), 0);
    assert_int_equal(plan.unseen.count, 0);
    assert_true(plan.sites.count > 1000 && stepped < plan.sites.count / 5);
}

static void a_sparse_plan_has_about_one_site_for_each_function(void **state)
{
    CLEANUP(binary_free_p) struct binary *binary = opened(PROGRAM);
    CLEANUP(site_plan_free) struct site_plan plan = {};

    assert_int_equal(plan_library_calls(binary, PROGRAM, 100, &plan), 0);
    assert_true(plan.is_sparse);
    assert_in_range(plan.sites.count, plan.functions.count, plan.functions.count + 10);
    ARRAY_FOREACH (planned, &plan.sites)
        assert_false(planned->site.flags & (SITE_TIMED | SITE_ENDS_CALL));
}

static void a_return_site_stays_in_its_basic_block(void **state)
{
    const struct {
        struct cursor code;
        int entered; /* where a jump lands, or -1 */
        bool found;
        struct return_site site;
    } cases[] = {
        {CODE("\x85\xc0\x74\x00"), -1, true, {2}}, /* test; je */
        {CODE("\x85\xc0\x74\x00"), 2, true, {0, .stepped = true}},
        {CODE("\x85\xc0\x74\x00"), 0, true, {2, .shared = true}},
        {CODE("\x5b\xc3\x90"), -1, true, {0, .stepped = true}}, /* pop; ret; nop */
        {CODE("\x5b\xff\x25\0\0\0\0"), -1, true, {1, .stepped = true}},
        {CODE("\x0f\x05\x74\x00"), -1, false}, /* syscall; je */
        {CODE(""), -1, false},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        unsigned char marks[16] = {};
        struct code_function function = {{0, cases[i].code.left, cases[i].code.at, marks}};
        struct return_site site = {};

        if (cases[i].entered >= 0)
            marks[cases[i].entered] = MARK_ENTERED;
        if (return_site_find(&function, 0, false, &site) != cases[i].found ||
            site.address != cases[i].site.address || site.stepped != cases[i].site.stepped ||
            site.shared != cases[i].site.shared)
            fail_msg("case %zu", i);
    }
}

/* Whatever the headers claim, each site must be a probeable instruction that overlaps no other. */
static void check_plan(const struct site_plan *plan, const struct strbuf *file)
{
    uint64_t free_from = 0;

    ARRAY_FOREACH (planned, &plan->sites) {
        struct cursor code = cursor_over(file->data, file->length);
        struct instruction instruction;

        cursor_take(&code, planned->offset);
        assert_true(instruction_decode(&code, planned->address, &instruction));
        assert_int_not_equal(instruction.probing, PROBING_UNSAFE);
        assert_true(planned->offset >= free_from);
        free_from = planned->offset + instruction.length;
        if (planned->site.kind != SITE_NO_CALL)
            assert_non_null(memmem(file->data, file->length,
                                   plan->functions.items[planned->site.function],
                                   strlen(plan->functions.items[planned->site.function])));
    }
}

static bool plan_and_check(const struct strbuf *file)
{
    CLEANUP(binary_free_p) struct binary *binary = NULL;
    CLEANUP(site_plan_free) struct site_plan plan = {};
    AUTO_FCLOSE FILE *nowhere = fopen("/dev/null", "w");
    FILE *messages = stderr;
    int fd = memfd_create("mutated", 0);

    assert_int_equal(write(fd, file->data, file->length), file->length);
    stderr = nowhere;
    int error = binary_from_fd(fd, &binary) ?: plan_library_calls(binary, "", SIZE_MAX, &plan);
    stderr = messages;
    if (!error)
        check_plan(&plan, file);
    return !error;
}

/* Aims at one section or table of headers at a time, since most of a file is of no account. */
static void mutate(struct generator *generator, struct binary *original, struct strbuf *file)
{
    const GElf_Ehdr *header = &original->header;
    size_t index = random_below(generator, header->e_shnum + 4);
    GElf_Shdr part = {.sh_size = header->e_phoff + header->e_phnum * header->e_phentsize};

    if (index == 0)
        part = (GElf_Shdr){.sh_offset = header->e_shoff,
                           .sh_size = header->e_shnum * header->e_shentsize};
    else if (index < header->e_shnum)
        gelf_getshdr(elf_getscn(original->elf, index), &part);
    for (int changes = 1 + random_below(generator, 8); changes--;) {
        uint64_t at = (part.sh_offset + random_below(generator, part.sh_size + 1)) % file->length;
        size_t size = random_below(generator, 4) ? 1 : LESSER(8, file->length - at);

        memset(file->data + at, random_below(generator, 2) ? 0xff : random_bits(generator), size);
    }
    if (random_below(generator, 50) == 0)
        file->length = 1 + random_below(generator, file->length);
}

static void a_damaged_program_is_refused_or_planned_safely(void **state)
{
    CLEANUP(binary_free_p) struct binary *original = opened(SMALL_PROGRAM);
    CLEANUP(strbuf_free) struct strbuf file = {};
    struct generator generator = {{2, 7, 1}};
    int rounds = 1500, planned = 0;

    for (int round = 0; round < rounds; round++) {
        assert_int_equal(procfs_read(&file, SMALL_PROGRAM), 0);
        mutate(&generator, original, &file);
        mutate(&generator, original, &file);
        planned += plan_and_check(&file);
    }
    assert_in_range(planned, rounds / 4, rounds - rounds / 20);
}

static void a_damaged_eh_frame_is_read_within_its_bounds(void **state)
{
    CLEANUP(binary_free_p) struct binary *binary = opened(SMALL_PROGRAM);
    const struct eh_frame whole = eh_frame_of(binary);
    struct generator generator = {{3, 1, 4}};

    for (int round = 0; round < 20000; round++) {
        size_t size = 1 + random_below(&generator, LESSER(whole.bytes.left, 512));
        AUTO_FREE unsigned char *bytes = alloc_copy(whole.bytes.at, size);
        struct eh_frame frame = {cursor_over(bytes, size), whole.address};
        size_t before = 0;

        for (int changes = 0; changes < 3; changes++)
            bytes[random_below(&generator, size)] = random_bits(&generator);
        for (struct frame_entry entry; eh_frame_next(&frame, &entry); before = frame.next)
            assert_in_range(frame.next, before + 1, size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eh_frame_agrees_with_readelf),
        cmocka_unit_test(sites_are_objdumps_instructions_and_name_its_functions),
        cmocka_unit_test(a_sparse_plan_has_about_one_site_for_each_function),
        cmocka_unit_test(a_return_site_stays_in_its_basic_block),
        cmocka_unit_test(a_damaged_program_is_refused_or_planned_safely),
        cmocka_unit_test(a_damaged_eh_frame_is_read_within_its_bounds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
