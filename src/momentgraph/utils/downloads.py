"""Small files from public repositories, pinned by commit and checksum."""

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
    sha256: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def url(self) -> str:
        return f"{HOST}/{self.repository}/{self.commit}/{self.path}"

    def verify(self, copy: Path) -> Path:
        if not copy.is_file() or file_sha256(copy) != self.sha256:
            fault = "differs from" if copy.is_file() else "does not exist; it should be"
            raise InputError(f"{copy} {fault} {self.url} (SHA-256 {self.sha256})")
        return copy

    def fetch(self) -> Path:
        """The verified copy in the cache. Only the first call uses the network."""
        copy = cache_folder() / "downloads" / self.repository / self.commit / self.path
        if not copy.is_file() or file_sha256(copy) != self.sha256:
            import pooch

            try:
                pooch.retrieve(self.url, f"sha256:{self.sha256}", copy.name, copy.parent)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"{self.url} could not be fetched intact ({type(error).__name__}). Save it as {copy}"
                ) from None
        return copy
