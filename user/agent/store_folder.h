/* A store's folder: its marker, its lock, and the names of its files. */
#pragma once

#include <sys/stat.h>

#include "agent/store_format.h"
#include "agent/store_reader.h"

struct store_folder {
    char *path;
    int fd, lock;
    mode_t file_mode; /* files are as readable as the folder */
};

struct store_file_name {
    char text[64];
};

struct store_listing {
    /* By their first number, and the longest first, so a merged one precedes its parts. */
    ARRAY(struct store_sequences) windows;
    ARRAY(struct store_symbols_name) symbols;
};

/* These log. Close the folder after a failure too. The first takes no lock. */
int store_folder_open_own(struct store_folder *folder, const char *path);
int store_folder_open_to_write(struct store_folder *folder, const char *path);
int store_folder_open_to_read(struct store_folder *folder, const char *path);
void store_folder_close(struct store_folder *folder);

struct store_file_name store_name_window(struct store_sequences sequences);
struct store_file_name store_name_symbols(struct store_symbols_name symbols);

/* Adds to the listing, which may then hold a name twice. Logs. */
int store_folder_list(const struct store_folder *folder, struct store_listing *listing);
/* Whether any of the parts of one of its windows is listed too. */
bool store_listing_has_parts(const struct store_listing *listing,
                             const struct store_sequences *window);
void store_listing_free(struct store_listing *listing);

/* Fails with -EBADMSG for anything but a plain file. O_CREAT gives it the folder's permissions. */
int store_file_open(const struct store_folder *folder, const char *name, int flags);
/* Appends exactly `size` bytes of the file, or fails with -EBADMSG if it is shorter. */
int store_file_read(int fd, uint64_t offset, size_t size, struct strbuf *out);
int store_file_write(int fd, uint64_t offset, const struct strbuf *bytes);

/* What a file of this length takes on a usual file system. */
static inline uint64_t store_disk_size(uint64_t length)
{
    return (length + 4095) & ~4095ULL;
}
