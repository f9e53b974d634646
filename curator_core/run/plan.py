"""Deciding which shards a run must compute, and which old outputs must go."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from curator_core.errors import UsageError
from curator_core.io.listing import InputFile, list_inputs
from curator_core.io.storage import Location
from curator_core.recipe.fingerprint import differences, fingerprint
from curator_core.recipe.model import Recipe
from curator_core.run.barrier import Barrier, corpus_state
from curator_core.run.description import describe_step, versions
from curator_core.run.folder import REPORT, SUMMARY, OutputFolder
from curator_core.run.job import corpus_steps
from curator_core.run.sources import Matcher, digest_range
from curator_core.run.state import FORMAT, Invocation, Manifest, Shard, Source, shards_of


@dataclass
class Plan:
    """Making a plan changes nothing, so a run can still be refused after it."""

    folder: OutputFolder
    manifest: Manifest
    previous: Manifest | None
    pending: list[Shard]
    finished: dict[str, str]
    """The shards that earlier runs finished, each with the digest of its input."""
    stale: list[str]
    """The shards whose outputs must go."""
    resumable: set[str]
    """The pending shards for which what a killed run left at a barrier still holds."""
    listed: set[str]
    """The sources that are among today's inputs."""

    @property
    def reused(self) -> int:
        return len(self.finished)

    def begin(self) -> None:
        """Old outputs go before the manifest changes, so that a crash in between leaves nothing stale."""
        self.folder.scratch.remove_folder()
        if self.pending or self.stale:
            (self.folder.root / SUMMARY).remove()
        if self.stale:  # It quotes documents as the old output had them, perhaps before they were redacted.
            (self.folder.root / REPORT).remove()
        if self.previous and self.stale and self.manifest.owed:
            self.folder.write_manifest(replace(self.previous, owed=self.manifest.owed))
        for shard in self.stale:
            self.folder.remove_shard(shard)
        if self.previous is None or self.previous.settings != self.manifest.settings:
            corpus_state(self.folder).remove_folder()
        for index in range(self.manifest.barriers):
            Barrier(self.folder, index).dismiss_all_but(self.resumable)
        self.folder.write_manifest(self.manifest)
        for name in ("kept", "ledger", "quarantine"):
            (self.folder.root / name).make_folder(private=name == "quarantine")

    def redoable(self, shards: set[str]) -> set[str]:
        """Those of the shards whose input is still what they were made from, be it among today's or not."""
        found: set[str] = set()
        for source in self.manifest.sources:
            own = [shard for shard in shards_of(source) if shard.name in shards]
            if own and (source.name in self.listed or self._is_unchanged(source)):
                found.update(shard.name for shard in own)
        return found

    def reopen(self, shards: set[str]) -> None:
        """Remove what has been made of the shards, for this run to make it again."""
        pending, owed = set(self.pending), set(self.manifest.owed)
        for source in self.manifest.sources:
            for shard in (shard for shard in shards_of(source) if shard.name in shards):
                self.pending += [] if shard in pending else [shard]
                self.finished.pop(shard.name, None)
                self.listed.add(source.name)
                owed.add(source.name)
        self.manifest.owed = sorted(owed)
        self.folder.write_manifest(self.manifest)
        self.remove_outputs(shards)

    def remove_outputs(self, shards: set[str]) -> None:
        (self.folder.root / SUMMARY).remove()
        for shard in sorted(shards):
            self.folder.remove_shard(shard)

    def _is_unchanged(self, source: Source) -> bool:
        location = Location(source.url)
        if not location.exists():
            return False
        (file,) = list_inputs(source.url)
        return file.stamp == source.stamp or (
            file.size == source.size
            and all(
                digest_range(location, shard.span.start, shard.span.stop) == self.finished.get(shard.name)
                for shard in shards_of(source)
            )
        )


def make_plan(
    folder: OutputFolder, recipe: Recipe, files: Sequence[InputFile], invocation: Invocation, overwrite: bool
) -> Plan:
    settings = fingerprint(recipe, invocation.output_format)
    previous = folder.read_manifest()
    marked, digests = set(), {}
    for shard, marker, is_done in folder.markers():
        marked.add(shard)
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
    owed = _still_owed(folder, previous, matcher.sources, digests) if previous else []
    if changes:
        owed += [source for source in unlisted if _has_output(source, digests) and source not in owed]
    matcher.match(_inputs_to_redo([source for source in owed if source.name not in matcher.listed]))
    if changes:
        digests = {}
    for source in unlisted:
        if source.name not in matcher.listed and not _has_output(source, digests) and not Location(source.url).exists():
            del matcher.sources[source.name]
    outdated = {shard.name for source in matcher.outdated for shard in shards_of(source)}
    digests = {shard: digest for shard, digest in digests.items() if shard not in outdated}

    # Input order is the order of the outputs' paths.
    sources = sorted(matcher.sources.values(), key=lambda source: source.name + ".")
    listed = [shard for source in sources if source.name in matcher.listed for shard in shards_of(source)]
    pending = [shard for shard in listed if shard.name not in digests]
    steps = [describe_step(step, recipe.text_field) for step in recipe.steps]
    barriers, owed_names = len(corpus_steps(recipe)), [source.name for source in owed]
    return Plan(
        folder,
        Manifest(FORMAT, settings, steps, invocation, sources, versions(), barriers, owed_names),
        previous,
        pending,
        finished=digests,
        stale=sorted(marked - digests.keys()),
        resumable={shard.name for shard in pending} - outdated if previous and previous.settings == settings else set(),
        listed=matcher.listed,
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


def _still_owed(
    folder: OutputFolder, previous: Manifest, sources: dict[str, Source], digests: dict[str, str]
) -> list[Source]:
    settled = digests.keys() | folder.read_failures() if previous.owed else set()
    owed = [sources[name] for name in previous.owed if name in sources]
    return [s for s in owed if any(shard.name not in settled for shard in shards_of(s)) and Location(s.url).exists()]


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
