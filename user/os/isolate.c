#include "os/isolate.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "os/memory_budget.h"
#include "os/procfs.h"

#define DEFAULT_MEMORY_BYTES (2UL << 30)
#define DEFAULT_STALL_MS 3000
#define DEFAULT_TOTAL_MS 30000
#define TICK_MS 5
#define EXIT_WAIT_MS 100
#define MAX_LOG_BYTES 4096
#define CHUNK_BYTES (1UL << 20)

struct reply_header {
    int64_t result;
    uint64_t length;
};

union descriptor_message {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* Time is counted in ticks, so that none passes while sonde itself is stopped. */
struct running_job {
    const struct isolate_job *job;
    pid_t pid;
    int channel;
    uint64_t cpu_ns;
    unsigned stalled_ms, total_ms;
};

/* Killed, but still in a sleep that no signal ends. */
static ARRAY(pid_t) stragglers;
static int channel_to_parent;
static struct isolate_chore *current_chore;
static ARRAY(struct isolate_chore *) light_chores;

void isolate_set_chore(struct isolate_chore *chore)
{
    current_chore = chore;
}

void isolate_add_light_chore(struct isolate_chore *chore)
{
    ARRAY_PUSH(&light_chores, chore);
}

void isolate_remove_light_chore(struct isolate_chore *chore)
{
    size_t kept = 0;

    ARRAY_FOREACH (each, &light_chores)
        if (*each != chore)
            light_chores.items[kept++] = *each;
    light_chores.count = kept;
}

static void do_chore(void)
{
    struct isolate_chore *chore = TAKE(current_chore);

    ARRAY_FOREACH (light, &light_chores)
        (*light)->run(*light);
    if (chore)
        chore->run(chore);
    current_chore = chore;
}

static size_t memory_cap(const struct isolate_job *job)
{
    return job->memory_bytes
               ?: memory_is_budgeted() ? memory_budget_for_job()
                                       : DEFAULT_MEMORY_BYTES;
}

static size_t reply_cap(const struct isolate_job *job)
{
    return job->memory_bytes ?: memory_budget.reply ?: DEFAULT_MEMORY_BYTES;
}

static _Noreturn void answer(int result, const struct isolate_reply *reply)
{
    struct reply_header header = {result, reply->bytes.length};
    struct msghdr message = {.msg_iov = &(struct iovec){&header, sizeof(header)}, .msg_iovlen = 1};
    union descriptor_message control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};

    if (reply->fd >= 0) {
        memcpy(CMSG_DATA(&control.header), &reply->fd, sizeof(int));
        message.msg_control = &control;
        message.msg_controllen = sizeof(control);
    }
    fflush(stderr);

    ssize_t sent = sendmsg(channel_to_parent, &message, MSG_NOSIGNAL);
    for (size_t at = 0; sent > 0 && at < header.length; at += sent)
        sent = send(channel_to_parent, reply->bytes.data + at, header.length - at, MSG_NOSIGNAL);
    _exit(0);
}

static void answer_out_of_memory(void)
{
    answer(-ISOLATE_OUT_OF_MEMORY, &ISOLATE_NO_REPLY);
}

static int by_number(const void *left, const void *right)
{
    return COMPARE(*(const int *)left, *(const int *)right);
}

static void close_others(const struct isolate_job *job, int channel, int log)
{
    int kept[ISOLATE_MAX_DESCRIPTORS + 1] = {channel};
    int first = STDERR_FILENO + 1;

    for (int standard = 0; standard < first; standard++)
        dup2(log, standard);
    memcpy(kept + 1, job->descriptors, sizeof(job->descriptors));
    qsort(kept, COUNT_OF(kept), sizeof(*kept), by_number);
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        if (kept[i] > first)
            close_range(first, kept[i] - 1, 0);
        first = GREATER(first, kept[i] + 1);
    }
    close_range(first, ~0U, 0);
}

static void cap_memory(size_t extra)
{
    CLEANUP(strbuf_free) struct strbuf sizes = {};
    unsigned long pages = 0;
    struct rlimit limit;

    if (procfs_read(&sizes, "/proc/self/statm") == 0)
        sscanf(sizes.data, "%*u %*u %*u %*u %*u %lu", &pages);
    getrlimit(RLIMIT_DATA, &limit);
    limit.rlim_cur = LESSER(limit.rlim_cur, pages * getpagesize() + extra);
    setrlimit(RLIMIT_DATA, &limit);
}

static _Noreturn void be_child(const struct isolate_job *job, pid_t parent, int channel, int log)
{
    struct isolate_reply reply = ISOLATE_NO_REPLY;
    sigset_t blocked;

    /* A fault and abort() are fatal all the same. */
    sigfillset(&blocked);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    close_others(job, channel, log);
    /* A limit of 1 also stops a core that would be piped to a program. */
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1}) < 0)
        prctl(PR_SET_DUMPABLE, 0);
    cap_memory(memory_cap(job));
    channel_to_parent = channel;
    current_chore = NULL;
    light_chores.count = 0;
    alloc_on_failure = answer_out_of_memory;
    answer(job->run(job->context, &reply), &reply);
}

