// Bare CUDA loops for bench.py. Usage: loops REQUESTS REPLIES CORE, or loops [LAUNCHES].
// For each workload named on the first FIFO it takes one turn, and replies with the nanoseconds,
// the number of operations and its pid.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <nvtx3/nvToolsExt.h>
#include <sched.h>
#include <thread>
#include <unistd.h>
#include <vector>

constexpr int GRAPH_NODES = 500, THREADS = 8;

static cudaStream_t streams[THREADS];
static cudaGraphExec_t graph;
static char *device, *pinned;
static cpu_set_t all_cores;

__global__ void empty() {}

static void launch(cudaStream_t stream, int count) {
    for (int i = 0; i < count; i++)
        empty<<<1, 1, 0, stream>>>();
}

static void launch_from_threads(int count) {
    std::vector<std::thread> threads;
    threads.reserve(THREADS);
    for (cudaStream_t stream : streams)
        threads.emplace_back([=] {
            sched_setaffinity(0, sizeof all_cores, &all_cores);
            launch(stream, count);
        });
    for (auto &thread : threads)
        thread.join();
}

static int take_turn(const char *workload) {
    constexpr int COUNT = 4000, CHEAP_COUNT = 20000, REPLAYS = 30;
    if (strcmp(workload, "launch") == 0) {
        launch(streams[0], COUNT);
    } else if (strcmp(workload, "launch_8_threads") == 0) {
        launch_from_threads(COUNT / THREADS);
    } else if (strcmp(workload, "launch_and_wait") == 0) {
        for (int i = 0; i < COUNT; i++) {
            launch(streams[0], 1);
            cudaStreamSynchronize(streams[0]);
        }
    } else if (strcmp(workload, "small_copy") == 0) {
        for (int i = 0; i < COUNT; i++)
            cudaMemcpyAsync(device, pinned, 256, cudaMemcpyHostToDevice, streams[0]);
    } else if (strcmp(workload, "graph_node") == 0) {
        for (int i = 0; i < REPLAYS; i++)
            cudaGraphLaunch(graph, streams[0]);
        return REPLAYS * GRAPH_NODES;
    } else if (strcmp(workload, "get_device") == 0) {
        for (int i = 0, ordinal; i < CHEAP_COUNT; i++)
            cudaGetDevice(&ordinal);
        return CHEAP_COUNT;
    } else if (strcmp(workload, "nvtx_range") == 0) {
        for (int i = 0; i < CHEAP_COUNT; i++) {
            nvtxRangePushA("forward");
            nvtxRangePop();
        }
        return CHEAP_COUNT;
    } else {
        exit(2);
    }
    return COUNT;
}

static void set_up(int core) {
    for (cudaStream_t &stream : streams)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaMalloc(&device, 256);
    cudaMallocHost(&pinned, 256);
    cudaGraph_t captured;
    cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    launch(streams[0], GRAPH_NODES);
    cudaStreamEndCapture(streams[0], &captured);
    cudaGraphInstantiateWithFlags(&graph, captured, 0);
    nvtxMarkA("ready");

    // Only now, so that the tracers' own threads are not pinned with us.
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(core, &own);
    sched_getaffinity(0, sizeof all_cores, &all_cores);
    sched_setaffinity(0, sizeof own, &own);
}

int main(int argc, char **argv) {
    if (argc < 4) {
        launch(nullptr, argc > 1 ? static_cast<int>(strtol(argv[1], nullptr, 10)) : 1);
        return cudaDeviceSynchronize() != cudaSuccess;
    }
    set_up(static_cast<int>(strtol(argv[3], nullptr, 10)));
    FILE *requests = fopen(argv[1], "r"), *replies = fopen(argv[2], "w");
    for (char workload[64];
         fscanf(requests, "%63s", workload) == 1 && strcmp(workload, "quit") != 0;) {
        auto start = std::chrono::steady_clock::now();
        int count = take_turn(workload);
        if (cudaDeviceSynchronize() != cudaSuccess)
            return 1;
        std::chrono::nanoseconds time = std::chrono::steady_clock::now() - start;
        fprintf(replies, "%lld %d %d\n", static_cast<long long>(time.count()), count, getpid());
        fflush(replies);
    }
}
