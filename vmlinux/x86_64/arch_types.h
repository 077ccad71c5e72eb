/* Included by kernel.h, among the types that CO-RE relocates. */
#pragma once

struct thread_info {
    __u32 status;
};

struct thread_struct {
    unsigned long fsbase;
};
