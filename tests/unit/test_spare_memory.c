#include <sys/resource.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "os/spare_memory.h"
#include "scratch_file.h"

static const char *const files[][2] = {
    {"a/memory.max", "1000\n"},
    {"a/memory.current", "900\n"},
    {"a/memory.stat", "anon 600\ninactive_file 200\nactive_file 100\n"},
    {"a/b/memory.max", "max\n"},
    {"c/memory.max", "10\n"},
    {"c/memory.current", "11\n"},
};
static const char *const folders[] = {"a", "a/b", "c"};

static void the_tightest_cgroup_above_decides(void **state)
{
    char root[] = "/tmp/sonde-cgroups-XXXXXX";

    assert_non_null(mkdtemp(root));
    assert_int_equal(chdir(root), 0);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        assert_int_equal(mkdir(folders[i], 0700), 0);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        AUTO_FCLOSE FILE *file = fopen(files[i][0], "we");

        assert_non_null(file);
        fputs(files[i][1], file);
    }
    assert_int_equal(spare_memory_in_cgroup(root, "/a/b"), 400);
    assert_int_equal(spare_memory_in_cgroup(root, "/c"), 0);
    assert_int_equal(spare_memory_in_cgroup(root, "/"), UINT64_MAX);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        unlink(files[i][0]);
    for (size_t i = COUNT_OF(folders); i-- > 0;)
        rmdir(folders[i]);
    assert_int_equal(rmdir(root), 0);
}

static void growth_is_limited_to_less_than_the_machine_has(void **state)
{
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
    struct rlimit limit;

    assert_in_range(spare_memory_confine(), 1, machine / 4 * 3);
    assert_int_equal(getrlimit(RLIMIT_DATA, &limit), 0);
    assert_true(limit.rlim_cur != RLIM_INFINITY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_cgroup_above_decides),
        cmocka_unit_test(growth_is_limited_to_less_than_the_machine_has),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