/* One that is only waiting for a CPU on a busy machine has not stalled. */
static bool is_making_progress(struct running_job *running)
{
    CLEANUP(strbuf_free) struct strbuf status = {};
    uint64_t before = running->cpu_ns;
    clockid_t clock;

    if (clock_getcpuclockid(running->pid, &clock) == 0)
        running->cpu_ns = clock_read_ns(clock);
    return running->cpu_ns != before ||
           (procfs_read(&status, "/proc/%d/status", running->pid) == 0 &&
            strstr(status.data, "\nState:\tR"));
}

static int await_bytes(struct running_job *running)
{
    while (poll(&(struct pollfd){running->channel, POLLIN}, 1, TICK_MS) <= 0) {
        running->stalled_ms = is_making_progress(running) ? 0 : running->stalled_ms + TICK_MS;
        running->total_ms += TICK_MS;
        if (running->stalled_ms >= (running->job->stall_ms ?: DEFAULT_STALL_MS))
            return -ISOLATE_STALLED;
        if (running->total_ms >= (running->job->total_ms ?: DEFAULT_TOTAL_MS))
            return -ISOLATE_TOO_SLOW;
        do_chore();
    }
    return 0;
}

static int receive_header(struct running_job *running, struct reply_header *header, int *fd)
{
    union descriptor_message control = {};
    struct msghdr message = {
        .msg_iov = &(struct iovec){header, sizeof(*header)},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = CMSG_LEN(sizeof(int)),
    };
    int error = await_bytes(running);

    if (error)
        return error;

    ssize_t size = recvmsg(running->channel, &message, MSG_CMSG_CLOEXEC);
    if (control.header.cmsg_type == SCM_RIGHTS)
        memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
    if (size != sizeof(*header))
        return -ISOLATE_CRASHED;
    if (message.msg_flags & MSG_CTRUNC)
        return -EMFILE;
    return header->length > reply_cap(running->job) ? -ISOLATE_OUT_OF_MEMORY : 0;
}

static int receive_bytes(struct running_job *running, size_t length, struct strbuf *bytes)
{
    while (bytes->length < length) {
        size_t wanted = LESSER(length - bytes->length, CHUNK_BYTES);
        int error = await_bytes(running);

        if (error)
            return error;

        ssize_t size = recv(running->channel, strbuf_reserve(bytes, wanted), wanted, 0);
        if (size <= 0)
            return -ISOLATE_CRASHED;
        bytes->length += size;
    }
    return 0;
}

static void repeat_log(int log)
{
    char text[MAX_LOG_BYTES];
    ssize_t size = pread(log, text, sizeof(text), 0);
    const char *end = size > 0 ? memrchr(text, '\n', size) : NULL;

    if (end)
        fwrite(text, 1, end + 1 - text, stderr);
}

static void end_child(pid_t pid)
{
    AUTO_CLOSE int pidfd = syscall(SYS_pidfd_open, pid, 0);
    size_t kept = 0;

    syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, NULL, 0);
    if (pidfd >= 0)
        poll(&(struct pollfd){pidfd, POLLIN}, 1, EXIT_WAIT_MS);
    ARRAY_PUSH(&stragglers, pid);
    ARRAY_FOREACH (straggler, &stragglers)
        if (waitpid(*straggler, NULL, WNOHANG) == 0)
            stragglers.items[kept++] = *straggler;
    stragglers.count = kept;
}

int isolate_run(const struct isolate_job *job, struct isolate_reply *reply)
{
    AUTO_CLOSE int log = memfd_create("log", MFD_CLOEXEC);
    struct reply_header header;
    pid_t parent = getpid();
    int ends[2];

    *reply = ISOLATE_NO_REPLY;
    if (log < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];

    fflush(stderr);
    struct running_job running = {job, fork(), ours};
    if (running.pid < 0)
        return -errno;
    if (running.pid == 0)
        be_child(job, parent, theirs, log);
    close_p(&theirs);

    int error = receive_header(&running, &header, &reply->fd)
                    ?: receive_bytes(&running, header.length, &reply->bytes);
    end_child(running.pid);
    if (error) {
        isolate_reply_free(reply);
        return error;
    }
    repeat_log(log);
    return (int)header.result;
}

void isolate_reply_free(struct isolate_reply *reply)
{
    strbuf_free(&reply->bytes);
    close_p(&reply->fd);
}

const char *isolate_strerror(int error)
{
    switch (abs(error)) {
    case ISOLATE_CRASHED:
        return "it crashed the process that read it";
    case ISOLATE_OUT_OF_MEMORY:
        return memory_is_budgeted() ? "reading it takes too much memory; raise --max-memory"
                                    : "reading it takes too much memory";
    case ISOLATE_STALLED:
        return "its file system does not answer";
    case ISOLATE_TOO_SLOW:
        return "reading it takes too long";
    default:
        return strerror(abs(error));
    }
}
