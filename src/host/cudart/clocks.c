// These stand before the C library's clocks, which std::chrono and omp_get_wtime read too.
//
// Time between two readings passes as it really does. Time next to a CUDA call counts only if the program did real work
// or slept in it: a few cold cache lines or a busy machine would otherwise lengthen every short kernel.
#include "host/cudart/clocks.h"

#include "base/clock.h"
#include "host/cudart/next.h"

#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum {
    LEAST_WORK = 50 * NANOSECONDS_PER_MICROSECOND,
    CLOCK_COUNT = CLOCK_BOOTTIME + 1,
};

// A moment in the program, by the system's clocks.
typedef struct {
    Nanoseconds wall, process, thread;
    long sleeps;
    pthread_t owner;
    bool is_reading; // of a clock, and not the beginning or end of a CUDA call
} Mark;

static atomic_bool are_predicted, is_running, has_explained;
static atomic_uint read_early;       // a bit for each clock that was read before the first CUDA call
static _Thread_local bool is_inside; // of this file's lock: a signal handler may read a clock too
static _Thread_local unsigned graph_depth;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    Mark latest;
    bool is_paused;
    Nanoseconds wall, process; // since the clocks began to run
    Nanoseconds untold;        // of the wall's, what the timeline has not heard of
    bool has_untold_reading;
    Nanoseconds origins[CLOCK_COUNT]; // what each clock showed then; 0 until it is read

    // Since the latest reading.
    bool has_been_read, has_used_gpu, has_running_kernel, has_recorded_event;
} state;

static Nanoseconds from_timespec(struct timespec time) {
    return (Nanoseconds)time.tv_sec * NANOSECONDS_PER_SECOND + (Nanoseconds)time.tv_nsec;
}

static struct timespec to_timespec(Nanoseconds time) {
    return (struct timespec){.tv_sec = (time_t)(time / NANOSECONDS_PER_SECOND),
                             .tv_nsec = (long)(time % NANOSECONDS_PER_SECOND)};
}

// The code that Linux maps into a program may make a system call of its own, which fails on a page that watch.h has
// closed. On aarch64 only the C library's calls trap.
static int ask_system(clockid_t clock, struct timespec *time) {
    return NEXT(clock_gettime)(clock, time) == 0 ? 0 : (int)syscall(SYS_clock_gettime, clock, time);
}

static Nanoseconds system_time(clockid_t clock) {
    struct timespec now = {0};
    ask_system(clock, &now);
    return from_timespec(now);
}

static Mark mark_now(bool is_reading) {
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    // Under a limit on processor time, the process's clock moves only by ticks unless the thread's is read first.
    Nanoseconds thread = system_time(CLOCK_THREAD_CPUTIME_ID);
    return (Mark){.wall = system_time(CLOCK_MONOTONIC),
                  .process = system_time(CLOCK_PROCESS_CPUTIME_ID),
                  .thread = thread,
                  .sleeps = usage.ru_nvcsw,
                  .owner = pthread_self(),
                  .is_reading = is_reading};
}

static void enter(void) {
    is_inside = true;
    pthread_mutex_lock(&lock);
}

static void leave(void) {
    pthread_mutex_unlock(&lock);
    is_inside = false;
}

static void pass_own_time(bool is_reading) {
    if (state.is_paused) return;
    Mark then = state.latest;
    Mark now = state.latest = mark_now(is_reading);
    bool is_between_readings = then.is_reading && now.is_reading;
    bool has_only_computed = pthread_equal(then.owner, now.owner) && then.sleeps == now.sleeps;
    Nanoseconds wall = has_only_computed && !is_between_readings ? now.thread - then.thread : now.wall - then.wall;
    if (wall < LEAST_WORK && !is_between_readings) return;
    state.wall += wall;
    state.untold += wall;
    state.process += now.process - then.process;
}

// A host that waits for a GPU spins, so this is processor time too.
static void pass_call(Nanoseconds time) {
    state.wall += time;
    state.process += time;
}

