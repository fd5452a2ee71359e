// Linux cannot turn a thread's system calls into signals here, and a seccomp filter could never be taken off again.
//
// So while they are to trap, each `svc` of the C library and the dynamic linker is replaced by a jump to a stub, which
// makes the call and jumps back. The stubs fill pages of their own, the gate. When it is closed, the jump faults.
//
// An unwinder cannot pass a stub, and must when a thread is cancelled. So the code is put back as soon as nothing is
// watched, which is before a second thread starts.
#include "host/cudart/aarch64/gate.h"

#include "host/cudart/aarch64/encoding.h"
#include "host/cudart/processor.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SYSTEM_CALL 0xd4000001U
#define JUMP 0x14000000U

enum { LARGEST_PAGE = 64 << 10, MOST_SITES = 4096, MOST_LIBRARIES = 2, JUMP_BITS = 26 };

typedef struct {
    Word call, jump_back;
} Stub;

// The whole pages of a library that have its sites.
typedef struct {
    uintptr_t start, end;
} Code;

static Word *sites[MOST_SITES];
static size_t site_count;
static Code libraries[MOST_LIBRARIES];
static size_t library_count;

static Stub *stubs; // one for each site; NULL until they are ready
static volatile bool is_closed;
static bool is_diverted;

// Not through the C library, whose own call would trap.
static bool set_rights(uintptr_t start, uintptr_t end, long rights) {
    register long number __asm__("x8") = SYS_mprotect;
    register uintptr_t first __asm__("x0") = start;
    register uintptr_t second __asm__("x1") = end - start;
    register long third __asm__("x2") = rights;
    __asm__ volatile("svc #0" : "+r"(first) : "r"(number), "r"(second), "r"(third) : "memory");
    return first == 0;
}

// 0 if it is too far.
static Word jump(const Word *from, const Word *to) {
    intptr_t words = ((intptr_t)to - (intptr_t)from) / (intptr_t)sizeof(Word);
    Word encoded = JUMP | field((Word)words, 0, JUMP_BITS);
    return signed_field(encoded, 0, JUMP_BITS) == words ? encoded : 0;
}

static bool add_sites(uintptr_t start, uint64_t bytes) {
    for (Word *word = (Word *)start; (uintptr_t)word < start + bytes; word++) {
        if (*word != SYSTEM_CALL) continue;
        if (site_count == MOST_SITES) return false;
        sites[site_count++] = word;
    }
    return true;
}

// Constants lie in the same segment as the code, and only the file's sections tell them apart.
static bool read_sites(const struct dl_phdr_info *library) {
    char path[PATH_MAX]; // with large pages, qemu-user refuses to read the dynamic linker's own copy
    snprintf(path, sizeof path, "%s", library->dlpi_name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    Elf64_Ehdr header;
    // The file may have been replaced since it was loaded.
    bool ok = pread(file, &header, sizeof header, 0) == sizeof header &&
              memcmp(&header, (const void *)library->dlpi_addr, sizeof header) == 0;
    for (size_t i = 0; ok && i < header.e_shnum; i++) {
        Elf64_Shdr section;
        ok = pread(file, &section, sizeof section, (off_t)(header.e_shoff + i * sizeof section)) == sizeof section;
        if (ok && (section.sh_flags & SHF_EXECINSTR))
            ok = add_sites(library->dlpi_addr + section.sh_addr, section.sh_size);
    }
    close(file);
    return ok;
}

static int add_library(struct dl_phdr_info *library, size_t size, void *user) {
    (void)size;
    (void)user;
    if (library->dlpi_addr == 0) return 0; // a program at a fixed address
    bool is_linker = library->dlpi_addr == getauxval(AT_BASE);
    if (!is_linker && strcmp(basename(library->dlpi_name), "libc.so.6") != 0) return 0;
    size_t first = site_count;
    if (!read_sites(library) || site_count == first) return -1;
    uintptr_t page = (uintptr_t)getpagesize();
    libraries[library_count++] = (Code){.start = (uintptr_t)sites[first] / page * page,
                                        .end = ((uintptr_t)sites[site_count - 1] / page + 1) * page};
    return library_count == MOST_LIBRARIES;
}

static bool set_gate_rights(const Stub *gate, long rights) {
    return set_rights((uintptr_t)gate, (uintptr_t)gate + LARGEST_PAGE, rights);
}

// A jump reaches 128 MiB, so the gate is a part of this library, which is loaded beside the others.
static Stub *make_stubs(void) {
    static alignas(Stub) char room[2 * LARGEST_PAGE];
    _Static_assert(MOST_SITES * sizeof(Stub) <= LARGEST_PAGE, "the stubs fit");
    Stub *made = (Stub *)(room + -(uintptr_t)room % LARGEST_PAGE);
    if (dl_iterate_phdr(add_library, NULL) != 1) return NULL;
    for (size_t i = 0; i < site_count; i++) {
        made[i] = (Stub){.call = SYSTEM_CALL, .jump_back = jump(&made[i].jump_back, sites[i] + 1)};
        if (!made[i].jump_back || !jump(sites[i], &made[i].call)) return NULL;
    }
    __builtin___clear_cache((char *)made, (char *)(made + site_count));
    return set_gate_rights(made, PROT_READ | PROT_EXEC) ? made : NULL;
}

static bool set_code_rights(long rights) {
    bool ok = true;
    for (size_t i = 0; i < library_count; i++)
        ok &= set_rights(libraries[i].start, libraries[i].end, rights);
    return ok;
}

static bool divert(bool is_on) {
    if (is_on == is_diverted) return true;
    bool is_writable = set_code_rights(PROT_READ | PROT_WRITE | PROT_EXEC);
    for (size_t i = 0; is_writable && i < site_count; i++) {
        *sites[i] = is_on ? jump(sites[i], &stubs[i].call) : SYSTEM_CALL;
        __builtin___clear_cache((char *)sites[i], (char *)(sites[i] + 1));
    }
    if (is_writable) is_diverted = is_on;
    set_code_rights(PROT_READ | PROT_EXEC);
    return is_writable;
}

bool system_calls_can_trap(void) {
    static bool has_tried;
    if (!has_tried) stubs = make_stubs();
    has_tried = true;
    return stubs && divert(true);
}

// A trap may come in the middle, and call this again.
void system_calls_trap(bool is_on) {
    if (is_on == is_closed || (is_on && !divert(true))) return;
    set_gate_rights(stubs, is_on ? PROT_READ : PROT_READ | PROT_EXEC);
    is_closed = is_on;
}

void system_calls_leave_alone(void) {
    divert(false);
}

bool gate_leave(ucontext_t *context) {
    uintptr_t offset = context->uc_mcontext.pc - (uintptr_t)stubs;
    if (!stubs || offset >= site_count * sizeof(Stub)) return false;
    context->uc_mcontext.pc = (uintptr_t)sites[offset / sizeof(Stub)] + offset % sizeof(Stub);
    return offset % sizeof(Stub) == 0;
}

SystemCall system_call_of_context(const ucontext_t *context) {
    enum { NUMBER_REGISTER = 8 };
    SystemCall call = {.number = (int)context->uc_mcontext.regs[NUMBER_REGISTER]};
    for (size_t i = 0; i < SYSTEM_CALL_ARGUMENTS; i++)
        call.arguments[i] = context->uc_mcontext.regs[i];
    return call;
}

void system_call_finish(ucontext_t *context, long result) {
    context->uc_mcontext.regs[0] = (uint64_t)result;
    context->uc_mcontext.pc += sizeof(Word);
}

// The context still stands at the call.
void system_call_repeat(ucontext_t *context) {
    (void)context;
}
