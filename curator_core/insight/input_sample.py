"""A seeded sample of an input, from a bounded amount of reading."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from curator_core.data.batch import Batch
from curator_core.errors import InputError
from curator_core.io import formats
from curator_core.io.compression import codec_of
from curator_core.io.listing import InputFile
from curator_core.io.reading import MAX_RECORD_BYTES, Request, Span
from curator_core.kernels.jit import Ints
from curator_core.recipe.model import Recipe

_READ_BYTES = 16 << 10
"""How much is read to choose from, for each document asked for."""
_FEWEST_READ_BYTES = 4 << 20
_PLACES, _MOST_PLACES = 32, 200


@dataclass
class InputSample:
    batches: list[Batch] = field(default_factory=list)
    """Only the chosen documents are alive in them."""
    is_whole_input: bool = True
    unreadable: list[str] = field(default_factory=list)
    """The cause for each record that was met and would be quarantined."""
    faults: list[str] = field(default_factory=list)


def sample_input(files: Sequence[InputFile], recipe: Recipe, size: int, text_bytes: int, seed: int) -> InputSample:
    """Read at evenly spaced places, so that each file counts by its size, then choose at random from what was read."""
    random, sample = np.random.default_rng(seed), InputSample()
    weights = np.array([file.size * formats.expansion(file.name) for file in files], float)
    budget, total = max(size * _READ_BYTES, _FEWEST_READ_BYTES), weights.sum()
    places: dict[int, list[float]] = {index: [] for index in np.flatnonzero(weights).tolist()}
    window = budget
    if total > budget or len(places) > _MOST_PLACES:
        count = int(np.clip(budget * len(places) / total, _PLACES, _MOST_PLACES))
        points, ends = (np.arange(count) + random.random()) * total / count, np.cumsum(weights)
        places, window, sample.is_whole_input = defaultdict(list), int(min(budget, total) / count), False
        for point, index in zip(points, np.searchsorted(ends, points, "right").tolist(), strict=True):
            places[index].append(1 - (ends[index] - point) / weights[index])
    read: list[tuple[Batch, float]] = []
    for index, shares in places.items():
        file = files[index]
        request = Request(
            file.location, file.name, Span(0, file.size), True, recipe.text_field, recipe.id_field, recipe.needs_text
        )
        try:
            batches = [batch for part in _parts(request, shares, window) for batch in _read(*part, sample)]
        except (InputError, OSError) as error:
            sample.faults.append(str(error))
            continue
        # Each place stands for as much of the input as any other, however little there was to read at it.
        odds = len(shares) / max(sum(batch.records.nbytes for batch in batches), 1) if shares else 1
        read += [(batch, odds) for batch in batches]
    _choose(read, size, text_bytes, random, sample)
    return sample


def _parts(whole: Request, shares: list[float], window: int) -> Iterator[tuple[Request, int]]:
    """What to read of one file, and how many bytes of each. A stream can be read only from its start."""
    size, reader = whole.span.stop, formats.reader_name(whole.location.name)
    if not shares or size <= 2 * window * len(shares) // formats.expansion(whole.name):
        yield whole, 4 * window * max(len(shares), 1)
    elif reader == "jsonl" and not codec_of(whole.location.name):
        with whole.location.open() as file:

            def next_line(offset: int) -> int:
                file.seek(offset)
                return min(size, offset + len(file.readline(MAX_RECORD_BYTES)))

            spans = [Span(next_line(int(s * size)), next_line(min(size, int(s * size) + window))) for s in shares]
        for span in spans:
            # Counting the lines before it would take as long as the input is large.
            yield replace(whole, name=f"{whole.name} after byte {span.start}", span=span, is_whole_file=False), window
    else:
        spans = formats.split_file(whole.location, size, window) if reader == "parquet" else [whole.span]
        for index, count in zip(*np.unique([int(s * len(spans)) for s in shares], return_counts=True), strict=True):
            yield replace(whole, span=spans[min(index, len(spans) - 1)], is_whole_file=len(spans) == 1), window * count


def _read(request: Request, allowance: int, sample: InputSample) -> list[Batch]:
    batches, batch_bytes = [], int(min(allowance, request.batch_bytes))
    for batch in formats.read(replace(request, batch_bytes=batch_bytes)):
        batches.append(batch)
        sample.unreadable += [record.cause for record in batch.unreadable]
        allowance -= batch.records.nbytes + sum(len(record.raw) or record.length for record in batch.unreadable)
        if allowance <= batch_bytes // 4:
            sample.is_whole_input = False
            break
    return batches


def _sizes(batch: Batch) -> Ints:
    """Records that come without a text count by their average size."""
    texts = batch.texts()
    return np.where(texts.is_null(), batch.records.nbytes // max(len(batch.records), 1), texts.len_bytes)


def _choose(
    read: list[tuple[Batch, float]], size: int, text_bytes: int, random: np.random.Generator, sample: InputSample
) -> None:
    batches = [batch for batch, _ in read]
    sizes = np.concatenate([np.zeros(0, np.int64), *map(_sizes, batches)])
    odds = np.repeat([odds for _, odds in read], np.array([len(batch) for batch in batches], np.int64))
    chosen = np.argsort(random.exponential(size=len(sizes)) / odds)[:size]
    chosen = np.sort(chosen[: np.searchsorted(np.cumsum(sizes[chosen]), text_bytes) + 1])
    sample.is_whole_input &= len(chosen) == len(sizes)
    start = 0
    for batch in batches:
        positions = chosen[(chosen >= start) & (chosen < start + len(batch))] - start
        start += len(batch)
        if len(positions):
            sample.batches.append(batch.subset(positions))
