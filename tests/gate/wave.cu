// Usage: wave ELEMENTS BALLAST_BYTES PLANT. A wave equation with a source that the host sends in
// each step. prove.py explains the arguments.
#include "../gpu/programs/check.h"

#include <nvtx3/nvToolsExt.h>
#include <string>
#include <utility>

constexpr int SIDE = 4096, CELLS = SIDE * SIDE, SOURCES = 1 << 16, BLOCK = 256, STEPS = 100;

__device__ inline int own_index() {
    return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
}

extern "C" {
__global__ void advance(const float *now, float *before, float damping) {
    int i = own_index();
    if (i < SIDE || i >= CELLS - SIDE)
        return;
    float curvature = now[i - 1] + now[i + 1] + now[i - SIDE] + now[i + SIDE] - 4 * now[i];
    before[i] = damping * (2 * now[i] - before[i] + 0.2f * curvature);
}

__global__ void damp(float *field, float damping) {
    field[own_index()] *= damping;
}

__global__ void excite(float *field, const float *sources) {
    field[own_index() * (CELLS / SOURCES)] += sources[own_index()];
}

__global__ void atan_in_place(float *values, int count) {
    if (int i = own_index(); i < count)
        values[i] = atanf(values[i] + 1);
}
}

static float *device_floats(size_t count) {
    float *memory;
    CHECK(cudaMalloc(&memory, count * sizeof *memory));
    CHECK(cudaMemset(memory, 0, count * sizeof *memory));
    return memory;
}

int main(int count, char **arguments) {
    CHECK(count != 4);
    const int elements = std::stoi(arguments[1]);
    const std::string plant = arguments[3];
    device_floats(1 + std::stoull(arguments[2]) / sizeof(float));
    float *now = device_floats(CELLS), *before = device_floats(CELLS);
    float *sources = device_floats(SOURCES), *values = device_floats(elements);
    static float pageable[SOURCES];
    float *pinned;
    CHECK(cudaMallocHost(&pinned, sizeof pageable));
    float *sent = plant == "pageable" ? pageable : pinned;
    for (int i = 0; i < SOURCES; i++)
        sent[i] = sinf(static_cast<float>(i));

    for (int step = 0; step < STEPS; step++) {
        nvtxRangePushA("step");
        CHECK(cudaMemcpyAsync(sources, sent, sizeof pageable, cudaMemcpyHostToDevice));
        excite<<<SOURCES / BLOCK, BLOCK>>>(now, sources);
        for (int part = 0; part < 8; part++) {
            bool is_fused = plant != "fusion" || part > 0;
            advance<<<CELLS / BLOCK, BLOCK>>>(now, before, is_fused ? 0.99f : 1);
            if (!is_fused)
                damp<<<CELLS / BLOCK, BLOCK>>>(before, 0.99f);
            std::swap(now, before);
        }
        atan_in_place<<<(elements + BLOCK - 1) / BLOCK, BLOCK>>>(values, elements);
        if (plant == "copy")
            CHECK(cudaMemcpyAsync(pinned, now, sizeof *now, cudaMemcpyDeviceToHost));
        if (plant == "sync")
            CHECK(cudaStreamSynchronize(nullptr));
        nvtxRangePop();
    }
    CHECK(cudaDeviceSynchronize());
}
