sonde-report(1)

# NAME

sonde-report - show a profile as a table, call trees or a flame graph

# SYNOPSIS

*sonde report* [_OPTION_...] [_FILE_]

# DESCRIPTION

Shows a recording of *sonde-record*(1), by default _sonde.data_. It needs
neither root nor the recorded binaries. On a terminal it opens a browser.

# OPTIONS

*-i*, *--input* _FILE_
	The recording, or *-* for standard input.

*-o*, *--output* _FILE_
	Write here instead of to standard output. The endings _.folded_, _.svg_,
	_.html_ and _.pb.gz_ pick their formats.

*--format* _FORMAT_
	*text* (the default), *json*, *folded*, *svg*, *html*, *pprof*, *callgrind*
	or *trace*. Only *text* and *json* take *-g*, *-G*, *--percent-limit*,
	*--header*, *--header-only* and sort keys other than *srcline* alone.

*--json*
	The same as *--format json*. See *JSON*.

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

*-s*, *--sort* _KEY_,...
	Make one row for each distinct value of these keys, with a column for each:
	*comm*, *pid*, *tid*, *dso*, *symbol*, *srcline*, *srcfile* and *cpu*. The
	default is *comm,dso,symbol*, and a leading *+* adds to it. The start of a
	key is enough, as in *sym*. *pid* is the process, where perf's is the thread.

	*srcline* alone keeps the default columns and tells the lines of a function
	apart, in every format, as _FUNCTION_ *at* _FILE_:_LINE_. A caller's line is
	that of its call, and line 0 is code that the compiler ascribes to no line.

*--percent-limit* _PERCENT_
	Leave out the rows below this share, which is *Children* if that is shown.
	It is also the threshold of call trees, unless *-g* gives one.

*--percentage* *absolute*|*relative*
	Whether a filtered table's shares are of all samples, which is the default,
	or of those kept. See *FILTERS*.

*--header*
	Add the date, the times of the first and last sample, the numbers of
	processes and threads, and the binaries' build ids to the header.

*--header-only*
	Print that header and nothing else.

*--debug-dir* _DIR_
	Add the names, lines and inlined functions that the recording lacks. _DIR_
	holds debug files or unstripped binaries, under any names or laid out as
	_.build-id/NN/REST.debug_. It may be given more than once.

*--debuginfod*
	The same from the servers in *DEBUGINFOD_URLS*, which are sent build ids.
	Without this option no server is asked.

*--source-dir* _DIR_
	Look here first for the source files that the browser and the HTML page show,
	as in *sonde-annotate*(1). It may be given more than once.

*--sample-type* _TYPE_
	For a pprof file, which of its sample types to use, such as *alloc_space*.
	For a folded file, what its values count: *samples* (the default), *events*,
	*bytes*, *seconds*, *milliseconds*, *microseconds* or *nanoseconds*. A
	recording ignores it.

*--comm-frame*
	The first frame of each stack in a folded file is its thread's name, as in
	those of sonde and of _stackcollapse-perf.pl_. Other files ignore it.

*--stdio*
	Print the table, also on a terminal.

*--tui*
	Open the browser, which is the default on a terminal. See *BROWSER*.

*-g*, *--call-graph* [_MODE_]
	Print a call tree under each row. Unlike perf, sonde prints none without
	this option. Alone it is *-g caller*. See *CALL TREES*.

*-G*, *--inverted*
	The same as *-g caller*.

*--debug*
	Show debugging messages.

*-h*, *--help*
	List the options.

Other flags of *perf report* are refused, the common ones with the nearest
alternative.

# FILTERS

Filters apply to every format. A sample is kept if it passes all that are given.
A filter that is repeated, or given a list, passes any one of its values. The
header says how much was kept, and so does standard error for the formats other
than *text* and *json*.

*-c*, *--comms* _NAME_,...
	Threads of these names.

*-d*, *--dsos* _NAME_,...
	Code in these binaries, by file name or whole path.

