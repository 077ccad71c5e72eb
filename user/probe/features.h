/* Asks the kernel what it supports, by trying. Each returns 0 or the errno of the refusal. */
#pragma once

int feature_ring_buffers(void);
int feature_task_storage(void);
int feature_loops(void);
/* Loads the syscall counter, and attaches nothing. */
int feature_syscall_tracepoints(void);
