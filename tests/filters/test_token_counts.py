"""Every count is compared with SentencePiece's own for the whole text."""

import random
import string

import pytest
import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from curator_core.data.texts import Texts
from curator_core.filters import token_counts
from curator_core.kernels import piece_text
from tests.piece_models import DEMO_TEXTS, assembled, library_ids, trained

FRAGMENTS = [
    *" ".join(DEMO_TEXTS).split()[::9],
    *[" "] * 200,
    *["  ", "\n", "\r\n", "\t", "\0", "\x0b", "\x1c", "\x7f", "\x85", "\xa0", "\u200b", "\u2028", "\u3000", "\ufeff"]
    * 4,
    *["▁", "▁▁", "e\u0301", "\u0301", "\u0323\u0302", "¨", "ﬁ", "ﷺ", "㌔", "ｶﾞ", "Ａ", "İ", "\u1112\u1161\u11ab"] * 4,
    *["漢字", "😀", "\ufffd", "\U0010ffff", "<s>", "</s>", "<unk>", "<0x41>", "<x>", "<x", "<x>y", "①"] * 4,
    *string.punctuation * 3,
    *string.ascii_letters,
]
SYMBOLS = "<x>,<x>y,①,\n,▁▁,in"
LETTERS = {"required_chars": string.ascii_letters}
KEEPS_SPACES = {
    "normalization_rule_name": "identity",
    "remove_extra_whitespaces": False,
    "allow_whitespace_only_pieces": True,
}
BY_WORD = [
    {},
    LETTERS,
    {"byte_fallback": True, **LETTERS},
    {"byte_fallback": True, **KEEPS_SPACES},
    {"add_dummy_prefix": False, "normalization_rule_name": "nmt_nfkc_cf"},
    {"remove_extra_whitespaces": False, "normalization_rule_name": "nfkc"},
    {"user_defined_symbols": SYMBOLS, "control_symbols": "the,!", **LETTERS},
    {"split_by_unicode_script": False, "normalization_rule_name": "identity", **LETTERS},
]
WHOLE = [
    {"model_type": "unigram", "split_by_whitespace": False},
    {"model_type": "bpe", "split_by_whitespace": False},
    {"model_type": "bpe", "treat_whitespace_as_suffix": True},
    {"model_type": "unigram", "user_defined_symbols": "of▁the"},
    {"model_type": "char"},
    {"model_type": "word"},
]


def random_texts(seed=0):
    generator = random.Random(seed)
    sizes = [*[0, 1, 2, 3, 5, 8, 30, 100] * 100, 5000, 60_000]
    return ["".join(generator.choices(FRAGMENTS, k=size)) for size in sizes] + DEMO_TEXTS


def assert_same_counts(path, texts, by_word=True):
    counter = token_counts.token_counter(path)
    assert (counter.func is not token_counts.count_whole) == by_word
    assert counter(Texts.of(texts)).tolist() == list(map(len, library_ids(path, texts)))


@pytest.mark.parametrize("model_type", ["unigram", "bpe"])
@pytest.mark.parametrize("options", BY_WORD)
def test_models_that_keep_words_apart(tmp_path, model_type, options):
    assert_same_counts(trained(tmp_path / "m.model", model_type=model_type, **options), random_texts())


@pytest.mark.parametrize("options", WHOLE)
def test_other_models_encode_the_whole_text(tmp_path, options):
    assert_same_counts(trained(tmp_path / "m.model", **options), random_texts(), by_word=False)


@pytest.mark.parametrize("model_type", ["unigram", "bpe"])
def test_unused_pieces(tmp_path, model_type):
    model = ModelProto.FromString(trained(tmp_path / "m.model", model_type=model_type).read_bytes())
    for piece in model.pieces[10::3]:
        piece.type = piece.NORMAL if piece.piece == "▁" else piece.UNUSED
    (tmp_path / "m.model").write_bytes(model.SerializeToString())
    assert_same_counts(tmp_path / "m.model", random_texts(), by_word=model_type == "unigram")


