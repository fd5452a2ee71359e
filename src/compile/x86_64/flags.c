#include "compile/processor.h"

#define AVX2 "-mavx2\n-mfma\n-mbmi\n-mbmi2\n"
#define AVX512 "-mavx512vl\n-mavx512bw\n-mavx512dq\n-mprefer-vector-width=512\n"

const PortableFlags portable_flags = {.nvrtc = "", .nvcc = "", .host_compiler = "", .with_stand_in = ""};

const char *native_code_flags(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) return "";
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq"))
        return AVX2 AVX512;
    return AVX2;
}