static void start_running(void) {
    if (is_running) return;
    state.latest = mark_now(false);
    state.is_paused = runtime_is_locked_here();
    is_running = true;
}

// A timer that is already running must leave the simulator's work out too.
void clocks_follow_predictions(void) {
    if (read_early) {
        enter();
        start_running();
        for (clockid_t clock = 0; clock < CLOCK_COUNT; clock++)
            if (read_early >> clock & 1) state.origins[clock] = system_time(clock);
        state.has_been_read = true;
        leave();
    }
    are_predicted = true;
}

void clocks_restart_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    state.latest = mark_now(false);
    state.is_paused = state.has_used_gpu = false;
    state.process = state.origins[CLOCK_PROCESS_CPUTIME_ID] = 0;
}

void clocks_pause(void) {
    if (!is_running || is_inside) return;
    enter();
    pass_own_time(false);
    state.is_paused = true;
    leave();
}

void clocks_resume(void) {
    if (!is_running || is_inside) return;
    enter();
    state.latest = mark_now(false);
    state.is_paused = false;
    leave();
}

Pacing clocks_pacing(const Operation *operation) {
    if (!is_running || is_inside) return (Pacing){0};
    enter();
    Pacing pacing = {.clock = CLOCK_FOR_THIS,
                     .is_in_graph = graph_depth > 0,
                     .follows_reading = state.has_untold_reading,
                     .host_work = state.untold};
    state.untold = 0;
    state.has_untold_reading &= operation->role == ROLE_BOOKKEEPING;
    bool is_kernel = operation->kind == OPERATION_LAUNCH || operation->kind == OPERATION_ROUTINE;
    state.has_used_gpu |= is_kernel || operation->kind == OPERATION_COPY;
    state.has_running_kernel |= is_kernel;
    if (operation->waits != HOST_GOES_ON) state.has_running_kernel = false;
    leave();
    return pacing;
}

void clocks_advance(const OperationTimes *times) {
    if (!is_running || is_inside) return;
    enter();
    pass_call(times->call);
    leave();
}

// Whether the file's dynamic symbols name `user`. The program itself comes first, and is the only one asked.
static int imports(struct dl_phdr_info *info, size_t size, void *user) {
    (void)size;
    uintptr_t names = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        if (info->dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
        for (const ElfW(Dyn) *entry = pointer_to(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr); entry->d_tag; entry++) {
            if (entry->d_tag == DT_STRTAB) names = entry->d_un.d_ptr;
            if (entry->d_tag == DT_STRSZ) bytes = entry->d_un.d_val;
        }
    }
    return names && memmem(pointer_to(names), bytes, user, strlen(user)) ? 1 : -1;
}

// Most events that only order work are made to keep time too, so that alone is no reason to predict.
void clocks_note_event(void) {
    if (!are_predicted || (!is_running && dl_iterate_phdr(imports, "cudaEventElapsedTime") < 0)) return;
    enter();
    start_running();
    state.has_recorded_event = true;
    leave();
}

void clocks_begin_graph(void) {
    graph_depth++;
    if (!is_running) return;
    Nanoseconds call =
        (Nanoseconds)(runtime_device()->properties.performance.host_graph_time * NANOSECONDS_PER_MICROSECOND);
    enter();
    pass_call(call);
    state.untold += call;
    leave();
}

void clocks_end_graph(void) {
    graph_depth--;
}

void clocks_explain(void) {
    if (has_explained) return;
    has_explained = true;
    if (are_predicted)
        parent_note(NULL, PREDICTED_TIMES_NOTE, runtime_device()->properties.name);
    else
        parent_note(NULL, "these times include passing each call to another process, and pinned and managed memory "
                          "stay on the host; run the program by itself, outside the sandbox, for true ones");
}

static void remark_on_reading(bool misses_kernel) {
    runtime_lock();
    clocks_explain();
    if (misses_kernel)
        parent_report(HOST_MISTAKE, WARNING_UNWAITED_TIMER, NULL, "a clock is read while a kernel may still be running",
                      "a launch returns at once, so the time since the last reading leaves the kernel out\n  To time "
                      "the kernel, wait for it with cudaDeviceSynchronize() before this line.");
    runtime_unlock();
    enter();
    state.latest.is_reading = true;
    leave();
}