*-S*, *--symbols* _NAME_,...
	Functions of exactly these names. In these three lists, *file://*_PATH_
	stands for a file of up to 16 MB with one name on each line.

*-U*, *--hide-unresolved*
	Functions that have a name.

*--pid* _PID_,...
	These processes.

*--tid* _TID_,...
	These threads.

*-C*, *--cpu* _LIST_
	These CPUs, as in *0,2-3*. A wait counts toward the CPU that its thread last
	ran on.

*--time* _RANGE_
	_START_,_END_ in seconds, on the clock that *--header* shows. Either may be
	left out, and spaces separate several ranges. Or parts of the recording, with
	commas between them: *10%/2* is the second tenth, and *0%-10%* the first.

	Times are exact only in a recording made with *--timeline*. In any other,
	each slice of about a second that overlaps the range is kept whole, and the
	header gives the times that this came to.

*--focus* _REGEX_
	Stacks that hold a function whose name matches this POSIX extended regular
	expression.

*--ignore* _REGEX_
	Stacks that hold no such function.

*-d*, *-S* and *-U* test the function that was sampled. In a table with the
column *Children* they choose rows instead, and a row still counts its callees.

As in perf, shares are of the samples within *--time* and *--cpu*, and the other
filters leave a row's share as it was. With *--percentage relative*, and in a
flame graph, shares are of the samples kept.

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

*Cost*
	The CPU time that the BPF programs and sonde took while recording.

*Warning: too few samples to trust*
	Shown when the 95% margin of error of a share can exceed 5 points, which is
	below 385 samples. The margin is 98/sqrt(_samples_) points at a share of 50%,
	and less toward 0 and 100%. It assumes independent samples. Waits, bytes and
	events recorded with a period of 1 are measured, so they add no margin.

# CALL TREES

_MODE_ is perf's list of words with commas between them, in any order, such as
*graph,0.5,caller*:

*graph*, *fractal*, *flat*, *folded*, *none*
	The layout. *graph*, the default, is a tree with shares of the whole profile.
	*fractal* gives shares of what goes on from the parent, and the rest as
	*[...]*; its threshold is relative too, so it can be very long. *flat* lists
	each path with a frame on each line, and *folded* with a path on each line.

*caller*, *callee*
	What comes first. *callee* leads from the row's function out to its callers,
	and is the default with *--no-children*. *caller* leads from the function in
	to its callees, but shows the row's own samples from their thread's entry.

A number
	The threshold in percent below which a branch is left out. The default is 0.5.

A second number
	The most branches at each fork, or paths in each list.

*percent*, *period*, *count*
	Show shares, event counts or numbers of samples.

A stack that did not reach its thread's entry has *[incomplete]* as its outermost
frame. Trees are by function, so perf's *address*, *srcline* and *branch* are
refused; *--sort srcline* gives trees of lines.

# BROWSER

The browser opens when standard input and output are a terminal and none of
*--stdio*, *-o*, *--format*, *--json* and *--header-only* is given. The table is
printed instead if *TERM* is unset, unknown or *dumb*, or the job runs in the
background. *--tui* asks for the browser and says so if it cannot open.

It starts with the rows that *--sort*, *--no-children*, *-n*, *--percent-limit*
and the filters select. Rows expand into callers, or into callees with *-G* or
*-g caller*. The style, threshold and limit of *-g* apply only to printed trees.

The first line gives the number of warnings, the samples, the lost samples and
the share of complete stacks. Warnings follow it, such as a cut recording or too
few samples to trust, in up to a quarter of the window. *i* shows the whole
header.

## Keys in the table

*Up*, *Down*, *PgUp*, *PgDn*, *Space*, *Home*, *End*
	Move. *Tab* and *Shift-Tab* skip over a tree to the next or previous row.

*Left*, *Right*
	Scroll long names sideways.

*Enter*, *+*
	Expand or collapse one level. A line's share is of the same whole as the
	table's. A line without a share has all the samples of the line above it.

*e*, *c*, *E*, *C*
	Expand or collapse everything beneath the line, or every row.

