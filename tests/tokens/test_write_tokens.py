import json
import struct

import numpy as np
import pandas as pd
import pytest
import tokenizers

from curator_core import Modify, Module, NormalizeCharacters, Score
from curator_core.datasets import DocumentDataset
from curator_core.errors import UsageError
from curator_core.filters import WordCountFilter
from curator_core.recipe.checks import check_recipe
from curator_core.recipe.model import Recipe
from curator_core.shaping import Partition, Split
from curator_core.tokens import WriteTokens
from tests.piece_models import DEMO, DEMO_TEXTS, library_ids, trained
from tests.support import files_in, read_records, write_jsonl

PIECES = str(DEMO / "tokenizer.model")
SPLIT_AT_SPACES = {"type": "WhitespaceSplit"}


def read_pair(index_path):
    """The type and the documents, read as the format is laid out."""
    index, content = index_path.read_bytes(), index_path.with_suffix(".bin").read_bytes()
    magic, version, code, count, documents = struct.unpack_from("<9sQBQQ", index)
    assert (magic, version, documents) == (b"MMIDIDX\0\0", 1, count + 1)
    numbers = struct.unpack(f"<{count}i{count}q{documents}q", index[34:])
    assert numbers[2 * count :] == tuple(range(documents))
    dtype = np.dtype({1: "uint8", 8: "uint16", 4: "int32"}[code])
    assert sum(numbers[:count]) * dtype.itemsize == len(content)
    return dtype, [np.frombuffer(content, dtype, numbers[n], numbers[count + n]).tolist() for n in range(count)]


def documents_in(folder):
    return [ids for path in files_in(folder) if path.suffix == ".idx" for ids in read_pair(path)[1]]


def tokenizer_json(path, model, special=(), **parts):
    vocab = model["vocab"]
    ids = vocab if isinstance(vocab, dict) else {piece: id for id, (piece, _) in enumerate(vocab)}
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    added = [{"id": ids.get(token, len(ids) + n), "content": token, **flags} for n, token in enumerate(special)]
    spec = {"version": "1.0", "added_tokens": added, "pre_tokenizer": SPLIT_AT_SPACES, "model": model, **parts}
    path.write_text(json.dumps(spec))
    return str(path)


def words_json(path, size=4, special=("</s>",), **parts):
    vocab = {"?": 0, "</s>": 1, **{f"w{id}": id for id in range(2, size)}}
    return tokenizer_json(path, {"type": "WordLevel", "vocab": vocab, "unk_token": "?"}, special, **parts)


def ids_in_library(step, texts):
    frame = step(DocumentDataset.from_pandas(pd.DataFrame({"text": texts}))).to_pandas()
    return [list(ids) for ids in frame["tokens"]]


def test_tokens_are_the_kept_documents_in_order(run, tmp_path):
    write_jsonl(tmp_path / "in/a.jsonl", DEMO_TEXTS[:30])
    write_jsonl(tmp_path / "in/b.jsonl", ["too short"])
    write_jsonl(tmp_path / "in/c.jsonl", DEMO_TEXTS[30:])
    output = run([WordCountFilter(), WriteTokens(PIECES)], tmp_path / "in")

    expected = [[*ids, 2] for ids in library_ids(PIECES, output.texts)]
    assert len(expected) > 30
    assert documents_in(output.path / "tokens") == expected
    assert output.summary["tokens"] == sum(map(len, expected))
    assert [path.name for path in files_in(output.path / "tokens")] == [
        f"{name}.00000.{suffix}" for name in "ac" for suffix in ("bin", "idx")
    ]
    assert set(output.kept[0]) == {"id", "text"}


def test_a_shard_of_several_batches_is_one_pair(run, tmp_path):
    texts = [f"w{2 + n % 2} " * 10 + "x" * 100_000 for n in range(100)]
    output = run(WriteTokens(words_json(tmp_path / "t.json")), write_jsonl(tmp_path / "a.jsonl", texts))
    assert documents_in(output.path / "tokens") == [[2 + n % 2] * 10 + [0, 1] for n in range(100)]


