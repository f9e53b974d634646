"""The report and the funnel chart in a real browser."""

import base64
import re
import shlex
import shutil
from contextlib import contextmanager

import pytest

from tests.flows.processes import browser_page
from tests.support import write_jsonl

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on the PATH")
HOSTILE = (
    "<script>window.attacked = 1</script></blockquote><img src=x onerror='window.attacked = 2'>"
    "<svg onload='window.attacked = 3'><style>body { display: none }</style>"
)


@contextmanager
def opened(path):
    with browser_page(path.as_uri()) as page:
        page.goto(path.as_uri())
        yield page
        assert page.strays == []


def slide(page, column, **presses):
    """Move a score's sliders with the keyboard. Gives the count before and after, and the settings to apply."""
    tuner = page.locator(f"[data-column={column}]")
    tuner.evaluate("tuner => tuner.closest('details').open = true")
    at_first = int(tuner.locator(".count").inner_text())
    for setting, count in presses.items():
        for _ in range(abs(count)):
            tuner.locator(f"[name$='.{setting}']").press("ArrowRight" if count > 0 else "ArrowLeft")
    options = shlex.split(tuner.locator(".option").inner_text())
    assert options[::2] == ["--set"] * len(presses)
    return at_first, int(tuner.locator(".count").inner_text()), options[1::2]


def test_sliders_count_what_a_run_at_their_limits_removes(run, report, tmp_path):
    texts = [" ".join(f"w{index % (n % 23 + 1 + n % 5 * 20)}" for index in range(n * n % 97)) for n in range(400)]
    corpus = write_jsonl(tmp_path / "in.jsonl", texts)
    counts = "WordCountFilter: {min_words: 3}, WordCountFilter: {min_words: 20, max_words: 80}"
    recipe = f"steps: [{counts}, GopherRepetitionFilter]"
    output = run(recipe, corpus)
    report(output)
    with opened(output.path / "report.html") as page:
        trials = {
            ("WordCountFilter_2", ""): slide(page, "score_WordCountFilter_2", min_words=4, max_words=-4),
            ("GopherRepetitionFilter", "top_3_gram"): slide(
                page, "score_GopherRepetitionFilter_top_3_gram", top_n_grams=-3
            ),
        }
        # At 0 this rule would be off, so the slider stops short of it.
        _, _, (lowest,) = slide(page, "score_GopherRepetitionFilter_dup_line_frac", dup_line_frac=-40)
    assert 0 < float(lowest.partition("=")[2]) < 0.05

    def removed(ledger, step, rule):
        return ((ledger.step == step) & (ledger.rule.fillna("") == rule)).sum()

    for rule, (at_first, moved, overrides) in trials.items():
        assert removed(output.ledger, *rule) == at_first < moved
        assert removed(run(recipe, corpus, overrides=overrides).ledger, *rule) == moved


def test_markup_in_a_corpus_stays_text(run, report, tmp_path):
    record = {"id": HOSTILE, "text": HOSTILE, "lang": HOSTILE, "url": "https://<img>.example/"}
    records = [record, record, {**record, "text": HOSTILE + " more" * 20}, {HOSTILE: 1}]
    corpus = write_jsonl(tmp_path / "<img src=x onerror=attacked=4>.jsonl", records)
    output = run("steps: [ExactDuplicates, NormalizeCharacters, WordCountFilter: {min_words: 20}]", corpus)
    # Without the page's security policy, escaping alone is tested.
    unguarded, policies = re.subn("<meta http-equiv[^>]*>", "", report(output))
    (tmp_path / "unguarded.html").write_text(unguarded)
    assert policies == 1
    with opened(tmp_path / "unguarded.html") as page:
        assert page.evaluate("window.attacked") is None
        assert page.locator("script, img, style").count() == 2
        assert HOSTILE in page.locator("blockquote").all_text_contents()


def test_a_flow_run_publishes_its_funnel_as_a_picture(run, tmp_path):
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.filters import ArtifactFilter
    from prefect.client.schemas.sorting import ArtifactSort

    run("steps: [WordCountFilter: {min_words: 2}]", write_jsonl(tmp_path / "in.jsonl", ["one"] * 17 + ["one two"] * 6))
    with get_client(sync_client=True) as client:
        wanted = ArtifactFilter(key={"any_": ["funnel"]})
        (artifact,) = client.read_artifacts(artifact_filter=wanted, sort=ArtifactSort.CREATED_DESC, limit=1)
    assert artifact.type == "image" and artifact.flow_run_id
    (tmp_path / "funnel.svg").write_bytes(base64.b64decode(artifact.data.removeprefix("data:image/svg+xml;base64,")))
    with opened(tmp_path / "funnel.svg") as page:
        assert {"WordCountFilter: 23 in, 17 removed", "Kept: 6"} <= set(page.locator("text").all_text_contents())
