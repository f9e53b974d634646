"""Every step, reader and writer through each interface, on small and large inputs of several kinds.

`steps` times each step without its files: called directly, in the lazy library, and as a run calls it.
`files` times a recipe from file to file: by the command, the flow and the library, each a program of its own.
"""

import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import dask
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet

from benchmarks.harness import CURATE, Command, Corpus, argument_parser, cpu_seconds, median_cost, print_table, scratch
from benchmarks.untuned import KINDS, corpus_of
from curator_core.datasets import DocumentDataset
from curator_core.io import formats
from curator_core.io.reading import Request, Span
from curator_core.io.storage import Location
from curator_core.modules.base import BatchStep
from curator_core.modules.corpus_step import CorpusStep
from curator_core.modules.document_filter import DocumentFilter
from curator_core.modules.document_modifier import DocumentModifier
from curator_core.recipe.model import Step
from curator_core.recipe.registry import built_in_steps
from curator_core.run.steps import apply_steps
from tests.required_settings import required_settings

INTERFACES = ("command", "flow", "library")


def time_steps(web: Corpus, kinds: list[str], names: list[str] | None, megabytes: float, repeats: int) -> None:
    with scratch() as folder, dask.config.set(scheduler="synchronous"):
        settings = required_settings(folder)
        steps = {name: built_in_steps()[name](**settings.get(name, {})) for name in names or built_in_steps()}
        for kind in kinds:
            small, large = corpus_of(kind, web, megabytes / 10, 1000), corpus_of(kind, web, megabytes)
            inputs = [_StepInput(corpus, folder / f"{index}.jsonl") for index, corpus in enumerate([small, large])]
            rows = []
            for name, step in steps.items():
                assert isinstance(step, BatchStep)
                inputs[0].speeds(step, 1)  # Loads its kernels and its model.
                on_small, on_large = (step_input.speeds(step, repeats) for step_input in inputs)
                rows.append([name, min(on_small.values()), *(on_large.get(way, "-") for way in _StepInput.WAYS)])
                rows[-1].append(max(on_large.values()) / min(on_large.values()))
            print(f"{kind}: MB per CPU-second on {small.megabytes:.1f} MB and on {large.megabytes:.0f} MB")
            columns = list(zip(*rows, strict=True))[1:]
            rows.append(["Median", *(statistics.median(v for v in column if v != "-") for column in columns)])
            print_table(["Step", "Small, slowest way", *_StepInput.WAYS, "Gap"], rows)


class _StepInput:
    WAYS = ("Direct", "Library", "In a run")

    def __init__(self, corpus: Corpus, path: Path) -> None:
        self.megabytes = corpus.write(path)
        self.frame = DocumentDataset.read_json(path, columns=["id", "text", "url", "lang"]).to_pandas()
        self.dataset = DocumentDataset.from_pandas(self.frame.reset_index(drop=True)).persist()
        self.batches = list(formats.read(Request(Location.of(path), path.name, Span(0, path.stat().st_size))))

    def speeds(self, step: BatchStep, repeats: int) -> dict[str, float]:
        """Each way ends with the surviving documents' text at hand."""
        ways: dict[str, Callable[[], object]] = {"Library": lambda: len(step(self.dataset))}
        if isinstance(step, DocumentFilter | DocumentModifier):
            ways["Direct"] = partial(self._directly, step)
        # In a run, a corpus-wide step works through files, which the dedup benchmark times.
        if not isinstance(step, CorpusStep):
            ways["In a run"] = partial(self._as_a_run_does, step)
        return {way: self.megabytes / cpu_seconds(call, repeats) for way, call in ways.items()}

    def _directly(self, step: DocumentFilter | DocumentModifier) -> object:
        frame, field = self.frame, step.needs()[0] or "text"
        if isinstance(step, DocumentFilter):
            frame = frame[step.keep_document(step.score_document(frame[field]))]
        return step.modify_document(frame[field]) if isinstance(step, DocumentModifier) else frame

    def _as_a_run_does(self, step: BatchStep) -> None:
        for batch in self.batches:
            trial = batch.subset(batch.rows)
            apply_steps([Step(step.name, step)], trial)
            trial.texts().concatenated()


def time_files(web: Corpus, kinds: list[str], jobs: list[str], megabytes: float, repeats: int) -> None:
    rows = []
    for job in jobs:
        recipe, source, target = job.split(":")
        for kind in kinds:
            with scratch() as folder:
                (folder / "none").write_text("steps: []")
                reference = str(folder / recipe) if recipe == "none" else recipe
                corpora = {"small": corpus_of(kind, web, 5, 1000), "large": corpus_of(kind, web, megabytes)}
                paths = {size: _write(corpus, folder / f"{size}.{source}") for size, corpus in corpora.items()}
                extra = corpora["large"].megabytes - corpora["small"].megabytes
                for interface in INTERFACES:
                    small, large = (
                        median_cost(partial(_command, interface, reference, path, target), repeats)
                        for path in paths.values()
                    )
                    speed = extra / (large.cpu_seconds - small.cpu_seconds)
                    rows.append([job, kind, interface, small.wall_seconds, speed, large.peak_megabytes])
    print_table(["Job", "Text", "Interface", "Small, wall s", "MB per CPU-second", "Peak MB"], rows)


def _write(corpus: Corpus, path: Path) -> Path:
    if path.suffix not in (".parquet", ".csv"):
        corpus.write(path)
        return path
    corpus.write(lines := path.with_suffix(".lines"))
    table = pyarrow.json.read_json(lines, pyarrow.json.ReadOptions(block_size=1 << 24))
    if path.suffix == ".csv":
        pyarrow.csv.write_csv(table.select(["id", "text", "url", "lang"]), path)
    else:
        pyarrow.parquet.write_table(table, path, row_group_size=max(1, round(len(table) * 20 / corpus.megabytes)))
    return path


def _command(interface: str, recipe: str, path: Path, output_format: str, output: Path) -> Command:
    if interface == "command":
        return [CURATE, "run", recipe, path, "-o", output, "--format", output_format]
    return [sys.executable, "-m", "benchmarks.from_python", interface, recipe, path, output, output_format]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", choices=["steps", "files"])
    parser.add_argument("--kind", choices=KINDS, action="append")
    parser.add_argument("--step", action="append")
    parser.add_argument("--job", action="append", help="RECIPE:INPUT_FORMAT:OUTPUT_FORMAT; the recipe may be none")
    parser.add_argument("--megabytes", type=float, default=400)
    arguments = parser.parse_args()
    web, kinds = Corpus.load(arguments.corpus), arguments.kind or list(KINDS)
    if arguments.only != "files":
        time_steps(web, kinds, arguments.step, arguments.megabytes, arguments.repeats)
    if arguments.only != "steps":
        copies = [f"none:{name}:{name}" for name in ("jsonl", "jsonl.gz", "jsonl.zst", "parquet")]
        conversions = ["none:jsonl:parquet", "none:parquet:jsonl", "none:csv:jsonl"]
        recipes = [f"{name}:jsonl:jsonl" for name in ("main", "english", "fineweb")]
        time_files(web, kinds, arguments.job or copies + conversions + recipes, arguments.megabytes, arguments.repeats)


if __name__ == "__main__":
    main()
