// The compilers' flags that depend on the processor. Each has a folder: x86_64/ and aarch64/.
//
// People's code is to mean the same everywhere, so that a student's machine gives the verdict that the grader's does.
// x86-64 is the measure: there `char` is signed, a * b + c is rounded twice, and an integer division by zero crashes.
#pragma once

// Each flag is followed by a newline.
typedef struct {
    const char *nvrtc, *nvcc;
    const char *host_compiler; // for g++ and its kin, where no nvcc runs them
    const char
        *with_stand_in; // more for nvcc, when it compiles an object that will be linked with the stand-in runtime
} PortableFlags;

extern const PortableFlags portable_flags;

// The instruction sets for the simulator's native code, in the same form. They are named rather than left to
// -march=native, since machines may share a cache.
const char *native_code_flags(void);
