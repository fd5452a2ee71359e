// libFuzzer's entry points. The first arguments are --target=NAME and --cpu-seconds=N, which libFuzzer ignores.
#include "fuzz.h"

#include <signal.h>
#include <string.h>
#include <sys/times.h>
#include <unistd.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

static const FuzzTarget *target;
static long cpu_seconds;

static const char *value_of(const char *argument) {
    return strchr(argument, '=') ? strchr(argument, '=') + 1 : "";
}

int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    REQUIRE(*count > 2);
    target = target_named(value_of((*arguments)[1]));
    cpu_seconds = strtol(value_of((*arguments)[2]), NULL, 10);
    return 0;
}

// With the children's: a target may spend most of its time in a compiler.
static long cpu_seconds_used(void) {
    struct tms used;
    times(&used);
    return (used.tms_utime + used.tms_stime + used.tms_cutime + used.tms_cstime) / sysconf(_SC_CLK_TCK);
}

// libFuzzer's own limit is on the wall clock, which says little on a busy machine. It ends in good order on SIGUSR1.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static unsigned runs;
    if (++runs % 64 == 0 && cpu_seconds_used() >= cpu_seconds) raise(SIGUSR1);
    target_run(target, data, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    Dice dice = {seed};
    if (!target->mutate || roll(&dice, 4) == 0) return LLVMFuzzerMutate(data, size, most);
    Text input = {0};
    text_append_bytes(&input, data, size);
    target->mutate(&input, &dice);
    if (input.length > 0 && input.length <= most) {
        memcpy(data, input.bytes, input.length);
        size = input.length;
    }
    text_free(&input);
    return size;
}
