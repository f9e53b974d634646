"""The folder that holds the local server's database, password and log."""

import os
import secrets
from pathlib import Path

from filelock import FileLock


def home() -> Path:
    path = Path(os.environ.get("CURATOR_HOME") or Path.home() / ".curator").expanduser().absolute()
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def password_file() -> Path | None:
    """None if the user has chosen the password."""
    return None if os.environ.get("PREFECT_SERVER_API_AUTH_STRING") else home() / "password"


def auth_string() -> str:
    path = password_file()
    if path is None:
        return os.environ["PREFECT_SERVER_API_AUTH_STRING"]
    with FileLock(home() / "password.lock"):
        if not path.exists() or not path.read_text().strip():
            write_private(path, f"curator:{secrets.token_urlsafe(18)}\n")
        return path.read_text().strip()


def write_private(path: Path, text: str) -> None:
    path.touch(0o600)
    path.chmod(0o600)
    path.write_text(text)
