"""Named arrays as the bytes of a file. Neither format can hold a pickle."""

import io

import numpy as np

Arrays = dict[str, np.ndarray]


def pack(arrays: Arrays, file_name: str = ".npz") -> bytes:
    """Serialise the arrays in the format that the file's suffix names."""
    if file_name.endswith(".safetensors"):
        from safetensors.numpy import save

        # safetensors writes a strided array's memory as if it were contiguous.
        return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack(data: bytes, file_name: str = ".npz") -> Arrays:
    """Undo `pack`."""
    if file_name.endswith(".safetensors"):
        from safetensors import SafetensorError
        from safetensors.numpy import load

        try:
            return load(data)
        except SafetensorError as error:
            raise ValueError(error) from error
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        return dict(archive)
