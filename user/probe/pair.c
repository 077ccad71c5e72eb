#include "probe/pair.h"

#include <errno.h>
#include <sys/epoll.h>

#include "base/log.h"

struct pair {
    struct probe probe;
    struct probe_ops ops;
    struct probe *leader, *helper;
};

static struct pair *pair_of(struct probe *probe)
{
    return CONTAINER_OF(probe, struct pair, probe);
}

static int attach_member(struct pair *pair, struct probe *member, const struct target *target)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    int error = member->ops->attach(member, target);

    if (!error && member->wake_fd &&
        epoll_ctl(pair->probe.wake_fd, EPOLL_CTL_ADD, member->wake_fd, &event) < 0)
        return log_error(errno, "cannot wait for the probes: %m; free some memory");
    return error;
}

static int attach(struct probe *probe, const struct target *target)
{
    struct pair *pair = pair_of(probe);
    int epoll = epoll_create1(EPOLL_CLOEXEC);

    if (epoll < 0)
        return log_error(errno, "cannot wait for the probes: %m; raise `ulimit -n`");
    probe->wake_fd = epoll;
    return attach_member(pair, pair->helper, target) ?: attach_member(pair, pair->leader, target);
}

static int poll_member(struct probe *member, struct record_sink *sink)
{
    return member->ops->poll ? member->ops->poll(member, sink) : 0;
}

static int poll_both(struct probe *probe, struct record_sink *sink)
{
    struct pair *pair = pair_of(probe);
    struct epoll_event taken[2];

    epoll_wait(probe->wake_fd, taken, COUNT_OF(taken), 0);
    return poll_member(pair->leader, sink) ?: poll_member(pair->helper, sink);
}

static bool target_gone(struct probe *probe)
{
    struct probe *leader = pair_of(probe)->leader;

    return leader->ops->target_gone(leader);
}

static int stop(struct probe *probe, struct record_sink *sink)
{
    struct pair *pair = pair_of(probe);

    return pair->leader->ops->stop(pair->leader, sink)
               ?: pair->helper->ops->stop(pair->helper, sink);
}

static void destroy(struct probe *probe)
{
    struct pair *pair = pair_of(probe);

    probe_free(pair->helper);
    probe_free(pair->leader);
    if (probe->wake_fd)
        close(probe->wake_fd);
    free(pair);
}

struct probe *probe_pair_new(struct probe *leader, struct probe *helper)
{
    struct pair *pair = NEW(struct pair);
    unsigned first_ms = leader->ops->tick_ms, second_ms = helper->ops->tick_ms;

    pair->ops = (struct probe_ops){
        .attach = attach,
        .poll = poll_both,
        .target_gone = leader->ops->target_gone ? target_gone : NULL,
        .stop = stop,
        .destroy = destroy,
        .tick_ms = LESSER(first_ms, second_ms) ?: GREATER(first_ms, second_ms),
    };
    pair->probe.ops = &pair->ops;
    pair->leader = leader;
    pair->helper = helper;
    return &pair->probe;
}
