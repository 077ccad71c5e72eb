// Does one of the things that return probes break, as argv[1] says, and prints what came of it.
// build: -fno-builtin -Wl,-rpath,$ORIGIN/lib
#include <csetjmp>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdexcept>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define PROBED extern "C" __attribute__((noipa))

static const int ROUNDS = 20;
static int progress;

struct Guard {
    ~Guard()
    {
        progress++;
    }
};

PROBED int hazard_throw(int depth)
{
    Guard guard;

    if (depth == 0)
        throw std::runtime_error("thrown");
    return hazard_throw(depth - 1) + 1;
}

PROBED int hazard_compare(const void *, const void *)
{
    return hazard_throw(2);
}

static void throw_through(bool library)
{
    char pair[2] = "";

    for (int i = 0; i < ROUNDS; i++) {
        try {
            if (library)
                qsort(pair, 2, 1, hazard_compare);
            else
                hazard_throw(100);
        } catch (const std::runtime_error &error) {
            progress += static_cast<int>(strlen(error.what()));
        }
    }
}

static jmp_buf landing;

PROBED int hazard_jump(const void *, const void *)
{
    longjmp(landing, ++progress);
}

static void jump()
{
    static char pair[2];

    if (setjmp(landing) < ROUNDS)
        qsort(pair, 2, 1, hazard_jump);
}

static ucontext_t outer, inner;

PROBED void hazard_switch(ucontext_t *from, ucontext_t *to)
{
    swapcontext(from, to);
    progress++;
}

static void coroutine()
{
    for (;;)
        hazard_switch(&inner, &outer);
}

static void switch_stacks()
{
    static char stack[1 << 16];

    getcontext(&inner);
    inner.uc_stack = {stack, 0, sizeof(stack)};
    makecontext(&inner, coroutine, 0);
    for (int i = 0; i < ROUNDS; i++)
        hazard_switch(&outer, &inner);
}

PROBED int hazard_vfork()
{
    int status = 0;

    // NOLINTBEGIN(clang-analyzer-*): a child that shares our stack is the point
    if (vfork() == 0)
        _exit(atoi("7"));
    // NOLINTEND(clang-analyzer-*)
    wait(&status);
    return WEXITSTATUS(status);
}

PROBED void *hazard_wait(void *)
{
    Guard guard;

    for (;;)
        pause();
}

static void cancel()
{
    pthread_t thread;
    void *result = nullptr;

    pthread_create(&thread, nullptr, hazard_wait, nullptr);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    progress += result == PTHREAD_CANCELED;
}

// dlopen and dlsym both look at their return address to learn who called.
PROBED void hazard_load()
{
    progress += dlopen("libhazard.so", RTLD_NOW) != nullptr;
    progress += dlopen("$ORIGIN/lib/libhazard.so", RTLD_NOW) != nullptr;
}

PROBED void hazard_next()
{
    progress += dlsym(RTLD_NEXT, "getppid") == dlsym(RTLD_DEFAULT, "getppid");
}

PROBED int hazard_confined(const char *digits)
{
    return atoi(digits) + 1;
}

// From here on, any syscall but these two is fatal.
static void confine(bool is_strict)
{
    sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    sock_fprog filter = {sizeof(rules) / sizeof(*rules), rules};
    char text[16];

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (is_strict ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT, 0, 0, 0)
                  : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter, 0, 0)) {
        perror("seccomp");
        exit(1);
    }
    for (int i = 0; i < ROUNDS; i++)
        progress += hazard_confined("1");
    syscall(SYS_write, STDOUT_FILENO, text, snprintf(text, sizeof(text), "%d\n", progress));
    syscall(SYS_exit, 3);
}

int main(int argc, char **argv)
{
    auto is = [&](const char *mode) { return argc > 1 && strcmp(argv[1], mode) == 0; };

    if (is("throw") || is("throw-through-qsort"))
        throw_through(!is("throw"));
    else if (is("longjmp"))
        jump();
    else if (is("swapcontext"))
        switch_stacks();
    else if (is("vfork"))
        progress = hazard_vfork() + hazard_vfork();
    else if (is("cancel"))
        cancel();
    else if (is("dlopen"))
        hazard_load();
    else if (is("dlsym"))
        hazard_next();
    else if (is("seccomp-strict") || is("seccomp-filter"))
        confine(is("seccomp-strict"));
    printf("%d\n", progress);
    return 3;
}
