"""Tell wmil's files from the user's, so that it deletes and replaces only its own.

Every name that wmil writes has a fixed form, and nearly all hold a hash or a random token. So the
name is the record, also for the files of a killed run, which no manifest lists.
"""

import re

from wmil.errors import SettingsError
from wmil_jobs.store.layout import Warehouse, read_manifest
from wmil_jobs.store.storage import Location, in_parallel

_KEY = "[0-9a-f]{16}"
_PART = r"part(-\d{5})?(-[0-9a-f]{12})?\.parquet"
_OF_A_MODEL = (
    r"model\.json|(featuriser|scorer|segmenter|polarity|student|topics|events|encoder)"
    r"\.(npz|safetensors)"
)
_OF_A_STAGE = rf"(.+/)?({_PART}|(_manifest|checkpoint|model)\.json|[^/]+\.(arrow|npz|safetensors))"
_OWN = re.compile(
    rf"""
      .*\.[0-9a-f]{{32}}\.draft
    | model/({_OF_A_MODEL})
    | \w+/batch=[^/]+/{_PART}
    | _meta/(lock|leases/\d+\.json|inputs/{_KEY}\.json|models/{_KEY}/{_OF_A_STAGE})
    | _meta/(runs|logs)/\d{{8}}T[\d.]+Z-\d+\.(json|log)
    | _work/([\w-]+/([^/]+/)?({_KEY}){{1,2}}|catalog/latest|census/[^/]+)/{_OF_A_STAGE}
    | _work/(new|trash)/\w+/({_PART}|{_OF_A_MODEL})
    | _work/mailbox/({_KEY}){{2}}/(heartbeat|events)
    | _work/extract/(index\.json|[0-9a-f]{{24}}\.parquet)
    | _work/(findings/\w+-{_KEY}\.parquet|settings/{_KEY}\.json)
    """,
    re.VERBOSE,
)
# What systems leave in a folder that its user would call empty.
_IGNORED = re.compile(r"\..*|lost\+found|Thumbs\.db|desktop\.ini")


def is_own(warehouse: Warehouse, file: Location) -> bool:
    """Tell whether a file is one of those that wmil deletes when it no longer needs them."""
    return bool(_OWN.fullmatch(warehouse.relative(file)))


def own_files(warehouse: Warehouse, place: Location) -> dict[Location, int]:
    """List wmil's files in a folder, or the one file that is named, with their sizes."""
    sizes = {place / name: size for name, size in place.sizes().items()}
    if not sizes and (info := place.info()).is_file:
        sizes = {place: info.size}
    return {file: size for file, size in sizes.items() if is_own(warehouse, file)}


def foreign_names(warehouse: Warehouse, folder: Location) -> list[str]:
    """List the files below a folder that are not wmil's, by relative path."""
    return [name for name in folder.files() if not is_own(warehouse, folder / name)]


def remove(warehouse: Warehouse, place: Location) -> None:
    """Delete a file or folder of wmil's. Files of anyone else stay where they are."""
    if foreign_names(warehouse, place) or place.info().is_file:
        in_parallel(Location.delete, own_files(warehouse, place))
    else:
        place.delete()


def require_usable(warehouse: Warehouse) -> None:
    """Refuse a folder that is neither empty nor a warehouse.

    It may hold what a first run wrote before it marked the warehouse, and a model to score with.
    """
    if warehouse.exists():
        return
    root, found = warehouse.root, list[str]()
    for child in root.children():
        if child in {warehouse.meta, warehouse.work, warehouse.current_model} and child.is_folder():
            found += (f"{child.name}/{name}" for name in foreign_names(warehouse, child))
        else:
            found.append(child.name)
    found = [name for name in found if not _IGNORED.fullmatch(name.rpartition("/")[2])]
    card = warehouse.current_model / "model.json"
    if warehouse.current_model.files() and "model_id" not in (read_manifest(card) or {}):
        found.append("model")
    if found or root.info().is_file:
        held = ", ".join(found[:3]) + ", ..." * (len(found) > 3) or "it is a file"
        raise SettingsError(
            f"{root} is neither an empty folder nor a warehouse ({held}). "
            "Set `output.path` to a folder of wmil's own. If this was a warehouse, restore its "
            "folder _meta."
        )
