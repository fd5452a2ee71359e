// Races between streams, and between the host and the device. Each mode has one, unless a word follows its name: then
// it does what CUDA asks for. The comments NAME_first and NAME_second mark the two lines.
#include "modes.h"

#include <atomic>
#include <fcntl.h>
#include <sys/uio.h>
#include <thread>
#include <unistd.h>

enum { N = 2048, BYTES = N * sizeof(int), THREADS = 256, BLOCKS = N / THREADS };

#define IS_MENDED (words[0] != nullptr)

__global__ void put(int *out, int value) {
    out[blockIdx.x * blockDim.x + threadIdx.x] = value; // put
}

__global__ void get(int *out, const int *in) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i]; // get
}

__global__ void put_every_other(char *out) {
    out[2 * (blockIdx.x * blockDim.x + threadIdx.x)] = 1;
}

__global__ void count(int *total) {
    atomicAdd(total, 1);
}

__constant__ int factor;
__device__ int hidden[THREADS];

__global__ void scale(int *out) {
    out[threadIdx.x] = factor;
}

__global__ void bump_hidden() {
    hidden[threadIdx.x]++;
}

__global__ void follow(int **table) {
    table[0][threadIdx.x] = 1;
}

__global__ void hand_over(int *data, int *flag) {
    *data = 7;
    __threadfence();
    atomicExch(flag, 1);
}

__global__ void take_over(int *out, const int *data, int *flag) {
    while (atomicAdd(flag, 0) == 0) {
    }
    __threadfence();
    *out = *data;
}

__global__ void tell_host(int *data, volatile int *flag) {
    *data = 7;
    __threadfence_system();
    *flag = 1;
}

static cudaStream_t new_stream(unsigned flags = cudaStreamDefault) {
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, flags));
    return stream;
}

static cudaEvent_t new_event() {
    cudaEvent_t event;
    CHECK(cudaEventCreate(&event));
    return event;
}

static int *on_device() {
    int *numbers;
    CHECK(cudaMalloc(&numbers, BYTES));
    CHECK(cudaMemset(numbers, 0, BYTES));
    CHECK(cudaDeviceSynchronize());
    return numbers;
}

static int *pinned(size_t bytes = BYTES) {
    int *numbers;
    CHECK(cudaMallocHost(&numbers, bytes));
    return (int *)memset(numbers, 0, bytes);
}

static int pageable[N];

MODE(kernels) {
    int *a = on_device(), *b = on_device();
    cudaStream_t s = new_stream(), t = new_stream();
    cudaEvent_t done = new_event();
    put<<<BLOCKS, THREADS, 0, s>>>(a, 1); // kernels_first
    cudaEventRecord(done, s);
    if (IS_MENDED) cudaStreamWaitEvent(t, done);
    get<<<BLOCKS, THREADS, 0, t>>>(b, a); // kernels_second
}

MODE(overwrite) {
    int *a = on_device(), *b = on_device();
    cudaStream_t s = new_stream(), t = new_stream();
    get<<<BLOCKS, THREADS, 0, s>>>(b, a); // overwrite_first
    if (IS_MENDED) count<<<1, 1>>>(on_device());
    cudaMemsetAsync(a + N - 1, 0, 1, t); // overwrite_second
}

MODE(non_blocking) {
    int *a = on_device(), *b = on_device();
    put<<<BLOCKS, THREADS>>>(a, 1); // non_blocking_first
    cudaStream_t s = new_stream(IS_MENDED ? cudaStreamDefault : cudaStreamNonBlocking);
    get<<<BLOCKS, THREADS, 0, s>>>(b, a); // non_blocking_second
}

MODE(default_wait) {
    int *a = on_device();
    cudaStream_t s = new_stream(IS_MENDED ? cudaStreamDefault : cudaStreamNonBlocking);
    put<<<BLOCKS, THREADS, 0, s>>>(a, 1); // default_wait_first
    cudaStreamSynchronize(0);
    cudaMemcpy(pageable, a, BYTES, cudaMemcpyDeviceToHost); // default_wait_second
}

