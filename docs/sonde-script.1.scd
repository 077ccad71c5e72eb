sonde-script(1)

# NAME

sonde-script - print each sample of a recording, as perf script does

# SYNOPSIS

*sonde script* [_OPTION_...] [_FILE_]

# DESCRIPTION

Prints a recording of *sonde-record*(1), by default _sonde.data_, in the text of
*perf script*, for tools that import it. It needs neither root nor the recorded
binaries.

```
xz  4021  7315.402113:    1001001 cpu-clock:
	           15a2c lzma_code+0x17c (/usr/lib/liblzma.so.5)
	            7d31 main+0x511 (/usr/bin/xz)
```

Frames come innermost first. An address is the one that *objdump*(1) shows, and
a caller's lies inside its call. An inlined function has *(inlined)* in the place
of its module. A stack that did not reach its thread's entry ends in the frame
*[incomplete]*. A recording without stacks has one line for each sample.

# OPTIONS

*-i*, *--input* _FILE_
	The recording, or *-* for standard input.

*-o*, *--output* _FILE_
	Write here instead of to standard output.

*-F*, *--fields* _LIST_
	Any of *comm*, *pid*, *tid*, *cpu*, *time*, *period*, *event*, *ip*, *sym*,
	*symoff*, *dso* and *srcline*. The default has all but *pid*, *cpu* and
	*srcline*; a field with *+* or *-* before it is added or removed. Without
	*ip* there are no frames.

*--header*
	Begin with comments that give the host, the command, the losses and the
	share of complete stacks.

*--header-only*
	Print only those.

*--ns*
	Show times to the nanosecond.

*--reltime*
	Show times since the first sample.

*-G*, *--hide-call-graph*
	Print one line for each sample, without its callers.

*--max-stack* _N_
	Show only the innermost _N_ frames.

*--full-source-path*
	Show the directories in *srcline*.

*--inline*, *--no-inline*, *--debug-dir* _DIR_, *--debuginfod*, *--sample-type* _TYPE_, *--comm-frame*
	As in *sonde-report*(1).

*-c*, *--comms*, *-d*, *--dsos*, *-S*, *--symbols*, *-U*, *--hide-unresolved*
	Keep only some samples, by thread name or by their innermost frame, as in
	*sonde-report*(1).

*--store* _DIR_, *--track* _TRACK_, *--since* _TIME_, *--until* _TIME_
	Read a range of an agent's store, as in *sonde-report*(1). Times are then
	seconds since 1970, and each window is a slice.

*--pid*, *--tid*, *--process*, *--cgroup*, *--unit*, *--container*, *-C*, *--cpu*, *--time*, *--focus*, *--ignore*
	The other filters of *sonde-report*(1).

*--debug*
	Show debugging messages.

*-h*, *--help*
	List the options.

Other flags of *perf script* are refused, the common ones with the nearest
alternative.

# TIMES

With *sonde record --timeline* each sample has its own time. Otherwise the
recording holds sums for each slice of time. A thread's samples are then spread
evenly over their slice, so their order within it means nothing. A line on
standard error and in the header says so.

# WEIGHTS

A reader may add up the periods or, as the Firefox Profiler does, count the
samples. Adding gives the shares in the table of *sonde report*, and counting
gives those of its folded stacks. speedscope measures the time between a
thread's samples, so there a thread's idle time goes to the samples around it, as
it does with perf; for exact weights give it folded stacks.

A CPU profile is printed with one sample for each that was taken. Other samples
differ too much in weight to be counted: waits, bytes, and events with a varying
period. These are printed as one sample for each fixed step of weight, as is any
profile of more than 5 million repeated samples. The step is the period, and is
given on standard error. It is the least power of ten that yields at most 20,000
samples plus four for each sum in the recording. Each thread's total is right to
within half a step, and a stack lighter than a step may be missing.

# NAMES

The format has no escapes, so a name is changed where a reader would misread it.

[[ *In*
:[ *This*
:[ *Becomes*
|  any name
:  a control character, or a byte that is not UTF-8
:  \\x_NN_
|  a thread's name
:  a space before a digit; a leading space, *#* or *{*
:  *\_*
|  a thread's name
:  *;*
:  *:*
|  a function
:  leading parentheses, as in (anonymous namespace)
:  square brackets
|  a module or event
:  a space
:  *\_*

# LIMITS

The tests compare the layout with *perf script* and load it with the importer of
speedscope 1.25.0. FlameGraph's _stackcollapse-perf.pl_ and the Firefox Profiler
have not been run on it; it was written to what their parsers accept.

# EXIT STATUS

0, 1 for a failure, or 2 for bad usage.

# EXAMPLES

```
sonde script | stackcollapse-perf.pl | flamegraph.pl > cpu.svg
sonde script -F +pid -o for-firefox.perf
```

# SEE ALSO

*sonde-record*(1), *sonde-report*(1), *perf-script*(1)
