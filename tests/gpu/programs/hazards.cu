// Usage: hazards SCENARIO [NUMBER]. Ends, hangs or shares its process in one of many ways.
#include "check.h"

#include <atomic>
#include <csignal>
#include <cstring>
#include <cuda.h>
#include <dlfcn.h>
#include <fstream>
#include <nvtx3/nvToolsExt.h>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

extern "C" {
__global__ void done() {}
__global__ void other() {}
__global__ void lasting(uint64_t ns) {
    spin_for(ns);
}
__global__ void counted(volatile int *count) {
    spin_for(2000000);
    *count = *count + 1;
}
__global__ void faulty(int *nowhere) {
    *nowhere = 1;
}
}

constexpr uint64_t SECOND_NS = 1000000000;
static long number;

static cudaStream_t new_stream() {
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

// Also loads every kernel, since loading one would wait for a kernel that never ends.
static void finish(int count) {
    cudaFuncAttributes unused;
    CHECK(cudaFuncGetAttributes(&unused, done));
    CHECK(cudaFuncGetAttributes(&unused, other));
    CHECK(cudaFuncGetAttributes(&unused, lasting));
    for (int i = 0; i < count; i++)
        done<<<1, 1>>>();
    CHECK(cudaDeviceSynchronize());
}

// Through the driver: the runtime frees its tables at exit, and a thread that launches through it
// then crashes, traced or not.
static void launch_for_ever() {
    CUfunction function;
    CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<void *>(other)));
    for (cudaStream_t stream = new_stream();;)
        cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr);
}

static void signal_after(int milliseconds) {
    std::thread([=] {
        usleep(milliseconds * 1000);
        kill(getpid(), static_cast<int>(number));
    }).detach();
}

// The queue is never empty, so CUPTI gives no buffer back. Prints how many had finished 250 ms
// before the signal.
static void signal_while_busy() {
    int *count;
    CHECK(cudaMallocHost(&count, sizeof *count));
    *count = 0;
    for (int i = 0; i < 1000; i++)
        counted<<<1, 1>>>(count);
    usleep(430000);
    printf("%d\n", *static_cast<volatile int *>(count));
    fflush(stdout);
    usleep(250000);
    raise(static_cast<int>(number));
}

// Two threads, so that their records lie in different buffers. The quick one's work finishes far
// ahead of the slow one's, whose queue keeps moving until the signal.
static void overtake() {
    cudaStream_t slow = new_stream(), quick = new_stream();
    finish(0);
    other<<<1, 1, 0, quick>>>();
    std::thread([=] {
        for (int i = 0; i < 800; i++)
            lasting<<<1, 1, 0, slow>>>(SECOND_NS / 500);
    }).join();
    for (int i = 0; i < 500; i++)
        done<<<1, 1, 0, quick>>>();
    CHECK(cudaStreamSynchronize(quick));
    CHECK(cudaStreamQuery(slow) != cudaErrorNotReady);
    usleep(250000);
    if (number)
        raise(static_cast<int>(number));
    CHECK(cudaDeviceSynchronize());
}

static void hang(uint64_t ns) {
    cudaStream_t stream = new_stream(), beside = new_stream();
    finish(0);
    for (int i = 0; i < 1000; i++)
        done<<<1, 1, 0, stream>>>();
    nvtxRangePushA("step 7");
    lasting<<<1, 1, 0, stream>>>(ns);
    for (int i = 0; i < 3; i++)
        done<<<1, 1, 0, stream>>>();
    other<<<1, 1, 0, beside>>>();
    CHECK(cudaDeviceSynchronize());
}

static void fork_workers() {
    for (int launches : {30, 0}) { // Before CUDA starts, and after.
        if (fork() == 0) {
            nvtxMarkA("child");
            if (launches)
                finish(launches);
            usleep(200000);
            launches ? exit(0) : _exit(0);
        }
        int status;
        CHECK(wait(&status) < 0 || status != 0);
        finish(100);
    }
}

static void churn_threads() {
    for (int wave = 0; wave < 5; wave++) {
        std::vector<std::thread> threads(64);
        for (auto &thread : threads)
            thread = std::thread([] {
                cudaStream_t stream = new_stream();
                for (int i = 0; i < 200; i++)
                    done<<<1, 1, 0, stream>>>();
                CHECK(cudaStreamDestroy(stream));
            });
        for (auto &thread : threads)
            thread.join();
    }
    CHECK(cudaDeviceSynchronize());
}

