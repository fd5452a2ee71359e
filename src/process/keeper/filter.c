// The system calls that confined code may make. Any other fails with ENOSYS, so that libraries fall back on older
// ones, and a call that a later kernel adds is closed from the start.
#include "process/keeper/keeper.h"

#include <asm/termbits.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

// Names that this architecture or libseccomp lacks are passed over.
static const char allowed[] =
    // descriptors
    "read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek close close_range dup dup2 dup3 "
    "pipe pipe2 sendfile copy_file_range ftruncate fsync fdatasync fadvise64 flock poll ppoll select pselect6 "
    "epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd eventfd2 signalfd signalfd4 timerfd_create "
    "timerfd_settime timerfd_gettime "
    // sockets that it was given, or made as a pair
    "sendto sendmsg recvfrom recvmsg shutdown getsockopt getsockname getpeername "
    // paths, which Landlock or permissions decide on
    "creat stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat getdents "
    "getdents64 getcwd chdir fchdir rename renameat unlink unlinkat rmdir "
    // memory
    "brk munmap mremap mprotect madvise msync mincore membarrier "
    // itself, its threads and its children
    "fork vfork execve execveat exit exit_group wait4 waitid futex set_tid_address set_robust_list rseq arch_prctl "
    "restart_syscall sched_yield sched_getaffinity sched_getparam sched_getscheduler sched_get_priority_min "
    "sched_get_priority_max getpriority getcpu getpid getppid gettid getpgid getpgrp getsid getuid geteuid getresuid "
    "getgid getegid getresgid getgroups getrlimit setrlimit getrusage times uname sysinfo getrandom "
    // its own signals, and time
    "rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack pause alarm "
    "getitimer setitimer timer_create timer_settime timer_gettime timer_getoverrun timer_delete nanosleep "
    "clock_nanosleep clock_gettime clock_getres gettimeofday time "
    // confining itself further
    "seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self capget capset";

// These fail with EPERM, which explains more. Landlock has no say over a file's owner. Staying in one process group is
// what lets the keeper count all processes, and kill them at one stroke.
static const char refused[] = "socket connect bind listen accept accept4 ptrace process_vm_readv process_vm_writev "
                              "setsid setpgid chown fchown lchown fchownat truncate link linkat symlink symlinkat "
                              "mknod mknodat";

// Nor has it over a file's mode or times. These succeed and do nothing, since copying a file fails if they do.
static const char ignored[] = "chmod fchmod fchmodat utime utimes utimensat";

static const char signalling[] = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo";

// Allows the calls when (argument & mask) == value. Several rules for one call are alternatives.
typedef struct {
    const char *calls;
    unsigned argument;
    uint32_t mask, value;
} Rule;

#define EXACTLY(calls, argument, value) \
    { calls, argument, UINT32_MAX, value }
#define NAMESPACES \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET)
#define SOCKET_TYPE (~(uint32_t)(SOCK_CLOEXEC | SOCK_NONBLOCK))

static const Rule rules[] = {
    {"clone", 0, NAMESPACES | CLONE_PARENT, 0},
    // Before its third version, Landlock lets a file be emptied by opening it for reading with O_TRUNC.
    {"open", 1, O_TRUNC, 0},
    {"open", 1, O_ACCMODE, O_WRONLY},
    {"open", 1, O_ACCMODE, O_RDWR},
    {"openat", 2, O_TRUNC, 0},
    {"openat", 2, O_ACCMODE, O_WRONLY},
    {"openat", 2, O_ACCMODE, O_RDWR},
    // The keeper must be able to measure and remove every folder.
    {"mkdir", 1, S_IRWXU, S_IRWXU},
    {"mkdirat", 2, S_IRWXU, S_IRWXU},
    {"umask", 0, S_IRWXU, 0},
    {"renameat2", 4, 1 << 2 /* RENAME_WHITEOUT makes a device */, 0},
    // Shared memory outlives its mapping, and would then go uncounted.
    {"mmap", 3, MAP_SHARED, 0},
    {"mmap", 3, MAP_ANONYMOUS, 0},
    // On itself alone.
    EXACTLY("prlimit64 sched_setaffinity", 0, 0),
    // make starts a program with its effective user and group set to the real ones, which they already are.
    EXACTLY("setresuid setresgid", 0, UINT32_MAX),
    // Not F_SETOWN or leases, which signal and stall other processes.
    EXACTLY("fcntl", 1, F_DUPFD),
    EXACTLY("fcntl", 1, F_DUPFD_CLOEXEC),
    EXACTLY("fcntl", 1, F_GETFD),
    EXACTLY("fcntl", 1, F_SETFD),
    EXACTLY("fcntl", 1, F_GETFL),
    EXACTLY("fcntl", 1, F_GETLK),
    EXACTLY("fcntl", 1, F_SETLK),
    EXACTLY("fcntl", 1, F_SETLKW),
    EXACTLY("fcntl", 1, F_GET_SEALS),
    EXACTLY("fcntl", 1, F_ADD_SEALS),
    // Enough for line editing; not TIOCSTI, which types into the terminal.
    EXACTLY("ioctl", 1, TCGETS),
    EXACTLY("ioctl", 1, TCSETS),
    EXACTLY("ioctl", 1, TCSETSW),
    EXACTLY("ioctl", 1, TCSETSF),
#ifdef TCGETS2 // what glibc uses for those from 2.42 on, even in isatty
    EXACTLY("ioctl", 1, TCGETS2),
    EXACTLY("ioctl", 1, TCSETS2),
    EXACTLY("ioctl", 1, TCSETSW2),
    EXACTLY("ioctl", 1, TCSETSF2),
#endif
    EXACTLY("ioctl", 1, TIOCGWINSZ),
    EXACTLY("ioctl", 1, FIONREAD),
    EXACTLY("ioctl", 1, FIONBIO),
    EXACTLY("ioctl", 1, FIOCLEX),
    EXACTLY("prctl", 0, PR_SET_NAME),
    EXACTLY("prctl", 0, PR_GET_NAME),
    EXACTLY("prctl", 0, PR_SET_PDEATHSIG),
    EXACTLY("prctl", 0, PR_GET_CHILD_SUBREAPER),
    EXACTLY("prctl", 0, PR_SET_CHILD_SUBREAPER),
    EXACTLY("prctl", 0, PR_SET_NO_NEW_PRIVS),
    EXACTLY("prctl", 0, PR_CAP_AMBIENT),
    EXACTLY("prctl", 0, PR_SET_SYSCALL_USER_DISPATCH), // turns its own calls into signals; those it makes are filtered
};

