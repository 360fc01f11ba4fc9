"""Confine this process for good, on Linux. Landlock chooses its files, and seccomp its system calls.

Newer kernels let Landlock cover more than files. Leaving all that to the list of calls gives the same confinement
on every kernel from 5.13 on.
"""

import errno
import fcntl
import os
import resource
import termios
from contextlib import suppress

import pyseccomp as seccomp
from landlock import FSAccess, Ruleset, SyscallError, landlock_abi_version
from pyseccomp import ALLOW, EQ, ERRNO, LT, MASKED_EQ, Arg

# All others fail: sockets, new processes, ptrace, links, and changes to a file's owner, mode or times among them.
CALLS = """
    read readv pread64 write writev pwrite64 lseek close ftruncate fsync fdatasync dup dup2 dup3 pipe pipe2
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64 getcwd chdir fchdir
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 umask
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait
    brk mmap munmap mremap mprotect msync futex set_robust_list rseq sched_yield sched_getaffinity getcpu
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall alarm setitimer getitimer pause
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage getrlimit
    getpid getppid gettid getuid geteuid getgid getegid uname sysinfo getrandom exit exit_group
"""
CLONE_THREAD = 0x10000
MADV_HWPOISON = 100  # from here on, advice that only root may give


def lock_down(readable: list[str], scratch: str) -> None:
    try:
        landlock_abi_version()
    except SyscallError:
        raise OSError("this kernel has no Landlock, which needs Linux 5.13 or later and must be switched on") from None
    if len(os.listdir("/proc/self/task")) > 1:
        raise OSError("a thread is already running, and would be left unconfined")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    calls = call_filter()
    restrict_files(readable, scratch)
    calls.load()


def restrict_files(readable: list[str], scratch: str) -> None:
    rules = Ruleset()
    for path in readable:
        rules.allow(path, rules=FSAccess.READ_FILE | FSAccess.READ_DIR if os.path.isdir(path) else FSAccess.READ_FILE)
    rules.allow(os.devnull, rules=FSAccess.all_file())
    rules.allow(scratch)
    rules.apply()


def call_filter() -> seccomp.SyscallFilter:
    calls = seccomp.SyscallFilter(ERRNO(errno.EPERM))
    for name in CALLS.split():
        with suppress(OSError):  # an older libseccomp does not know the newest calls
            calls.add_rule(ALLOW, name)
    # Before Linux 6.2, Landlock would let a file be emptied by opening it with O_TRUNC and not for writing.
    calls.add_rule(ALLOW, "openat", Arg(2, MASKED_EQ, os.O_ACCMODE | os.O_TRUNC, os.O_RDONLY))
    for mode in os.O_WRONLY, os.O_RDWR:
        calls.add_rule(ALLOW, "openat", Arg(2, MASKED_EQ, os.O_ACCMODE, mode))
    # Threads, but no processes. A filter cannot see clone3's flags, and on ENOSYS the C library uses clone.
    calls.add_rule(ALLOW, "clone", Arg(0, MASKED_EQ, CLONE_THREAD, CLONE_THREAD))
    calls.add_rule(ERRNO(errno.ENOSYS), "clone3")
    for name in "kill", "tgkill":
        calls.add_rule(ALLOW, name, Arg(0, EQ, os.getpid()))
    calls.add_rule(ALLOW, "prlimit64", Arg(0, EQ, 0), Arg(2, EQ, 0))  # to read its own limits
    calls.add_rule(ALLOW, "madvise", Arg(2, LT, MADV_HWPOISON))
    for command in fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL, fcntl.F_DUPFD_CLOEXEC:
        calls.add_rule(ALLOW, "fcntl", Arg(1, EQ, command))
    for request in termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO:
        calls.add_rule(ALLOW, "ioctl", Arg(1, EQ, request))
    return calls
