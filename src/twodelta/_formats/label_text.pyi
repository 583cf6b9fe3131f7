import numpy as np
from numpy.typing import NDArray

def read_json_lines(
    text: bytes,
    start: int,
    rows: NDArray[np.uint16],
    steps: NDArray[np.int64],
    step_key: bytes,
    other_keys: bytes,
    wanted_keys: bytes,
) -> tuple[int, int, int, bytes]: ...
def read_list(text: bytes, out: NDArray[np.uint16]) -> bool: ...
def write_lines(out: bytearray, rows: NDArray[np.uint16], number: int, form: bytes) -> int: ...
