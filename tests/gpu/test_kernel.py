"""The CUDA kernel and its host code against the CPU kernel: emulated everywhere, and on a GPU where there is one."""

import gc

import numpy as np
import pandas as pd
import pytest

from curator_core import CharacterNormalizer
from curator_core.data.texts import Texts
from curator_core.kernels import normalize_gpu, normalize_lanes
from curator_core.kernels.normalize_gpu import TILE
from tests.normalizer import reference
from tests.normalizer.reference import as_list


def on_cpu(rows, do_lower=True, tokens=None):
    return CharacterNormalizer(do_lower, tokens, "cpu").normalize_texts(Texts.of(rows)).to_list()


def on_device(cupy, rows, do_lower=True, tokens=None, skipped=0, offset_type=np.int64):
    """The rows as a slice of a column, after `skipped` other bytes and before some more."""
    texts = Texts.of(["#" * skipped, *rows, "##"])
    # Within a pool's memory, compute-sanitizer would not see an access that misses its array.
    with cupy.cuda.using_allocator(None):
        text, offsets = cupy.asarray(texts.data), cupy.asarray(texts.starts.astype(offset_type))
        kernel = CharacterNormalizer(do_lower, tokens).gpu_kernel()
        output, offsets = kernel.normalize(text, offsets[1:])
    output, offsets = output.get(), offsets.get()
    assert (offsets[0], offsets[-1]) == (0, len(output))
    return Texts.packed(output, offsets).to_list()


@pytest.mark.parametrize("do_lower", [True, False])
def test_every_code_point(cupy, do_lower):
    texts = Texts.of(reference.EVERY_CHARACTER)
    cpu, gpu = (CharacterNormalizer(do_lower, device=device).normalize_texts(texts) for device in ("cpu", "gpu"))
    assert not cpu.differs_from(gpu).any()


@pytest.mark.parametrize("tokens", reference.TOKEN_SETS)
@pytest.mark.parametrize("do_lower", [True, False])
def test_random_columns(cupy, do_lower, tokens):
    for seed, offset_type in enumerate([np.int32, np.int64] * 2):
        rows = reference.random_rows(seed, tokens)
        assert on_device(cupy, rows, do_lower, tokens, 5 * seed, offset_type) == on_cpu(rows, do_lower, tokens)


@pytest.mark.parametrize("piece", ["😀", "각", "中", "[SEP]", "<" + "x" * 62 + ">"])
def test_every_way_to_lie_across_two_tiles(cupy, piece):
    size, tokens = len(piece.encode()), reference.TOKEN_SETS[1]
    text = "".join("A" * (TILE - size - 1) + piece for _ in range(size + 2))
    assert on_device(cupy, ["a" * (size + 1) + text], True, tokens) == on_cpu(["a" * (size + 1) + text], True, tokens)


def test_a_token_never_joins_two_rows(cupy):
    rows = ["x" * (TILE - 3) + "[SE", "", "P]", "[SE", "P][SEP]", "["]
    assert on_device(cupy, rows, True, ["[SEP]"]) == on_cpu(rows, True, ["[SEP]"])
    assert on_device(cupy, ["#"], True, ["##"], skipped=3) == [" # "]


@pytest.mark.parametrize("token", ["##", "###", "#" * 64])
def test_overlapping_matches_are_counted_from_the_start_of_their_run(cupy, token):
    rows = ["a" + "#" * (2 * TILE + 5) + "b", "#" * (TILE + 1)]
    assert on_device(cupy, rows, True, [token], skipped=1) == on_cpu(rows, True, [token])


