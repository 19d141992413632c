"""Object stores on 127.0.0.1. Each fixture yields a bucket's URI, and the options to put after it.

Every client gets an explicit endpoint and made-up credentials, so that it looks up nothing.
"""

import base64
import hmac
from urllib.parse import urlencode

import pytest
from pyarrow import fs

from tests.servers.remote import FETCHED
from tests.serving import free_port, serving

KEY, SECRET = "tester", "correct-horse-battery"


@pytest.fixture(scope="session", autouse=True)
def _no_metadata_server():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


@pytest.fixture(scope="session")
def minio_port(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("minio"), free_port()
    command = [FETCHED / "minio/bin/minio", "server", "--address", f"127.0.0.1:{port}", "data"]
    variables = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "HOME": folder}
    with serving(command, port, folder, MINIO_BROWSER="off", MINIO_UPDATE="off", **variables):
        options = f"endpoint_override=127.0.0.1:{port}&scheme=http&region=us-east-1"
        uri = f"s3://{KEY}:{SECRET}@bucket?{options}&allow_bucket_creation=true"
        fs.FileSystem.from_uri(uri)[0].create_dir("bucket")
        yield port


def s3_at(port):
    options = f"?endpoint_override=127.0.0.1:{port}&scheme=http&region=us-east-1"
    return f"s3a://{KEY}:{SECRET}@bucket", options


@pytest.fixture(scope="session")
def s3(minio_port):
    return s3_at(minio_port)


@pytest.fixture(scope="session")
def gs(tmp_path_factory):
    port = free_port()
    command = [FETCHED / "gcs/bin/gcp-storage-emulator", "start", "--in-memory"]
    command += ["--host=127.0.0.1", f"--port={port}", "--default-bucket=bucket"]
    with serving(command, port, tmp_path_factory.mktemp("gcs")):
        yield "gs://anonymous@bucket", f"?endpoint_override=127.0.0.1:{port}&scheme=http"


def _account_signature(account, key):
    """Make a shared access signature for all blobs of an Azure account."""
    fields = {"sp": "rwdlac", "ss": "b", "srt": "sco", "st": "", "se": "2099-01-01T00:00:00Z"}
    fields |= {"sip": "", "spr": "", "sv": "2019-12-12"}
    signed = hmac.digest(key, "\n".join([account, *fields.values(), ""]).encode(), "sha256")
    return urlencode({k: v for k, v in fields.items() if v} | {"sig": base64.b64encode(signed)})


@pytest.fixture(scope="session")
def abfss(tmp_path_factory):
    port = free_port()
    command = [FETCHED / "azurite/node_modules/.bin/azurite-blob", "--blobHost", "127.0.0.1"]
    command += ["--blobPort", port, "--inMemoryPersistence", "--skipApiVersionCheck"]
    command += ["--disableTelemetry", "--silent"]
    # After some of Azurite's errors, Azure's client waits until the connection is closed.
    command += ["--blobKeepAliveTimeout", "1"]
    account = f"{KEY}:{base64.b64encode(SECRET.encode()).decode()}"
    with serving(command, port, tmp_path_factory.mktemp("azurite"), AZURITE_ACCOUNTS=account):
        bucket = f"abfss://{KEY}@127.0.0.1:{port}/bucket"
        options = f"?enable_tls=false&{_account_signature(KEY, SECRET.encode())}"
        fs.FileSystem.from_uri(bucket + options)[0].create_dir("bucket")
        yield bucket, options
