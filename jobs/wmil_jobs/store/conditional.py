"""Create a file in remote storage only if there is none of its name, in one atomic request.

Arrow has no such request. obstore makes it, with the address and the credentials of Arrow's client.
"""

from typing import Any

import obstore
from obstore.exceptions import BaseError
from obstore.store import AzureStore, GCSStore, ObjectStore, S3Store

from wmil.core import uris
from wmil_jobs.store.storage import Location

_GOOGLE_SCOPE = "https://www.googleapis.com/auth/devstorage.read_write"
_ALLOW_HTTP: Any = {"allow_http": True}  # for an endpoint whose address says so


def _endpoint(arrow: dict[str, Any], setting: str) -> dict[str, Any]:
    address = arrow["endpoint_override"]
    url = address if "://" in address else f"{arrow['scheme'] or 'https'}://{address}"
    return {setting: url} if address else {}


def _s3(bucket: str, arrow: dict[str, Any]) -> ObjectStore:
    import boto3  # slow to import, as are the other clouds' libraries
    from obstore.auth.boto3 import Boto3CredentialProvider

    login = (arrow[name] or None for name in ("access_key", "secret_key", "session_token"))
    session = boto3.Session(*login, region_name=arrow["region"] or None)
    return S3Store(
        bucket,
        credential_provider=Boto3CredentialProvider(session),
        client_options=_ALLOW_HTTP,
        **_endpoint(arrow, "endpoint"),
    )


def _gcs(bucket: str, arrow: dict[str, Any]) -> ObjectStore:
    import google.auth
    from obstore.auth.google import GoogleCredentialProvider

    login: dict[str, Any]
    if arrow["anonymous"] or arrow["access_token"]:
        # Given no token at all, obstore would ask a metadata server for one.
        login = {"bearer_token": arrow["access_token"] or "anonymous"}
    else:
        credentials, _ = google.auth.default([_GOOGLE_SCOPE])
        login = {"credential_provider": GoogleCredentialProvider(credentials)}
    return GCSStore(bucket, client_options=_ALLOW_HTTP, **login, **_endpoint(arrow, "base_url"))


def _azure(container: str, arrow: dict[str, Any]) -> ObjectStore:
    from obstore.auth.azure import AzureCredentialProvider

    account, host = arrow["account_name"], arrow["blob_storage_authority"]
    place = f"{account}{host}" if host.startswith(".") else f"{host}/{account}"
    keys = {"sas_key": arrow["sas_token"].lstrip("?"), "account_key": arrow["account_key"]}
    login: Any = {name: key for name, key in keys.items() if key}
    return AzureStore(
        container,
        account_name=account,
        endpoint=f"{arrow['blob_storage_scheme']}://{place}",
        client_options=_ALLOW_HTTP,
        **(login or {"credential_provider": AzureCredentialProvider()}),
    )


def put_if_absent(file: Location, data: bytes) -> None:
    """Write a file, unless it exists. To learn whose it is, read it.

    The store's answer cannot tell: a request that is repeated after a lost reply finds its own.
    """
    system, path = uris.file_system(file.uri)
    try:
        if system.type_name.startswith("py::"):
            system.handler.put_if_absent(path, data)
        else:
            (bucket, _, key), (options,) = path.partition("/"), system.__reduce__()[1]
            store = {"s3": _s3, "gcs": _gcs, "abfs": _azure}[system.type_name](bucket, options)
            obstore.put(store, key, data, mode="create")
    except (BaseError, OSError) as error:
        if not file.exists():
            raise OSError(str(error).partition("\n")[0]) from error
