sonde-top(1)

# NAME

sonde-top - watch where the CPU time goes, as it happens

# SYNOPSIS

*sonde top* [_OPTION_...]

*sonde top* [_OPTION_...] *-p* _PID_[,_PID_...]

*sonde top* [_OPTION_...] [--] _COMMAND_ [_ARG_...]

# DESCRIPTION

Samples as *sonde-record*(1) does, and shows the functions that ran lately in
the browser of *sonde-report*(1). It needs root. With no target it samples the
whole machine, except sonde and idle time. *sonde*(1) has the other targets.

Each update drops an eighth of the earlier samples, so the view follows a change
within a few periods and holds about eight periods' worth. The sample counts and
the share of complete stacks describe the samples in view. Losses add up over the
whole run. The first line gives the latest period's rate and its share in the
kernel, whatever is hidden.

A warning appears on the last line until the next key. The first line counts the
warnings, and *i* lists them.

The run ends on *q*, Ctrl-C or SIGTERM, after *--duration*, or when the target
exits. sonde then restores the terminal, repeats the warnings that came while
it was drawing, and prints the last table. After SIGKILL, run *reset*(1).

Without a terminal on both standard input and standard output, it prints a table
for each period.

# KEYS

*?* lists them all. The keys that move, sort, search, zoom into a process, show
callers and annotate are the browser's; see *sonde-report*(1). These are added:

*o*
	Group the rows by process, then by thread, then by shared object, and then as
	at first.

*f*
	Pause the display, or resume it. Sampling goes on.

*z*
	Turn *--zero* on or off.

*Z*
	Drop the samples so far.

*K*, *U*
	Turn *-K* or *-U* on or off. Each turns the other off.

# OPTIONS

*-d*, *--delay* _SECONDS_
	The time between updates, from 1 to 3600. The default is 2. On a terminal
	the first comes after a second.

*-z*, *--zero*
	Show only the latest period.

*-K*, *--hide_kernel_symbols*
	Leave out the samples that fell in the kernel. Shares are of the rest.

*-U*, *--hide_user_symbols*
	Leave out the samples that fell in user code. User functions still appear as
	callers.

*-k*, *--vmlinux* _FILE_
	Name the kernel's functions from this uncompressed image instead of
	_/proc/kallsyms_, and annotate them from it. It must have the running
	kernel's build id. The instructions are the file's, without the changes that
	the kernel makes to its own code.
	Modules and BPF programs keep their names from
	_/proc/kallsyms_. This has been run only on a made-up image, never on a
	distribution's.

*-g*
	Rank functions by their time with callees included, and print call trees
	in a table. Unlike in perf, stacks are recorded without it, so the browser
	can always show callers.

*--children*, *--no-children*
	Rank by time with or without callees, whatever *-g* says.

*-s*, *--sort* _KEY_[,_KEY_...]
	The columns: *comm*, *pid*, *tid*, *cpu*, *dso* and *symbol*. The default is
	*comm,dso,symbol*.

*-n*, *--show-nr-samples*
	Add a column of samples.

*-E*, *--entries* _COUNT_
	The most rows in a printed table, or 0 for all. The default is 20, and all
	with *--json*. The browser scrolls instead. Here only *--env* sets a
	command's variable.

*--percent-limit* _PERCENT_
	Leave out the rows below this share.

*--comms* _NAME_,..., *--dsos* _NAME_,..., *--symbols* _NAME_,...
	Keep only these threads, binaries or functions, as in *sonde-report*(1).

*--source-dir* _DIR_
	When annotating, look for source files here first. It can be repeated.

*--stdio*
	Print a table for each period, on a terminal too.

*--tui*
	Use the browser if there is a terminal, which is the default.

*--json*
	For each period print an object of type *period*, and then the objects of
	*sonde report --json*. It has *time* (seconds since 1970), *duration_ns*,
	*samples* and *kernel_samples*, which count that period alone.

*-e*, *--event* _EVENT_, *-F*, *--freq* _HZ_|*max*, *-c*, *--count* _PERIOD_
	The event and its rate, as in *sonde-record*(1). The default is 999 Hz, where
	perf's is 4,000.

*--all-user*, *--all-kernel*, *--call-graph* _MODE_, *--force-stacks*
	As in *sonde-record*(1). *--call-graph none* is the cheapest, and shows no
	callers.

*-t*, *--tid* _TID_,..., *-C*, *--cpu* _LIST_, *-a*, *--all-cpus*, *-G* _PATH_, *-i*, *--no-inherit*
	What to sample, as in *sonde-record*(1).

Other flags of *perf top* are refused, each with the nearest alternative.

# A LAUNCHED COMMAND

While the browser is open, the command reads from _/dev/null_, and what it would
write to the terminal is held. The last 64 KiB are printed when the browser
closes, or if sonde is killed. To keep all of it, redirect it within the command
or use *--stdio*. A program that opens _/dev/tty_ itself still reaches the
screen, so start such a program elsewhere and use *-p*.

*q* sends the command SIGTERM. An attached process is left running.

# LIMITS

Memory does not grow with the length of the run. A period that reaches 100,000
distinct stacks ends early, and a history of more than that fades faster.

Inlined functions count toward the function that holds them. To see them, use
*sonde record*.

A key waits while sonde reads the symbols and unwind table of a binary that it
has not met before.

# EXAMPLES

```
sonde top -p "$(pidof redis-server)"
sonde top --unit nginx -K -g
sonde top -e page-faults --sort pid --stdio -d 10
```

# SEE ALSO

*sonde*(1), *sonde-record*(1), *sonde-report*(1)
