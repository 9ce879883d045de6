// Does a known amount of everything; test_known.py holds the numbers. Prints what only it can
// know as JSON.
#include "check.h"

#include <cstring>
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <pthread.h>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

constexpr size_t MIB = 1 << 20;

namespace known {
template <int Bytes> __global__ void shaped(int *out) {
    __shared__ volatile char fixed[Bytes];
    fixed[threadIdx.x] = 1;
    out[0] = fixed[0];
}
} // namespace known

extern "C" {
__global__ void f() {}
__global__ void threaded() {}
__global__ void node() {}
__global__ void cooperative() {}
__global__ void by_driver() {}
__global__ void unawaited() {
    spin_for(20000000);
}
__global__ void timed(uint64_t ns) {
    spin_for(ns);
}
__global__ void touch(int *values) {
    values[blockIdx.x * blockDim.x + threadIdx.x]++;
}
}

static void launch_kernels(int *device) {
    for (int i = 0; i < 1000; i++)
        known::shaped<2048><<<dim3(2, 3, 4), dim3(8, 4, 2), 512>>>(device);
    f<<<1, 1>>>();
    CHECK(cudaLaunchCooperativeKernel(reinterpret_cast<void *>(cooperative), 2, 32, nullptr));
    CUfunction function;
    CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<void *>(by_driver)));
    for (int i = 0; i < 7; i++)
        CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    CHECK(cudaDeviceSynchronize());
}

static void launch_from_threads() {
    std::vector<std::thread> threads;
    threads.reserve(8);
    for (int index = 0; index < 8; index++)
        threads.emplace_back([index] {
            pthread_setname_np(pthread_self(), ("launcher-" + std::to_string(index)).c_str());
            cudaStream_t stream;
            CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
            for (int i = 0; i < 5000; i++)
                threaded<<<1, 1, 0, stream>>>();
            CHECK(cudaStreamSynchronize(stream));
            CHECK(cudaStreamDestroy(stream));
        });
    for (auto &thread : threads)
        thread.join();
}

static void copy(int *device, cudaStream_t stream) {
    std::vector<char> pageable(MIB);
    char *pinned, *other;
    CHECK(cudaMallocHost(&pinned, 2 * MIB));
    CHECK(cudaMalloc(&other, 8 * MIB));
    for (int i = 0; i < 10; i++)
        CHECK(cudaMemcpy(device, pageable.data(), 100000, cudaMemcpyHostToDevice));
    for (int i = 0; i < 20; i++)
        CHECK(cudaMemcpyAsync(pinned, device, 4096, cudaMemcpyDeviceToHost, stream));
    for (int i = 0; i < 3; i++)
        CHECK(cudaMemcpyPeer(other, 0, device, 0, MIB));
    for (int i = 0; i < 5; i++)
        CHECK(cudaMemset(other, 0xAB, 12345));
#if CUDART_VERSION >= 13000
    void *targets[] = {other, other + 4096, other + 8192};
    const void *sources[] = {pinned, pinned + 8192, pinned + 16384};
    size_t sizes[] = {100, 200, 300}, first = 0;
    cudaMemcpyAttributes attributes = {};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    CHECK(cudaMemcpyBatchAsync(targets, sources, sizes, 3, &attributes, &first, 1, stream));
#endif
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaFree(other));
    CHECK(cudaFreeHost(pinned));
}

static void use_pool(cudaStream_t stream) {
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    cudaMemPool_t pool;
    CHECK(cudaMemPoolCreate(&pool, &properties));
    for (int i = 0; i < 4; i++) {
        void *memory;
        CHECK(cudaMallocFromPoolAsync(&memory, 7000, pool, stream));
        CHECK(cudaFreeAsync(memory, stream));
    }
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaMemPoolDestroy(pool));
}

