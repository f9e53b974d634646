"""The tutorials' commands and code, as they stand in docs/. Small files take the place of what they download."""

import os
import random
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from curator_core.modules.files import File
from tests.fasttext_models import SENTENCES, train
from tests.io.warcs import article, request, response, write_warc
from tests.support import Output, files_in

TUTORIALS = Path(__file__).parent.parent / "docs/tutorials"
NOUNS = "river mill harbour village market bridge orchard school library garden valley station farmer teacher".split()  # noqa: SIM905
VERBS = "reached passed visited watched followed helped crossed joined praised painted".split()  # noqa: SIM905


def prose(seed, paragraphs=8):
    rng = random.Random(seed)
    sentence = "The {} {} the {} and {} that {} with a {} of {}."

    def words():
        first, *rest = rng.sample(NOUNS, 5)
        return first, rng.choice(VERBS), rest[0], rng.choice(VERBS), *rest[1:]

    return [sentence.format(*words()) for _ in range(paragraphs)]


def follow(name, cli, folder):
    """Run the tutorial's curate commands and its Python, and return all that they print."""
    printed = ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", (TUTORIALS / name).read_text(), re.S):
        if language == "python":
            offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_DATASETS_CACHE": str(folder / "cache")}
            command = [sys.executable, "-c", block]
            results = [subprocess.run(command, cwd=folder, env=offline, capture_output=True, text=True)]
        else:
            results = [cli(*words[1:]) for words in map(shlex.split, block.splitlines()) if words[0] == "curate"]
        for result in results:
            assert result.returncode == 0, result.stderr
            printed += result.stdout
    return printed


def test_bert(cli, tmp_path):
    (tmp_path / "documents/notes").mkdir(parents=True)
    (tmp_path / "documents/story.md").write_text("\n".join(["Café, Zürich.", *prose(1)]))
    (tmp_path / "documents/brief.txt").write_text("\n".join(prose(2, paragraphs=3)))
    (tmp_path / "documents/notes/todo.txt").write_text("Buy milk")
    printed = follow("bert.md", cli, tmp_path)

    (story,) = Output(tmp_path / "corpus").kept
    assert story["normalized_text"].split()[:5] == ["cafe", ",", "zurich", ".", "the"]
    assert story["normalized_text"] in printed
    brief, story = Output(tmp_path / "cased").kept
    assert (brief["id"], story["normalized_text"].split()[0]) == ("brief.txt", "Café")


def test_common_crawl(cli, tmp_path):
    train(tmp_path / "model").rename(tmp_path / "lid.176.ftz")
    story = [f"{SENTENCES['en'].capitalize()}.", *prose(1), "Write to the editor at editor@harbour.org for more."]
    pages = {
        "story": article(story),
        "copy": article([*story, "That is all for today."]),
        "german": article([SENTENCES["de"]]),
        "empty": "<html><script>load()</script></html>",
    }
    urls = {f"https://example.com/{name}": page for name, page in pages.items()}
    records = [record for url, page in urls.items() for record in (request(url), response(page, url))]
    write_warc(tmp_path / "crawl/first.warc.gz", records)
    printed = follow("common-crawl.md", cli, tmp_path)
    assert "https://example.com/story" in printed

    tokenizer = Tokenizer.from_file(str(File(("tokenizer.json",)).locate("openai-community/gpt2"))).compile()
    for output in Output(tmp_path / "corpus"), Output(tmp_path / "fast"):
        assert output.texts == ["\n".join(story).replace("editor@harbour.org", "[EMAIL]")]
        rejected = {"WarcReader": 4, "ExtractText": 1, "LanguageFilter": 1, "FuzzyDuplicates": 1}
        assert output.summary["rejected_by"] == rejected
        ids = np.fromfile(files_in(output.path / "tokens")[0], np.uint16).tolist()
        assert ids == [*tokenizer.encode(output.texts[0]).ids, 50256]
