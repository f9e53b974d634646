// Enough of CUDA to compile a kernel with g++ and run it on the CPU, one block at a time.
//
// A block's threads are coroutines that take turns at each barrier, in an order that flips from block to block.
// With REAL_THREADS they are threads, which is slow but lets the sanitizers see them.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <pthread.h>
#include <thread>
#include <ucontext.h>

#define __CUDA_ARCH__ 900
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static

using std::max, std::min;
struct alignas(16) uint4 { unsigned x, y, z, w; };
struct Index { unsigned x; };
static Index blockIdx;
constexpr unsigned BLOCK = 256;

template <typename T> T __ldg(const T* address) {
    if ((uintptr_t)address % sizeof(T)) abort();  // The CPU would forgive it, and a GPU would not.
    return *address;
}
inline int __ffs(unsigned word) { return __builtin_ffs(word); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return ((uint64_t)high << 32 | low) >> (shift & 31);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return ((uint64_t)high << 32 | low) << (shift & 31) >> 32;
}
inline unsigned dp4a(unsigned a, unsigned b, unsigned sum) {
#pragma GCC unroll 4
    for (int shift = 0; shift < 32; shift += 8) sum += (a >> shift & 0xFF) * (b >> shift & 0xFF);
    return sum;
}
inline unsigned dp2a(unsigned halves, unsigned bytes, unsigned sum) {
    return sum + (halves & 0xFFFF) * (bytes & 0xFF) + (halves >> 16) * (bytes >> 8 & 0xFF);
}

static void (*kernel)(const void*);
static const void* parameter;

#ifdef REAL_THREADS
static thread_local Index threadIdx;
static pthread_barrier_t launch_barrier, block_barrier, warp_barriers[BLOCK / 32];
inline void __syncthreads() { pthread_barrier_wait(&block_barrier); }
inline void __syncwarp() { pthread_barrier_wait(warp_barriers + threadIdx.x / 32); }

static void run_thread(unsigned thread) {
    for (threadIdx.x = thread;; pthread_barrier_wait(&launch_barrier)) {
        pthread_barrier_wait(&launch_barrier);
        kernel(parameter);
    }
}

static void run_block() {
    static unsigned started;
    if (!started) {
        pthread_barrier_init(&launch_barrier, nullptr, BLOCK + 1);
        pthread_barrier_init(&block_barrier, nullptr, BLOCK);
        for (auto& barrier : warp_barriers) pthread_barrier_init(&barrier, nullptr, 32);
    }
    while (started < BLOCK) std::thread(run_thread, started++).detach();
    pthread_barrier_wait(&launch_barrier);
    pthread_barrier_wait(&launch_barrier);
}
#else
// swapcontext makes a system call, so it only starts a coroutine, and the switches after that are jumps.
static Index threadIdx;
static void* resume_at[BLOCK + 1][5];
static unsigned finished;
[[gnu::noipa]] static void jump_to(unsigned thread) { __builtin_longjmp(resume_at[thread], 1); }
[[gnu::noipa]] static void pass(unsigned from, unsigned to) { if (!__builtin_setjmp(resume_at[from])) jump_to(to); }
inline void __syncthreads() { pass(threadIdx.x, BLOCK); }
inline void __syncwarp() { __syncthreads(); }

static void coroutine() {
    for (__syncthreads();; __syncthreads()) kernel(parameter), ++finished;
}

[[gnu::noipa]] static void start(unsigned thread) {
    static char stacks[BLOCK][1 << 16];
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {.ss_sp = stacks[thread], .ss_size = sizeof stacks[thread]};
    makecontext(&context, coroutine, 0);
    threadIdx.x = thread;
    if (!__builtin_setjmp(resume_at[BLOCK])) setcontext(&context);
}

static void run_block() {
    static unsigned started;
    while (started < BLOCK) start(started++);
    for (finished = 0; !finished;)
        for (unsigned turn = 0; turn < BLOCK; ++turn) pass(BLOCK, threadIdx.x = blockIdx.x % 2 ? BLOCK - 1 - turn : turn);
    if (finished != BLOCK) abort();  // Some threads left while others waited at a barrier.
}
#endif

inline unsigned __shfl_up_sync(unsigned, unsigned value, unsigned distance) {
    // Calls take turns with two arrays, so that none has to wait for the readers of the one before.
    static unsigned values[2][BLOCK], calls[BLOCK];
    unsigned* const row = values[calls[threadIdx.x]++ % 2];
    row[threadIdx.x] = value;
    __syncwarp();
    return threadIdx.x % 32 >= distance ? row[threadIdx.x - distance] : value;
}

inline int __syncthreads_or(int vote) {
    static unsigned char votes[BLOCK];
    votes[threadIdx.x] = vote != 0;
    __syncthreads();
    unsigned char any = 0;
    for (unsigned char other : votes) any |= other;
    __syncthreads();
    return any;
}

// Define `launch_NAME(blocks, pointer to the one parameter)`.
#define LAUNCHER(name, Parameter)                                               \
    extern "C" void launch_##name(unsigned blocks, const void* given) {         \
        kernel = [](const void* pointer) { name(*(const Parameter*)pointer); }; \
        parameter = given;                                                      \
        for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) run_block();    \
    }