// The order passes from a non-blocking stream through an event to a blocking one, and from there to the default one.
MODE(passed_on) {
    int *a = on_device();
    cudaStream_t s = new_stream(cudaStreamNonBlocking), t = new_stream();
    cudaEvent_t done = new_event();
    put<<<BLOCKS, THREADS, 0, s>>>(a, 1); // passed_on_first
    cudaEventRecord(done, s);
    if (IS_MENDED) cudaStreamWaitEvent(t, done);
    put<<<BLOCKS, THREADS>>>(a, 2); // passed_on_second
}

MODE(own_stream) {
    int *a = on_device();
    put<<<BLOCKS, THREADS, 0, new_stream()>>>(a, 1);                                       // own_stream_first
    put<<<BLOCKS, THREADS, 0, IS_MENDED ? cudaStreamLegacy : cudaStreamPerThread>>>(a, 2); // own_stream_second
}

// It races only where each thread has a default stream of its own.
MODE(two_threads) {
    int *a = on_device();
    std::thread([=] {
        put<<<BLOCKS, THREADS>>>(a, 1); // two_threads_first
        if (IS_MENDED) cudaStreamSynchronize(0);
    }).join();
    cudaMemcpy(pageable, a, BYTES, cudaMemcpyDeviceToHost); // two_threads_second
}

MODE(recorded_twice) {
    int *a = on_device(), *b = on_device();
    cudaStream_t s = new_stream(), t = new_stream(), other = new_stream();
    cudaEvent_t done = new_event();
    put<<<BLOCKS, THREADS, 0, s>>>(a, 1); // recorded_twice_first
    cudaEventRecord(done, s);
    if (IS_MENDED) cudaStreamWaitEvent(t, done);
    cudaEventRecord(done, other);
    cudaStreamWaitEvent(t, done);
    get<<<BLOCKS, THREADS, 0, t>>>(b, a); // recorded_twice_second
}

MODE(recorded_early) {
    int *a = on_device(), *b = on_device();
    cudaStream_t s = new_stream(), t = new_stream();
    cudaEvent_t done = new_event();
    for (int round = 0; round < 2; round++) {
        put<<<1, THREADS, 0, s>>>(a + round * THREADS, 1); // recorded_early_first
        if (round == 0 || IS_MENDED) cudaEventRecord(done, s);
    }
    cudaStreamWaitEvent(t, done);
    get<<<2, THREADS, 0, t>>>(b, a); // recorded_early_second
}

MODE(device_copy) {
    int *a = on_device(), *b = on_device(), *results = pinned();
    put<<<BLOCKS, THREADS>>>(results, 1); // device_copy_first
    cudaMemcpy(IS_MENDED ? pageable : b, a, BYTES, cudaMemcpyDefault);
    EXPECT(results[5] == 1); // device_copy_second
}

MODE(plain_fill) {
    int *a = on_device(), *b = on_device();
    cudaStream_t s = new_stream(cudaStreamNonBlocking);
    cudaMemset(a, 1, BYTES); // plain_fill_first
    if (IS_MENDED) cudaDeviceSynchronize();
    get<<<BLOCKS, THREADS, 0, s>>>(b, a); // plain_fill_second
}

MODE(wrong_stream) {
    int *results;
    CHECK(cudaMallocManaged(&results, BYTES));
    cudaStream_t s = new_stream(), t = new_stream();
    put<<<BLOCKS, THREADS, 0, s>>>(results, 1); // wrong_stream_first
    cudaStreamSynchronize(IS_MENDED ? s : t);
    EXPECT(results[N - 1] == 1); // wrong_stream_second
}

MODE(stream_query) {
    int *results = pinned();
    cudaStream_t s = new_stream();
    put<<<BLOCKS, THREADS, 0, s>>>(results, 1); // stream_query_first
    while (cudaStreamQuery(s) == cudaErrorNotReady && IS_MENDED) {
    }
    EXPECT(results[0] == 1); // stream_query_second
    CHECK(cudaGetLastError());
}

