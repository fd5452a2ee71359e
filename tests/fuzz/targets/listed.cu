// The kernels of listing.lua, small enough for their listings to be inputs.
extern "C" __global__ void tile(float *data, int rounds) {
    __shared__ float cells[64];
    cells[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    float sum = 0;
#pragma unroll 2
    for (int i = 0; i < rounds; i++)
        sum += cells[(threadIdx.x + i) % 64];
    if (threadIdx.x % 3) atomicAdd(data + 64, sum);
}

static __device__ __noinline__ float pick(const float *values, int i) {
    return __shfl_xor_sync(~0U, values[i % 4], 1);
}

extern "C" __global__ void calls(float *data, int rounds) {
    float values[4] = {data[0], 1, 2, 3};
    data[64 + threadIdx.x] = pick(values, rounds + (int)threadIdx.x);
}
