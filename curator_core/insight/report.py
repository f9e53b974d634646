"""A run's report: one HTML file that holds everything it shows."""

import base64
import hashlib
import json
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import pyarrow.compute as pc

from curator_core.insight import sections, wording
from curator_core.insight.examples import Examples
from curator_core.insight.excerpts import excerpt
from curator_core.insight.finished import FinishedRun
from curator_core.insight.makeup import Makeup
from curator_core.insight.originals import Originals
from curator_core.insight.redaction import Redaction
from curator_core.insight.replay import NotReproducible, Replay
from curator_core.insight.sample import sample_of
from curator_core.insight.tallies import Tallies, plain_cause
from curator_core.io.storage import Location
from curator_core.recipe.loading import RecipeSource
from curator_core.run.folder import REPORT
from curator_core.run.summary import current_summary

_PAGE = Path(__file__).parent / "page"
_GROUPS = 10
_LISTED = 50


@dataclass
class Report:
    location: Location
    notes: list[str]
    """What the report lacks, and why."""


def write_report(output: str | os.PathLike[str], recipe: RecipeSource | None = None) -> Report:
    """Write `report.html` into an output folder. `recipe` allows its own steps to be run again, for the examples."""
    run = FinishedRun(output)
    contents = _gather(run, Replay.of_run(run, recipe))
    report = Report(run.folder.root / REPORT, contents["notes"])
    staged = run.folder.new_staged_file()
    staged.write_text(_render(contents), "utf-8", "replace")
    Location(str(staged)).move_to(report.location)
    return report


def _gather(run: FinishedRun, replay: Replay) -> dict[str, Any]:
    summary, sample, redaction = current_summary(run.folder), sample_of(run), Redaction(replay)
    tallies = Tallies(run, sample)
    examples = Examples(sample, replay, redaction) if sample else None
    steps = sections.step_sections(run.steps, summary, tallies, examples, redaction)
    groups = [
        (group, redaction.strings_or([group.survivor, group.first_copy], "(hidden)"), examples.member_of(group))
        for group in tallies.copies.largest_groups(run, _GROUPS)
        if examples
    ]
    asked = run.manifest.invocation
    makeup, originals, notes = Makeup(), Originals(run), []
    languages, domains, identified = [], [], False
    if run.unfinished_shards:
        notes.append(
            f"This report leaves out {wording.count(run.unfinished_shards, 'shard')} that failed or did not finish."
        )
    try:
        redaction.check()
        if sample and examples:
            is_kept = pc.equal(sample.rows["fate"], "kept").to_numpy()
            for rows, batch in sample.read(originals):
                examples.fill(rows, batch)
                makeup.add(batch, is_kept[rows])
        identified = bool(examples and examples.languages.before)
        languages = sections.commonest(examples.languages if examples and identified else makeup.languages, redaction)
        domains = sections.commonest(makeup.domains, redaction)
    except NotReproducible as obstacle:
        notes.append(f"Text is withheld, because the recipe redacts and {obstacle}.")
    notes += [f"{url} {fate}, so it gives no examples." for url, fate in list(originals.missing.items())[:3]]
    if len(originals.missing) > 3:
        notes.append(f"Nor do {wording.count(len(originals.missing) - 3, 'more input')}.")
    return {
        "name": Path(asked.recipe or "A recipe built in Python").name.removesuffix(".yaml"),
        "run": run,
        "summary": summary,
        "notes": notes,
        "redactors": redaction.labels,
        "steps": steps,
        "groups": groups,
        "sample": sample,
        "sampled": makeup.languages.before.total(),
        "languages": languages,
        "identified": identified,
        "domains": domains,
        "lengths": sections.lengths(tallies),
        "quarantined": [
            (*item, tallies.first_quarantined[item[0]]) for item in tallies.quarantined.most_common(_LISTED)
        ],
        "failures": _failures_by_cause(summary["failures"], redaction),
        "command": wording.command(asked, "NEW_FOLDER") if asked.recipe else None,
        "recipe": _recipe(run),
        "listed": _LISTED,
    }


def _failures_by_cause(failures: list[dict[str, str]], redaction: Redaction) -> list[tuple[str, list[str]]]:
    causes = [plain_cause(failure["cause"]).replace(failure["file"], "(the file)") for failure in failures]
    shards = defaultdict(list)
    for cause, failure in zip(redaction.strings_or(causes, "See `curate status`."), failures, strict=True):
        shards[cause].append(failure["shard"])
    return sorted(shards.items(), key=lambda item: -len(item[1]))[:_LISTED]


def _recipe(run: FinishedRun) -> str:
    """The recipe as it was run, with every setting spelled out. The manifest's checksums become comments."""
    stored = run.manifest.settings
    lines = [f"{name}: {json.dumps(stored[name])}" for name in ("text_field", "id_field")]
    lines += [f"# {key}: {value}" for key, value in stored.items() if key.startswith("plugin ")]
    lines.append("steps:" if run.manifest.steps else "steps: []")
    for step in run.steps[len(run.readers) :]:
        own = {key.partition(".")[2]: value for key, value in stored.items() if key.startswith(f"{step.label}.")}
        lines.append(f"  - {step.class_name}{':' if step.settings or own else ''}")
        for name, value in (own if step.settings is None else step.settings).items():
            checksum = f"  # {own[name]}" if step.settings and own.get(name, "").startswith("a file") else ""
            spelling = value if step.settings is None else json.dumps(value, ensure_ascii=False)
            lines.append(f"      {name}: {excerpt(spelling, 20_000)}{checksum}")
    return "\n".join(lines)


def _render(contents: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    spellers = wording.number, wording.requirement, wording.share, wording.duration, excerpt
    environment.filters |= {speller.__name__: speller for speller in spellers} | {"counted": wording.count}
    script, style = ((_PAGE / name).read_text("utf-8") for name in ("sliders.js", "style.css"))
    # The page's policy lets this one script run, and nothing load.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.get_template("report.html").render(contents, script=script, script_digest=digest, style=style)
