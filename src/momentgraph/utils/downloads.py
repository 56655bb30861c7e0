"""Small files from public repositories, pinned by commit and checksum."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from momentgraph.utils.errors import InputError
from momentgraph.utils.files import cache_folder
from momentgraph.utils.hashing import file_sha256

HOST = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class PinnedFile:
    repository: str
    commit: str
    path: str
    sha256: str | None
    git_blob: str | None = None  # git's hash of the content, where the SHA-256 is not known
    published_as: str | None = None  # its makers' name for it, where the repository's differs

    @property
    def name(self) -> str:
        return self.published_as or self.path.rpartition("/")[2]

    @property
    def url(self) -> str:
        return f"{HOST}/{self.repository}/{self.commit}/{self.path}"

    def verify(self, copy: Path) -> Path:
        if not self._is_intact(copy):
            fault = "differs from" if copy.is_file() else "does not exist; it should be"
            checksum = f"SHA-256 {self.sha256}" if self.sha256 else f"git blob {self.git_blob}"
            raise InputError(f"{copy} {fault} {self.url} ({checksum})")
        return copy

    def fetch(self) -> Path:
        """Return the verified copy in the cache. Only the first call uses the network."""
        copy = (cache_folder() / "downloads" / self.repository / self.commit / self.path).with_name(self.name)
        if not self._is_intact(copy):
            import pooch

            try:
                copy.unlink(missing_ok=True)
                pooch.retrieve(self.url, self.sha256 and f"sha256:{self.sha256}", copy.name, copy.parent)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"{self.url} could not be fetched intact ({type(error).__name__}). Save it as {copy}"
                ) from None
        return self.verify(copy)

    def _is_intact(self, copy: Path) -> bool:
        if not copy.is_file():
            return False
        if self.sha256:
            return file_sha256(copy) == self.sha256
        content = copy.read_bytes()
        return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest() == self.git_blob
