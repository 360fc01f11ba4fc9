"""Confine this process for good, on Linux. Landlock chooses its files, and seccomp its system calls.

What Landlock covers beyond files depends on the kernel. The list of calls does not, so every kernel from 5.13 on
gives the same confinement.
"""

import errno
import fcntl
import os
import resource
import termios
from contextlib import suppress

import landlockpy
import seccompy
from landlockpy import AccessFS, Scope
from seccompy import CmpOp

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
    if not landlockpy.supported():
        raise OSError("this kernel has no Landlock, which needs Linux 5.13 or later and must be switched on")
    if len(os.listdir("/proc/self/task")) > 1:
        raise OSError("a thread is already running, and would be left unconfined")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    calls = call_filter()
    restrict_files(readable, scratch)
    calls.load()


def restrict_files(readable: list[str], scratch: str) -> None:
    with landlockpy.Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
        for path in readable:
            rules.allow_path(path, AccessFS.READ_FILE | (AccessFS.READ_DIR if os.path.isdir(path) else AccessFS.NONE))
        edit = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
        arrange = AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR | AccessFS.REFER
        rules.allow_path(os.devnull, edit)
        rules.allow_path(scratch, edit | arrange | AccessFS.READ_DIR)
        rules.restrict()


def call_filter() -> seccompy.Filter:
    calls = seccompy.Filter(seccompy.Action.ERRNO | errno.EPERM)
    for name in CALLS.split():
        with suppress(ValueError):  # ARM has only the newer of two forms, such as mkdirat and not mkdir
            calls.allow(name)
    # Before Linux 6.2, Landlock would let a file be emptied by opening it with O_TRUNC and not for writing.
    calls.allow("openat", args=[(2, CmpOp.MASKED_EQ, os.O_RDONLY, os.O_ACCMODE | os.O_TRUNC)])
    for mode in os.O_WRONLY, os.O_RDWR:
        calls.allow("openat", args=[(2, CmpOp.MASKED_EQ, mode, os.O_ACCMODE)])
    # Threads, but no processes. A filter cannot see clone3's flags, and on ENOSYS the C library uses clone.
    calls.allow("clone", args=[(0, CmpOp.MASKED_EQ, CLONE_THREAD, CLONE_THREAD)])
    calls.errno("clone3", errno.ENOSYS)
    for name in "kill", "tgkill":
        calls.allow(name, args={0: os.getpid()})
    calls.allow("prlimit64", args={0: 0, 2: 0})  # to read its own limits
    calls.allow("madvise", args=[(2, CmpOp.LT, MADV_HWPOISON)])
    for command in fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL, fcntl.F_DUPFD_CLOEXEC:
        calls.allow("fcntl", args={1: command})
    for request in termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO:
        calls.allow("ioctl", args={1: request})
    return calls
