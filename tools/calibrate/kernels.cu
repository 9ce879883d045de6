// The kernels of `calibrate`. `make kernels` compiles them to kernels.ptx, which is kept in the
// repository so that building needs no toolkit.
#include "kernels.h"

enum operation { READ, WRITE, COPY };

struct __align__(16) four_words {
    uint64_t low, high;
};

// Sums are of bytes for elements of a byte, and otherwise of 32-bit words.
static __device__ uint32_t sum_of(uint8_t element) {
    return element;
}
static __device__ uint32_t sum_of(uint32_t element) {
    return element;
}
static __device__ uint32_t sum_of(uint64_t element) {
    return static_cast<uint32_t>(element + (element >> 32));
}
static __device__ uint32_t sum_of(four_words element) {
    return sum_of(element.low) + sum_of(element.high);
}

template <typename element> static __device__ element written() {
    return static_cast<element>(uint64_t{WRITTEN_WORD} << 32 | WRITTEN_WORD);
}
template <> __device__ four_words written<four_words>() {
    return {written<uint64_t>(), written<uint64_t>()};
}

static __device__ uint64_t thread_index() {
    return uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

static __device__ piece find_piece(const piece *pieces, uint32_t count) {
    uint32_t low = 0;
    for (uint32_t high = count; high - low > 1;) {
        uint32_t middle = (low + high) / 2;
        (pieces[middle].first_block <= blockIdx.x ? low : high) = middle;
    }
    return pieces[low];
}

template <typename element, operation what>
static __device__ void go_through(char *scratch, piece own, const piece *pieces,
                                  uint32_t piece_count, uint32_t *sums) {
    const uint64_t tile = uint64_t{blockDim.x} * ELEMENTS_AT_ONCE;
    uint64_t first = blockIdx.x * tile, step = gridDim.x * tile, end = own.count;
    if (piece_count > 0) {
        own = find_piece(pieces, piece_count);
        first = (blockIdx.x - own.first_block) * own.block_elements;
        step = tile;
        end = first + own.block_elements < own.count ? first + own.block_elements : own.count;
    }
    const auto *source = reinterpret_cast<const element *>(scratch + own.source_offset);
    auto *target = reinterpret_cast<element *>(scratch + own.offset);
    uint32_t sum = 0;
    for (uint64_t base = first + threadIdx.x; base < end; base += step) {
        uint64_t places[ELEMENTS_AT_ONCE];
        bool is_inside[ELEMENTS_AT_ONCE];
        element values[ELEMENTS_AT_ONCE];
        for (uint32_t i = 0; i < ELEMENTS_AT_ONCE; i++) {
            places[i] = base + i * blockDim.x;
            is_inside[i] = places[i] < end;
        }
        if (own.stride != 1)
            for (uint64_t &place : places)
                place = place * own.stride % own.count;
        for (uint32_t i = 0; i < ELEMENTS_AT_ONCE; i++)
            values[i] = what != WRITE && is_inside[i] ? source[places[i]] : written<element>();
        for (uint32_t i = 0; i < ELEMENTS_AT_ONCE; i++) {
            if (what == READ)
                sum += is_inside[i] ? sum_of(values[i]) : 0;
            else if (is_inside[i])
                target[places[i]] = values[i];
        }
    }
    if (what == READ)
        atomicAdd(&sums[thread_index() % SUM_COUNT], sum);
}

#define KERNEL(name, element, what)                                                                \
    extern "C" __global__ void name(char *scratch, piece own, const piece *pieces,                 \
                                    uint32_t piece_count, uint32_t *sums) {                        \
        go_through<element, what>(scratch, own, pieces, piece_count, sums);                        \
    }
#define KERNELS(bytes, element)                                                                    \
    KERNEL(read_##bytes, element, READ)                                                            \
    KERNEL(write_##bytes, element, WRITE) KERNEL(copy_##bytes, element, COPY)

KERNELS(1, uint8_t)
KERNELS(4, uint32_t)
KERNELS(8, uint64_t)
KERNELS(16, four_words)

// It differs with the place, so that a wrong address shows.
static __device__ uint32_t pattern(uint64_t word) {
    uint64_t mixed = (word + 1) * 0x9E3779B97F4A7C15;
    return static_cast<uint32_t>(mixed ^ mixed >> 29);
}

// Also adds up what reading the words has to give.
extern "C" __global__ void fill(uint32_t *scratch, uint64_t first, uint64_t count,
                                uint64_t sums_bytes, uint32_t *sums) {
    uint32_t sum = 0;
    for (uint64_t i = thread_index(); i < count; i += uint64_t{gridDim.x} * blockDim.x) {
        uint32_t word = scratch[first + i] = pattern(first + i);
        sum += sums_bytes ? (word & 255) + (word >> 8 & 255) + (word >> 16 & 255) + (word >> 24)
                          : word;
    }
    atomicAdd(&sums[thread_index() % SUM_COUNT], sum);
}

// Counts the threads that find a word that differs from the one that `fill` put `distance` further
// on or, for a distance of 0, from what is written.
extern "C" __global__ void verify(const uint32_t *scratch, uint64_t first, uint64_t count,
                                  uint64_t distance, uint32_t *sums) {
    uint32_t wrong = 0;
    for (uint64_t i = thread_index(); i < count; i += uint64_t{gridDim.x} * blockDim.x)
        wrong +=
            scratch[first + i] != (distance ? pattern(first + i + distance) : written<uint32_t>());
    atomicAdd(&sums[thread_index() % SUM_COUNT], wrong != 0);
}

extern "C" __global__ void empty() {}
