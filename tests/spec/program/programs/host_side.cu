// Mistakes in the host's own memory and error handling, and their legal neighbours. The argument chooses one.
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CHECK(call) printf("%s\n", cudaGetErrorName(call))

__global__ void follow(int **table) {
    *table[0] += 7;
}
__device__ int variable = 1;
#ifdef SIMULATED
__managed__ int shared_variable = 2;
#else
static int shared_variable;
#endif

static char *device;
static float totals[8];

static void fetch(void *to, size_t bytes) {
    cudaMemcpy(to, device, bytes, cudaMemcpyDeviceToHost); // fetch
}

static void fitting_copies(int count) {
    struct {
        int first[2], second[6];
    } pair;
    float rows[4][8], varying[count];
    fetch(pair.first, sizeof pair), fetch(rows[0], sizeof rows), fetch(&rows[3][7], 4), fetch(totals, sizeof totals);
    fetch(varying, sizeof varying), fetch(std::array<char, 512>{}.data(), 512);
    {
        char large[1024];
        fetch(large, sizeof large);
    }
    {
        char small[64];
        fetch(small, sizeof small);
    }
}

// Sends `sent` bytes of an array, and fetches so many of its quarters.
static void round_trip(size_t sent, int quarters) {
    enum { COUNT = 256 };
    float *host = (float *)calloc(COUNT, sizeof(float));
    cudaMemcpy(device, host, sent, cudaMemcpyHostToDevice);
    for (int i = 0; i < quarters; i++)
        cudaMemcpy((char *)host + i * COUNT, device + i * COUNT, COUNT, cudaMemcpyDeviceToHost); // short
    free(host);
}

static void checked_calls() {
    // clang-format off
    cudaError_t code =
        cudaSetDevice(1);
    CHECK(
        cudaSetDevice(2));
    // clang-format on
    if (cudaSetDevice(3)) CHECK(code);
    (void)cudaSetDevice(4);
    cudaStreamQuery(0);
}

static void follow_registered() {
    int *memory = (int *)calloc(4, sizeof(int)), *second = memory + 1;
    cudaHostRegister(memory, 4 * sizeof(int), cudaHostRegisterDefault);
    cudaMemcpy(device, &second, sizeof second, cudaMemcpyHostToDevice);
    follow<<<1, 1>>>((int **)device);
    cudaDeviceSynchronize();
    printf("%d\n", memory[1]);
    cudaHostUnregister(memory);
    free(memory);
}

static void reset() {
    int value = 5;
    cudaMemcpyToSymbol(variable, &value, sizeof value);
    shared_variable = 6;
    cudaDeviceReset();
    cudaMemcpyFromSymbol(&value, variable, sizeof value);
    printf("%d %d\n", value, shared_variable);
    device = nullptr;
}

int main(int count, char **words) {
    auto is = [&](const char *mode) { return strcmp(words[1], mode) == 0; };
    float piece[2][8];
    cudaMalloc(&device, 1024);
    cudaMemset(device, 0, 1024);
    if (is("fitting")) fitting_copies(count * 10);
    if (is("stack")) fetch(piece[1], 36);
    if (is("scalar")) {
        int sum;
        fetch(&sum, 8);
    }
    if (is("heap")) fetch((char *)malloc(100) + 60, 60);
    if (is("static")) fetch(totals, 64);
    if (is("address")) cudaMemset(&device, 0, 4);                                       // address
    if (is("pitch")) cudaMemcpy2D(device, 8, piece, 32, 32, 2, cudaMemcpyHostToDevice); // pitch
    if (is("short")) round_trip(1024, 1);
    if (is("quarters")) round_trip(1024, 4);
    if (is("smaller")) round_trip(256, 1);
    if (is("checked")) checked_calls();
    if (is("unchecked") || is("looked")) cudaSetDevice(1); // unchecked
    if (is("looked")) CHECK(cudaGetLastError());
    if (is("registered")) follow_registered();
    if (is("reset")) reset();
    if (is("overrun")) ((float *)malloc(8))[count] = 1;  // overrun
    if (is("overflow")) printf("%d\n", INT_MAX + count); // overflow
    cudaFree(device);
}
