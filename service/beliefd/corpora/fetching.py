"""Download public tables and corpora, each pinned to a commit and checked against its SHA-256."""

from functools import partial
from importlib import resources
from pathlib import Path
from typing import Literal

import msgspec
import pooch
import requests
from tqdm import tqdm  # type: ignore[import-untyped]

from beliefd.errors import BeliefdError

_TIMEOUT_S = 30


class FetchError(BeliefdError):
    pass


class Dataset(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    description: str
    credit: str
    repository: str
    commit: str
    folder: str  # in the repository
    sha256: dict[str, str]  # by path within that folder


class _Catalogue(msgspec.Struct):
    format_version: Literal[1]
    datasets: dict[str, Dataset]


def known_datasets() -> dict[str, Dataset]:
    content = resources.files("beliefd.corpora").joinpath("datasets.json").read_bytes()
    return msgspec.json.decode(content, type=_Catalogue).datasets


def fetch_dataset(dataset: Dataset, folder: Path, host: str) -> Path:
    """Download what `folder` lacks or holds damaged. Returns the path to read: the folder, or its one zip."""
    pooch.get_logger().setLevel("WARNING")
    base_url = f"{host.rstrip('/')}/{dataset.repository}/raw/{dataset.commit}/{dataset.folder}/"
    store = pooch.Pooch(folder, base_url, {name: f"sha256:{digest}" for name, digest in dataset.sha256.items()})
    for name in dataset.sha256:
        try:
            store.fetch(name, downloader=partial(_download, f"{folder.name}/{name}"))
        except requests.RequestException as error:
            raise FetchError(f"cannot download {base_url}{name}: {_cause(error)}") from error
        except ValueError as error:
            raise FetchError(f"{base_url}{name} does not have the SHA-256 that is pinned; it was not kept") from error
        except OSError as error:
            raise FetchError(f"cannot write to {folder}: {error.strerror or error}") from error
    first, *others = dataset.sha256
    return folder if others else folder / first


def _download(label: str, url: str, destination: str, store: pooch.Pooch) -> None:
    # The bar is drawn on a terminal only.
    with tqdm(desc=label, total=1, unit="B", unit_scale=True, disable=None) as bar:
        pooch.HTTPDownloader(progressbar=bar, timeout=_TIMEOUT_S)(url, destination, store)


def _cause(error: requests.RequestException) -> str:
    match error:
        case requests.HTTPError(response=response) if response is not None:
            return f"the server answered {response.status_code}"
        case requests.Timeout():
            return f"no answer within {_TIMEOUT_S} seconds"
        case requests.exceptions.SSLError():
            return "TLS failed; behind a proxy, set REQUESTS_CA_BUNDLE"
        case requests.ConnectionError() | requests.exceptions.ChunkedEncodingError():
            return "the connection failed; try again (finished files are kept), or give --mirror"
    return str(error)