static void replay_graph(int *device, cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 6; i++)
        node<<<1, 1, 0, stream>>>();
    CHECK(cudaMemsetAsync(device, 0, 64, stream));
    CHECK(cudaMemcpyAsync(device + 100, device, 32, cudaMemcpyDeviceToDevice, stream));
    usleep(250000); // The agent flushes during the capture.
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    for (int i = 0; i < 50; i++)
        CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaStreamSynchronize(stream));
}

static void migrate() {
    int *values;
    CHECK(cudaMallocManaged(&values, MIB));
    memset(values, 0, MIB);
    touch<<<MIB / sizeof(int) / 256, 256>>>(values);
    CHECK(cudaDeviceSynchronize());
    for (size_t i = 0; i < MIB / sizeof(int); i++)
        CHECK(values[i] != 1);
    CHECK(cudaFree(values));
}

// The first launch keeps the stream busy, so that the events do not time the host.
static void print_event_times(cudaStream_t stream) {
    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    printf(R"("event_ns": [)");
    for (uint64_t ns = 100000; ns <= 100000000; ns *= 10) {
        timed<<<1, 1, 0, stream>>>(2000000);
        CHECK(cudaEventRecord(start, stream));
        timed<<<2, 1, 0, stream>>>(ns);
        CHECK(cudaEventRecord(end, stream));
        CHECK(cudaEventSynchronize(end));
        float ms;
        CHECK(cudaEventElapsedTime(&ms, start, end));
        printf("%s%.0f", ns == 100000 ? "" : ", ", ms * 1e6);
    }
    printf("], ");
}

static void print_device() {
    cudaDeviceProp device;
    cudaFuncAttributes shaped;
    CHECK(cudaGetDeviceProperties(&device, 0));
    CHECK(cudaFuncGetAttributes(&shaped, known::shaped<2048>));
    printf(R"("runtime": %d, "registers": %d, "name": "%s", "uuid": ")", CUDART_VERSION,
           shaped.numRegs, device.name);
    for (char byte : device.uuid.bytes)
        printf("%02x", static_cast<unsigned char>(byte));
    printf(R"(", "attributes": {"multiprocessors": %d, "memory_bytes": %zu, "l2_cache_bytes": %d,)"
           R"( "compute_major": %d, "max_grid_x": %d, "max_threads_per_block": %d})",
           device.multiProcessorCount, device.totalGlobalMem, device.l2CacheSize, device.major,
           device.maxGridSize[0], device.maxThreadsPerBlock);
}

static void annotate(cudaStream_t stream) {
    nvtxNameCudaStreamA(stream, "work queue");
    nvtxNameOsThreadA(gettid(), "main thread");
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxDomainNameCategoryA(domain, 3, "io");
    nvtxEventAttributes_t attributes = {};
    attributes.version = NVTX_VERSION;
    attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    attributes.category = 3;
    attributes.payloadType = NVTX_PAYLOAD_TYPE_DOUBLE;
    attributes.payload.dValue = 2.5;
    attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    attributes.message.registered = nvtxDomainRegisterStringA(domain, "registered");
    nvtxRangeId_t range = nvtxDomainRangeStartEx(domain, &attributes);
    std::thread([=] { nvtxDomainRangeEnd(domain, range); }).join();
    nvtxMarkW(L"wide \u00e9\u4e16");
}

int main() {
    nvtxRangePushA("before CUDA");
    nvtxRangePop();
    int *device;
    cudaStream_t stream;
    CHECK(cudaMalloc(&device, 64 * MIB));
    CHECK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -1));
    annotate(stream);
    nvtxRangePushA("kernels");
    launch_kernels(device);
    nvtxRangePop();
    launch_from_threads();
    copy(device, stream);
    use_pool(stream);
    replay_graph(device, stream);
    migrate();
    printf("{");
    print_event_times(stream);
    print_device();
    printf("}\n");
    unawaited<<<1, 1>>>();
    unawaited<<<1, 1, 0, stream>>>();
}
