sonde-strace(1)

# NAME

sonde-strace - trace or count system calls

# SYNOPSIS

*sonde strace* [_OPTION_...] _CMD_ [_ARG_...]++
*sonde strace* [_OPTION_...] *-p* _PID_

# DESCRIPTION

Prints strace's text, on standard error. The target is never stopped: the kernel
copies each call's arguments as it passes, and sonde decodes them afterwards.
*sonde*(1) describes targets, stopping and the exit status.

# OPTIONS

*-f*, *--follow-forks*
	Follow threads and child processes. Without it, only the thread named is
	traced.

*-e* [*trace=*]_LIST_
	Trace only these calls: names, numbers or */*_regular expressions_, between
	commas. *!*_LIST_ traces all others, and *?* before an item allows it to
	match nothing. The filter runs in the kernel.

*-o*, *--output* _FILE_
	Write to _FILE_.

*-s*, *--string-limit* _BYTES_
	Show this much of each string and array: 32 by default, 1048576 at most.
	"..." marks a cut.

*-c*, *--summary-only*
	Sum calls, errors and time in the kernel, and print a table. The time is
	wall time, as with *strace -cw*: it includes the time that a call was
	blocked. A call that never returns, such as exit_group, is not counted.

*-w*, *--summary-wall-clock*
	Accepted for strace's sake.

# LIMITS

Every call has its name. Those of ordinary file, memory, process and signal work
are decoded; any other shows six numbers.

A line is printed when its call returns, or once it has been blocked for about
30 ms. So the trace lags a little behind the target's own output.

# SEE ALSO

*sonde*(1), *strace*(1)
