"""Where PyTorch computes, and how precisely."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from llvmlite.binding import get_host_cpu_features, get_host_cpu_name


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def fast_dtype() -> torch.dtype:
    """Choose bfloat16 where the hardware has it. Elsewhere it is emulated, and slower."""
    if torch.cuda.is_available():
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has = get_host_cpu_features().get
        # Intel's avx512bf16 is slower than its float32. AMD's is twice as fast.
        is_amd = get_host_cpu_name().startswith("znver")
        is_native = bool(has("amx-bf16") or has("bf16") or (is_amd and has("avx512bf16")))
    return torch.bfloat16 if is_native else torch.float32


def mixed_precision() -> torch.autocast:
    return torch.autocast(best_device().type, torch.bfloat16, fast_dtype() == torch.bfloat16)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch's random numbers for a while, and leave the caller's as they were."""
    with torch.random.fork_rng(), torch.sparse.check_sparse_tensor_invariants(enable=False):
        torch.manual_seed(seed)
        yield