*r*
	Switch between callers and callees. When rows are sorted by self, their
	samples have no callees, so the paths from the thread's entry are shown.

*s*
	Sort by self or by children. Sorted by self, a tree covers only the row's own
	samples.

*n*
	Show or hide the samples, time, events or bytes beside the shares.

*/*
	Keep the rows whose symbol holds the text, in any letter case, as it is typed.
	If *--sort* has no symbol, every column is searched.

*p*, *t*
	Zoom into the row's process or thread, or back out. If the row has several,
	choose one from a list. Shares, trees and annotations are then of that process
	or thread alone, and the header stays that of the whole profile.

*d*, *k*
	Keep the rows of the line's shared object, or of the kernel, or back out.
	Shares do not change.

*Esc*, *Backspace*
	Drop the search, or else the latest zoom.

*a*
	Annotate the line's function, starting at its hottest line. See
	*sonde-annotate*(1).

*i*, *?*, *q*
	Show the header, list the keys, or close the page in front. In the table, *q*
	quits.

## Keys in an annotation

*H*, *Tab*, *Shift-Tab*
	Go to the hottest line, or to the next cooler or hotter one.

*Enter*
	Follow a jump within the function.

*s*
	Show or hide the source.

*/*, *n*
	Find a text, and find it again.

## The terminal

Control characters, characters without a width and bytes that are not UTF-8
appear as \\x*NN*. So does everything outside ASCII unless the locale is UTF-8. A
non-empty *NO_COLOR* turns colours off.

The terminal is restored on *q*, Ctrl-Z, SIGINT, SIGQUIT, SIGTERM and SIGHUP, and
sonde then ends by the signal that it got. While it is busy, a second signal ends
it at once. Messages appear on the last line and are printed after the browser
closes. The browser has been tested only in tmux.

# JSON

Each line is one object with a *type*. A value that the profile does not hold is
*null*. Shares run from 0 to 1, and a weight is an event count, nanoseconds or
bytes.

*header*
	Comes first. *event*, *unit*, *frequency*, *samples*, *weight*, *base_weight*
	(what shares are of), *lost_samples*, *complete_samples*, *cut*, *margin*,
	*filter*, *start_ns*, *end_ns*, *cpu_ns*, and the costs *bpf_ns*,
	*recorder_ns* and *startup_ns*. *lines* is the text header, and *warnings*
	those of its lines that limit the result.

*lost*
	*count* and *reason*, for each kind of loss.

*row*
	*self_samples*, *self_weight* and *self_share*, and with *Children* also
	*total_samples*, *total_weight* and *total_share*. By sort key: *comm*,
	*pid*, *tid*, *cpu*, *module* (a path), *function* with *kind* (*native*,
	*kernel*, *jit* or *label*) and *inlined*, *file* and *line*.

*chain*
	With *-g*, each path of the preceding row's tree: *samples*, *weight*,
	*share* and *stack*. The stack is leaf first in either order. A path merges
	the lines of its functions, so its frames' *file* and *line* are *null*.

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

# CALLGRIND

*--format callgrind* is for *callgrind_annotate*(1) and KCachegrind. It has each
function's file and lines, and two events: the profile's own unit, then its
samples or their weight. Self and inclusive costs are the table's *Self* and
*Children*, summed over all threads. The header is in the file's description.

- Every stack starts in a function _COMM_ *(thread)*, followed by *[incomplete]*
  if it did not reach its thread's entry.
- Calls are not counted: the number of a call is that of the samples in it.
  *sonde-calls*(1) counts them.
- In a recursion, a sample counts only in the outermost call to each function.
- A function has lines in one file. Its cost in any other is at line 0.
- An inlined function ends in *(inlined)*. The second of two functions with one
  name and one file ends in *#*_N_.

With *--inclusive=yes*, callgrind_annotate lists a function twice if its source is
under the current directory and it is called from another file. The row with the
whole path is then the right one; run it from elsewhere to see only that.

The tests read it with callgrind_annotate. KCachegrind has not been run on it.

