import gzip
import random

import pandas as pd
import pytest

from curator_core.errors import UsageError
from curator_core.filters import BlockedWordsFilter, DomainFilter
from tests.support import write_jsonl


def scores(step, texts):
    return step.score_document(pd.Series(texts, dtype="str")).tolist()


def saved(tmp_path, content, name="list.txt"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return str(tmp_path / name)


def test_a_domain_covers_its_hosts_however_the_url_is_written():
    step = DomainFilter(domains=["spam.example", "bücher.example", "xn--fa-hia.example", ".test", "198.51.100.7"])
    listed = [
        "https://spam.example",
        "HTTP://A.B.Spam.Example.:8080/x?y#z",
        " <https://user:pw@spam.example/>",
        "spam.example/path",
        "spam.example:80",
        "//spam.example?q=a@b.org",
        "https://xn--bcher-kva.example/",
        "https://www.BÜCHER.example/",
        "https://faß.example",
        "ftp://any.test",
        "http://198.51.100.7/",
    ]
    others = [
        "https://notspam.example",
        "https://spam.example.org/",
        "https://good.example/spam.example",
        "https://good.example/?next=https://spam.example",
        "https://spam.example@good.example/",
        "https://fass.example",
        "http://[2001:db8::1]/",
        "",
        None,
    ]
    assert scores(step, listed) == [1] * len(listed)
    assert scores(step, others) == [0] * len(others)


@pytest.mark.parametrize(
    "entry",
    ["Spam.Example.", "*.spam.example", "0.0.0.0\tspam.example #ads", "||spam.example^", "https://spam.example/"],
)
def test_forms_of_domain_lists(tmp_path, entry):
    path = saved(tmp_path, f"#title\n! title\n127.0.0.1 localhost\n::1 ip6-localhost ip6-loopback\n{entry}\n")
    assert scores(DomainFilter(path), ["http://www.spam.example", "http://good.example"]) == [1, 0]


@pytest.mark.parametrize("entry", ["spam.example/one-page", "1,spam.example", "a.example b.example", "@@||a.example^"])
def test_an_entry_that_is_more_than_a_domain_is_refused(tmp_path, entry):
    with pytest.raises(UsageError, match=r"Line 3 of .*list\.txt"):
        DomainFilter(saved(tmp_path, f"fine.example\n\n{entry}\n")).check()


STEPS = pytest.mark.parametrize("step", [DomainFilter, BlockedWordsFilter])


@STEPS
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.txt", "\ufeffone.example\r\ntwo.example"),
        ("list.txt", "one.example\rtwo.example\r"),
        ("list.txt", "# comment\n\n  ONE.example\t\n\ufefftwo.example\xa0 # why\n\n"),
        ("list.csv", 'Domain,\n"one.example",\n,\ntwo.example,\n'),
        ("list.txt.gz", gzip.compress(b"one.example\ntwo.example\n", mtime=0)),
    ],
)
def test_lists_as_they_are_saved(tmp_path, step, name, content):
    texts = ["one.example", "two.example", "three.example", "comment", "domain", ","]
    assert scores(step(saved(tmp_path, content, name)), texts) == [1, 1, 0, 0, 0, 0]


@STEPS
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("one\n".encode("utf-16"), "UTF-16"),
        ("one\n".encode("utf-16-le"), "UTF-16"),
        ("one\ncafé\n".encode("latin-1"), "Line 2 .* not UTF-8"),
        ("# nothing\n\n", "no entries"),
        ('["one", "two"]', "JSON"),
        ("one,3\ntwo,5\n", "Line 1"),
        ("one, two, three", "Line 1"),
    ],
)
def test_unclear_lists_are_refused(tmp_path, step, content, message):
    with pytest.raises(UsageError, match=message):
        step(saved(tmp_path, content)).check()


@STEPS
def test_a_changed_list_is_read_again(tmp_path, step):
    built = step(saved(tmp_path, "one"))
    assert scores(built, ["one", "three"]) == [1, 0]
    saved(tmp_path, "three")
    assert scores(built, ["one", "three"]) == [0, 1]


@STEPS
def test_long_lists(tmp_path, step):
    path = saved(tmp_path, "\n".join(f"n{number}.example" for number in range(0, 200_000, 2)))
    numbers = range(0, 200_000, 333)
    assert scores(step(path), [f"n{number}.example" for number in numbers]) == [1 - number % 2 for number in numbers]


def test_words_match_whole_and_in_any_case():
    step = BlockedWordsFilter(words=["ass", "Bad Phrase", "c++", "f*ck", "año", "ΛΌΓΟΣ", "赌博", "don't", "a.c"])
    found = ["Ass!", "(ass)", "a BAD\n phrase.", "C++", "f*ck", "AÑO", "an\u0303o", "λόγος", "网上赌博网站", "don’t"]
    found += ["ａｓｓ", "as\xads", "你ass好"]
    others = ["class assess", "assé", "bad, phrase", "bad phrases", "c", "ffck", "ano", "赌场博士", "abc", "", None]
    assert scores(step, found) == [1] * len(found)
    assert scores(step, others) == [0] * len(others)


def test_overlapping_phrases_are_counted_as_a_plain_search_counts_them():
    generator = random.Random(0)
    for _ in range(30):
        entries = [generator.choices("abc", k=generator.randint(1, 6)) for _ in range(5)]
        texts = [generator.choices("abc", k=generator.randint(0, 40)) for _ in range(10)]
        expected = [
            sum(any(text[:end][-len(entry) :] == entry for entry in entries) for end in range(1, len(text) + 1))
            for text in texts
        ]
        step = BlockedWordsFilter(words=[" ".join(entry) for entry in entries])
        assert scores(step, [" ".join(text) for text in texts]) == expected


def test_lists_in_a_recipe(run, tmp_path):
    saved(tmp_path, "good.example", "allowed.txt")
    saved(tmp_path, "casino", "a.txt")
    saved(tmp_path, "casino\nlottery", "b.txt")
    records = [
        {"text": "one casino", "meta": {"url": "https://good.example/1"}},
        {"text": "casino and lottery", "meta": {"url": "https://good.example/2"}},
        {"text": "elsewhere", "meta": {"url": "https://other.example/"}},
        {"text": "no address", "meta": {"url": 7}},
    ]
    recipe = """steps:
      - DomainFilter: {path: allowed.txt, url_field: meta.url, mode: allow}
      - BlockedWordsFilter: {path: [a.txt, b.txt], max_matches: 1}"""
    output = run(recipe, write_jsonl(tmp_path / "in.jsonl", records))
    assert output.kept == records[:1]
    assert output.summary["rejected_by"] == {"DomainFilter": 2, "BlockedWordsFilter": 1}