MODE(event_query) {
    int *a = on_device(), *results = pinned();
    cudaStream_t s = new_stream();
    cudaEvent_t done = new_event();
    cudaMemcpyAsync(results, a, BYTES, cudaMemcpyDeviceToHost, s); // event_query_first
    cudaEventRecord(done, s);
    while (cudaEventQuery(done) == cudaErrorNotReady && IS_MENDED) {
    }
    EXPECT(results[0] == 0); // event_query_second
}

MODE(destroyed) {
    int *results = pinned();
    cudaStream_t s = new_stream();
    put<<<BLOCKS, THREADS, 0, s>>>(results, 1); // destroyed_first
    cudaStreamDestroy(s);
    if (IS_MENDED) cudaFree(on_device());
    EXPECT(results[0] == 1); // destroyed_second
}

MODE(refill) {
    int *a = on_device(), *stage = pinned();
    cudaStream_t s = new_stream();
    cudaMemcpyAsync(a, stage, BYTES, cudaMemcpyHostToDevice, s); // refill_first
    EXPECT(stage[1] == 0);
    if (IS_MENDED) cudaStreamSynchronize(s);
    stage[N / 2] = 1; // refill_second
}

MODE(refill_from_file) {
    int *a = on_device(), *stage = pinned();
    int file = open("/dev/zero", O_RDONLY);
    cudaStream_t s = new_stream();
    cudaMemcpyAsync(a, stage, BYTES, cudaMemcpyHostToDevice, s); // refill_from_file_first
    if (IS_MENDED) cudaStreamSynchronize(s);
    ssize_t got = read(file, stage, BYTES); // refill_from_file_second
    EXPECT(got == BYTES);
}

MODE(registered) {
    int *a = on_device(), *stage = (int *)calloc(4, BYTES);
    CHECK(cudaHostRegister(stage, 4 * BYTES, cudaHostRegisterDefault));
    cudaStream_t s = new_stream();
    cudaMemcpyAsync(a, stage + N, BYTES, cudaMemcpyHostToDevice, s);
    cudaMemcpyAsync(a, stage + N, BYTES, cudaMemcpyHostToDevice, s); // registered_first
    stage[N - 1] = stage[2 * N] = 1;
    if (IS_MENDED) cudaStreamSynchronize(s);
    stage[N] = 1; // registered_second
    CHECK(cudaHostUnregister(stage));
    free(stage);
}

MODE(managed_input) {
    int *out = on_device(), *in;
    CHECK(cudaMallocManaged(&in, BYTES));
    memset(in, 0, BYTES);
    get<<<BLOCKS, THREADS>>>(out, in); // managed_input_first
    if (IS_MENDED) cudaDeviceSynchronize();
    in[3] = 1; // managed_input_second
}

#ifdef SIMULATED
__managed__ int answer;

__global__ void set_answer() {
    answer = 42;
}

MODE(managed_variable) {
    set_answer<<<1, 1>>>(); // managed_variable_first
    if (IS_MENDED) cudaDeviceSynchronize();
    EXPECT(answer == 42); // managed_variable_second
}
#endif

MODE(managed_atomic) {
    int *total;
    CHECK(cudaMallocManaged(&total, sizeof *total));
    *total = 0;
    count<<<1, THREADS>>>(total); // managed_atomic_first
    if (IS_MENDED) cudaDeviceSynchronize();
    EXPECT(*total == THREADS); // managed_atomic_second
}

MODE(constant) {
    int *a = on_device();
    cudaStream_t s = new_stream(), t = new_stream();
    scale<<<1, THREADS, 0, s>>>(a);                                                        // constant_first
    cudaMemcpyToSymbolAsync(factor, pageable, 4, 0, cudaMemcpyDefault, IS_MENDED ? s : t); // constant_second
}

MODE(variable) {
    cudaStream_t s = new_stream(), t = new_stream();
    bump_hidden<<<1, THREADS, 0, s>>>();                 // variable_first
    bump_hidden<<<1, THREADS, 0, IS_MENDED ? s : t>>>(); // variable_second
}

