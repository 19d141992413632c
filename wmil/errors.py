"""Errors that a user can fix. Each message names the cause and the remedy."""


class WmilError(Exception):
    """Base class; `exit_status` is what the command line returns."""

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
