/* The commands of quotactl and quotactl_fd, which differ only in their first two arguments. */
#pragma once

#include "decode/scalars.h"

extern const struct type type_quota_command;
extern const struct selector quota_by_path, quota_by_descriptor;
