sonde-formats(7)

# NAME

sonde-formats - the formats that sonde report writes and reads

# DESCRIPTION

*sonde report --format* writes each of these from any kind of profile, except
that *trace* needs a timeline. The options, the table and the header are in
*sonde-report*(1). Losses and a cut recording are repeated on standard error in
every format.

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

# THE HTML PAGE

*--format html* writes one file with its own data, script and style. Its content
security policy forbids loading anything. It follows the browser's light or dark
setting, and has been run only in Chromium.

*The page embeds source lines*: those with samples and three either side, for the
50 functions with lines that are hottest by self and the 50 by total. They are
read when the page is written, from *--source-dir* or their recorded paths, and
a file newer than its binary is marked. The page also holds the host's name, the
command line and the source files' paths. Check them before you share it.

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

	For a store, times are nanoseconds since 1970, and there are also *store*,
	*track*, *range*, *covered_ns*, *windows*, *longest_window_ns*,
	*damaged_windows*, *damaged_symbol_files* and *gaps*. The range and each gap
	have *start_ns* and *end_ns*.

*lost*
	*count* and *reason*, for each kind of loss.

*row*
	*self_samples*, *self_weight* and *self_share*, and with *Children* also
	*total_samples*, *total_weight* and *total_share*. By sort key: *comm*,
	*pid*, *tid*, *cpu*, *process*, *cgroup*, *unit*, *container* (the whole id),
	*module* (a path), *function* with *kind* (*native*,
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
before a final number becomes *\_*. Control characters and
bytes that are not UTF-8 are written as \\x_NN_.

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
|  *process*, *cgroup*, *systemd_unit*, *container*
:  From an agent's store, where the sample has them
|  *state*
:  *running*, *runnable* or *blocked*, in a profile of waits
|  *stack*
:  *incomplete*, on a stack that did not reach its thread's entry

Samples with the same stack and labels are summed, so they have no times.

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

# FILES OF OTHER TOOLS

The commands that read a recording also read folded stacks or a pprof profile,
gzipped or not. The content tells which, so the file may have any name or be a
pipe. Neither format counts losses or incomplete stacks, and the header gives
both as unknown. Neither has a time for each sample.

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

## Limits

A folded line may be 16 MiB long, and an imported stack 65,535 frames deep. A
pprof file may hold 512 MiB unpacked and 64 sample types, and take 32 times its
size, up to 4 GiB, to decode. Past its first 16 MiB, a gzip file may unpack to
300 times its size. Values may add up to 2^63 - 1. Input past these is refused.

# SEE ALSO

*sonde-report*(1), *sonde-script*(1), *sonde-diff*(1)
