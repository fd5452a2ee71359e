// What a processor could make a difference to. The argument chooses one.
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <pthread.h>
#include <unistd.h>

__global__ void widen(const char *text, int *numbers) {
    numbers[0] = text[0];
    numbers[1] = CHAR_MIN;
}

struct Node {
    Node *next;
    int value;
};

__global__ void add_up(const Node *node, int *sum) {
    for (*sum = 0; node; node = node->next)
        *sum += node->value;
}

__global__ void set(int *place) {
    *place = 1;
}

template <typename T> static T *managed(size_t count) {
    T *memory;
    cudaMallocManaged(&memory, count * sizeof(T));
    return memory;
}

static void characters() {
    char *text = managed<char>(1);
    int *numbers = managed<int>(2);
    text[0] = '\xc8';
    widen<<<1, 1>>>(text, numbers);
    cudaDeviceSynchronize();
    printf("%d %d %d %d\n", text[0], CHAR_MIN, numbers[0], numbers[1]);
}

// More nodes than the host can map at the device's addresses.
static void list() {
    Node *first = nullptr;
    for (int i = 0; i < 520; i++) {
        Node *node = managed<Node>(1);
        *node = {first, 1};
        first = node;
    }
    int *sum = managed<int>(1);
    add_up<<<1, 1>>>(first, sum);
    cudaDeviceSynchronize();
    printf("%d\n", *sum);
}

// The two places share a page of 16 KiB, and only one of them is waited for.
static void neighbours() {
    int *places;
    cudaStream_t streams[2];
    cudaMallocHost(&places, 8192);
    for (int i = 0; i < 2; i++) {
        cudaStreamCreate(&streams[i]);
        set<<<1, 1, 0, streams[i]>>>(places + 1024 * i);
    }
    cudaStreamSynchronize(streams[0]);
    printf("%d\n", places[0]);
    printf("%d\n", places[1024]); // early
}

static void bring_back_unwritten(void *to, size_t bytes) {
    char *device;
    cudaMalloc(&device, bytes);
    cudaMemcpy(to, device, bytes, cudaMemcpyDeviceToHost); // bring_back
    cudaFree(device);
}

static void use(int which) {
    static union {
        int whole[4];
        long wide[2];
        double real[2];
        float single[4];
        signed char small[16];
    } got;
    static volatile double result;
    bring_back_unwritten(&got, sizeof got);
    if (which == 0 && got.wide[1] < 0) puts("negative");
    if (which == 1 && !got.small[3]) puts("zero");
    if (which == 2) result = 2 * got.whole[1];
    if (which == 3) result = got.whole[2] & 1;
    if (which == 4) result = got.whole[3] / which;
    if (which == 5) result = result * got.real[1] + 1;
    if (which == 6 && got.single[1] > 0.5f) puts("large");
    if (which == 7) result = got.whole[0];
    if (which == 8) printf("%d\n", got.whole[1]);
}

struct Farewell {
    ~Farewell() {
        puts("unwound");
    }
};

static void *wait_for_ever(void *) {
    Farewell farewell;
    pause();
    return nullptr;
}

// The system writes beside an unwritten value, and then the program goes on in ways that end the watch.
static void system_calls() {
    static struct {
        int unwritten[8];
        timespec time;
    } both;
    bring_back_unwritten(both.unwritten, sizeof both.unwritten);
    printf("%d\n", clock_gettime(CLOCK_THREAD_CPUTIME_ID, &both.time));
    pthread_t thread;
    pthread_create(&thread, nullptr, wait_for_ever, nullptr);
    usleep(50000);
    pthread_cancel(thread);
    pthread_join(thread, nullptr);
}

int main(int count, char **words) {
    auto is = [&](const char *mode) { return strcmp(words[1], mode) == 0; };
    volatile float factor = 1 + 0x1p-13f;
    if (is("characters")) characters();
    if (is("rounding")) printf("%a\n", factor * factor - 1);
    if (is("division")) printf("%d\n", count / (count - 2)); // division
    if (is("list")) list();
    if (is("neighbours")) neighbours();
    if (is("use")) use(atoi(words[2]));
    if (is("system_calls")) system_calls();
}
