"""Every download here comes from a server that the test starts on loopback."""

import hashlib
import json
import re
import shutil
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from beliefd.corpora import read_corpus
from beliefd.corpora.fetching import Dataset, FetchError, fetch_dataset, known_datasets
from tests.corpora import samples
from tests.corpora.samples import assert_refused, beliefd


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    root, asked = tmp_path / "mirror", []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path.rpartition("/")[2])
            if mirror.hang_up:
                self.send_response(200)
                self.send_header("Content-Length", "1000")
                self.end_headers()
                self.wfile.write(b"only the start")
            else:
                super().do_GET()

        def log_message(self, *arguments):
            pass

    def folder_for(dataset):
        folder = root / dataset.repository / "raw" / dataset.commit / dataset.folder
        folder.mkdir(parents=True)
        return folder

    with ThreadingHTTPServer(("127.0.0.1", 0), lambda *request: Handler(*request, directory=root)) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        mirror = SimpleNamespace(url=url, asked=asked, folder_for=folder_for, hang_up=False)
        monkeypatch.setenv("BELIEFD_MIRROR", url)
        monkeypatch.setenv("BELIEFD_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield mirror
        server.shutdown()


@pytest.fixture
def invented(mirror, tmp_path):
    content = samples.write_zip(tmp_path / "woz.zip", samples.WOZ).read_bytes()
    dataset = Dataset("", "", "owner/corpus", "0" * 40, "data", {"woz.zip": hashlib.sha256(content).hexdigest()})
    (mirror.folder_for(dataset) / "woz.zip").write_bytes(content)
    return dataset


def test_the_published_tables_and_woz_pass_their_pinned_checksums(mirror, shared, tmp_path):
    known = known_datasets()
    shutil.copytree(shared / "tables/cambridge", mirror.folder_for(known["tables"]), dirs_exist_ok=True)
    with zipfile.ZipFile(shared / "corpora/woz-2.0.zip") as archive:
        files = {name: archive.read(f"woz/{name}") for name in known["woz-2.0"].sha256}
    samples.write_folder(mirror.folder_for(known["woz-2.0"]), files)

    result = beliefd("fetch", "tables", "woz-2.0")
    assert result.stdout.splitlines() == [str(tmp_path / "cache/tables"), str(tmp_path / "cache/woz-2.0")]
    assert len(list((tmp_path / "cache/tables").iterdir())) == 8
    assert len(read_corpus(tmp_path / "cache/woz-2.0", "dev")) == 200


def test_a_file_is_downloaded_once_and_again_only_when_damaged(mirror, invented, tmp_path):
    path = fetch_dataset(invented, tmp_path / "cache", mirror.url)
    assert fetch_dataset(invented, tmp_path / "cache", mirror.url) == path == tmp_path / "cache/woz.zip"
    assert mirror.asked == ["woz.zip"]
    path.write_bytes(b"damaged")
    assert read_corpus(fetch_dataset(invented, tmp_path / "cache", mirror.url), "dev")[0].id == "7"


def test_a_broken_transfer_leaves_nothing(mirror, invented, tmp_path):
    mirror.hang_up = True
    with pytest.raises(FetchError, match="the connection failed"):
        fetch_dataset(invented, tmp_path / "cache", mirror.url)
    assert list((tmp_path / "cache").iterdir()) == []


def test_a_cache_that_cannot_be_written_is_named(mirror, invented, tmp_path):
    with pytest.raises(FetchError, match=r"cannot write to .*woz\.zip"):
        fetch_dataset(invented, tmp_path / "woz.zip/cache", mirror.url)


def test_other_content_is_refused_and_not_kept(mirror, tmp_path):
    (mirror.folder_for(known_datasets()["multiwoz-2.1"]) / "MultiWOZ_2.1.zip").write_text("<html>Sign in</html>")
    assert_refused(beliefd("fetch", "multiwoz-2.1"), "does not have the SHA-256 that is pinned")
    assert list((tmp_path / "cache/multiwoz-2.1").iterdir()) == []


def test_a_missing_file_names_its_address():
    assert_refused(beliefd("fetch", "tables"), "/db/attraction_db.json: the server answered 404")


def test_an_unknown_name_downloads_nothing(mirror):
    assert_refused(beliefd("fetch", "tables", "multiwoz-9"), "choose from tables, multiwoz-2.1")
    assert mirror.asked == []


def test_everything_listed_is_pinned(mirror):
    listed = json.loads(beliefd("fetch", "--list", "--json").stdout)
    assert len(listed["multiwoz-2.2"]["sha256"]) == 22
    for dataset in listed.values():
        assert re.fullmatch("[0-9a-f]{40}", dataset["commit"])
        assert all(re.fullmatch("[0-9a-f]{64}", digest) for digest in dataset["sha256"].values())
    assert mirror.asked == []
