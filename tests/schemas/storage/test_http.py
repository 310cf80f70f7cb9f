"""Against a web server on loopback with the faults that real ones have."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from schemas import storage
from schemas.errors import StorageError
from schemas.storage import http, remote

SIGNATURE = "X-Amz-Date=20270105&X-Amz-Credential=a%2Fb&X-Amz-Signature=SECRET"


class Handler(BaseHTTPRequestHandler):
    """It sends no ETag and ignores Range."""

    def do_GET(self):
        server = self.server
        server.asked.append(self.path)
        status, delay = server.faults.pop(0) if server.faults else (200, 0)
        time.sleep(delay)
        self.send_response(status)
        self.send_header("Content-Length", str(len(server.content)))
        self.end_headers()
        for byte in server.content:
            self.wfile.write(bytes([byte]))
            time.sleep(server.pause)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content, server.faults, server.asked, server.pause = b"0123456789", [], [], 0
        server.url = f"http://127.0.0.1:{server.server_port}/clip.mp4"
        server.handle_error = lambda *_: None  # A client may hang up once it has its bytes.
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_busy_server_is_asked_again_and_only_404_is_a_missing_file(server):
    server.faults = [(503, 0)]
    assert storage.stat(server.url).size == 10
    server.faults = [(503, 0)]
    assert storage.exists(server.url)
    server.faults = [(404, 0)]
    with pytest.raises(FileNotFoundError):
        storage.stat(server.url)


def test_a_server_that_ignores_ranges_gives_the_right_bytes(server):
    assert [storage.read(server.url, *ends) for ends in ((2, 5), (7, None), (8, 20))] == [
        b"234",
        b"789",
        b"89",
    ]


def test_a_replaced_file_with_no_etag_has_a_new_fingerprint(server):
    before = storage.stat(server.url)
    assert storage.stat(server.url) == before
    server.content = b"9876543210"
    assert storage.stat(server.url) != before


def test_a_transfer_that_fails_late_is_retried(server, monkeypatch):
    monkeypatch.setattr(remote, "PATIENCE_SECONDS", 0.3)
    server.faults = [(503, 0.5)]
    assert storage.read(server.url) == server.content


def test_a_slow_download_is_ended_only_by_silence(server, monkeypatch, tmp_path):
    monkeypatch.setattr(http, "_SILENCE_SECONDS", 1)
    server.pause = 0.15
    files = http.StrictHttpFileSystem(skip_instance_cache=True)
    files.get_file(server.url, str(tmp_path / "copy"))
    assert (tmp_path / "copy").read_bytes() == server.content
    assert files._session.timeout.total is None


@pytest.mark.parametrize(("status", "error"), [(403, PermissionError), (500, StorageError)])
def test_a_signature_is_sent_as_typed_and_never_printed(status, error, server, monkeypatch):
    monkeypatch.setattr(remote, "PATIENCE_SECONDS", 0)
    assert storage.stat(f"{server.url}?{SIGNATURE}").path == "clip.mp4"
    assert server.asked == [f"/clip.mp4?{SIGNATURE}"]
    server.faults = [(status, 0)]
    with pytest.raises(error, match=r"clip\.mp4") as raised:
        storage.read(f"{server.url}?{SIGNATURE}")
    assert "SECRET" not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "public"),
    [
        (f"https://host/a.mp4?versionId=3&{SIGNATURE}", "https://host/a.mp4?versionId=3"),
        ("https://host/a.mp4?sv=2022&se=2027&sp=r&sig=SECRET", "https://host/a.mp4"),
        ("https://host/a.mp4?Expires=1&Signature=SECRET&Key-Pair-Id=K", "https://host/a.mp4"),
        ("https://host/get?id=5&access_token=SECRET", "https://host/get?id=5"),
        ("sftp://me:SE@CRET@host/a@b.mp4", "sftp://me@host/a@b.mp4"),
        ("https://host:8000/get?id=5&st=1", "https://host:8000/get?id=5&st=1"),
        ("s3://bucket/why?sig=1.mp4", "s3://bucket/why?sig=1.mp4"),
    ],
)
def test_only_secrets_are_taken_from_a_url(url, public):
    assert storage.public(url) == public
