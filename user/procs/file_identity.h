/*
 * On overlayfs and btrfs, stat() gives other numbers than a mapping does, and which ones depends on
 * the kernel and on who asks. So this maps the file, and asks in the same way. It can block.
 */
#pragma once

#include <stdbool.h>

#include "sonde/profile_record.h"

/* Whether a mapping of the regular file behind `handle` has the device and inode of this one. */
bool file_maps_like(int handle, const struct mapping_record *mapping);
