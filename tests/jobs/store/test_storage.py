import errno
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from wmil.errors import StorageError
from wmil_jobs.store.storage import Location


@pytest.mark.parametrize("is_local", [True, False])
@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failed_attempt_leaves_the_file_of_another(object_store, is_local, failure):
    file = Location(str(object_store.folder) if is_local else "s3://bucket") / "part"
    with pytest.raises(failure), file.create() as loser:
        loser.write(b"half")
        file.write_bytes(b"the winner's")
        raise failure
    assert {f.name: f.read_bytes() for f in object_store.folder.iterdir()} == {
        "part": b"the winner's"
    }


@pytest.fixture
def status_at(project, cli, monkeypatch):
    """What `wmil status` says of a warehouse on Arrow's S3 client, pointed at a local port."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")

    def error(port):
        options = f"endpoint_override=127.0.0.1:{port}&scheme=http&region=us-east-1"
        project.configure(output={"path": f"s3://key:hunter2@bucket/w?{options}"})
        message = cli("status", project.config, status=1).err
        assert "hunter2" not in message and "space" not in message
        return message

    return error


@pytest.mark.parametrize(("code", "cause"), [(403, "Check the key"), (404, "does not exist")])
def test_a_wrong_key_and_a_missing_bucket_are_named(status_at, code, cause):
    class Refusing(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(code)
            self.send_header("Content-Length", "0")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            assert cause in status_at(server.server_port)
        finally:
            server.shutdown()


def test_a_stopped_server_is_named(status_at):
    with socket.socket() as reserved:  # bound, so that nothing else answers, but not listening
        reserved.bind(("127.0.0.1", 0))
        assert "server does not answer" in status_at(reserved.getsockname()[1])


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), "disk is full"),
        (OSError("AWS Error UNKNOWN (HTTP status 507) during UploadPart"), "disk is full"),
        (OSError("AWS Error SIGNATURE_DOES_NOT_MATCH during ListObjectsV2"), "Check the key"),
        (OSError("AWS Error NO_SUCH_BUCKET during PutObject"), "bucket does not exist"),
        (PermissionError(errno.EACCES, "Permission denied", str(Path("w"))), "permissions"),
        (OSError("something new"), "Storage failed: something new"),
    ],
)
def test_each_failure_has_its_own_advice(error, cause):
    assert cause in str(StorageError.of(error))


@pytest.mark.parametrize("uri", ["/a", "/a/b", "hdfs:///a", "hdfs://node:8020/a", "s3://bucket/a"])
def test_a_file_is_found_again_from_its_folder(uri):
    assert Location(uri).parent / Location(uri).name == Location(uri)