MODE(stored_pointer) {
    int *a = on_device(), **table = (int **)on_device();
    cudaStream_t s = new_stream(), t = new_stream();
    CHECK(cudaMemcpy(table, &a, sizeof a, cudaMemcpyHostToDevice));
    follow<<<1, THREADS, 0, s>>>(table);                                   // stored_pointer_first
    put<<<1, THREADS, 0, t>>>(a + (IS_MENDED ? THREADS : THREADS - 1), 1); // stored_pointer_second
}

MODE(interleaved) {
    char *bytes = (char *)on_device();
    put_every_other<<<BLOCKS, THREADS, 0, new_stream()>>>(bytes);                       // interleaved_first
    put_every_other<<<BLOCKS, THREADS, 0, new_stream()>>>(bytes + (IS_MENDED ? 1 : 2)); // interleaved_second
}

MODE(rows) {
    char *image = (char *)on_device();
    cudaMemset2DAsync(image, 512, 0, 256, 16, new_stream());                           // rows_first
    cudaMemset2DAsync(image + (IS_MENDED ? 256 : 257), 512, 0, 256, 15, new_stream()); // rows_second
}

MODE(atomics) {
    int *total = on_device();
    cudaStream_t s = new_stream(), t = new_stream();
    cudaMemsetAsync(total, 0, sizeof *total, IS_MENDED ? 0 : s); // atomics_first
    count<<<2, THREADS, 0, t>>>(total);                          // atomics_second
    if (IS_MENDED) count<<<2, THREADS, 0, s>>>(total);
}

MODE(allocation) {
    int *a;
    cudaStream_t s = new_stream(), t = new_stream();
    cudaMallocAsync(&a, BYTES, s);                        // allocation_first
    put<<<BLOCKS, THREADS, 0, IS_MENDED ? s : t>>>(a, 1); // allocation_second
}

MODE(freeing) {
    int *a;
    cudaStream_t s = new_stream(), t = new_stream();
    cudaMallocAsync(&a, BYTES, s);
    put<<<BLOCKS, THREADS, 0, s>>>(a, 1); // freeing_first
    cudaFreeAsync(a, IS_MENDED ? s : t);  // freeing_second
}

MODE(plain_free) {
    int *a, *unused;
    cudaStream_t s = new_stream();
    cudaMallocAsync(&unused, BYTES, s);
    CHECK(cudaFree(unused));
    cudaMallocAsync(&a, BYTES, s);
    put<<<BLOCKS, THREADS, 0, s>>>(a, 1); // plain_free_first
    if (IS_MENDED) cudaStreamSynchronize(s);
    cudaFree(a); // plain_free_second
}

static void run_graph(cudaGraph_t graph) {
    cudaGraphExec_t runnable;
    CHECK(cudaGraphInstantiate(&runnable, graph));
    for (int round = 0; round < 2; round++)
        CHECK(cudaGraphLaunch(runnable, new_stream()));
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaGraphExecDestroy(runnable));
}

MODE(captured) {
    int *a = on_device(), *b = on_device(), *total = on_device();
    cudaStream_t s = new_stream(), t = new_stream();
    cudaEvent_t fork = new_event(), join = new_event();
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
    cudaEventRecord(fork, s);
    put<<<BLOCKS, THREADS, 0, s>>>(a, 1); // captured_first
    if (IS_MENDED) cudaEventRecord(fork, s);
    cudaStreamWaitEvent(t, fork);
    count<<<1, 1, 0, s>>>(total);
    get<<<BLOCKS, THREADS, 0, t>>>(b, a); // captured_second
    cudaEventRecord(join, t);
    cudaStreamWaitEvent(s, join);
    CHECK(cudaStreamEndCapture(s, &graph));
    run_graph(graph);
}

MODE(nodes) {
    int *a = on_device(), *b = on_device(), *c = on_device();
    cudaGraph_t graph, child;
    cudaGraphNode_t inner, first, second;
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphCreate(&child, 0));
    cudaGraphAddMemcpyNode1D(&inner, child, nullptr, 0, b, a, BYTES, cudaMemcpyDefault); // nodes_first
    CHECK(cudaGraphAddChildGraphNode(&first, graph, nullptr, 0, child));
    cudaGraphAddMemcpyNode1D(&second, graph, &first, IS_MENDED, c, b, BYTES, cudaMemcpyDefault); // nodes_second
    run_graph(graph);
}

