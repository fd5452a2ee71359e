// All that the stand-in runtime knows of the processor. Each has a folder: x86_64/ and aarch64/.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

// ---- instructions.c: as much of an instruction as it takes to tell copying a value from using it. It knows the moves,
// arithmetic and comparisons that compilers make of plain C++, and calls all else unknown.

// The general registers come first, and each kind is in the processor's order.
enum { FIRST_VECTOR_REGISTER = 32, REGISTER_COUNT = 64, IN_MEMORY = REGISTER_COUNT, NOWHERE };

typedef struct {
    bool is_known;
    bool computes;       // from `from` and `also_reads`. Otherwise it copies `from`, or NOWHERE's constant.
    uint64_t also_reads; // bit n is register n
    uint8_t to, from;    // a register, IN_MEMORY or NOWHERE
    uintptr_t address;   // of what is IN_MEMORY
    uint64_t bytes;
    bool branches;      // on what it computes
    bool calls_library; // if false, that shows only once the library's code is reached
    bool is_pair;       // it then does the same with `partner` and the next bytes of memory
    uint8_t partner;
} HostInstruction;

// The one that the context is about to execute.
HostInstruction host_instruction(const ucontext_t *context);

// Whether the instruction that has faulted at this address was writing it.
bool fault_is_write(const ucontext_t *context, uintptr_t address);

bool passes_arguments(unsigned host_register);

// ---- traps.c

// Where the context's next instruction is.
uintptr_t place_of_context(const ucontext_t *context);
uintptr_t stack_of_context(const ucontext_t *context);

typedef enum { TRAP_OTHER, TRAP_STEP, TRAP_ACCESS, TRAP_SYSTEM_CALL } TrapKind;

// A signal handler starts with this, and only then may look at the context. If the program is to go on, it ends with
// the other.
TrapKind trap_begin(const siginfo_t *info, ucontext_t *context);
void trap_end(ucontext_t *context);

// Makes a TRAP_STEP here.
void trap_now(void);
// Has a TRAP_STEP follow the context's next instruction, or no longer. False where that cannot be done.
bool single_step(ucontext_t *context, bool is_on);

// Makes ready to turn the program's system calls into TRAP_SYSTEM_CALL. False if the system cannot do that.
bool system_calls_can_trap(void);
void system_calls_trap(bool is_on);
// They do not trap now, and need not for a while.
void system_calls_leave_alone(void);

enum { SYSTEM_CALL_ARGUMENTS = 6 };

typedef struct {
    long number;
    uintptr_t arguments[SYSTEM_CALL_ARGUMENTS];
} SystemCall;

// The call that has trapped gets its result, which for an error is minus its number; or it is made once more.
SystemCall system_call_of_context(const ucontext_t *context);
void system_call_finish(ucontext_t *context, long result);
void system_call_repeat(ucontext_t *context);
