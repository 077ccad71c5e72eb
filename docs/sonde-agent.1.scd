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

With *--push*, each window also goes to a Pyroscope server as pprof. There is no
default address. This has been tested against a receiver that enforces the rules
in Pyroscope's source and decodes each profile with *go tool pprof*. No real
Pyroscope server has been used.

```
sonde agent --push https://profiles.example.com --label region=eu \\
	--credentials-file /etc/sonde/pyroscope
```

*--push* _URL_
	The server, as *http*[*s*]*://*_HOST_[*:*_PORT_][*/*_PREFIX_]. The usual port is
	4040. A URL with a user, a password or a query is refused. This needs
	_libcurl.so.4_, whose proxy variables apply, except to loopback.

*--label* _KEY_=_VALUE_
	A label for every series, up to 20 times. A key has letters, digits and
	underscores, and begins with no digit. *state*, *stack* and keys that begin with
	two underscores are reserved.

*--tenant* _ID_
	Sent as *X-Scope-OrgID*.

*--credentials-file* _FILE_
	One line, _USER_:_PASSWORD_, for HTTP Basic authentication.

*--token-file* _FILE_
	One line, a bearer token.

*--ca-file* _FILE_
	The certificates to trust instead of the system's, as PEM. The server's
	certificate and name are always verified.

*--push-timeout* _TIME_
	How long one request may take. The default is 10s.

## Credentials

The file is read again for each request, so it can be replaced while the agent
runs. A byte order mark, blank lines and white space around the line are ignored.
Credentials go only over TLS or to loopback, and no redirect is followed. They
reach no log and no store: an answer that repeats six bytes of them is withheld.

## Series

*\_\_name\_\_*
	*process_cpu*, *off_cpu* or *syscalls*, for what *--collect* names. The host's
	counters are not pushed.

*service_name*
	That of a *--label*. Otherwise the first 12 digits of the container's id, or the
	systemd service without its instance and ending, or the process's name up to any
	slash. Past 100 names within an hour, further ones are pushed as *other*.

*hostname*
	That of a *--label*, or this machine's. A tenant has 5,000 series by default,
	so a large fleet may need one value for many machines.

*state*, *stack*
	Labels of samples: *blocked* or *runnable* for a wait, and *incomplete* for a
	stack that did not reach its thread's entry. No label holds a pid or a thread.

Profiles are split to 16,000 samples and requests to 1 MiB before compression,
with the same totals, and at most 2 MB go out each second. Each further part of a
series begins a millisecond later, since a query takes equal times for replicas. A
stack keeps its innermost 1,000 frames, and is *incomplete* if it had more. Lost
samples are in the profiles' comments and in *--metrics*.

## When the server fails

A process named *sonde-push* reads the windows from the store, so no server can
delay sampling. It holds no probe and no lock, ends with the agent, and is
replaced if it dies. At the end it gets a last try of at most 2 s.

*429, 5xx, a timeout or no connection*
	The request is repeated after about 0.25 s, and then after twice as long each
	time, up to a minute. *Retry-After* is honoured up to 10 minutes.

*401, 403, 404, a redirect or any other answer*
	The same, so the windows go in once the cause is mended.

*400 or 413*
	The request is not repeated, and its window is counted as refused.

*A window is over 59 minutes old, or 9 minutes ahead*
	A server would refuse it, so it is counted as expired. So is one that has left
	the store.

Each kind of failure is logged once, until a window has gone in again, and
*--metrics* counts them all. Queries of the store are not affected.

The file _push-position_ in the store says how far pushing has come, so a restart
carries on there, also with another URL. Without that file, it begins with the next
window. A request whose answer was lost is sent again with the same times and ids.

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