MODE(host_node) {
    int *a = on_device(), *b = on_device(), *c = on_device();
    cudaGraph_t graph;
    cudaGraphNode_t first, told, second;
    cudaHostNodeParams nothing = {[](void *) {}, nullptr};
    CHECK(cudaGraphCreate(&graph, 0));
    cudaGraphAddMemcpyNode1D(&first, graph, nullptr, 0, b, a, BYTES, cudaMemcpyDefault); // host_node_first
    CHECK(cudaGraphAddHostNode(&told, graph, &first, 1, &nothing));
    cudaGraphAddMemcpyNode1D(&second, graph, &told, IS_MENDED, c, b, BYTES, cudaMemcpyDefault); // host_node_second
    run_graph(graph);
}

MODE(staged) {
    int *a = on_device(), *b = on_device(), *c = on_device();
    cudaMemcpy(a, pageable, BYTES, cudaMemcpyHostToDevice); // staged_first
    if (IS_MENDED) cudaDeviceSynchronize();
    get<<<BLOCKS, THREADS, 0, new_stream(cudaStreamNonBlocking)>>>(b, a); // staged_second
    get<<<BLOCKS, THREADS, 0, new_stream(cudaStreamNonBlocking)>>>(c, a);
}

MODE(elapsed) {
    cudaEvent_t start = new_event(), stop = new_event();
    int *a = on_device();
    float milliseconds;
    cudaEventRecord(start);
    put<<<BLOCKS, THREADS>>>(a, 1);
    cudaEventRecord(stop);
    if (IS_MENDED) cudaMemcpy(pageable, a, BYTES, cudaMemcpyDeviceToHost);
    SHOW(cudaEventElapsedTime(&milliseconds, start, stop)); // elapsed
}

MODE(wide_fill) {
    int *a = on_device();
    for (int value : {0, -1, 255, 0x7f7f7f7f})
        cudaMemset(a, value, BYTES);
    for (int round = 0; round < 3; round++)
        cudaMemset(a, 1000, BYTES); // wide_fill
}

// The rest are right as they are.

MODE(poll_by_recording) {
    cudaEvent_t idle = new_event();
    put<<<BLOCKS, THREADS>>>(on_device(), 1);
    do
        cudaEventRecord(idle);
    while (cudaEventQuery(idle) == cudaErrorNotReady);
}

// The host fills one half of a page while the other is in flight.
MODE(double_buffer) {
    enum { HALF = 100, ROUNDS = 60 };
    int *a = on_device(), *stage = pinned(), *results = pinned(ROUNDS * HALF * sizeof(int));
    cudaStream_t streams[] = {new_stream(), new_stream()};
    for (int round = 0; round < ROUNDS; round++) {
        int side = round % 2, *half = stage + side * HALF;
        CHECK(cudaStreamSynchronize(streams[side]));
        if (round >= 2) EXPECT(results[(round - 2) * HALF] == round - 2);
        for (int i = 0; i < HALF; i++)
            half[i] = round;
        cudaMemcpyAsync(a + side * HALF, half, HALF * sizeof(int), cudaMemcpyDefault, streams[side]);
        cudaMemcpyAsync(results + round * HALF, a + side * HALF, HALF * sizeof(int), cudaMemcpyDefault, streams[side]);
    }
    CHECK(cudaDeviceSynchronize());
    EXPECT(results[ROUNDS * HALF - 1] == ROUNDS - 1);
}

MODE(file_beside_copy) {
    int *a = on_device(), *stage = pinned();
    cudaMemcpyAsync(stage, a, 100, cudaMemcpyDeviceToHost, new_stream());
    EXPECT(fread(stage + 25, 1, BYTES - 100, fopen("/dev/zero", "rb")) == BYTES - 100);
    EXPECT(write(open("/dev/null", O_WRONLY), stage + 25, 100) == 100);
}

