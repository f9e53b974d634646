import json

import pandas as pd
import pyarrow as pa
import pytest

from curator_core import Modify, NormalizeCharacters, Score, Sequential
from curator_core.datasets import DocumentDataset
from curator_core.errors import UsageError
from curator_core.modifiers import LineRemover, PiiRedactor
from tests.support import write_jsonl

redact = PiiRedactor().modify_document
# Keys are put together here, so that no scanner takes this file for a leak.
BODY = "a1B2c3D4e5" * 10
FOUND = {
    "EMAIL": [
        "jane.doe@example.com",
        "J_Doe+news@mail.example.co.uk",
        "o'brien@example.ie",
        "josé.núñez@correo.españa.es",
        "иван@пример.рф",
        "12345@qq.com",
    ],
    "IP_ADDRESS": ["8.8.8.8", "93.184.216.34", "2606:4700:4700::1111", "2a00:1450:4001:81b:0:0:0:200e"],
    "PHONE": [
        "(415) 555-2671",
        "(415)555-2671",
        "415-555-2671",
        "555-123-4567",
        "415.555.2671",
        "415 555 2671",
        "1-800-555-0199",
        "+1 (415) 555-2671",
        "+14155552671",
        "415\u2011555\u20112671",
        "+44 20 7946 0958",
        "+44 (0)20 7946 0958",
        "(+49) 30 901820",
        "+33\xa01\xa099\xa000\xa012\xa034",
        "+91-98765-43210",
        "0044 20 7946 0958",
        "020 7946 0958",
        "07700 900123",
        "01 99 00 12 34",
        "(02) 5550 1234",
        "030/23125000",
    ],
    "CARD": [
        "4111111111111111",
        "4111 1111 1111 1111",
        "5555-5555-5555-4444",
        "2223003122003222",
        "3782 822463 10005",
        "378282246310005",
        "6011111111111117",
        "30569309025904",
        "6205 5000 0000 0000 004",
    ],
    "IBAN": [
        "DE89370400440532013000",
        "DE89 3704 0044 0532 0130 00",
        "GB82 WEST 1234 5698 7654 32",
        "gb82west12345698765432",
        "BE68 5390 0754 7034",
        "FR14 2004 1010 0505 0001 3M02 606",
        "NO9386011117947",
    ],
    "API_KEY": [
        "sk-" + BODY[:48],
        "sk-proj-" + BODY[:40] + "_-" + BODY[:30],
        "sk-ant-api03-" + BODY[:90],
        "sk_" + "live_" + BODY[:24],
        "ghp_" + BODY[:36],
        "github_pat_" + BODY[:22] + "_" + BODY[:59],
        "AKIA" + BODY[:16].upper(),
        "AIza" + BODY[:35],
        "xoxb-" + "1234567890-1234567890-" + BODY[:24],
        "hf_" + BODY[:34],
        f"eyJ{BODY[:20]}.eyJ{BODY[:30]}.{BODY[:43]}",
        f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{BODY[:64]}\nAb==\n-----END RSA PRIVATE KEY-----",
        f"-----BEGIN {'PRIVATE'} KEY-----\\n{BODY[:64]}\\n{BODY[:64]}",
    ],
}
HARMLESS = [
    "follow @someone, or meet me@noon",
    "logo@2x.png and react@18.2.0",
    "10.0.0.1 192.168.1.20 127.0.0.1 224.0.0.1 203.0.113.9 999.1.1.1",
    "fe80::1 2001:db8::1 at 2020:10:30",
    "v1.2.3.4, version 4.3.2.1 and 1.3.6.1.4.1",
    "2024-01-15 10:30:00, 01.02.2020 10:30 and 01/02/2020 - 03/04/2021",
    "from 1999-2004, 1,234,567,890 people, 3.14159265358979",
    "ISBN 978-0-306-40615-7 or 0-306-40615-2, ZIP 02134-1234",
    "order 1234567890 at 1700000000000",
    "+12.3456789012 and +10 000 000 000",
    "4111 1111 1111 1112 and 0.4111111111111111",
    "GB82 WEST 1234 5698 7654 33",
    "a risk-based-approach-to-everything-in-life and sk-learn-is-a-library-for-machine-learning",
    "550e8400-e29b-41d4-a716-446655440000",
    "",
]


@pytest.mark.parametrize(("kind", "value"), [(kind, value) for kind, values in FOUND.items() for value in values])
def test_replaces_exactly_the_value_wherever_it_stands(kind, value):
    frames = ["{}", "Use {}.", '"{}", he said', "联系{}谢谢", "<{}>\n", "«{}»", "a: {} AND more"]
    frames += [" " * padding + "{}" for padding in range(40, 66)]
    result = redact(pd.Series([frame.format(value) for frame in frames]))
    assert result.tolist() == [frame.format(f"[{kind}]") for frame in frames]


