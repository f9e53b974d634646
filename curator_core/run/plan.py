"""Deciding which shards a run must compute, and which old outputs must go."""

from collections.abc import Sequence
from dataclasses import dataclass

from curator_core.errors import UsageError
from curator_core.io.listing import InputFile, list_inputs
from curator_core.io.storage import Location
from curator_core.recipe.fingerprint import differences, fingerprint
from curator_core.recipe.model import Recipe
from curator_core.run.description import describe_step, versions
from curator_core.run.folder import SUMMARY, OutputFolder
from curator_core.run.sources import Matcher
from curator_core.run.state import FORMAT, Invocation, Manifest, Shard, Source, shards_of


@dataclass
class Plan:
    """Making a plan changes nothing, so a run can still be refused after it."""

    folder: OutputFolder
    manifest: Manifest
    pending: list[Shard]
    reused: int
    stale: dict[str, list[str]]
    """The files to remove, by shard."""

    def begin(self) -> None:
        """Old outputs go before the manifest changes, so that a crash in between leaves nothing stale."""
        self.folder.scratch.remove_folder()
        if self.pending or self.stale:
            (self.folder.root / SUMMARY).remove()
        for shard, files in self.stale.items():
            self.folder.remove_shard(shard, files)
        self.folder.write_manifest(self.manifest)
        for name in ("kept", "ledger", "quarantine"):
            (self.folder.root / name).make_folder(private=name == "quarantine")


def make_plan(
    folder: OutputFolder, recipe: Recipe, files: Sequence[InputFile], invocation: Invocation, overwrite: bool
) -> Plan:
    settings = fingerprint(recipe, invocation.output_format)
    previous = folder.read_manifest()
    written, digests = {}, {}
    for shard, marker, is_done in folder.markers():
        written[shard] = list(marker.files)
        if is_done:
            digests[shard] = marker.digest
    changes = differences(previous.settings, settings) if previous and digests else []
    if changes and not overwrite:
        raise UsageError(
            f"{folder.root} was made under other settings: {'; '.join(changes)}. "
            "Use another output folder, or --overwrite to replace its output."
        )

    matcher = Matcher(previous.sources if previous else [], digests)
    matcher.match(files)
    unlisted = [source for source in matcher.sources.values() if source.name not in matcher.listed]
    if changes:
        matcher.match(_inputs_to_redo([source for source in unlisted if _has_output(source, digests)]))
        digests = {}
    for source in unlisted:
        if source.name not in matcher.listed and not _has_output(source, digests) and not Location(source.url).exists():
            del matcher.sources[source.name]
    for source in matcher.outdated:
        for shard_of_source in shards_of(source):
            digests.pop(shard_of_source.name, None)

    # Input order is the order of the outputs' paths.
    sources = sorted(matcher.sources.values(), key=lambda source: source.name + ".")
    listed = [shard for source in sources if source.name in matcher.listed for shard in shards_of(source)]
    steps = [describe_step(step, recipe.text_field) for step in recipe.steps]
    return Plan(
        folder,
        Manifest(FORMAT, settings, steps, invocation, sources, versions()),
        pending=[shard for shard in listed if shard.name not in digests],
        reused=len(digests),
        stale={shard: names for shard, names in written.items() if shard not in digests},
    )


def unfinished_inputs(folder: OutputFolder) -> list[InputFile]:
    """The files, where they still exist, that have a shard which failed or never ran."""
    finished = {shard for shard, _, is_done in folder.markers() if is_done}
    sources = [
        s for s in folder.require_manifest().sources if any(shard.name not in finished for shard in shards_of(s))
    ]
    urls = [source.url for source in sources if Location(source.url).exists()]
    return list_inputs(urls) if urls else []


def _has_output(source: Source, digests: dict[str, str]) -> bool:
    return any(shard.name in digests for shard in shards_of(source))


def _inputs_to_redo(sources: list[Source]) -> list[InputFile]:
    """Earlier runs' inputs, which an overwrite has to read again so as to wipe nothing."""
    gone = [source.url for source in sources if not Location(source.url).exists()]
    if gone:
        others = f" and {len(gone) - 1} more" if len(gone) > 1 else ""
        raise UsageError(
            f"--overwrite would lose output that can't be made again, since its input is gone: {gone[0]}{others}. "
            "Use another output folder."
        )
    return list_inputs([source.url for source in sources]) if sources else []
