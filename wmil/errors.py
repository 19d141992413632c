"""Errors that a user can fix. Each message names the cause and the remedy."""

import re


class WmilError(Exception):
    """The base of wmil's errors. `exit_status` is what the command line returns for one."""

    exit_status = 1


class SettingsError(WmilError, ValueError):
    exit_status = 2


class InputMissingError(WmilError):
    exit_status = 3


class WarehouseBusyError(WmilError):
    exit_status = 4


class DataError(WmilError, ValueError):
    """The input cannot be read, or cannot support the model that was asked for."""


class DivergenceError(WmilError, ArithmeticError):
    pass


class SparkError(WmilError):
    """Spark itself failed, and its log says more."""


class FormatError(WmilError):
    """A stored model or warehouse is damaged, or comes from a newer release."""


# Each cause of a storage failure: how the system, S3, GCS, Azure and HDFS word it, and the remedy.
_REFUSED = (
    "Permission denied|Operation not permitted|ACCESS_?DENIED|SIGNATURE_?DOES|INVALID_?ACCESS_?KEY"
    "|Expired_?Token|UNAUTHENTICATED|PERMISSION_DENIED|Auth(entication|orization)\\w*(Fail|Mismatch)"
)
_STORAGE_FAULTS = {
    "No space left|quota exceeded|File too large|Storage_?Full|status 507": (
        "The disk is full. Make free space, for instance with `wmil clean`, and run again."
    ),
    "NO_?SUCH_?BUCKET|bucket does not exist|ContainerNotFound": (
        "The bucket does not exist. Check its name, or create it."
    ),
    _REFUSED: "Access was refused. Check the key or the user, and its permissions.",
    "Read-only file system": "The storage is read-only. Choose another path.",
    "NETWORK_CONNECTION|connect to server|Connection re|resolve host|timed out|UNAVAILABLE": (
        "The storage server does not answer. Check its address and that it is running."
    ),
    "No such file": "A file or folder is missing. Check the path; if a run was writing, try again.",
}


class StorageError(WmilError):
    """A disk or an object store refused a read or a write."""

    @classmethod
    def of(cls, error: OSError) -> "StorageError":
        """Name the cause and the remedy. Arrow gives most causes in words alone, without errno."""
        for wording, advice in _STORAGE_FAULTS.items():
            if re.search(wording, str(error), re.IGNORECASE):
                return cls(f"{advice} ({error})")
        return cls(f"Storage failed: {error}")

    @staticmethod
    def is_refusal(error: OSError) -> bool:
        """Tell whether the key is wrong, or lacks a permission."""
        return bool(re.search(_REFUSED, str(error), re.IGNORECASE))