# CHROME TRACES

*--format trace* writes Chrome's trace events as JSON, for Perfetto, with a track
for each thread. Times are those of *CLOCK_MONOTONIC*. It takes two kinds of
input, and refuses a profile that has no timeline.

*sonde record --timeline*
	A flame chart. A function is one span for as long as consecutive samples
	have it, so a span is no single call, and is exact only to a sampling period.
	With *--wall* or *--off-cpu* the waits have their measured lengths and end in
	*[blocked]* or *[runnable]*; running time that no sample met is left empty.
	An event that is not a time, such as a page fault, lasts 1 microsecond.
	Losses are marked at the start, since a profile does not keep their times.

*sonde strace --save*
	A span for each call, with its decoded arguments and result, and with paths
	and stacks if it was saved with *-y* and *-k*. A call that never returned
	lasts to the end of its thread or of the trace. Signals, exits and losses
	are marks. A track is named by the *execve* or *prctl* that named its thread
	or that thread's parent, and is called *thread* if the trace has neither.
	The input must be a file, not a pipe, and the filters do not apply.

The tests read both with the trace engine of Chromium's DevTools. Perfetto itself
has not been run on them.

# SVG FLAME GRAPH

*--format svg* writes one file, with the header's lines above the graph. Callers
are above their callees, which are in alphabetical order. Native, inlined, kernel
and JIT frames and waits each have a colour, and incomplete stacks hang from a
red _[incomplete]_ box.

