// The character normalizer on the GPU. normalize_gpu.py launches it, and normalize_codes.py describes its tables.
//
// The text is cut into tiles, whatever its rows are. A block takes a tile, and a thread 16 bytes of it. A character
// belongs to the thread that has its first byte. `count_tiles` finds each tile's output size. After a prefix sum of
// those, `write_tiles` builds each tile's output in shared memory, stores it, and gives its rows their new offsets.
//
// The launcher defines THREADS, MAX_GROWTH, PAGE, the bits of a code, and HAS_TOKENS.
// Without the code for special tokens, the kernels take fewer registers and more blocks run at once.

typedef unsigned char u8;
typedef unsigned int u32;
typedef long long i64;

#define HELPER __device__ __forceinline__
constexpr int TILE = 16 * THREADS;
// How many blocks share a multiprocessor at least, which caps the registers. Turing has room for four.
constexpr int BLOCKS = __CUDA_ARCH__ < 800 ? 4 : HAS_TOKENS ? 5 : 6;
constexpr u32 EACH_BYTE = 0x01010101, HIGH_BITS = 0x80808080, SPACES = 0x20202020;
static_assert(THREADS == 256, "each thread loads one byte's code");

// Every member is eight bytes wide, in the order of `_Job` in normalize_gpu.py.
struct Job {
    const u8* byte_codes;
    const int* pages;  // Their end.
    const uint4* pool;
    const int* trie;
    const int* token_at;
    const u8* tokens;
    i64 longest_token;
    const u8* text;
    i64 begin, end;  // The first and last of `offsets`.
    i64 origin;      // Where tile 0 starts: at or before `begin`, on a 16-byte boundary in memory.
    const void* offsets;
    i64 offset_bytes, rows, tiles;
    i64* first_rows;  // For each tile, the first row that starts in it or later.
    i64* carries;     // For each tile, the Rest of a token that reaches into it.
    i64* sizes;       // 0 and then each tile's output size. `write_tiles` gets their prefix sums.
    u8* output;
    void* new_offsets;
    i64 new_offset_bytes;
};

// What is left of a token: its place in `tokens` << 8 | the number of bytes. 0 is no token.
typedef int Rest;
HELPER int length_of(Rest rest) { return rest & 0xFF; }
HELPER Rest after(Rest rest, int bytes) { return bytes < length_of(rest) ? rest + 0xFF * bytes : 0; }