static Nanoseconds read_clock(clockid_t clock) {
    enter();
    start_running();
    pass_own_time(true);
    bool is_processor_time = clock == CLOCK_PROCESS_CPUTIME_ID;
    Nanoseconds passed = is_processor_time ? state.process : state.wall;
    if (!state.origins[clock]) state.origins[clock] = system_time(clock) - passed;
    Nanoseconds shown = state.origins[clock] + passed;

    bool times_gpu = state.has_been_read && state.has_used_gpu;
    // A program that has events for the GPU's time reads its own clock for the host's.
    bool misses_kernel = times_gpu && state.has_running_kernel && !state.has_recorded_event;
    state.has_been_read = state.has_untold_reading = true;
    state.has_used_gpu = state.has_running_kernel = state.has_recorded_event = false;
    leave();
    if (misses_kernel || (times_gpu && !has_explained)) remark_on_reading(misses_kernel);
    return shown;
}

static bool is_ours(clockid_t clock) {
    if (is_inside || runtime_is_locked_here()) return false;
    if (clock < 0 || clock >= CLOCK_COUNT || clock == CLOCK_THREAD_CPUTIME_ID) return false;
    if (are_predicted) return true;
    read_early |= 1U << clock;
    // As in mark_now, this brings the process's clock up to date.
    if (clock == CLOCK_PROCESS_CPUTIME_ID) system_time(CLOCK_THREAD_CPUTIME_ID);
    return false;
}

// False for a clock that the program has not read, and a moment that is invalid or never comes: the system judges.
static bool find_time_left(clockid_t clock, struct timespec moment, Nanoseconds *left) {
    if (!is_running || !is_ours(clock) || clock == CLOCK_PROCESS_CPUTIME_ID) return false;
    if (moment.tv_sec < 0 || moment.tv_sec > INT64_MAX / NANOSECONDS_PER_SECOND) return false;
    if (moment.tv_nsec < 0 || moment.tv_nsec >= NANOSECONDS_PER_SECOND) return false;
    enter();
    pass_own_time(true);
    bool has_been_read = state.origins[clock] != 0;
    Nanoseconds now = state.origins[clock] + state.wall;
    leave();
    *left = from_timespec(moment) > now ? from_timespec(moment) - now : 0;
    return has_been_read;
}

struct timespec clocks_for_system(clockid_t clock, struct timespec moment) {
    Nanoseconds left = 0;
    return find_time_left(clock, moment, &left) ? to_timespec(system_time(clock) + left) : moment;
}

bool clocks_are_before(clockid_t clock, struct timespec moment) {
    Nanoseconds left = 0;
    return find_time_left(clock, moment, &left) && left > 0;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (!is_ours(clock)) return ask_system(clock, time);
    *time = to_timespec(read_clock(clock));
    return 0;
}

int gettimeofday(struct timeval *restrict time, void *restrict zone) {
    struct timeval *volatile wanted = time; // it may be NULL, though the header says otherwise
    struct timespec now;
    if (!wanted || !is_ours(CLOCK_REALTIME) || clock_gettime(CLOCK_REALTIME, &now) != 0)
        return NEXT(gettimeofday)(time, zone); // NOLINT(clang-analyzer-core.NonNullParamChecker)
    if (zone) NEXT(gettimeofday)(time, zone);
    *time = (struct timeval){.tv_sec = now.tv_sec, .tv_usec = now.tv_nsec / NANOSECONDS_PER_MICROSECOND};
    return 0;
}

int timespec_get(struct timespec *time, int base) {
    return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, time) == 0 ? base : NEXT(timespec_get)(time, base);
}

clock_t clock(void) {
    if (!is_ours(CLOCK_PROCESS_CPUTIME_ID)) return NEXT(clock)();
    return (clock_t)(read_clock(CLOCK_PROCESS_CPUTIME_ID) / (NANOSECONDS_PER_SECOND / CLOCKS_PER_SEC));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
