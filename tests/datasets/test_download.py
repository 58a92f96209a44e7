import hashlib
import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bowlab.cli import main
from bowlab.datasets import caltech, download, voc
from bowlab.datasets.download import Archive, fetch_archive


def tar_of(*names, link=None):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as tar:
        if link:
            member = tarfile.TarInfo("set/link")
            member.type, member.linkname = tarfile.SYMTYPE, link
            tar.addfile(member)
        for name in names:
            tar.addfile(tarfile.TarInfo(name))
    return content.getvalue()


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(download, "data_folders", lambda: [tmp_path / "data"])
    monkeypatch.setattr(download, "_PAUSES", (0, 0, 0))
    return tmp_path / "data"


@pytest.fixture
def serve(monkeypatch):
    """Offers `content` on loopback, while really sending `sent`. Gives its address and digest."""
    files, outages = {}, {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if outages.get(self.path):
                outages[self.path] -= 1
                return self.send_error(503)
            length, sent = files[self.path]
            self.send_response(200)
            self.send_header("Content-Length", length)
            self.end_headers()
            self.wfile.write(sent)

    def offer(content, sent=None, length=None, refusals=0):
        path, sent = f"/{len(files)}.archive", content if sent is None else sent
        files[path] = length or len(sent), sent
        outages[path] = refusals
        return f"http://127.0.0.1:{server.server_port}{path}", hashlib.sha256(content).hexdigest()

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield offer
        server.shutdown()


def test_fetch_unpacks_caltechs_nested_archive(root, serve, monkeypatch, capsys):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as outer:
        outer.writestr(caltech.CALTECH101.inner_tar, tar_of("101_ObjectCategories/ewer/1.jpg"))
        outer.writestr("__MACOSX/._caltech-101", "")
    url, digest = serve(content.getvalue())
    archive = caltech.CALTECH101._replace(url=url, sha256=digest, mirror=None)
    monkeypatch.setattr(caltech, "CALTECH101", archive)
    main(["fetch", "caltech101"])
    assert capsys.readouterr().out.strip() == str(root / "101_ObjectCategories")
    assert caltech.load_caltech101("ewer").labels.tolist() == ["ewer"]


def test_vocs_halves_share_a_folder(root, serve, monkeypatch):
    for name in ("VOC_TRAINVAL", "VOC_TEST"):
        last = getattr(voc, name).last
        content = tar_of(last, f"VOCdevkit/VOC2007/JPEGImages/{name}.jpg")
        monkeypatch.setattr(voc, name, Archive(*serve(content), last))
    assert len(list(voc.fetch_voc2007().glob("JPEGImages/*"))) == 2


GOOD = tar_of("set/1.jpg")
FAILURES = {
    "cut connection": (GOOD, GOOD[:999], len(GOOD)),
    "wrong checksum": (GOOD, tar_of("set/2.jpg")),
    "web page": (GOOD, b"<html>Please sign in</html>"),
    "member outside": (tar_of("set/1.jpg", "../../../escaped"),),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_leaves_nothing_and_says_how_to_do_it_by_hand(name, root, serve):
    with pytest.raises(OSError, match=r"by hand.*0\.archive"):
        fetch_archive(Archive(*serve(*FAILURES[name]), "set"))
    assert {path.name for path in root.parent.rglob("*")} <= {"data", "0.archive"}


def test_links_are_not_unpacked(root, serve):
    folder = fetch_archive(Archive(*serve(tar_of("set/1.jpg", link="../../../..")), "set"))
    assert [path.name for path in folder.iterdir()] == ["1.jpg"]


def test_an_archive_placed_by_hand_is_used(root, serve):
    root.mkdir()
    (root / "0.archive").write_bytes(GOOD)
    assert (fetch_archive(Archive(*serve(GOOD, b"unused"), "set")) / "1.jpg").exists()


def test_a_passing_fault_is_tried_again(root, serve):
    assert (fetch_archive(Archive(*serve(GOOD, refusals=2), "set")) / "1.jpg").exists()


@pytest.mark.parametrize("fault", [{"refusals": 99}, {"sent": b"<html>Expired</html>"}])
def test_the_second_address_is_tried(fault, root, serve):
    archive = Archive(*serve(GOOD, **fault), "set", mirror=serve(GOOD)[0])
    assert (fetch_archive(archive) / "1.jpg").exists()


def test_a_member_with_an_absolute_name_is_refused(root, serve, tmp_path):
    with pytest.raises(OSError, match="lies outside"):
        fetch_archive(Archive(*serve(tar_of("set/1.jpg", str(tmp_path / "escaped"))), "set"))
    assert not (tmp_path / "escaped").exists()
