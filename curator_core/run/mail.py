"""Tables on their way between the tasks of a resolve, in files of the output folder.

A file has a letter for each inbox, after an index of where each starts. So the number of files grows with the data,
and not with the number of senders times that of inboxes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa

from curator_core.io.storage import Location
from curator_core.modules.resolve import Mail, sort_mail
from curator_core.run.folder import OutputFolder

_FILE_BYTES = 192 << 20


class Sent(msgspec.Struct):
    files: list[str]
    rows: int


@dataclass(frozen=True)
class Inbox:
    folder: Location
    files: Sequence[str]
    index: int

    def __iter__(self) -> Iterator[pa.Table]:
        fs = self.folder.fs
        for name in self.files:
            path = (self.folder / name).path
            start, stop = np.frombuffer(
                fs.cat_file(path, start=8 * self.index, end=8 * self.index + 16), "<i8"
            ).tolist()
            if start < stop:
                yield pa.ipc.open_stream(fs.cat_file(path, start=start, end=stop)).read_all()


def send(folder: OutputFolder, outbox: Location, sender: int, mail: Mail, inboxes: int) -> Sent:
    """Write a task's mail, unless an earlier try has. The task is a generator, so it then doesn't run at all."""
    receipt = outbox / f"{sender}.json"
    try:
        return msgspec.json.decode(receipt.read_bytes(), type=Sent)
    except (FileNotFoundError, msgspec.DecodeError):
        sent = Sent([], 0)
    for letters in _in_bundles(mail, inboxes):
        staged = folder.new_staged_file()
        _write_letters(staged, letters, inboxes)
        sent.files.append(f"{sender}-{len(sent.files)}")
        sent.rows += sum(map(len, letters.values()))
        letters.clear()
        Location(str(staged)).move_to(outbox / sent.files[-1])
    folder.write_json(receipt, sent)
    return sent


def _in_bundles(mail: Mail, inboxes: int) -> Iterator[dict[int, pa.Table]]:
    bundle, size = [], 0
    for table, addresses in mail:
        if len(table):
            bundle.append((table, addresses))
            size += table.nbytes + addresses.nbytes
        if size >= _FILE_BYTES:
            yield sort_mail(bundle, inboxes)
            bundle, size = [], 0
    if bundle:
        yield sort_mail(bundle, inboxes)


def _write_letters(path: Path, letters: dict[int, pa.Table], inboxes: int) -> None:
    starts = np.empty(inboxes + 1, "<i8")
    with path.open("wb") as file:
        starts[0] = file.seek(starts.nbytes)
        for inbox in range(inboxes):
            if inbox in letters:
                with pa.ipc.new_stream(file, letters[inbox].schema) as writer:
                    writer.write_table(letters[inbox])
            starts[inbox + 1] = file.tell()
        file.seek(0)
        file.write(starts.data)
