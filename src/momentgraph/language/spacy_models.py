"""spaCy's English models, which PyPI does not carry, fetched once from conda-forge."""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

from momentgraph.utils.downloads import before_download
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import cache_folder
from momentgraph.utils.progress import console

MEDIUM, LARGE = "en_core_web_md-3.8.0", "en_core_web_lg-3.8.0"
PACKAGE_SHA256 = {
    MEDIUM: "7f17980c348cfb26040533a7f94aa228740375c5645256b1861a52a546f14a6c",
    LARGE: "7f327ddbca8c1a72d9e2540dfdb11c1a6a0d2303b56d0f0f9420a8c8565850c5",
}


def model_folder(model: str) -> Path:
    """Return the folder that `spacy.load` takes. Only the first call uses the network."""
    folder = cache_folder() / "spacy" / model
    if not folder.exists():
        before_download(model)
        console.print(f"Fetching {model} from conda-forge")
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=folder.parent, suffix=".partial") as scratch:
                asyncio.run(_download(model, Path(scratch))).rename(folder)
        except Exception as error:  # rattler's errors share no narrower base
            if not folder.exists():  # unless another process got there first
                raise InputError(
                    f"could not fetch {model} from conda-forge ({error}). Try again with a connection, "
                    f"or copy the model's folder, the one that holds config.cfg, to {folder}"
                ) from error
    return folder


async def _download(model: str, scratch: Path) -> Path:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    name, sha256 = model.partition("-")[0], bytes.fromhex(PACKAGE_SHA256[model])
    gateway = Gateway(cache_dir=scratch / "index")
    found = await gateway.query(["conda-forge"], ["noarch"], [f"spacy-model-{name}"], recursive=False)
    urls = [record.url for records in found for record in records if record.sha256 == sha256]
    if not urls:
        raise LookupError(f"no package has the SHA-256 {sha256.hex()}")
    received, _ = await download_and_extract(Client(), urls[0], scratch / "package", sha256)
    if received != sha256:
        raise ValueError(f"the download has the SHA-256 {received.hex()}, not {sha256.hex()}")
    return scratch / "package" / "site-packages" / name / model