static long resident_kib(pid_t pid) {
    std::ifstream status("/proc/" + std::to_string(pid) + "/status");
    long kib = 0;
    for (std::string word; status >> word && word != "VmRSS:";)
        ;
    status >> kib;
    return kib;
}

// `number` thousand kernels. At each tenth it prints the KiB of its own memory, its parent's and
// the GPU's.
static void replay() {
    cudaStream_t stream = new_stream();
    char *memory;
    CHECK(cudaMalloc(&memory, 128));
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 1000; i++)
        done<<<1, 1, 0, stream>>>();
    CHECK(cudaMemsetAsync(memory, 0, 64, stream));
    CHECK(cudaMemcpyAsync(memory + 64, memory, 64, cudaMemcpyDeviceToDevice, stream));
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    for (long i = 1; i <= number; i++) {
        CHECK(cudaGraphLaunch(executable, stream));
        if (i % 50 == 0)
            CHECK(cudaStreamSynchronize(stream));
        size_t free_bytes, total_bytes;
        if (i % (number / 10) == 0 && cudaMemGetInfo(&free_bytes, &total_bytes) == cudaSuccess)
            printf("%ld %ld %zu\n", resident_kib(getpid()), resident_kib(getppid()),
                   (total_bytes - free_bytes) >> 10);
    }
}

static std::atomic<size_t> profiled_bytes;

static void lend(void **buffer, size_t *bytes, size_t *max_records) {
    *buffer = malloc(*bytes = 1 << 20);
    *max_records = 0;
}

static void receive(void *, uint32_t, void *buffer, size_t, size_t valid_bytes) {
    profiled_bytes += valid_bytes;
    free(buffer);
}

// A CUPTI client that starts before CUDA does. Prints the bytes of records that it gets.
static void profile_first() {
    constexpr int KERNELS = 10;
    void *cupti = dlopen("libcupti.so.13", RTLD_NOW);
    CHECK(reinterpret_cast<int (*)(decltype(lend), decltype(receive))>(
        dlsym(cupti, "cuptiActivityRegisterCallbacks"))(lend, receive));
    CHECK(reinterpret_cast<int (*)(int)>(dlsym(cupti, "cuptiActivityEnable"))(KERNELS));
    finish(100);
    CHECK(reinterpret_cast<int (*)(int)>(dlsym(cupti, "cuptiActivityFlushAll"))(1));
    printf("%zu\n", profiled_bytes.load());
}

int main(int argc, char **argv) {
    std::string scenario = argv[1];
    number = argc > 2 ? strtol(argv[2], nullptr, 10) : 0;
    if (scenario == "finish") {
        finish(static_cast<int>(number));
    } else if (scenario == "_exit") {
        finish(20000);
        _exit(3);
    } else if (scenario == "exec") {
        finish(20000);
        execl("/proc/self/exe", "hazards", "finish", "5", nullptr);
    } else if (scenario == "exit_while_launching") {
        finish(20000);
        for (int i = 0; i < 4; i++)
            std::thread(launch_for_ever).detach();
        usleep(50000);
        exit(3);
    } else if (scenario == "signal_while_launching") {
        finish(20000);
        signal_after(5);
        launch_for_ever();
    } else if (scenario == "signal_while_busy") {
        signal_while_busy();
    } else if (scenario == "overtake") {
        overtake();
    } else if (scenario == "hang") {
        finish(0);
        signal_after(1500);
        hang(20 * SECOND_NS);
    } else if (scenario == "long") {
        hang(SECOND_NS);
    } else if (scenario == "fault") {
        finish(20000);
        usleep(250000); // A fault takes with it the times that CUPTI has yet to fetch.
        faulty<<<1, 1>>>(nullptr);
        return cudaDeviceSynchronize() == cudaErrorIllegalAddress ? 3 : 1;
    } else if (scenario == "reset") {
        for (size_t megabytes : {64, 32}) {
            void *memory;
            CHECK(cudaMalloc(&memory, megabytes << 20));
            for (int i = 0; i < 10000; i++)
                done<<<1, 1>>>();
            CHECK(cudaDeviceReset());
        }
    } else if (scenario == "fork") {
        fork_workers();
    } else if (scenario == "threads") {
        churn_threads();
    } else if (scenario == "replay") {
        replay();
    } else if (scenario == "profile_first") {
        profile_first();
    }
}