def test_rules_that_give_broken_text_are_left_to_the_library(tmp_path):
    model = ModelProto.FromString(trained(tmp_path / "m.model").read_bytes())
    spec = model.normalizer_spec
    spec.precompiled_charsmap = spec.precompiled_charsmap.replace(b"\0fi\0", b"\0\xfd\xff\0")
    (tmp_path / "m.model").write_bytes(model.SerializeToString())
    assert_same_counts(tmp_path / "m.model", ["a ﬁne day"], by_word=False)


def test_another_release_does_its_own_counting(tmp_path, monkeypatch):
    monkeypatch.setattr(sentencepiece, "__version__", "0.3.0")
    assert_same_counts(trained(tmp_path / "m.model"), DEMO_TEXTS, by_word=False)


@pytest.mark.parametrize("lead", [0, 1e-6, -1e-5, 1e-4, -1e-3, 3e-3])
def test_a_repeated_word_that_rounding_decides(tmp_path, lead):
    path = assembled(tmp_path / "m.model", {"▁": -8.0004, "a": -2.0004, "b": -2.0004, "▁ab": -12.0012 + lead})
    texts = ["ab " * count for count in (1, 10, 300, 7000, 7300, 40_000)]
    assert_same_counts(path, texts)
    assert_same_counts(path, texts[::-1])


def test_rounding_does_decide_such_a_word(tmp_path):
    path = assembled(tmp_path / "m.model", {"▁": -8.0004, "a": -2.0004, "b": -2.0004, "▁ab": -12.0012 + 1e-4})
    alone, repeated = map(len, library_ids(path, ["ab", "ab " * 7000]))
    assert repeated > 1.2 * 7000 * alone


@pytest.mark.parametrize("seed", range(30))
def test_models_full_of_near_ties(tmp_path, seed):
    generator = random.Random(seed)
    unit = generator.choice([-0.3, -7.3, -900.1, 11.9, -40_000.7])
    pieces = {"▁"} | {
        "▁"[: generator.randrange(2)] + "".join(generator.choices("abé,", k=1 + n % 4)) for n in range(60)
    }
    scores = {
        piece: unit * (len(piece) + generator.gauss(0, 10 ** -generator.uniform(2, 7))) for piece in sorted(pieces)
    }
    words = ["".join(generator.choices("aabbé,?", k=generator.choice([1, 2, 3, 4, 6, 9, 70]))) for _ in range(50)]
    texts = [" ".join(generator.choices(words, k=size)) for size in (3000, 1, 10, 100, 6000)]
    assert_same_counts(assembled(tmp_path / "m.model", scores), texts)


@pytest.mark.parametrize("seed", range(20))
def test_merges_with_equal_scores_and_unknown_parts(tmp_path, seed):
    generator = random.Random(seed)
    pieces = ["▁", *("▁"[: generator.randrange(2)] + "".join(generator.choices("abé", k=1 + n % 4)) for n in range(30))]
    scores = {piece: generator.choice([0.0, -0.0, -1, -2, 3]) for piece in pieces}
    texts = ["".join(generator.choices("aabbé?", k=size)) for size in [*range(40), 200, 300] * 5]
    assert_same_counts(assembled(tmp_path / "m.model", scores, "BPE"), texts)


@pytest.mark.parametrize("options", BY_WORD)
def test_the_normalizer_gives_the_librarys_text(tmp_path, options):
    processor = sentencepiece.SentencePieceProcessor(str(trained(tmp_path / "m.model", model_type="bpe", **options)))
    model = ModelProto.FromString(processor.serialized_model_proto())
    spec, symbols = model.normalizer_spec, [p.piece.encode() for p in model.pieces if p.type == p.USER_DEFINED]
    rules = piece_text.read_rules(
        spec.precompiled_charsmap, symbols, spec.add_dummy_prefix, spec.remove_extra_whitespaces
    )
    every_character = "".join(chr(point) for point in range(0x20000) if not 0xD800 <= point < 0xE000)
    for texts in [*random_texts(1), every_character], ["ﷺ" * 50_000]:
        normalized = Texts.packed(*piece_text.normalize(*Texts.of(texts).arrays, rules)).to_list()
        assert normalized == [processor.normalize(text).replace("▁", " ") for text in texts]
