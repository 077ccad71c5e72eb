#include "base/macros.h"
#include "os/kernel_version.h"
#include "unit.h"

static void only_the_kernels_with_the_fault_are_refused(void **state)
{
    static const struct {
        const char *release, *version;
        bool locks_up;
    } kernels[] = {
        {"5.18.19", "#1 SMP", false},
        {"5.19.0-50-generic", "#50-Ubuntu SMP", true},
        {"6.0.12", "#1 SMP", true},
        {"6.1.35", "#1 SMP", true},
        {"6.1.36", "#1 SMP", false},
        {"6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)", true},
        {"6.1.0-10-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.37-1 (2023-07-03)", false},
        {"6.1.0-custom", "#1 built with Debian 12.2.0", true},
        {"6.2.16", "#1 SMP", true},
        {"6.3.9-arch1-1", "#1 SMP", true},
        {"6.3.10", "#1 SMP", false},
        {"6.10", "#1 SMP", false},
        {"7.0.0", "#1 SMP", false},
    };

    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        struct kernel_version parsed = kernel_version_parse(kernels[i].release, kernels[i].version);

        if (kernel_locks_up_on_user_stacks(parsed) != kernels[i].locks_up)
            fail_msg("wrong for %s", kernels[i].release);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_kernels_with_the_fault_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
