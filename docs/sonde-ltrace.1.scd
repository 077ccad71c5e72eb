sonde-ltrace(1)

# NAME

sonde-ltrace - count the calls that a program makes into shared libraries

# SYNOPSIS

*sonde ltrace -c* [_OPTION_...] _COMMAND_ [_ARG_...]

*sonde ltrace -c* [_OPTION_...] *-p* _PID_[,_PID_...]

# DESCRIPTION

Counts and times a program's library calls with uprobes, sums them in the
kernel, and prints the table of *ltrace -c* on standard error. The program needs
no rebuild and no symbols, and is never stopped. It needs root.

```
$ sudo sonde ltrace -c sort /etc/services > /dev/null
```

The table comes when the target exits, on Ctrl-C or SIGTERM, or after
*--duration*. A launched command ends with the run. An attached process goes on
without probes, even if sonde is killed.

# OPTIONS

*-c*
	Print the table. It is required, since sonde prints no line for each call.

*-C*, *--demangle*
	Demangle C++ names. Parameters are left out, so overloads share a row.

*-o*, *--output* _FILE_
	Write to _FILE_. A new file has mode 0600 and, under sudo, belongs to the
	invoking user.

*--json*
	Write one object a line. Type "summary" has _name_, _calls_, _total_ns_,
	_untimed_ (the calls that have no part in _total_ns_) and _errors_, which is
	always 0. Type "lost" has _count_ and _reason_.

*-p*, *--pid*, *--attach* _PID_[,_PID_...]
	Attach to all threads of running processes, and add their counts together.

*--duration* _TIME_
	Stop after _TIME_, such as 500ms, 10s or 2h.

*--debug*
	Show how many probes were placed, the functions with call sites that could
	not be probed, and libbpf's and the verifier's logs.

*-h*, *--help*
	List the options.

Each other flag of ltrace is refused, with the nearest alternative.

# WHAT IS COUNTED

Each call from the program's own executable to a function that it imports, in
every thread. Counts are exact with lazy binding, *-z now*, *-fno-plt* and
*-fcf-protection*, PIE or not, for IFUNC functions such as *strlen*, and for
tail calls, conditional ones too. ltrace misses some of these, often *malloc*
and *free*, so sonde's table can have more rows.

These are not counted, and give no warning:

- Calls through a function pointer, which includes virtual methods and the
  results of *dlsym*. There are two exceptions. A pointer that a function loads
  from the GOT into a register and then calls is counted. So is, as in ltrace,
  every call through the address that a non-PIE program has taken of a function,
  even if a library makes it.
- Calls that libraries make, and calls that the compiler has inlined.
- Calls in child processes.
- The start-up code's calls to *\_\_libc\_start\_main*, *\_\_cxa\_finalize*,
  *\_\_gmon\_start\_\_* and the *\_ITM\_* clone-table hooks, which ltrace also
  leaves out.

These are not counted, and each gives a warning and a "lost" object:

_call-sites_
	A call that bypasses the PLT, in code that cannot be probed safely (see
	*SAFETY*), or a PLT in a form that sonde does not know, such as lld's
	retpoline PLT.

_programs_
	The calls of another program that the target becomes by *execve*, as *env*
	and wrapper scripts do. An exec of the same file is counted.

_processes_
	With classic uprobes (see *KERNELS*), the calls made after the main thread
	has exited.

For a *#!* script the calls are its interpreter's, and sonde says so. It refuses
a program that is statically linked, is not 64-bit x86, or has text relocations.

# WHAT THE TIMES MEAN

A time is wall time, from a probe at the call to a probe a few instructions
after it. It includes sleeping, callbacks into the program with the library
calls that those make, lazy binding on a first call, and about one trap. So
times can overlap, and a function that takes less than a trap shows mostly the
trap.

A call whose end is not seen is counted but _untimed_. It adds nothing to
"seconds", and "usecs/call" is the mean of the timed calls. One line after the
table gives their number and the main functions, leaving out those that never
return, such as *exit*. A call is untimed when it:

- is a tail call, so that it returns to some other function;
- is left by *longjmp*, a throw or a switch of stacks;
- is still running at the end, or is inside 32 other library calls;
- has no safe place for a probe after it, or that probe was removed (see *COST*).

# COST

A call costs up to two traps, and one probe often ends a call and begins the
next. The kernel emulates direct calls and branches, so probes go on those. Any
other instruction is single-stepped, which can cost 17 times as much. That
happens for *-fno-plt* calls, for functions counted at their PLT stub, and where
no branch follows a call in its basic block. A conditional tail call traps
whether or not it is taken.

The place after a call is sometimes also on a path that makes no call, such as
the head of a loop. If such probes fire 20,000 times more than a thread's calls
account for, sonde removes them all, and from then on those calls are untimed.

Only the target gets breakpoints, and a private copy of each page that has one.
A forked child inherits them: until it execs or sonde stops, it may pay for
traps that are not counted.

# SAFETY

sonde uses no return probes, so exceptions, *longjmp* and coroutines work as
they do untraced.

A breakpoint in data or inside an instruction would corrupt the program. So
sonde probes a function only if *.eh_frame* or a symbol gives its bounds, it
decodes from one exactly to the other, every direct jump into it lands on an
instruction, and no instruction refers to it as data. If any other bytes look
like a call to a PLT stub, that function is counted at the stub instead.

A program that checksums its own code, or maps its own file to read it, will see
the breakpoints. One that runs a copy of its code, as some servers do to get
huge pages, would die of SIGTRAP: do not count its calls.

A program with a hardware shadow stack is refused, since a probed call could kill
it; for a launched command sonde can tell only from *GLIBC_TUNABLES*.

# KERNELS

With uprobe-multi links, thousands of probes come and go at once. sonde uses
them where their pid filter covers all threads, which is from Linux 6.10 and in
kernels with that fix.

Elsewhere, as on Linux 6.1, it uses classic uprobes, and the kernel takes about
0.1 s to remove each. If timing a program would take more than 128, sonde says
so and only counts, with one probe for each PLT stub or *-fno-plt* call. It
refuses to place more than 2,048. The table is printed at once, while a process
named *sonde-detach* waits for the kernel and then exits.

# LIMITS

A program may have 512 MiB of code, 64 segments, 1,000,000 imports and 65,536
bytes in a name.

# EXIT STATUS

A launched command's own. Otherwise 0, 1 for a failure, or 2 for bad usage.

# SEE ALSO

*sonde-strace*(1), *sonde-doctor*(1), *ltrace*(1)
