// A small heat-diffusion solver: uploads, a stencil in a loop, a graph, and a read-back per round.
#include <cstdio>
#include <cstdlib>
#include <nvtx3/nvToolsExt.h>
#include <vector>

constexpr int SIDE = 2048, CELLS = SIDE * SIDE, ROUNDS = 20, STEPS = 25, THREADS = 256;

static void check(cudaError_t error) {
    if (error != cudaSuccess) {
        fprintf(stderr, "demo: %s\n", cudaGetErrorString(error));
        exit(1);
    }
}

namespace heat {

__global__ void diffuse(const float *from, float *to) {
    unsigned cell = blockIdx.x * blockDim.x + threadIdx.x, x = cell % SIDE, y = cell / SIDE;
    bool is_inside = x > 0 && y > 0 && x < SIDE - 1 && y < SIDE - 1;
    to[cell] = is_inside
                   ? (from[cell - 1] + from[cell + 1] + from[cell - SIDE] + from[cell + SIDE]) / 4
                   : from[cell];
}

__global__ void warm_centre(float *plate) {
    plate[SIDE / 2 * SIDE + SIDE / 2 + threadIdx.x] += 100;
}

template <int Threads> __global__ void total(const float *plate, float *sum) {
    __shared__ float partial[Threads];
    partial[threadIdx.x] = plate[blockIdx.x * Threads + threadIdx.x];
    for (unsigned half = Threads / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        atomicAdd(sum, partial[0]);
}

} // namespace heat

static cudaGraphExec_t build_measurement(cudaStream_t stream, const float *plate, float *sum) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    check(cudaMemsetAsync(sum, 0, sizeof *sum, stream));
    heat::total<THREADS><<<CELLS / THREADS, THREADS, 0, stream>>>(plate, sum);
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    return executable;
}

int main() {
    nvtxRangePushA("set up");
    std::vector<float> start(CELLS, 1);
    float *plate, *scratch, *sum, heat = 0;
    cudaStream_t stream;
    check(cudaStreamCreate(&stream));
    check(cudaMalloc(&plate, CELLS * sizeof(float)));
    check(cudaMalloc(&scratch, CELLS * sizeof(float)));
    check(cudaMalloc(&sum, sizeof(float)));
    check(cudaMemcpy(plate, start.data(), CELLS * sizeof(float), cudaMemcpyHostToDevice));
    cudaGraphExec_t measurement = build_measurement(stream, plate, sum);
    nvtxRangePop();

    for (int round = 0; round < ROUNDS; round++) {
        nvtxRangePushA("round");
        for (int step = 0; step < STEPS; step++) {
            heat::warm_centre<<<1, 32, 0, stream>>>(plate);
            heat::diffuse<<<CELLS / THREADS, THREADS, 0, stream>>>(plate, scratch);
            heat::diffuse<<<CELLS / THREADS, THREADS, 0, stream>>>(scratch, plate);
        }
        check(cudaGraphLaunch(measurement, stream));
        check(cudaMemcpy(&heat, sum, sizeof heat, cudaMemcpyDeviceToHost));
        nvtxRangePop();
    }
    printf("The plate's mean temperature is %.2f.\n", heat / CELLS);
    check(cudaFree(plate));
    check(cudaFree(scratch));
    check(cudaFree(sum));
}
