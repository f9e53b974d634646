"""The report and the funnel chart in a real browser."""

import shutil

import pytest

from tests.support import write_jsonl

HOSTILE = (
    "<script>window.attacked = 1</script></blockquote><img src=x onerror='window.attacked = 2'>"
    "<svg onload='window.attacked = 3'><style>body { display: none }</style>"
)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("Chromium is not on the PATH")
    # Playwright's event loop and Prefect's can't share a thread.
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:
        driver = thread.submit(lambda: playwright.sync_playwright().start()).result()
        launched = thread.submit(driver.chromium.launch, executable_path=chromium).result()
        yield lambda visit: thread.submit(
            lambda: visit(launched.new_page(bypass_csp=visit.__name__ == "unguarded"))
        ).result()
        thread.submit(launched.close).result()
        thread.submit(driver.stop).result()


def test_a_slider_counts_what_a_run_at_that_limit_removes(run, report, browser, tmp_path):
    corpus = write_jsonl(tmp_path / "in.jsonl", ["word " * (n * n % 97) for n in range(400)])
    recipe = "steps: [WordCountFilter: {min_words: 3}, WordCountFilter: {min_words: 20, max_words: 80}]"
    output = run(recipe, corpus)
    report(output)

    def slide(page):
        page.goto((output.path / "report.html").as_uri())
        tuner = page.locator("[data-column=score_WordCountFilter_2]")
        at_first = tuner.locator(".count").inner_text()
        for setting, key in ("min_words", "ArrowRight"), ("max_words", "ArrowLeft"):
            for _ in range(4):
                tuner.locator(f"[name='WordCountFilter_2.{setting}']").press(key)
        return at_first, tuner.locator(".count").inner_text(), tuner.locator(".option").inner_text()

    at_first, moved, options = browser(slide)
    assert int(at_first) == output.summary["rejected_by"]["WordCountFilter_2"] < int(moved)
    assert options.split()[::2] == ["--set", "--set"]
    assert run(recipe, corpus, overrides=options.split()[1::2]).summary["rejected_by"]["WordCountFilter_2"] == int(
        moved
    )


def test_markup_in_a_corpus_stays_text(run, report, browser, tmp_path):
    record = {"id": HOSTILE, "text": HOSTILE, "lang": HOSTILE, "url": "https://<img>.example/"}
    records = [record, record, {**record, "text": HOSTILE + " more" * 20}, {HOSTILE: 1}]
    corpus = write_jsonl(tmp_path / "<img src=x onerror=attacked=4>.jsonl", records)
    output = run("steps: [ExactDuplicates, NormalizeCharacters, WordCountFilter: {min_words: 20}]", corpus)
    report(output)

    def unguarded(page):
        """With the page's security policy off, so that escaping alone is tested."""
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((output.path / "report.html").as_uri())
        quotes = page.locator("blockquote").all_text_contents()
        return page.evaluate("window.attacked"), page.locator("script, img, style").count(), quotes, requests

    attacked, elements, quotes, requests = browser(unguarded)
    assert attacked is None
    assert elements == 2
    assert HOSTILE in quotes
    assert requests == [(output.path / "report.html").as_uri()]


def test_a_flow_run_publishes_its_funnel_as_a_picture(run, browser, tmp_path):
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.filters import ArtifactFilter
    from prefect.client.schemas.sorting import ArtifactSort

    run("steps: [WordCountFilter: {min_words: 2}]", write_jsonl(tmp_path / "in.jsonl", ["one"] * 17 + ["one two"] * 6))
    with get_client(sync_client=True) as client:
        wanted = ArtifactFilter(key={"any_": ["funnel"]})
        (artifact,) = client.read_artifacts(artifact_filter=wanted, sort=ArtifactSort.CREATED_DESC, limit=1)

    def look(page):
        page.goto(artifact.data)
        return page.locator("text").all_text_contents()

    assert artifact.type == "image" and artifact.flow_run_id
    assert {"WordCountFilter: 23 in, 17 removed", "Kept: 6"} <= set(browser(look))
