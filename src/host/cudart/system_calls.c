// A system call fails on a closed page, where an instruction would trap.
//
// For guards.h, these functions stand before those of the C library that hand a buffer straight to the system, as
// reading a file into pinned memory does. That is too little for watch.h, whose pages may hold anything, even the C
// library's own buffers. While it has any, each system call of the program is turned into a signal.
#undef _FORTIFY_SOURCE // which would define some of them itself
#include "host/cudart/guards.h"
#include "host/cudart/next.h"
#include "host/cudart/processor.h"
#include "host/cudart/watch.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <termios.h>
#include <unistd.h>

#define CALL_WITH_LOANS(name, ...)                    \
    ({                                                \
        __auto_type result = NEXT(name)(__VA_ARGS__); \
        guards_take_back();                           \
        result;                                       \
    })

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones

ssize_t read(int file, void *to, size_t bytes) {
    guards_lend((uintptr_t)to, bytes, true);
    return CALL_WITH_LOANS(read, file, to, bytes);
}

ssize_t pread(int file, void *to, size_t bytes, off_t offset) {
    guards_lend((uintptr_t)to, bytes, true);
    return CALL_WITH_LOANS(pread, file, to, bytes, offset);
}

ssize_t pread64(int file, void *to, size_t bytes, off64_t offset) {
    return pread(file, to, bytes, offset);
}

ssize_t readv(int file, const struct iovec *parts, int count) {
    for (int i = 0; i < count; i++)
        guards_lend((uintptr_t)parts[i].iov_base, parts[i].iov_len, true);
    return CALL_WITH_LOANS(readv, file, parts, count);
}

ssize_t recv(int socket, void *to, size_t bytes, int flags) {
    guards_lend((uintptr_t)to, bytes, true);
    return CALL_WITH_LOANS(recv, socket, to, bytes, flags);
}

size_t fread(void *to, size_t size, size_t count, FILE *file) {
    guards_lend((uintptr_t)to, size * count, true);
    return CALL_WITH_LOANS(fread, to, size, count, file);
}

ssize_t write(int file, const void *from, size_t bytes) {
    guards_lend((uintptr_t)from, bytes, false);
    return CALL_WITH_LOANS(write, file, from, bytes);
}

ssize_t pwrite(int file, const void *from, size_t bytes, off_t offset) {
    guards_lend((uintptr_t)from, bytes, false);
    return CALL_WITH_LOANS(pwrite, file, from, bytes, offset);
}

ssize_t pwrite64(int file, const void *from, size_t bytes, off64_t offset) {
    return pwrite(file, from, bytes, offset);
}

ssize_t writev(int file, const struct iovec *parts, int count) {
    for (int i = 0; i < count; i++)
        guards_lend((uintptr_t)parts[i].iov_base, parts[i].iov_len, false);
    return CALL_WITH_LOANS(writev, file, parts, count);
}

ssize_t send(int socket, const void *from, size_t bytes, int flags) {
    guards_lend((uintptr_t)from, bytes, false);
    return CALL_WITH_LOANS(send, socket, from, bytes, flags);
}

size_t fwrite(const void *from, size_t size, size_t count, FILE *file) {
    guards_lend((uintptr_t)from, size * count, false);
    return CALL_WITH_LOANS(fwrite, from, size, count, file);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// The pages of a block are not open, as pageable ones now are.
static void open_buffer(uintptr_t start, uint64_t bytes, bool is_write) {
    bool is_in_block = block_find(pointer_to(start)) != NULL;
    if (is_write || is_in_block) spans_forget(start, bytes);
    if (!is_in_block || bytes == 0) return;
    spans_forget_page(start);
    spans_forget_page(start + bytes - 1);
}

// For the calls with which programs print, read and allocate. False for any other.
static bool prepare_call(long number, const uintptr_t *arguments) {
    switch (number) {
    case SYS_read:
    case SYS_write:
        open_buffer(arguments[1], arguments[2], number == SYS_read);
        return true;
    case SYS_getrandom:
        open_buffer(arguments[0], arguments[1], true);
        return true;
    case SYS_fstat:
    case SYS_newfstatat:
        open_buffer(arguments[number == SYS_fstat ? 1 : 2], sizeof(struct stat), true);
        return true;
    case SYS_clock_gettime:
        open_buffer(arguments[1], sizeof(struct timespec), true);
        return true;
    case SYS_getrusage: // as clocks.c asks
        open_buffer(arguments[1], sizeof(struct rusage), true);
        return true;
    case SYS_munmap:
        spans_forget(arguments[0], arguments[1]);
        if (arguments[1] > 0) spans_forget_page(arguments[0] + arguments[1] - 1);
        return true;
    case SYS_brk: {
        uintptr_t end = (uintptr_t)syscall(SYS_brk, 0);
        if (arguments[0] > 0 && arguments[0] < end) spans_forget(arguments[0], end - arguments[0]);
        return true;
    }
    case SYS_mmap:
        return arguments[0] == 0;
    case SYS_ioctl: // is stdout a terminal?
        open_buffer(arguments[2], sizeof(struct termios), true);
        return arguments[1] == TCGETS;
    case SYS_futex: // as after a static's constructor
        return (arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAKE;
    default:
        return number == SYS_openat || number == SYS_close || number == SYS_lseek;
    }
}

void system_calls_on_trap(ucontext_t *context) {
    SystemCall call = system_call_of_context(context);
    const uintptr_t *arguments = call.arguments;
    if (watch_affords_call() && prepare_call(call.number, arguments)) {
        long result =
            syscall(call.number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
        if (result != -1 || errno != EFAULT) {
            system_call_finish(context, result == -1 ? -errno : result);
            return;
        }
    }
    watch_give_up();
    system_call_repeat(context);
}