The graph and its tooltips need no script. In a browser, a click zooms, */*
starts a search by regular expression, and Escape undoes both. A search gives the
share of the whole profile that matches.

A frame narrower than 0.005% of the graph is not drawn. Nor are those more than
1,100 deep, or the callees still left after 20,000 boxes, which are made widest
first. A grey box takes their width, and the header counts them. A search cannot
see into grey boxes, so it then says "at least". Names are cut at 400 bytes and
end in "...".

# PPROF

*--format pprof* writes a gzipped profile that *go tool pprof* reads without the
binaries. It has lines, inlined functions, each binary's path and build id, and
the recording's start and length. Addresses are those that *objdump*(1) shows.
Losses, the share of complete stacks and a cut recording are comments, which
*pprof -comments* prints. Names are escaped as in the table, so every string is
valid UTF-8.

The first sample type is *samples*. The second, which is the default, is *cpu*,
*wall* or *off_cpu* in nanoseconds, or else the event, with *\_* for each
character that is no letter or digit.

[[ *Label*
:[ *Value*
|  *thread*
:  The thread's name
|  *pid*, *tid*, *cpu*
:  Numbers
|  *state*
:  *running*, *runnable* or *blocked*, in a profile of waits
|  *stack*
:  *incomplete*, on a stack that did not reach its thread's entry

Samples with the same stack and labels are summed, so they have no times.

# FILES OF OTHER TOOLS

_FILE_ may also hold folded stacks or a pprof profile, gzipped or not. Its
content tells which, so it may have any name or be a pipe. Neither format counts
losses or incomplete stacks, and the header gives both as unknown. Neither has
a time for each sample.

## Folded files

Each line is frames joined by *;*, outermost first, then spaces or tabs and a
value. The endings *\_[k]*, *\_[j]* and *\_[i]* mark kernel, JIT and inlined
frames. The file does not say whether the first frame is a thread's name, so it
is a function unless *--comm-frame* is given. Nor does it give a unit: read
sonde's own folded waits with *--sample-type microseconds*.

Lines may end in LF, CRLF or CR. A byte order mark, empty lines, spaces around
frames and lines that begin with *#* are skipped. Any other line must end in a
number that is not negative, or the file is refused with that line's number.
Only times may have fractions. _12.0_ is 12 samples, but _12.000_ and _12,000_
are refused as ambiguous. So are UTF-16, and the two values a line of a
differential flame graph. A first line that may be a title, a name that ends in
a number and a comment that looks like a stack each get a warning.

## pprof files

The values are those of the file's default sample type, or else its last, as in
pprof. Where the file also counts *samples*, CPU time is shown as in a
recording: shares are of the time, and folded values are samples. With
*--sample-type cpu* they are microseconds.

The labels under *PPROF* are read, and so are *comm*, *thread_name* and *thread
name*. Other labels, and the patterns of frames to drop, are ignored. The first
32 comments are shown in the header. Negative values are refused.

An address without a name is shown as _module_+0x_OFFSET_, by its offset in the
file. *--debug-dir* names it only in sonde's own pprof files; for others, run
*pprof -proto* _BINARY FILE_ first.

# THE HTML PAGE

*--format html* writes one file with its own data, script and style. Its content
security policy forbids loading anything. It follows the browser's light or dark
setting, and has been run only in Chromium.

*The page embeds source lines*: those with samples and three either side, for the
50 functions with lines that are hottest by self and the 50 by total. They are
read when the page is written, and a file newer than its binary is marked. The
page also holds the host's name, the command line and the source files' paths.
Check that these may be shared before you share it.

*Header*
	Losses and warnings are always shown. The line under the title opens the
	rest of the header.

*Activity*
	The rate of the profile's value over time, by state. Drag to select a range.
	The steps are the recording's slices. With *record --timeline* there are up to
	400, and a wait is shared among those that it lasted through. A profile without
	times has no strip.

*Flame graph*
	Callers are above their callees, in order of name. Click a frame to zoom, and
	one above it to go back. *Inverted* puts the leaves on top. Kernel frames are
	hatched, JIT frames dotted, inlined frames dashed, and _[blocked]_ and
	_[runnable]_ striped. A line under a frame gives the share of it spent blocked.
	Incomplete stacks hang from a cross-hatched _[incomplete]_.

*Search*
	Finds text in function names, in either case, or with *Regex* a JavaScript
	regular expression. It gives the share of stacks that hold a match, marks them
	under the top row, and narrows the table.

*Functions*
	Sort by any column. Choose a row or a frame for its callers, callees and source
	lines. A stack counts once in each figure, however often it recurses.

Every share is of the chosen threads and range of time, whatever the zoom.

*Tab* moves between the parts, and */* goes to the search. In the strip, the arrows,
*Home*, *End*, *Page Up* and *Page Down* select a step, and with *Shift* a range. In
the flame graph, the arrows move and *Enter* zooms. *Esc* clears the range or the
zoom. In the table, the arrows choose a function.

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
that point, with a warning on standard error in every format and in the header.
An empty file, a _perf.data_, a saved syscall trace without *--format trace*,
a newer format and a recording that uses an undefined frame are each refused in
one line.

A debug file that is malformed, or that stalls or crashes the process that reads
it, costs one warning and what it would have added.

# LIMITS

An address keeps its outermost 255 inlined functions. The distinct stacks that
have inlined frames may hold 536 million frames in all.

A record may be 1 MB long. Names are cut at 4,096 bytes, and a C++ name that
would be longer stays mangled. Memory grows in step with the recording's size.

A folded line may be 16 MiB long, and an imported stack 65,535 frames deep. A
pprof file may hold 512 MiB unpacked and 64 sample types, and take 32 times its
size, up to 4 GiB, to decode. Past its first 16 MiB, a gzip file may unpack to
300 times its size. Values may add up to 2^63 - 1. Input past these is refused.

# EXIT STATUS

0, 1 for a failure, or 2 for bad usage.

# EXAMPLES

```
sonde report --no-children | head -30
sonde report --no-children -g callee --percent-limit 2
sonde report --sort tid,dso --time 10%/3
sonde report --focus '^malloc$' --ignore '^test_' -o malloc.svg
sonde report -i before.data -o before.folded
sonde report -o cpu.pb.gz && go tool pprof -top cpu.pb.gz
sonde report --sample-type alloc_space heap.pb.gz
sonde report --debug-dir build/ --no-children --sort srcline
```

# SEE ALSO

*sonde-record*(1), *sonde-script*(1), *perf-report*(1)
