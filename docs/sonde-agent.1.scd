sonde-agent(1)

# NAME

sonde-agent - profile without end, into a store on this machine

# SYNOPSIS

*sonde agent* [_OPTION_...]

*sonde agent* [_OPTION_...] *-p* _PID_[,_PID_...]

*sonde agent* [_OPTION_...] [--] _COMMAND_ [_ARG_...]

# DESCRIPTION

Samples as *sonde-record*(1) does, and writes one window for each interval to a
store. *sonde report --store* and *sonde diff --store* read any range of it, also
while the agent runs. With no target it samples the whole machine, except sonde
and idle time. *sonde*(1) has the other targets.

Sampling goes on while a window is cut, so no sample falls between two windows.

The agent stays in the foreground and listens on no port. It ends on SIGTERM,
SIGINT, SIGQUIT or SIGHUP, after *--duration*, or when a command or the last of
the pids has exited, and stores the open window first. Under *nohup* it ignores
SIGHUP.

With *--comm*, *--unit*, *--cgroup* or *--container* it follows a target that
restarts, from about 0.2 s after the new start. A cgroup must exist when the agent
starts.

# OPTIONS

*--store* _DIR_
	Where the windows go. The default is _/var/lib/sonde_. The directory is made
	if its parent exists.

*--interval* _TIME_
	The length of a window, from 10ms to 1h. The default is 10s.

*-F*, *--freq* _HZ_
	Samples per second of CPU time. The default is 19.

*-e*, *--event* _EVENT_
	What to sample on. The default is *cpu-clock*, which leaves the hardware
	counters to other tools.

*--collect* _WHAT_[,_WHAT_...]
	Any of *cpu*, *off-cpu* and *syscalls*. The default is *cpu*.

*--retain* _TIME_
	Remove windows older than this. The default is 7d.

*--max-size* _SIZE_
	Remove the oldest windows to keep the store within this. K, M, G and T are
	powers of 1024. The default is 1G, and the least is 64K.

*--max-overhead* _PERCENT_
	If the probes slow the target by more, the agent says so, detaches, stores
	the open window and exits with status 0, so that a service manager that
	restarts on failure does not bring the cost back.

These are as in *sonde-record*(1): *-c*, *--count*, *-g*, *--call-graph*,
*--force-stacks*, *--all-user*, *--all-kernel*, *-a*, *--all-cpus*, *-G*, *-i*,
*--no-inherit*, *-t*, *--tid*, *-C* and *--cpu*. *-t* and *-C* go only with
*--collect cpu*.

# WHAT IS COLLECTED

# HOST COUNTERS

# THE STORE

# PUSHING TO PYROSCOPE

# OPERATIONS

# FAULTS

A healthy agent logs nothing. It logs a trouble when it begins and when it has
cleared, not for each window. A kind of loss has cleared after 30 windows without
it. Each loss is also counted in its window, where queries show it.

*SIGKILL, or a crash*
	The open window is lost, as is a closed one that has not reached the store
	yet, which takes milliseconds on a sound disk. Nothing stays loaded. A restart
	carries on in the same store.

*A second agent on the store*
	It is refused, with status 1.

*A full or failing disk*
	Sampling goes on. The next window that is stored counts those that were lost.
	If the agent ends before one is, it exits with status 1, and the store shows
	only a gap.

*A slow disk*
	A thread of its own writes the store. Up to 64 windows or 8 MiB wait for it,
	and further windows are dropped and counted in the same way. At the end the
	agent detaches first, and then waits for the disk until a second signal.

*The clock is set*
	Windows are timed by the monotonic clock, so each keeps its length. The step
	is logged, and from the open window on they carry the new time. After a step
	back, a query over a time that occurred twice gets both.

*A pid is used again*
	Each process keeps its own name and symbols. This is routine, and not logged.

*A CPU goes offline*
	For the whole machine or a cgroup, it is logged, and so is its return.
	Sampling resumes on it within 0.7 s, and the late start is counted as a loss.
	Events that are bound to processes need no such step.

# EXAMPLES

```
sonde agent
sonde agent --unit nginx --collect cpu,off-cpu --store /srv/nginx-profiles
sonde report --store /var/lib/sonde --since 10m
```

# SEE ALSO

*sonde*(1), *sonde-record*(1), *sonde-report*(1), *sonde-diff*(1)
