// These stand before the waits that end at a moment, which std::condition_variable, std::future and the timed mutexes
// use too. The program gives that moment by its own clocks (clocks.h), and the system waits by its own. So each wait
// is for the time that is left, and goes on if the program's clocks stood still meanwhile.
#include "host/cudart/clocks.h"
#include "host/cudart/next.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

// The result of `call`, which waits `until` a moment of the system's. `timed_out` may look at `result`.
#define WAIT_FOR(clock, moment, call, timed_out)                         \
    ({                                                                   \
        int result;                                                      \
        do {                                                             \
            struct timespec until = clocks_for_system(clock, *(moment)); \
            result = (call);                                             \
        } while ((timed_out) && clocks_are_before(clock, *(moment)));    \
        result;                                                          \
    })

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *moment, struct timespec *left) {
    if (!(flags & TIMER_ABSTIME)) return NEXT(clock_nanosleep)(clock, flags, moment, left);
    return WAIT_FOR(clock, moment, NEXT(clock_nanosleep)(clock, flags, &until, left), result == 0);
}

// Waiting again could miss a signal. So this wakes with no cause, as any wait on a condition may.
static int wake_from_condition(int result, clockid_t clock, const struct timespec *moment) {
    return result == ETIMEDOUT && clocks_are_before(clock, *moment) ? 0 : result;
}

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *moment) {
    struct timespec until = clocks_for_system(clock, *moment);
    return wake_from_condition(NEXT(pthread_cond_clockwait)(condition, mutex, clock, &until), clock, moment);
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *moment) {
    // A condition does not tell which clock it was made for, but the two are decades apart.
    const time_t longest_uptime = 1000000000;
    clockid_t clock = moment->tv_sec < longest_uptime ? CLOCK_MONOTONIC : CLOCK_REALTIME;
    struct timespec until = clocks_for_system(clock, *moment);
    // Without a version, a C library before 2.36 gives the function of 2002, whose conditions differ. Processors
    // that came later have neither that function nor this version.
    __auto_type wait = NEXT_AS(pthread_cond_timedwait, dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.3.2"));
    if (!wait) wait = NEXT(pthread_cond_timedwait);
    return wake_from_condition(wait(condition, mutex, &until), clock, moment);
}

#define TIMED_LOCK(Lock, with_clock, without_clock)                                                 \
    int with_clock(__typeof__(Lock) *lock, clockid_t clock, const struct timespec *moment) {        \
        return WAIT_FOR(clock, moment, NEXT(with_clock)(lock, clock, &until), result == ETIMEDOUT); \
    }                                                                                               \
    int without_clock(__typeof__(Lock) *lock, const struct timespec *moment) {                      \
        return with_clock(lock, CLOCK_REALTIME, moment);                                            \
    }

TIMED_LOCK(pthread_mutex_t, pthread_mutex_clocklock, pthread_mutex_timedlock)
TIMED_LOCK(pthread_rwlock_t, pthread_rwlock_clockrdlock, pthread_rwlock_timedrdlock)
TIMED_LOCK(pthread_rwlock_t, pthread_rwlock_clockwrlock, pthread_rwlock_timedwrlock)

int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *moment) {
    return WAIT_FOR(clock, moment, NEXT(sem_clockwait)(semaphore, clock, &until), result != 0 && errno == ETIMEDOUT);
}

int sem_timedwait(sem_t *semaphore, const struct timespec *moment) {
    return sem_clockwait(semaphore, CLOCK_REALTIME, moment);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// std::future asks the system itself, in two methods of the C++ library. They return false when the time is up.
#define FUTURE_SYMBOL(method)                    \
    "_ZNSt28__atomic_futex_unsigned_base" method \
    "EPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_IlS3_ILl1ELl1000000000EEEE"
#define FUTURE_WAIT(name, method, clock)                                                                           \
    bool name(void *, unsigned *, unsigned, bool, long, long) __asm__(FUTURE_SYMBOL(method));                      \
    bool name(void *self, unsigned *word, unsigned value, bool has_moment, long seconds, long nanoseconds) {       \
        __auto_type wait = NEXT_AS(name, dlsym(RTLD_NEXT, FUTURE_SYMBOL(method)));                                 \
        const struct timespec *moment = &(struct timespec){.tv_sec = seconds, .tv_nsec = nanoseconds};             \
        return WAIT_FOR(clock, moment, wait(self, word, value, has_moment, until.tv_sec, until.tv_nsec), !result); \
    }

FUTURE_WAIT(wait_for_future, "19_M_futex_wait_until", CLOCK_REALTIME)
FUTURE_WAIT(wait_steadily_for_future, "26_M_futex_wait_until_steady", CLOCK_MONOTONIC)
