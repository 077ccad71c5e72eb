sonde(1)

# NAME

sonde - trace and profile running programs with eBPF

# SYNOPSIS

*sonde* _COMMAND_ [_OPTION_...] [_TARGET_]

# COMMANDS

*strace*
	Trace or count system calls: *sonde-strace*(1).

*ltrace*
	Count library calls: *sonde-ltrace*(1).

*record*, *report*
	Sample where the CPU time goes, and read the recording: *sonde-record*(1),
	*sonde-report*(1).

*doctor*
	List what this machine supports: *sonde-doctor*(1).

Called through a link named *strace* or *ltrace*, the binary acts as that
command. A command takes the flags of the tool that it replaces. One that it
cannot honour is refused with the reason, never ignored.

# TARGETS

\[*--*] _CMD_ [_ARG_...]
	Launch a command. It inherits none of sonde's descriptors, and sonde's
	signal handling does not reach it.

*-p*, *--pid*, *--attach* _PID_[,_PID_...]
	Attach to running processes. They are never stopped or signalled. Spaces
	and line ends separate pids too, so *-p "$(pgrep nginx)"* works.

# OPTIONS

*--duration* _TIME_
	Stop after this long. A time has a unit: *500us*, *20ms*, *1.5s*, *10m*,
	*2h*, *7d*.

*--debug*
	Show libbpf's and the verifier's logs.

*-h*, *--help*
	List a command's options.

# STOPPING

A run ends when its target exits, on SIGINT, SIGTERM, SIGQUIT or SIGHUP, or after
*--duration*. Each prints the full result.

A launched command ends with the run: sonde passes the signal on to it, or sends
SIGTERM after *--duration*, and waits for it. A second signal ends sonde without
waiting.

If the output's reader goes away, as *head* does, sonde detaches and sends a
launched command SIGPIPE, as strace does. If the output fails in another way,
such as a full disk, sonde detaches, says so, and lets the command finish.

If sonde is killed, the kernel removes its probes and the target runs on.

# FILES

A file that sonde writes may hold secrets, so it has mode 0600. Under sudo, a new
one belongs to the invoking user.

# LOSSES

Whatever a probe could not deliver is counted. The count appears in the output,
and in a warning on standard error at the end.

# EXIT STATUS

A launched command's status is sonde's, and if a signal killed the command, sonde
dies of the same one. The exception is a signal that sonde sent on its own
account. Otherwise the status is 0, 1 for a failure, or 2 for bad usage.
