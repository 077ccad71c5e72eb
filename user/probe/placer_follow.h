/*
 * Keeps the probes in step with the target: new processes, programs and libraries get them, and
 * processes that end or are not wanted lose them. Nothing waits for us, so what comes late is
 * counted.
 */
#pragma once

#include "probe/mapping_watch.h"
#include "probe/placer_process.h"
#include "probe/ring.h"
#include "probe/site_meter.h"

/* The limits of a fork storm. */
#define FOLLOWED_PROCESSES_MAX 512
#define FOLLOWED_CLOSING_MAX 2048

/* placer.c begins and ends it. */
struct placer {
    const struct target *target;
    struct bpf_object *object;
    struct placer_globals globals;
    struct placed_files files;
    struct site_meter meter;
    ARRAY(struct placed_process *) processes;
    struct uprobe_set retired; /* classic links of ended processes: closing would block attaching */
    size_t classic_probes;     /* placed so far */

    int epoll;
    int more_to_do; /* an eventfd */
    struct ring process_events;
    struct mapping_watch mappings;
    struct strbuf queue; /* records, of which the first `queue_done` bytes are handled */
    size_t queue_done;
    struct record_sink to_queue;
    bool events_were_lost;

    uint64_t started_ns; /* 0 until calls are seen; nothing before then is late */
    uint64_t late_ns;
    uint64_t late_exec_ns; /* costs nothing if each program had probes by its entry point */
    uint64_t last_sweep_ns, last_scan_ns, next_shed_ns;
    bool shared_sites_are_gone;
    bool is_stopped;
};

struct placed_process *follow_find_process(const struct placer *placer, pid_t pid);
struct placed_process *follow_add_process(struct placer *placer, pid_t pid);

/* Adds the libraries that the process has mapped now, without attaching. */
void follow_scan(struct placer *placer, struct placed_process *process);

/* After the load, and before the tracker enrols. Logs. */
int follow_open(struct placer *placer);
/* After it has: gives probes to the processes that it found. These log. */
int follow_start(struct placer *placer);
int follow_poll(struct placer *placer);
/* Counts what is still waiting as lost. */
int follow_stop(struct placer *placer);

void follow_free(struct placer *placer);