@pytest.mark.parametrize("text", HARMLESS)
def test_leaves_what_only_looks_alike(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a@b.org,c@d.org;e@f.org", "[EMAIL],[EMAIL];[EMAIL]"),
        ("?user=a@b.org&x=1 mailto:c@d.org", "?user=[EMAIL]&x=1 mailto:[EMAIL]"),
        ("write...a@b.org", "write...[EMAIL]"),
        ("4155552671@sms.example.com", "[EMAIL]"),
        ("http://8.8.8.8:53/ 1.1.1.1-1.0.0.1", "http://[IP_ADDRESS]:53/ [IP_ADDRESS]-[IP_ADDRESS]"),
        ("415-555-2671 415-555-2672 24 hours", "[PHONE] [PHONE] 24 hours"),
        ("415-555-2671x12", "[PHONE]x12"),
        ("7,415-555-2671,8 Phone415-555-2671/415-555-2672Fax", "7,[PHONE],8 Phone[PHONE]/[PHONE]Fax"),
        ("Tel: 4155552671, call me at 555-2671", "Tel: [PHONE], call me at [PHONE]"),
        ("2024 4111 1111 1111 1111 123 12/29", "2024 [CARD] 123 12/29"),
        (f"aws_secret_access_key = {BODY[:19]}/{BODY[:20]}\n", "aws_secret_access_key = [API_KEY]\n"),
        (f"OPENAI_KEY=sk-{BODY[:48]}", "OPENAI_KEY=[API_KEY]"),
    ],
)
def test_in_context(text, expected):
    assert redact(text) == expected


def test_a_value_does_not_span_two_documents():
    texts = ["jane@exam", "ple.com 4111 1111", " 1111 1111", None, "1", "8.8.8.8", "1"]
    assert redact(pd.Series(texts)).fillna("null").tolist() == [*texts[:3], "null", "1", "[IP_ADDRESS]", "1"]


def test_settings():
    text = "a@b.org 8.8.8.8"
    assert PiiRedactor("email", placeholder="<{KIND}{}>").modify_document(text) == "<EMAIL{}> 8.8.8.8"
    with pytest.raises(UsageError, match="Did you mean 'email'"):
        PiiRedactor(["emails"])


@pytest.mark.parametrize("unit", ["a-", "a.", "a", "@", "a@", "1", "1.", "eyJ-", "sk-", "-----BEGIN PRIVATE KEY-----"])
def test_endless_repetition_is_searched_to_its_end(unit):
    text = unit * (100_000 // len(unit)) + "@"
    assert redact(text + " jane@example.com").endswith("@ [EMAIL]")


TEXT = "Mail José.Doe@Example.com, тел415-555-2671, key AKIA" + "A1B2" * 4
NORMALIZED = "mail [EMAIL] ,  тел[PHONE] ,  key [API_KEY]"


def dataset(**columns):
    return DocumentDataset.from_pandas(pd.DataFrame({"text": [TEXT, "Example.com"], **columns}))


@pytest.mark.parametrize("redactor", [PiiRedactor(), Modify(PiiRedactor())])
def test_the_normalized_copy_is_redacted_in_the_library(redactor):
    chained = Sequential([NormalizeCharacters(), redactor])(dataset())
    apart = redactor(NormalizeCharacters()(dataset()).persist())
    for result in chained, apart:
        assert result.to_pandas()["normalized_text"].tolist() == [NORMALIZED, "example . com"]


def test_copies_in_lists_and_objects_are_redacted_and_keep_their_types():
    words = pd.Series([["x", "JOSE.DOE@EXAMPLE.COM"], None], dtype=pd.ArrowDtype(pa.list_(pa.string())))
    meta = [{"tel": "415-555-2671", "n": 1}, {"tel": "415-555-2671"}]
    result = PiiRedactor()(dataset(words=words, meta=meta, size=[1, 2], id=["415-555-2671", "b"])).to_pandas()
    assert result["words"].dtype == words.dtype
    assert result["words"][0] == ["x", "[EMAIL]"]
    assert result["meta"].tolist() == [{"tel": "[PHONE]", "n": 1}, {"tel": "415-555-2671"}]
    assert result["id"].tolist() == ["415-555-2671", "b"]


@pytest.mark.parametrize("output_format", ["jsonl", "parquet"])
def test_added_fields_are_redacted_in_a_run(run, tmp_path, output_format):
    source = write_jsonl(tmp_path / "in.jsonl", [TEXT, "Nothing"])
    steps = [NormalizeCharacters(), Score(str.upper, "loud"), PiiRedactor()]
    first, second = run(steps, source, format=output_format).kept
    assert first["text"] == "Mail [EMAIL], тел[PHONE], key [API_KEY]"
    assert first["normalized_text"] == NORMALIZED
    assert first["loud"] == "MAIL [EMAIL], ТЕЛ[PHONE], KEY [API_KEY]"
    assert (second["normalized_text"], second["loud"]) == ("nothing", "NOTHING")


def test_an_earlier_runs_normalized_text_is_redacted(run, tmp_path):
    records = [{"text": "a@b.org", "normalized_text": "a @ b . org", "n": 1.10}, {"text": "c@d.org"}]
    output = run([PiiRedactor()], write_jsonl(tmp_path / "in.jsonl", records))
    assert output.kept == [{"text": "[EMAIL]", "normalized_text": "[EMAIL]", "n": 1.10}, {"text": "[EMAIL]"}]
    assert "b.org" not in json.dumps(output.summary)


@pytest.mark.parametrize(
    "earlier",
    [
        [NormalizeCharacters(output_field="text")],
        [NormalizeCharacters(), LineRemover(["a@b.org"])],
    ],
)
def test_an_order_that_hides_values_from_the_redactor_is_refused(run, tmp_path, earlier):
    message = "Put PiiRedactor before NormalizeCharacters"
    with pytest.raises(UsageError, match=message):
        PiiRedactor()(Sequential(earlier)(dataset()))
    with pytest.raises(UsageError, match=message):
        run([*earlier, PiiRedactor()], write_jsonl(tmp_path / "in.jsonl", [TEXT]))
