"""Language ID, PII redaction and Unicode repair against datatrove, and each cleaner and list filter on its own."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks import harness
from benchmarks.harness import Corpus
from curator_core import filters, modifiers
from curator_core.data.texts import Texts

_PEER = Path(__file__).parent / "peers/datatrove_cleaners.py"
_BATCH_BYTES = 4_000_000


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("part", choices=["agreement", "steps", "language", "pii", "unicode"])
    parser.add_argument("--model", type=Path, required=True, help="a fastText language model, such as lid.176.ftz")
    parser.add_argument("--copies", type=int, default=10, help="of the corpus, for our whole job")
    parser.add_argument("--peer-megabytes", type=float, default=14)
    options = parser.parse_args()
    corpus, model = Corpus.load(options.corpus), str(options.model.absolute())
    if options.part == "agreement":
        agreement(corpus, model)
    elif options.part == "steps":
        steps(corpus, model, options.repeats)
    else:
        whole_job(options.part, corpus, model, options.peers, options.repeats, options.copies, options.peer_megabytes)


def agreement(corpus: Corpus, model: str) -> None:
    import fasttext
    import ftfy

    texts = corpus.texts()
    labels, probabilities = fasttext.load_model(model).predict([text.replace("\n", " ") for text in texts])
    ours, scores = filters.LanguageFilter(model=model).identify(Texts.of(texts))
    same = sum(f"__label__{language}" == label[0] for language, label in zip(ours, labels, strict=True))
    gap = np.abs(scores - np.concatenate(probabilities)).max()
    print(f"fastText's label for {same} of {len(texts)} documents; probabilities differ by at most {gap:.5f}")
    step = modifiers.UnicodeReformatter()
    expected = Texts.of([ftfy.fix_text(text, step.config) for text in texts])
    same, changed = (
        (~step.rewrite(Texts.of(texts)).differs_from(expected)).sum(),
        expected.differs_from(Texts.of(texts)),
    )
    print(f"ftfy's output for {same} of {len(texts)} documents, of which it changes {changed.sum()}")


def steps(corpus: Corpus, model: str, repeats: int) -> None:
    whole = Texts.of(corpus.texts())
    cuts = np.array_split(np.arange(len(whole)), max(1, sum(corpus.sizes) // _BATCH_BYTES))
    batches = [pa.concat_arrays([whole.take(rows).to_arrow()]) for rows in cuts]
    words = [f"w{number:x} of{number % 7 * ' list'}" for number in range(1_000_000)]
    rewriters = [
        modifiers.PiiRedactor(),
        modifiers.UnicodeReformatter(),
        modifiers.NewlineNormalizer(),
        modifiers.UrlRemover(),
        modifiers.LineRemover(["Skip to content"]),
        modifiers.BoilerPlateStringModifier(),
    ]
    with harness.scratch() as folder:
        (folder / "words.txt").write_text("\n".join(words))
        work: dict[str, Callable[[Texts], object]] = {
            "LanguageFilter": filters.LanguageFilter(model=model).measure,
            "BlockedWordsFilter, a million phrases": filters.BlockedWordsFilter(str(folder / "words.txt")).measure,
        } | {step.name: step.rewrite for step in rewriters}
        rows = []
        for name, function in work.items():
            function(Texts.of(batches[0]))
            seconds = harness.cpu_seconds(lambda f=function: [f(Texts.of(batch)) for batch in batches], repeats)
            rows.append([name, corpus.megabytes / seconds])
    harness.print_table(["Step", "MB per CPU-second"], rows)


def whole_job(job: str, corpus: Corpus, model: str, peers: Path, repeats: int, copies: int, sample: float) -> None:
    step = {
        "language": {"LanguageFilter": {"languages": ["en"], "model": model, "language_field": "language"}},
        "pii": "PiiRedactor",
        "unicode": "UnicodeReformatter",
    }[job]
    with harness.scratch() as folder:
        (folder / "recipe.yaml").write_text(json.dumps({"steps": [step]}))
        speeds = {
            "curator-core": harness.job_speed(harness.curate_run(folder / "recipe.yaml"), corpus, repeats, copies)
        }
    if peers:
        command = partial(_datatrove, harness.peer_python(peers, "datatrove"), job, model)
        speeds["datatrove"] = harness.job_speed(command, corpus.sample(sample), repeats)
    ours = speeds["curator-core"].speed
    rows = [[name, s.megabytes, s.start_up.cpu_seconds, s.speed, ours / s.speed] for name, s in speeds.items()]
    harness.print_table([job, "MB", "Start-up, CPU s", "MB per CPU-second", "Ours, times this"], rows)


def _datatrove(python: Path, job: str, model: str, inputs: Path, output: Path) -> harness.Command:
    return [python, _PEER, job, inputs, output, model]


if __name__ == "__main__":
    main()