@pytest.mark.parametrize(
    "rows",
    [
        [],
        [""] * 700,
        ["a" * TILE, "", ""],
        ["\x00" * (3 * TILE), "a", "\x00" * TILE, "b"],
        ["." * (2 * TILE)],
        ["a" * (TILE - 1) + "\U0001d160" * (TILE // 2)],
        ["." * (TILE - 1) + "\U0001d160"],
    ],
    ids=["none", "empty", "one tile", "all removed", "all padded", "longest output", "fullest tile"],
)
def test_extremes(cupy, rows):
    assert on_device(cupy, rows) == on_cpu(rows)


def test_short_outputs_at_every_alignment(cupy):
    rows = [("a" * (tile % 19)).ljust(TILE, "\x00") for tile in range(40)]
    assert on_device(cupy, rows) == on_cpu(rows)


def test_large_outputs_get_wide_offsets(cupy, monkeypatch):
    monkeypatch.setattr(normalize_gpu, "_WIDE_FROM", 4)
    kernel = CharacterNormalizer(True).gpu_kernel()
    text, offsets = cupy.asarray(np.frombuffer(b"a.b", np.uint8)), cupy.asarray(np.arange(4, dtype=np.int32))
    narrow, wide = kernel.normalize(text, offsets[:2])[1].get(), kernel.normalize(text, offsets)[1].get()
    assert (narrow.dtype, wide.dtype, wide.tolist()) == (np.int32, np.int64, [0, 1, 4, 5])


def test_broken_utf8_is_dropped(cupy):
    too_long = b"\xc1\x81\xe0\x83\xa9\xf0\x84\xb8\xad"
    data = b"\xf0" * TILE + b"a\x80\xf7\xbf\xbf\xbf\xe4\xb8b\xed\xa0\x80" + too_long + b"\xc3\xc3\x89\xc3"
    kernel = CharacterNormalizer(True).gpu_kernel()
    output, _ = kernel.normalize(cupy.asarray(np.frombuffer(data, np.uint8)), cupy.asarray(np.array([0, len(data)])))
    assert output.get().tobytes() == b"abe"


@pytest.mark.parametrize("do_lower", [True, False])
def test_each_kind_of_output_at_each_place_in_a_thread(cupy, do_lower):
    """Removed, a space, unchanged, padded, changed, shorter and longer, in characters of two to four bytes."""
    characters = "\u00ad\u00a0ж«ЖéȺ\u200b\u2028€中ガ≠\u212a각\U000e0001😀\U00020000\U00010400\uf900\U0001d160"
    pairs = [first + second for first in characters for second in characters]
    rows = [("A" * place + pair).encode().ljust(32).decode() for pair in pairs for place in range(16)]
    assert on_device(cupy, rows, do_lower) == on_cpu(rows, do_lower)


def test_text_that_is_not_aligned(cupy):
    rows = reference.random_rows(0, [], 5)
    texts, kernel = Texts.of(rows), CharacterNormalizer(True).gpu_kernel()
    offsets = cupy.asarray(np.append(texts.starts, texts.ends[-1]))
    for skew in range(1, 16):
        text = cupy.asarray(np.append(np.full(skew, ord("."), np.uint8), texts.data))[skew:]
        assert Texts.packed(*(array.get() for array in kernel.normalize(text, offsets))).to_list() == on_cpu(rows)


def test_the_work_stays_on_the_callers_stream(cupy):
    before, stream = cupy.cuda.get_current_stream(), cupy.cuda.Stream(non_blocking=True)
    stream.use()
    try:
        assert on_device(cupy, ["A", "B", "C"]) == ["a", "b", "c"]
        assert cupy.cuda.get_current_stream() is stream
    finally:
        before.use()


@pytest.mark.parametrize("rows", [[], [None], [""], reference.random_rows(0, ["[SEP]"], 200)], ids=len)
def test_host_data_goes_through_in_pieces(cupy, monkeypatch, rows):
    monkeypatch.setattr(normalize_lanes, "SMALLEST_PIECE", 1000)
    monkeypatch.setattr(normalize_lanes, "LARGEST_PIECE", 2000)
    series = pd.Series(rows, range(len(rows), 0, -1), "str", "body")
    cpu, gpu = (CharacterNormalizer(True, ["[SEP]"], device) for device in ("cpu", "gpu"))
    pd.testing.assert_series_equal(gpu.normalize(series), cpu.normalize(series))
    scattered = Texts.of(series).take(np.arange(len(rows))[::-2])
    assert gpu.normalize_texts(scattered).to_list() == cpu.normalize_texts(scattered).to_list()


def test_host_data_larger_than_free_memory(emulated):
    normalizer = CharacterNormalizer(True, device="gpu")
    normalizer.gpu_kernel()
    rows = [f"Row {number}. " * 100 for number in range(300)]
    gc.collect()
    emulated.memory.limit = emulated.memory.used + 30_000
    assert as_list(normalizer.normalize(pd.Series(rows))) == on_cpu(rows)
    with pytest.raises(MemoryError):
        normalizer.normalize(pd.Series(["short", "long" * 10_000, "short"]))


def test_scratch_memory_is_under_a_fiftieth_of_the_input(cupy):
    kernel, size = CharacterNormalizer(True, ["[SEP]"]).gpu_kernel(), 250 * TILE
    text, offsets = cupy.asarray(np.full(size, ord("a"), np.uint8)), cupy.asarray(np.array([0, size]))
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        output, _ = kernel.normalize(text, offsets)
    assert 0 < pool.total_bytes() - output.get().nbytes < size / 50


@pytest.mark.gpu
def test_a_column_over_two_gibibytes(hardware):
    """The output has over four."""
    row = "Héllo, 世界 [SEP] " + "a.,;:!?" * 15_000
    given, expected = (Texts.of([text]).data for text in (row, *on_cpu([row], True, ["[SEP]"])))
    numbers = np.arange(2**31 // len(given) + 10)
    text, offsets = hardware.asarray(np.tile(given, len(numbers) - 1)), hardware.asarray(numbers * len(given))
    output, offsets = CharacterNormalizer(True, ["[SEP]"]).gpu_kernel().normalize(text, offsets)
    assert len(output) == numbers[-1] * len(expected) > 2**32
    assert np.array_equal(offsets.get(), numbers * len(expected))
    for start in range(0, len(output), 1000 * len(expected)):
        assert (output[start : start + 1000 * len(expected)].get().reshape(-1, len(expected)) == expected).all()


def test_positions_beyond_32_bits(emulated):
    rows, far = reference.random_rows(0, ["[SEP]"]), 2**33 + 5
    texts = Texts.of(rows)
    text = emulated.asarray(texts.data)
    text.data.ptr -= far
    offsets = emulated.asarray(np.append(texts.starts, texts.ends[-1]) + far)
    output, offsets = CharacterNormalizer(True, ["[SEP]"]).gpu_kernel().normalize(text, offsets)
    assert Texts.packed(output.get(), offsets.get()).to_list() == on_cpu(rows, True, ["[SEP]"])
