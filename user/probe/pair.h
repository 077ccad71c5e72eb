#pragma once

#include "probe/probe.h"

/*
 * Two probes as one, which takes them over. The helper is attached before the leader, and polled
 * and stopped after it, so its records cover all of the leader's time. The leader says when the
 * target is gone.
 */
struct probe *probe_pair_new(struct probe *leader, struct probe *helper);
