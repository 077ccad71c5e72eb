/* The placer's binaries: one plan for each distinct file, and its share of the kernel's numbers. */
#pragma once

#include "probe/placer.h"
#include "probe/uprobe.h"
#include "sites/program.h"

#define PLACER_FILES_MAX 4096

struct bpf_map;

struct placed_file {
    struct probed_file file;
    struct program program;
    __u32 first_site;
    int error; /* why it has no probes, if it should */
    bool is_in_kernel;
    bool has_been_attached;
    bool *refused; /* for each site: whether the kernel cannot probe it */
};

struct placed_files {
    struct placer_client *client;
    bool multi; /* from uprobe_has_multi_links() */
    ARRAY(struct placed_file *) all;
    __u32 site_count, site_limit; /* the limits are 0 until the maps are sized */
    __u32 function_count, function_limit;
    const struct bpf_program *on_site;
    struct call_site *sites; /* the kernel's, once it is loaded */
};

/* The file that this descriptor is of, if it is known and has not been written to since. */
struct placed_file *placed_files_find(const struct placed_files *files, int fd);

/*
 * Takes `program` over, and plans it unless it is known. A failure is logged, once for each file,
 * and kept in its `error`. Returns NULL past PLACER_FILES_MAX.
 */
struct placed_file *placed_files_add(struct placed_files *files, struct program *program,
                                     bool is_program);

/* Fixes the limits, with room for later files. */
void placed_files_size(struct placed_files *files, struct bpf_map *sites, __u32 spare_functions);
/* After the load. Logs. */
int placed_files_map(struct placed_files *files, const struct bpf_map *sites);

/* Writes the sites and lets the client prepare, unless that is done. Logs. */
int placed_file_enter_kernel(struct placed_files *files, struct placed_file *placed);

/* Attaches either the SITE_SHARED sites or the others. */
int placed_file_attach(const struct placed_files *files, struct placed_file *placed, bool shared,
                       pid_t pid, struct uprobe_set *set);

void placed_files_free(struct placed_files *files);