// Returns 0 or a negative errno value, as libseccomp does.
static int add(scmp_filter_ctx filter, uint32_t action, const char *calls, unsigned condition_count,
               const struct scmp_arg_cmp *conditions) {
    int status = 0;
    while (*calls && !status) {
        ShortText name = {0};
        size_t length = strcspn(calls, " ");
        memcpy(name.chars, calls, length);
        calls += length + (calls[length] == ' ');
        int number = seccomp_syscall_resolve_name(name.chars);
        if (number >= 0) status = seccomp_rule_add_array(filter, action, number, condition_count, conditions);
    }
    return status;
}

static int allow_if(scmp_filter_ctx filter, Rule rule) {
    struct scmp_arg_cmp condition = {rule.argument, SCMP_CMP_MASKED_EQ, rule.mask, rule.value};
    return add(filter, SCMP_ACT_ALLOW, rule.calls, 1, &condition);
}

// Not datagram pairs, which can send to any address.
static int allow_socket_pair(scmp_filter_ctx filter, uint32_t type) {
    struct scmp_arg_cmp conditions[] = {{0, SCMP_CMP_MASKED_EQ, UINT32_MAX, AF_UNIX},
                                        {1, SCMP_CMP_MASKED_EQ, SOCKET_TYPE, type}};
    return add(filter, SCMP_ACT_ALLOW, "socketpair", LENGTH_OF(conditions), conditions);
}

// Not O_ASYNC, which on a terminal signals whatever runs there.
static int allow_file_flags(scmp_filter_ctx filter) {
    struct scmp_arg_cmp conditions[] = {{1, SCMP_CMP_MASKED_EQ, UINT32_MAX, F_SETFL},
                                        {2, SCMP_CMP_MASKED_EQ, O_ASYNC, 0}};
    return add(filter, SCMP_ACT_ALLOW, "fcntl", LENGTH_OF(conditions), conditions);
}

// Where nothing else keeps signals in, only the first process can be signalled.
static int allow_signals(scmp_filter_ctx filter, const KeeperJob *job) {
    if (job->user || job->plan.settings.landlock >= LANDLOCK_WITH_SCOPES)
        return add(filter, SCMP_ACT_ALLOW, signalling, 0, NULL);
    return allow_if(filter, (Rule)EXACTLY(signalling, 0, (uint32_t)getpid()));
}

static int add_rules(scmp_filter_ctx filter, const KeeperJob *job) {
    bool shared_memory = job->plan.settings.shared_memory;
    int status = add(filter, SCMP_ACT_ALLOW, allowed, 0, NULL);
    if (!status) status = add(filter, SCMP_ACT_ERRNO(EPERM), refused, 0, NULL);
    if (!status) status = add(filter, SCMP_ACT_ERRNO(0), ignored, 0, NULL);
    if (!status && shared_memory) status = add(filter, SCMP_ACT_ALLOW, "mmap memfd_create", 0, NULL);
    for (size_t i = 0; i < LENGTH_OF(rules) && !status; i++)
        status = allow_if(filter, rules[i]);
    if (!status) status = allow_file_flags(filter);
    if (!status) status = allow_socket_pair(filter, SOCK_STREAM);
    if (!status) status = allow_socket_pair(filter, SOCK_SEQPACKET);
    return status ? status : allow_signals(filter, job);
}

// Calls made through another architecture's entry, such as x86's int 0x80, kill the process.
bool filter_enforce(const KeeperJob *job, Error *error) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    if (!filter) return fail_out_of_memory(error);
    seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
    int status = add_rules(filter, job);
    if (!status) status = seccomp_load(filter);
    seccomp_release(filter);
    return !status || fail(error, ERROR_SYSTEM, "cannot filter system calls: %s", strerror(-status));
}