// `sum` plus the products of b's bytes with a's bytes, or with its halves. NVRTC 12.2 can't link CUDA's own functions.
#ifdef __CUDACC__
HELPER u32 dp4a(u32 a, u32 b, u32 sum) {
    asm volatile("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}
HELPER u32 dp2a(u32 a, u32 b, u32 sum) {
    asm volatile("dp2a.lo.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}
#endif

// One instruction, and on the less busy pipe. Within an `if` it would make that compile to a branch.
HELPER u32 plus_byte(u32 sum, u32 word, int index) { return dp4a(word, 1u << 8 * index, sum); }

HELPER i64 tile_start(const Job& job, i64 tile) { return job.origin + tile * TILE; }
HELPER i64 piece_start(const Job& job) { return tile_start(job, blockIdx.x) + 16 * threadIdx.x; }

HELPER i64 offset_of(const Job& job, i64 row) {
    return job.offset_bytes == 8 ? __ldg((const i64*)job.offsets + row) : __ldg((const int*)job.offsets + row);
}

// The first row in [low, high) that starts at `position` or later, or else `high`.
HELPER i64 first_row_from(const Job& job, i64 position, i64 low, i64 high) {
    while (low < high) {
        const i64 middle = (low + high) / 2;
        if (offset_of(job, middle) < position) low = middle + 1;
        else high = middle;
    }
    return low;
}

// The longest token that starts at `position` and ends within its row. The next row is one of [low, high].
HELPER Rest token_from(const Job& job, i64 position, i64 low, i64 high) {
    Rest found = 0;
    const u8* text = job.text + position;
    int room = min(job.end - position, job.longest_token);
    for (int length = 1, state = 0; length <= room; ++length) {
        state = __ldg(job.trie + (256 * state + __ldg(text++)));
        if (!state) break;
        const int place = __ldg(job.token_at + state);
        if (place < 0) continue;
        if (!found) room = min(offset_of(job, first_row_from(job, position + 1, low, high)) - position, (i64)room);
        if (length <= room) found = place << 8 | length;
    }
    return found;
}

// A position at or shortly before `boundary` that no match reaches across, or -1 amid overlapping matches.
HELPER i64 clear_position(const Job& job, i64 boundary) {
    i64 clear = -1, reach = 0;
    for (i64 position = max(boundary - 2 * job.longest_token, job.begin);; ++position) {
        if (reach <= position && position >= boundary - job.longest_token) clear = position;
        if (position >= boundary) return clear;
        reach = max(reach, position + length_of(token_from(job, position, 0, job.rows)));
    }
}

// A thread for each tile, and one more.
extern "C" __global__ void __launch_bounds__(THREADS) locate_tiles(const Job job) {
    i64 tile = (i64)blockIdx.x * THREADS + threadIdx.x;
    if (tile > job.tiles) return;
    job.first_rows[tile] = first_row_from(job, tile_start(job, tile), 0, job.rows + 1);
    if (tile == 0) job.sizes[0] = 0;
    if (!HAS_TOKENS || tile == job.tiles) return;
    // Which of a run of overlapping matches count ("##" in "#####") shows only from the run's start. So the thread
    // of the last tile with a clear position goes on through the tiles that have none.
    i64 position = clear_position(job, tile_start(job, tile));
    if (position < 0) return;
    Rest token = 0;
    do {
        const i64 boundary = tile_start(job, tile);
        for (; position < boundary; position += max(length_of(token), 1))
            token = token_from(job, position, 0, job.rows);
        job.carries[tile] = token ? after(token, length_of(token) - (int)(position - boundary)) : 0;
    } while (++tile < job.tiles && clear_position(job, tile_start(job, tile)) < 0);
}

// A thread's 16 bytes, and the next four, in which its last character may end. The arrays are only indexed by unrolled
// loops, which keeps them in registers.
struct Piece {
    u32 words[5];  // `measure` changes them into their output.
    u32 codes[5];
    u32 candidates;  // A bit for each byte where a token may start.
    Rest carry;
    Rest last_match;  // What starts at the last candidate, which is mostly the only one, or -1 until that is known.
};

// Bytes outside the text read as NUL, which gives no output.
HELPER void load(const Job& job, Piece& piece) {
    const i64 position = piece_start(job);
    if (position >= job.begin && position + 20 <= job.end) {
        const uint4 vector = __ldg((const uint4*)(job.text + position));
        piece.words[0] = vector.x, piece.words[1] = vector.y, piece.words[2] = vector.z, piece.words[3] = vector.w;
        piece.words[4] = __ldg((const u32*)(job.text + position + 16));
        return;
    }
#pragma unroll
    for (int word = 0; word < 5; ++word) {
        piece.words[word] = 0;
#pragma unroll 1
        for (int index = 0; index < 4; ++index) {
            const i64 at = position + 4 * word + index;
            if (at >= job.begin && at < job.end) piece.words[word] |= (u32)__ldg(job.text + at) << 8 * index;
        }
    }
}

// Call `visit(index, count, rest, is_first)` for each run of the piece's bytes that one token covers. Returns what is
// left for the next piece.
template <typename Visit>
HELPER Rest walk_tokens(const Job& job, Piece& piece, Visit visit) {
    Rest rest = piece.carry;
#pragma unroll 1
    for (int index = 0; index < 16 && (rest || piece.candidates >> index);) {
        const bool is_first = !rest;
        if (is_first) {
            index += __ffs(piece.candidates >> index) - 1;
            const bool is_last = piece.candidates >> index == 1;
            const i64 position = piece_start(job) + index, *rows = job.first_rows + blockIdx.x;
            if (is_last && piece.last_match >= 0) rest = piece.last_match;
            else if (position >= job.begin) rest = token_from(job, position, rows[0], min(rows[1], job.rows));
            if (is_last) piece.last_match = rest;
        }
        const int count = min(max(length_of(rest), 1), 16 - index);
        if (rest) visit(index, count, rest, is_first);
        rest = after(rest, count), index += count;
    }
    return rest;
}

// The low four bits, each in a byte of its own.
HELPER u32 spread(u32 bits) { return (bits & 0xF) * 0x00204081 & EACH_BYTE; }

// Threads pass unfinished tokens on to the right until nothing changes: once or twice, unless matches overlap.
HELPER void measure_tokens(const Job& job, Piece& piece) {
    __shared__ Rest passed[THREADS];
    const u32 any = (piece.codes[0] | piece.codes[1] | piece.codes[2] | piece.codes[3]) & STARTS_TOKEN * EACH_BYTE;
    if (!__syncthreads_or(any || piece.carry)) return;
#pragma unroll
    for (int word = 0; word < 4; ++word)
        piece.candidates |= (piece.codes[word] & STARTS_TOKEN * EACH_BYTE) * 0x00204081 >> 28 << 4 * word;
    u32 covered = 0, firsts = 0, lasts = 0;
    bool is_stale = true;
    do {
        if (is_stale) {
            covered = firsts = lasts = 0;
            passed[threadIdx.x] = walk_tokens(job, piece, [&](int index, int count, Rest rest, bool is_first) {
                covered |= ((1 << count) - 1) << index, firsts |= is_first << index;
                lasts |= (count == length_of(rest)) << (index + count - 1);
            });
        }
        __syncthreads();
        const Rest carry = threadIdx.x ? passed[threadIdx.x - 1] : piece.carry;
        is_stale = carry != piece.carry;
        piece.carry = carry;
    } while (__syncthreads_or(is_stale));
    if (!firsts) piece.candidates = 0;
    if (!covered) return;
#pragma unroll
    for (int word = 0; word < 4; ++word) {
        const u32 ones = spread(covered >> 4 * word), others = ~(ones * 0xFF);
        const u32 padding = spread(firsts >> 4 * word) + spread(lasts >> 4 * word);
        piece.codes[word] = (piece.codes[word] & others) + ones + padding;
        piece.words[word] &= others;
    }
}

// Code and change the characters beyond ASCII that start in a word, at its `leads`. Each half of it has at most one.
// The two go down the trie side by side and without branches of their own, so that their loads overlap.
HELPER void look_up(const Job& job, Piece& piece, int word, u32 leads) {
    if (!leads) return;
    const u32 shifts[2] = {leads >> 12 & 8, (leads >> 28) + 16};
    u32 bytes[2];
    int places[2], nodes[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
        bytes[half] = __funnelshift_r(piece.words[word], piece.words[word + 1], shifts[half]);
        const int place = dp2a(PAGE | 1u << 16, bytes[half], 0u - 256 * PAGE);
        places[half] = leads & 0x8080u << 16 * half ? place : -PAGE;  // No character starts with 0xFF.
        nodes[half] = __ldg(job.pages + places[half]);
    }
#pragma unroll
    for (int index = 2; index < 4 && (nodes[0] | nodes[1]) < 0; ++index) {
#pragma unroll
        for (int half = 0; half < 2; ++half) {
            const int place = plus_byte(nodes[half], bytes[half], index);
            if (nodes[half] < 0) places[half] = place;  // Apart from the load, or the two compile to a branch.
            if (nodes[half] < 0) nodes[half] = __ldg(job.pages + places[half]);
        }
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
        const u32 codes = nodes[half], change = __ldg(job.pages + places[half] + PAGE / 2);
        piece.codes[word] |= codes << shifts[half];
        piece.codes[word + 1] |= __funnelshift_l(codes, 0, shifts[half]);
        piece.words[word] ^= change << shifts[half];
        piece.words[word + 1] ^= __funnelshift_l(change, 0, shifts[half]);
    }
}

// Fill in the piece, and return its output's size.
HELPER u32 measure(const Job& job, Piece& piece) {
    // ASCII takes up the 32 banks exactly, so its look-ups neither branch nor conflict.
    __shared__ u8 byte_codes[256];
    const u8 code = __ldg(job.byte_codes + threadIdx.x);
    piece.carry = HAS_TOKENS && !threadIdx.x ? (Rest)__ldg(job.carries + blockIdx.x) : 0;
    load(job, piece);
    byte_codes[threadIdx.x] = code;
    __syncthreads();
    piece.candidates = piece.codes[4] = 0, piece.last_match = -1;
#pragma unroll
    for (int word = 0; word < 4; ++word) {
        u32 codes = 0;
#pragma unroll
        for (int index = 0; index < 4; ++index)
            codes += (u32)byte_codes[plus_byte(0, piece.words[word], index)] << 8 * index;
        piece.codes[word] = codes;
    }
    if (HAS_TOKENS) measure_tokens(job, piece);
#pragma unroll
    for (int word = 0; word < 4; ++word) piece.words[word] ^= piece.codes[word] & CASE * EACH_BYTE;
    if ((piece.words[0] | piece.words[1] | piece.words[2] | piece.words[3]) & HIGH_BITS) {
        u32 leads[4];
#pragma unroll
        for (int word = 0; word < 4; ++word) leads[word] = piece.words[word] & piece.words[word] << 1 & HIGH_BITS;
#pragma unroll
        for (int word = 0; word < 4; ++word) look_up(job, piece, word, leads[word]);
    }
    u32 size = 0;
#pragma unroll
    for (int word = 0; word < 5; ++word) size = dp4a(piece.codes[word] & SIZE * EACH_BYTE, EACH_BYTE, size);
    return size;
}

// The sum over the block's earlier threads. It is also a barrier.
HELPER u32 sum_before(u32 value) {
    __shared__ u32 warp_sums[THREADS / 32];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    u32 sum = value;
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        const u32 earlier = __shfl_up_sync(0xFFFFFFFF, sum, distance);
        if (lane >= distance) sum += earlier;
    }
    if (lane == 31) warp_sums[warp] = sum;
    __syncthreads();
#pragma unroll
    for (int other = 0; other < THREADS / 32 - 1; ++other) sum += other < warp ? warp_sums[other] : 0;
    return sum - value;
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) count_tiles(const Job job) {
    Piece piece;
    const u32 size = measure(job, piece), before = sum_before(size);
    if (threadIdx.x == THREADS - 1) job.sizes[blockIdx.x + 1] = before + size;
}

// Write what a word's bytes give from `to + written` on, and return where each byte's output starts.
HELPER u32 write_word(const Piece& piece, int word, u8* staged, u32 to, u32& written) {
    const u32 codes = piece.codes[word], sizes = codes & SIZE * EACH_BYTE, ends = (sizes + written) * EACH_BYTE;
    const u32 places = ends - sizes + (codes & INDENTED * EACH_BYTE) / INDENTED;
#pragma unroll
    for (int index = 0; index < 4; ++index) {
        const u32 at = plus_byte(to, places, index);
        if (codes & WRITTEN << 8 * index) staged[at] = piece.words[word] >> 8 * index;
    }
    written = ends >> 24;
    return ends - sizes;
}

HELPER void write_pooled(const Job& job, const Piece& piece, int word, u8* staged, u32 to, u32 starts) {
    for (u32 pooled = piece.codes[word] & POOLED * EACH_BYTE; pooled; pooled &= pooled - 1) {
        const int shift = (__ffs(pooled) - 1) & 24;
        const uint4 row = __ldg(job.pool + (__funnelshift_r(piece.words[word], piece.words[word + 1], shift) & 0xFFFF));
        const u32 words[3] = {row.x, row.y, row.z};
        u8* const at = staged + plus_byte(to, starts, shift / 8);
#pragma unroll
        for (int index = 0; index < 12; ++index)
            if (index < row.w) at[index] = words[index / 4] >> 8 * (index % 4);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) write_tiles(const Job job) {
    // The output lies here as it will in memory, `skew` bytes past a 16-byte boundary. It starts as all spaces, so
    // that those need no writing.
    __shared__ uint4 vectors[MAX_GROWTH * TILE / 16 + 2];
    __shared__ u32 piece_starts[THREADS];
    __shared__ uint4 byte_starts[THREADS];  // For each byte, where its output starts within its piece's.
    u8* const staged = (u8*)vectors;
    // All that the block needs from memory is asked for at once, so that it waits once.
    const i64* const sizes = job.sizes + blockIdx.x;
    const i64 start = __ldg(sizes), first_row = __ldg(job.first_rows + blockIdx.x);
    const u32 skew = (i64)(job.output + start) & 15, stop = skew + (u32)(__ldg(sizes + 1) - start);
    const u32 rows = __ldg(job.first_rows + blockIdx.x + 1) - first_row;
    Piece piece;
    const u32 size = measure(job, piece);
#pragma unroll 1
    for (u32 at = 16 * threadIdx.x; at < stop; at += TILE) *(uint4*)(staged + at) = {SPACES, SPACES, SPACES, SPACES};
    const u32 to = skew + (piece_starts[threadIdx.x] = sum_before(size));

    u32 starts[4], written = 0;
#pragma unroll
    for (int word = 0; word < 4; ++word) starts[word] = write_word(piece, word, staged, to, written);
    if (piece.codes[4]) write_word(piece, 4, staged, to, written);
    if ((piece.codes[0] | piece.codes[1] | piece.codes[2] | piece.codes[3]) & POOLED * EACH_BYTE) {
#pragma unroll
        for (int word = 0; word < 4; ++word) write_pooled(job, piece, word, staged, to, starts[word]);
    }
    byte_starts[threadIdx.x] = {starts[0], starts[1], starts[2], starts[3]};
    if (HAS_TOKENS) walk_tokens(job, piece, [&](int index, int count, Rest rest, bool is_first) {
        u8* at = staged + to + ((const u8*)byte_starts)[16 * threadIdx.x + index] + is_first;
        const u8* spelled = job.tokens + (rest >> 8);
#pragma unroll 1
        while (count--) *at++ = __ldg(spelled++);
    });
    __syncthreads();

    u8* const aligned = job.output + start - skew;
#pragma unroll 1
    for (u32 at = 16 * threadIdx.x; at + 16 <= stop; at += TILE)
        if (at >= skew) *(uint4*)(aligned + at) = *(const uint4*)(staged + at);
    // The vectors at the two ends are shared with other tiles. A vector that is both is written once.
    if (threadIdx.x < 32) {
        const bool is_head = threadIdx.x < 16;
        const u32 at = threadIdx.x % 16 + (is_head ? 0 : stop & ~15);
        if (at >= skew && at < stop && (is_head ? skew : !skew || stop >= 16)) aligned[at] = staged[at];
    }

#pragma unroll 1
    for (u32 row = threadIdx.x; row < rows; row += THREADS) {
        const u32 at = offset_of(job, first_row + row) - tile_start(job, blockIdx.x);
        const i64 offset = start + piece_starts[at / 16] + ((const u8*)byte_starts)[at];
        if (job.new_offset_bytes == 8) ((i64*)job.new_offsets)[first_row + row] = offset;
        else ((int*)job.new_offsets)[first_row + row] = (int)offset;
    }
}
