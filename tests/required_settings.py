"""Settings for the built-in steps that can't be made without any."""

from pathlib import Path

import curator_core
from tests.fasttext_models import train
from tests.support import write_jsonl

TOKENIZER = str(Path(curator_core.__file__).parent / "demo/tokenizer.model")


def required_settings(folder):
    fasttext_model = train(folder)
    (folder / "list.txt").write_text("river\nexample.org\n")
    benchmark = write_jsonl(folder / "benchmark.jsonl", [{"question": "it had covered the road to the mill"}])
    return {
        "BlockedWordsFilter": {"path": str(folder / "list.txt")},
        "Decontaminate": {"benchmarks": [str(benchmark)], "fields": ["question"]},
        "DomainFilter": {"path": str(folder / "list.txt")},
        "FastTextFilter": {"model": str(fasttext_model), "label": "en"},
        "LanguageFilter": {"model": str(fasttext_model)},
        "LineRemover": {"patterns": ["a"]},
        "Partition": {"field": "lang"},
        "Sample": {"share": 0.5},
        "SubstringFilter": {"substring": "the", "position": "any"},
        "ToBackend": {"backend": "pandas"},
        "TokenCountFilter": {"tokenizer": TOKENIZER},
        "TokenizerFertilityFilter": {"path_to_tokenizer": TOKENIZER},
        "WriteTokens": {"tokenizer": TOKENIZER},
    }
