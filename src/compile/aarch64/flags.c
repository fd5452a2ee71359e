#include "compile/processor.h"

// NVIDIA's compilers take the signedness of `char` from the processor, whatever g++ is told. Only their front end has
// an option for it.
#define SIGNED_CHAR_IN_KERNELS "-Xcudafe=--signed_chars\n"

const PortableFlags portable_flags = {
    .nvrtc = SIGNED_CHAR_IN_KERNELS,
    .nvcc = SIGNED_CHAR_IN_KERNELS "--compiler-options=-fsigned-char,-ffp-contract=off\n",
    .host_compiler = "-fsigned-char\n-ffp-contract=off\n",
    .with_stand_in = "--compiler-options=-fsanitize=integer-divide-by-zero\n",
};

const char *native_code_flags(void) {
    return "-march=armv8-a\n-fsigned-char\n";
}