MODE(second_read) {
    int *a = on_device(), *stage = pinned();
    int zeros = open("/dev/zero", O_RDONLY);
    cudaMemcpyAsync(a, stage, 100, cudaMemcpyHostToDevice, new_stream()); // second_read_first
    iovec beside = {stage + 25, 100};
    EXPECT(readv(zeros, &beside, 1) == 100);
    if (IS_MENDED) cudaDeviceSynchronize();
    EXPECT(read(zeros, stage, 100) == 100); // second_read_second
}

// The copy is queued while another thread's read waits to fill other bytes of the page.
MODE(reader_thread) {
    int *a = on_device(), *stage = pinned();
    int ends[2];
    EXPECT(pipe(ends) == 0);
    std::thread reader([=] { EXPECT(read(ends[0], stage + 25, 4) == 4); });
    usleep(100000);
    cudaMemcpyAsync(a, stage, 100, cudaMemcpyHostToDevice, new_stream());
    EXPECT(write(ends[1], "data", 4) == 4);
    reader.join();
}

MODE(pageable_reused) {
    int *a = on_device();
    cudaStream_t s = new_stream();
    cudaMemcpyAsync(a, pageable, BYTES, cudaMemcpyHostToDevice, s);
    pageable[0] = 1;
    cudaMemcpyAsync(pageable, a, BYTES, cudaMemcpyDeviceToHost, s);
    EXPECT(pageable[0] == 0);
}

MODE(callback) {
    static std::atomic<bool> is_done;
    int *results = pinned();
    cudaStream_t s = new_stream();
    put<<<BLOCKS, THREADS, 0, s>>>(results, 1);
    cudaLaunchHostFunc(
        s, [](void *numbers) { is_done = *(int *)numbers == 1; }, results);
    while (!is_done) {
    }
    EXPECT(results[N - 1] == 1);
}

MODE(flag_for_kernel) {
    int *data = on_device(), *flag = on_device(), *out = on_device();
    hand_over<<<1, 1, 0, new_stream()>>>(data, flag);
    take_over<<<1, 1, 0, new_stream()>>>(out, data, flag);
}

MODE(flag_for_host) {
    int *data = pinned();
    volatile int *flag = pinned();
    tell_host<<<1, 1>>>(data, flag);
    while (*flag == 0) {
    }
    EXPECT(*data == 7);
}

MODE(queries_after_waits) {
    cudaStream_t s = new_stream();
    cudaEvent_t done = new_event();
    CHECK(cudaStreamQuery(s));
    CHECK(cudaEventQuery(done));
    put<<<BLOCKS, THREADS, 0, s>>>(on_device(), 1);
    cudaEventRecord(done, s);
    CHECK(cudaStreamSynchronize(s));
    CHECK(cudaEventQuery(done));
    CHECK(cudaStreamQuery(s));
}

// More streams than a clock has entries for.
MODE(many_streams) {
    int *a = on_device(), *b = on_device();
    cudaStream_t last = new_stream(cudaStreamNonBlocking);
    cudaEvent_t done = new_event();
    for (int i = 0; i < 600; i++) {
        cudaStream_t s = new_stream(cudaStreamNonBlocking);
        put<<<1, 1, 0, s>>>(a + i, i);
        cudaEventRecord(done, s);
        cudaStreamWaitEvent(last, done);
        cudaStreamDestroy(s);
    }
    get<<<BLOCKS, THREADS, 0, last>>>(b, a);
}

MODE(threads_with_streams) {
    std::thread threads[4];
    int *results = pinned();
    for (int i = 0; i < 4; i++)
        threads[i] = std::thread([=] {
            int *own = results + i * THREADS;
            for (int round = 0; round < 20; round++) {
                put<<<1, THREADS, 0, cudaStreamPerThread>>>(own, round);
                CHECK(cudaStreamSynchronize(cudaStreamPerThread));
                EXPECT(own[0] == round && own[THREADS - 1] == round);
            }
        });
    for (std::thread &thread : threads)
        thread.join();
}

MODE(capture_own_stream) {
    SHOW(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
}
