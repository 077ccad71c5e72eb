sonde-report(1)

# NAME

sonde-report - print a recording as a table or as folded stacks

# SYNOPSIS

*sonde report* [_OPTION_...] [_FILE_]

# DESCRIPTION

Prints a recording of *sonde-record*(1), by default _sonde.data_. It needs
neither root nor the recorded binaries.

# OPTIONS

*-i*, *--input* _FILE_
	The recording, or *-* for standard input.

*-o*, *--output* _FILE_
	Write here instead of to standard output. A name that ends in _.folded_
	picks that format.

*--format* _FORMAT_
	*text*, the default, or *folded*.

*--children*
	Show and sort by each function's share together with its callees. This is
	the default for a recording that has stacks.

*--no-children*
	Show only each function's own share.

*-n*, *--show-nr-samples*
	Add a column of each function's own samples.

*--inline*
	Show each inlined function as a frame of its own, which is the default.

*--no-inline*
	Count inlined code toward the function that holds it.

*-s*, *--sort* *srcline*
	Tell the lines of a function apart, in either format, as _FUNCTION_ *at*
	_FILE_:_LINE_. A caller's line is that of its call, and line 0 is code that
	the compiler ascribes to no line. Other keys are refused.

*--debug-dir* _DIR_
	Add the names, lines and inlined functions that the recording lacks. _DIR_
	holds debug files or unstripped binaries, under any names or laid out as
	_.build-id/NN/REST.debug_. It may be given more than once.

*--debuginfod*
	The same from the servers in *DEBUGINFOD_URLS*, which are sent build ids.
	Without this option no server is asked.

*--stdio*
	Print the report, which is the default.

*-g*, *--call-graph* *none*
	Print no call trees, which is the default. Other modes are refused.

*--debug*
	Show debugging messages.

*-h*, *--help*
	List the options.

Other flags of *perf report* are refused, the common ones with the nearest
alternative.

# THE TABLE

The columns are those of *perf report --stdio -g none*. Shares are of the event
count. *[k]* marks the kernel and *[.]* user code. C++ names are demangled,
without their parameters. An address outside every symbol is shown as
_module_+0x_ADDRESS_, where the address is the one that *objdump*(1) shows.

The header says how far to trust the table:

*Total Lost Samples*
	Samples that were taken and could not be kept. Each kind of loss follows
	on a line of its own, and is repeated on standard error in every format.

*CPU time*
	What the kernel says the target used, and the share of it that the
	samples stand for. It is low if many threads ran for less than a few
	sampling periods; raise *-F*.

*Complete stacks*
	The share that reached their thread's entry, then the reasons why the
	others did not. *Self* is right either way, but *Children* is too low for
	the callers that an incomplete stack lacks.

# FOLDED STACKS

One line for each distinct stack, sorted, as flame graph tools read them:

```
COMM;OUTERMOST;...;LEAF SAMPLES
```

For a recording of *--off-cpu* or *--wall* the number is microseconds, and a wait
ends in the frame *[blocked]* or *[runnable]*.

A stack that did not reach its thread's entry has the frame *[incomplete]* after
_COMM_. The format has no escapes, so in a name *;* becomes *:*, and a space
before a final number becomes *\_*. In both formats, control characters and
bytes that are not UTF-8 are written as \\x_NN_.

# LINES AND INLINED FUNCTIONS

*sonde record* stores the file, line and inlined functions of each sampled
address, from the DWARF in the binary or its debug file. An inlined function is
marked *(inlined)* in the table and ends in *\_[i]* in folded stacks. A sample
in inlined code counts toward *Self* of the innermost inlined function.

If the recorded machine had no debug files, *--debug-dir* and *--debuginfod* add
the same later, and also try _/usr/lib/debug_. The recording is not changed. A
file is used only if it has the build id of the recorded binary, so a binary
without one gains nothing. Each binary that still has frames without names, and
no debug file, is listed on standard error with its build id.

Kernel and JIT frames have no lines. Split DWARF (_.dwo_ and _.dwp_ files) is
not read. Such a binary, like a stripped Go program, has lines and no inlined
frames, so a line may belong to a function that was inlined into the one shown.

# BAD INPUT

A recording that is cut short, or holds a malformed record, is reported up to
that point, with a warning. An empty file, a _perf.data_, a saved syscall trace,
a newer format and a recording that uses an undefined frame are each refused in
one line.

A debug file that is malformed, or that stalls or crashes the process that reads
it, costs one warning and what it would have added.

# LIMITS

An address keeps its outermost 255 inlined functions. The distinct stacks that
have inlined frames may hold 536 million frames in all.

A record may be 1 MB long. Names are cut at 4,096 bytes, and a C++ name that
would be longer stays mangled. Memory grows in step with the recording's size.

# EXIT STATUS

0, 1 for a failure, or 2 for bad usage.

# EXAMPLES

```
sonde report --no-children | head -30
sonde report -i before.data -o before.folded
sonde report --debug-dir build/ --no-children --sort srcline
```

# SEE ALSO

*sonde-record*(1), *perf-report*(1)