@pytest.mark.parametrize(("size", "dtype"), [(256, "uint8"), (257, "uint16"), (65536, "uint16"), (65537, "int32")])
def test_the_smallest_type_that_fits(run, tmp_path, size, dtype):
    step = WriteTokens(words_json(tmp_path / "t.json", size))
    output = run(step, write_jsonl(tmp_path / "a.jsonl", [f"w{size - 1} w2", ""]))
    assert read_pair(output.path / "tokens/a.00000.idx") == (dtype, [[size - 1, 2, 1], [1]])


def test_an_added_token_counts_towards_the_type(run, tmp_path):
    step = WriteTokens(words_json(tmp_path / "t.json", 256, special=["<end>"]), "<end>")
    output = run(step, write_jsonl(tmp_path / "a.jsonl", ["w2"]))
    assert read_pair(output.path / "tokens/a.00000.idx") == ("uint16", [[2, 256]])


def test_ids_equal_the_librarys_for_byte_level_bpe(tmp_path):
    alphabet = [chr(point) for point in (*range(33, 127), *range(161, 173), *range(174, 324))]
    merges = [["Ġ", "t"], ["h", "e"], ["Ġt", "he"], ["i", "n"], ["Ã", "©"]]
    vocab = {piece: id for id, piece in enumerate([*alphabet, *map("".join, merges), "<|endoftext|>"])}
    path = tokenizer_json(
        tmp_path / "t.json",
        {"type": "BPE", "vocab": vocab, "merges": [" ".join(pair) for pair in merges]},
        ["<|endoftext|>"],
        pre_tokenizer={"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True},
    )
    library, texts = tokenizers.Tokenizer.from_file(path).compile(), [*DEMO_TEXTS, "a <|endoftext|> b"]
    expected = [[*library.encode(text, encode_special_tokens=True).ids, len(vocab) - 1] for text in texts]
    assert ids_in_library(WriteTokens(path), texts) == expected
    assert expected[-1].count(len(vocab) - 1) == 1


@pytest.mark.parametrize(
    "model",
    [
        {"type": "Unigram", "unk_id": 0, "vocab": [["?", 0], ["</s>", 0], *([c, -5] for c in "</s>")]},
        {
            "type": "BPE",
            "vocab": {piece: id for id, piece in enumerate(["?", "</s>", *"</s>", "</", "s>"])},
            "merges": [["<", "/"], ["s", ">"], ["</", "s>"]],
        },
    ],
)
def test_a_special_token_in_the_models_own_vocabulary_stays_text(tmp_path, model):
    path = tokenizer_json(tmp_path / "t.json", model, ["</s>"])
    library = tokenizers.Tokenizer.from_file(path).compile()
    [ids] = ids_in_library(WriteTokens(path), ["</s>"])
    assert ids.index(1) == len(ids) - 1
    assert "".join(map(library.id_to_token, ids[:-1])) == "</s>"


def test_a_user_defined_piece_that_ends_documents_stays_text(tmp_path):
    path = trained(tmp_path / "m.model", user_defined_symbols="<end>")
    assert 3 in library_ids(path, ["a <end> b"])[0]
    [ids] = ids_in_library(WriteTokens(str(path), "<end>", bos_token="<s>"), ["a <end> b </s> <s>"])
    assert (ids[0], ids[-1]) == (1, 3)
    assert not {1, 2, 3} & set(ids[1:-1])


def test_the_files_truncation_and_padding_are_ignored(tmp_path):
    truncation = {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0}
    padding = {"strategy": {"Fixed": 8}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "?"}
    path = words_json(tmp_path / "t.json", truncation=truncation, padding=padding)
    assert ids_in_library(WriteTokens(path), ["w2 w3 w2", None]) == [[2, 3, 2, 1], [1]]


def test_a_tokenizer_that_changed_on_disk_is_loaded_again(tmp_path):
    step = WriteTokens(words_json(tmp_path / "t.json", 4))
    assert ids_in_library(step, ["w4"]) == [[0, 1]]
    words_json(tmp_path / "t.json", 5)
    assert ids_in_library(step, ["w4"]) == [[4, 1]]


def test_mistakes_are_named_before_work(tmp_path):
    (tmp_path / "other.json").write_text('{"architectures": []}')
    (tmp_path / "text.model").write_text("not a model")
    for step, message in [
        (WriteTokens(PIECES, "</S>"), "Unknown eos_token.*Did you mean '</s>'"),
        (WriteTokens(words_json(tmp_path / "a.json"), bos_token="start"), "Unknown bos_token"),
        (WriteTokens(words_json(tmp_path / "b.json", special=["</s>", "<eos>"])), "needs eos_token.*</s>, <eos>"),
        (WriteTokens(str(tmp_path / "other.json")), "is not a tokenizer.json"),
        (WriteTokens(str(tmp_path / "text.model")), "is not a SentencePiece model"),
        (WriteTokens(str(tmp_path / "absent.json")), "There is no file"),
    ]:
        with pytest.raises(UsageError, match=message):
            step.check()


@pytest.mark.parametrize("tokens_first", [False, True])
def test_each_folders_tokens_are_its_documents(run, tmp_path, tokens_first):
    records = [{"text": text, "kind": "ab"[n % 2]} for n, text in enumerate(DEMO_TEXTS)]
    steps = [Partition("kind"), Split(validation=0.3, test=0.3), WriteTokens(PIECES)]
    output = run(steps[::-1] if tokens_first else steps, write_jsonl(tmp_path / "a.jsonl", records))
    for folder in (f"{split}/{kind}" for split in ("train", "validation", "test") for kind in "ab"):
        texts = [record["text"] for record in read_records(output.path / f"kept/{folder}/a.00000.jsonl")]
        expected = [[*ids, 2] for ids in library_ids(PIECES, texts)]
        assert documents_in(output.path / "tokens" / folder) == expected
        assert output.summary["steps"]["WriteTokens"][f"tokens/{folder}"] == sum(map(len, expected))


def test_a_lost_file_is_written_again_and_an_overwrite_leaves_none_behind(run, tmp_path):
    inputs = [write_jsonl(tmp_path / f"in/{name}.jsonl", DEMO_TEXTS) for name in "ab"]
    first = run(WriteTokens(PIECES), inputs[0].parent)
    before = {path: path.read_bytes() for path in files_in(first.path / "tokens")}
    (first.path / "tokens/a.00000.bin").unlink()
    again = run(WriteTokens(PIECES), inputs[0].parent, first.path)
    assert again.summary["shards"] == {"done": 1, "reused": 1, "failed": 0}
    assert {path: path.read_bytes() for path in files_in(first.path / "tokens")} == before

    replaced = run(WordCountFilter(), inputs[0].parent, first.path, overwrite=True)
    assert not files_in(first.path / "tokens")
    assert "tokens" not in replaced.summary


@pytest.mark.parametrize("output_format", ["jsonl", "parquet"])
def test_ids_can_also_go_to_a_field(run, tmp_path, output_format):
    step = WriteTokens(words_json(tmp_path / "t.json"), text_field="title", output_field="ids")
    output = run(step, write_jsonl(tmp_path / "a.jsonl", [{"text": "w2", "title": "w3"}]), format=output_format)
    assert [record["ids"] for record in output.kept] == documents_in(output.path / "tokens") == [[3, 1]]


class Untouched(Module):
    def call(self, dataset):
        return dataset


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (WordCountFilter(), "WordCountFilter may remove documents after WriteTokens"),
        (Modify(str.upper), "changes the field 'text' after WriteTokens"),
        (Score(str.upper, "text"), "changes the field 'text' after WriteTokens"),
        (Untouched(), "Untouched may change or remove documents"),
        (WriteTokens(PIECES), "only one WriteTokens"),
    ],
)
def test_changing_or_dropping_text_afterwards_is_refused(later, message):
    with pytest.raises(UsageError, match=message):
        check_recipe(Recipe("test", [WriteTokens(PIECES), Split(), later]))


def test_adding_fields_afterwards_is_allowed(run, tmp_path):
    steps = [WriteTokens(words_json(tmp_path / "t.json")), Score(len, "text_size"), NormalizeCharacters(do_lower=True)]
    output = run(steps, write_jsonl(tmp_path / "a.jsonl", ["w2 W2"]))
    assert documents_in(output.path / "tokens") == [[2, 0, 1]]
    assert output.kept[0]["normalized_text"].split() == ["w2", "w2"]
