// The character normalizer on the GPU. normalize_gpu.py launches it, and character_table.py describes its tables.
//
// The text is cut into tiles, whatever its rows are. A block takes a tile, and a thread 16 bytes of it. A character
// belongs to the thread that has its first byte. `count_tiles` finds each tile's output size. After a prefix sum of
// those, `write_tiles` builds each tile's output in shared memory, stores it, and gives its rows their new offsets.
//
// The launcher defines THREADS, CODE_POINTS, MAX_GROWTH, LENGTH, ITSELF, PADDED, POOL_SHIFT and HAS_TOKENS.
// Without the code for special tokens, the kernels take fewer registers and more blocks run at once.

typedef unsigned char u8;
typedef unsigned int u32;
typedef long long i64;

#define HELPER __device__ __forceinline__
constexpr int TILE = 16 * THREADS;
constexpr u32 EACH_BYTE = 0x01010101, HIGH_BITS = 0x80808080, SPACES = 0x20202020;
static_assert(THREADS == 256, "each thread loads one entry of the byte tables");

// Every member is eight bytes wide, in the order of `_Job` in normalize_gpu.py.
struct Job {
    const u8* byte_lengths;  // An ASCII byte's output length, and in the high bit whether a token starts with a byte.
    const u8* byte_outputs;  // An ASCII byte's output without its padding. A space for the other bytes.
    const u32* entries;
    const u32* pool;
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

HELPER u32 byte_of(u32 word, int index) { return __byte_perm(word, 0, 0x4440 + index); }
HELPER i64 tile_start(const Job& job, i64 tile) { return job.origin + tile * TILE; }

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
    i64 stop = job.end;
    for (int length = 1, state = 0; position + length <= stop; ++length) {
        state = __ldg(job.trie + 256 * state + __ldg(job.text + position + length - 1));
        if (!state) break;
        const int place = __ldg(job.token_at + state);
        if (place < 0) continue;
        if (!found) stop = offset_of(job, first_row_from(job, position + 1, low, high));
        if (position + length <= stop) found = place << 8 | length;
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

// A thread's 16 bytes. The arrays are only indexed by unrolled loops, which keeps them in registers.
struct Piece {
    i64 position;
    u32 words[5];    // With the next four bytes, in which the last character may end.
    u32 leads[4];    // For each byte that starts a character beyond ASCII and outside tokens: 0x80, ITSELF, PADDED.
    u32 lengths[4];  // For each byte, how many bytes it gives.
    u32 candidates;  // A bit for each byte that some token starts with.
    Rest carry;
};

// Bytes outside the text read as NUL, which gives no output.
HELPER void load(const Job& job, Piece& piece) {
    const i64 position = piece.position = tile_start(job, blockIdx.x) + 16 * threadIdx.x;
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

// The table's entry for the character of two to four bytes at the low end of `bytes`. Broken UTF-8 gives no output.
HELPER u32 entry_of(const Job& job, u32 bytes) {
    const int width = min(__clz(~(bytes << 24)), 4), unused = 4 - width;
    const u32 bits = (bytes & 0xFF) << 18 | (bytes & 0x3F00) << 4 | (bytes >> 10 & 0xFC0) | (bytes >> 24 & 0x3F);
    const u32 code_point = bits >> 6 * unused & ((2u << 5 * width) - 1);
    const bool is_whole = ((bytes & 0xC0C0C000) ^ 0x80808000) << 8 * unused == 0;
    return is_whole && code_point < CODE_POINTS ? __ldg(job.entries + code_point) : 0;
}

// Call `visit(index, byte, is_first, is_last)` for each byte of the piece that a token covers. Returns what is left.
template <typename Visit>
HELPER Rest walk_tokens(const Job& job, const Piece& piece, Visit visit) {
    Rest rest = piece.carry;
#pragma unroll 1
    for (int index = 0; index < 16 && (rest || piece.candidates >> index); ++index) {
        const bool is_first = !rest;
        if (is_first && piece.candidates >> index & 1 && piece.position + index >= job.begin) {
            const i64* rows = job.first_rows + blockIdx.x;
            rest = token_from(job, piece.position + index, rows[0], min(rows[1], job.rows));
        }
        if (rest) visit(index, __ldg(job.tokens + (rest >> 8)), is_first, length_of(rest) == 1);
        rest = after(rest, 1);
    }
    return rest;
}

// The low four bits, each in a byte of its own.
HELPER u32 spread(u32 bits) { return (bits & 0xF) * 0x00204081 & EACH_BYTE; }

// Threads pass unfinished tokens on to the right until nothing changes: once or twice, unless matches overlap.
HELPER void measure_tokens(const Job& job, Piece& piece) {
    __shared__ Rest passed[THREADS];
    u32 covered = 0, firsts = 0, lasts = 0;
    piece.carry = threadIdx.x ? 0 : (Rest)job.carries[blockIdx.x];
    bool is_stale = true;
    do {
        if (is_stale) {
            covered = firsts = lasts = 0;
            passed[threadIdx.x] = walk_tokens(job, piece, [&](int index, u8, bool is_first, bool is_last) {
                covered |= 1 << index, firsts |= is_first << index, lasts |= is_last << index;
            });
        }
        __syncthreads();
        const Rest carry = threadIdx.x ? passed[threadIdx.x - 1] : piece.carry;
        is_stale = carry != piece.carry;
        piece.carry = carry;
    } while (__syncthreads_or(is_stale));
    if (!covered) return;
#pragma unroll
    for (int word = 0; word < 4; ++word) {
        const u32 ones = spread(covered >> 4 * word), others = ~(ones * 0xFF);
        const u32 padding = spread(firsts >> 4 * word) + spread(lasts >> 4 * word);
        piece.lengths[word] = (piece.lengths[word] & others) + ones + padding;
        piece.leads[word] &= others;
    }
}

// Fill in the piece, and return its output's size.
HELPER u32 measure(const Job& job, Piece& piece) {
    // ASCII takes up the 32 banks exactly, so these look-ups neither branch nor conflict.
    __shared__ u8 byte_lengths[256];
    load(job, piece);
    byte_lengths[threadIdx.x] = __ldg(job.byte_lengths + threadIdx.x);
    __syncthreads();
    piece.candidates = piece.carry = 0;
#pragma unroll
    for (int word = 0; word < 4; ++word) {
        u32 lengths = 0;
#pragma unroll
        for (int index = 0; index < 4; ++index)
            lengths += (u32)byte_lengths[byte_of(piece.words[word], index)] << 8 * index;
        piece.candidates |= (lengths & HIGH_BITS) * 0x00204081 >> 28 << 4 * word;
        piece.lengths[word] = lengths & ~HIGH_BITS;
        piece.leads[word] = piece.words[word] & piece.words[word] << 1 & HIGH_BITS;
    }
    if (HAS_TOKENS) measure_tokens(job, piece);
#pragma unroll
    for (int word = 0; word < 4; ++word) {
        for (u32 leads = piece.leads[word]; leads; leads &= leads - 1) {
            const int shift = __ffs(leads) - 8;
            const u32 bytes = __funnelshift_r(piece.words[word], piece.words[word + 1], shift);
            const u32 entry = entry_of(job, bytes);
            piece.lengths[word] |= (entry & LENGTH) << shift;
            piece.leads[word] |= (entry & (ITSELF | PADDED)) << shift;
        }
    }
    return (piece.lengths[0] + piece.lengths[1] + piece.lengths[2] + piece.lengths[3]) * EACH_BYTE >> 24;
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

extern "C" __global__ void __launch_bounds__(THREADS) count_tiles(const Job job) {
    Piece piece;
    const u32 size = measure(job, piece), before = sum_before(size);
    if (threadIdx.x == THREADS - 1) job.sizes[blockIdx.x + 1] = before + size;
}

// `entry` need only have the low byte of the character's entry, which is all there is to most ideographs'.
HELPER void write_character(const Job& job, u32 bytes, u32 entry, u8* to) {
    if (!(entry & ITSELF)) entry = entry_of(job, bytes);
    const u32* pooled = job.pool + (entry >> POOL_SHIFT) / 4;
    int left = entry & LENGTH;
    if (entry & PADDED) to += 1, left -= 2;
#pragma unroll 1
    for (; left > 0; left -= 4, to += 4) {
        const u32 word = entry & ITSELF ? bytes : __ldg(pooled++);
#pragma unroll
        for (int index = 0; index < 4; ++index)
            if (index < left) to[index] = word >> 8 * index;
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) write_tiles(const Job job) {
    // The output lies here as it will in memory, `skew` bytes past a 16-byte boundary. It starts as all spaces, so
    // that padding needs no writing.
    __shared__ uint4 staged[MAX_GROWTH * TILE / 16 + 2];
    __shared__ u8 byte_outputs[256];
    __shared__ u32 piece_starts[THREADS];
    __shared__ uint4 byte_starts[THREADS];  // For each byte, where its output starts within its piece's.
    const i64 start = job.sizes[blockIdx.x];
    const int skew = (i64)(job.output + start) & 15, stop = skew + (int)(job.sizes[blockIdx.x + 1] - start);
    byte_outputs[threadIdx.x] = __ldg(job.byte_outputs + threadIdx.x);
    Piece piece;
    const u32 size = measure(job, piece);
    for (int vector = threadIdx.x; 16 * vector < stop; vector += THREADS)
        staged[vector] = {SPACES, SPACES, SPACES, SPACES};
    const u32 before = piece_starts[threadIdx.x] = sum_before(size);

    u8* const to = (u8*)staged + skew + before;
    u32 starts[4], written = 0;
#pragma unroll
    for (int word = 0; word < 4; ++word) {
        const u32 lengths = piece.lengths[word], ends = (lengths + written) * EACH_BYTE;
        starts[word] = ends - lengths;
        written = ends >> 24;
        // Whatever this writes for a byte that isn't plain ASCII is written over below.
        const u32 middles = starts[word] + (lengths >> 1 & 0x07070707);
#pragma unroll
        for (int index = 0; index < 4; ++index) {
            const u8 byte = byte_outputs[byte_of(piece.words[word], index)];
            if (lengths & 0xFFu << 8 * index) to[byte_of(middles, index)] = byte;
        }
        for (u32 leads = piece.leads[word] & HIGH_BITS; leads; leads &= leads - 1) {
            const int shift = __ffs(leads) - 8;
            const u32 bytes = __funnelshift_r(piece.words[word], piece.words[word + 1], shift);
            const u32 entry = (piece.leads[word] | lengths) >> shift & 0xFF;
            write_character(job, bytes, entry, to + (starts[word] >> shift & 0xFF));
        }
    }
    byte_starts[threadIdx.x] = {starts[0], starts[1], starts[2], starts[3]};
    if (HAS_TOKENS) walk_tokens(job, piece, [&](int index, u8 byte, bool is_first, bool is_last) {
        u8* const at = to + ((const u8*)byte_starts)[16 * threadIdx.x + index] + is_first;
        at[0] = byte;
        if (is_last) at[1] = ' ';
    });
    __syncthreads();

    u8* const aligned = job.output + start - skew;
    for (int vector = threadIdx.x; 16 * vector + 16 <= stop; vector += THREADS)
        if (16 * vector >= skew) ((uint4*)aligned)[vector] = staged[vector];
    // The vectors at the two ends are shared with other tiles.
    const int head = skew + threadIdx.x, tail = (stop & ~15) + threadIdx.x;
    if (skew && head < min(stop, 16)) aligned[head] = ((const u8*)staged)[head];
    if (tail < stop && (!skew || stop >= 16)) aligned[tail] = ((const u8*)staged)[tail];

    const i64 next_tile_row = job.first_rows[blockIdx.x + 1];
    for (i64 row = job.first_rows[blockIdx.x] + threadIdx.x; row < next_tile_row; row += THREADS) {
        const int at = (int)(offset_of(job, row) - tile_start(job, blockIdx.x));
        const i64 offset = start + piece_starts[at / 16] + ((const u8*)byte_starts)[at];
        if (job.new_offset_bytes == 8) ((i64*)job.new_offsets)[row] = offset;
        else ((int*)job.new_offsets)[row] = (int)offset;
    }
}
