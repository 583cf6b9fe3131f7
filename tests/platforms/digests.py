"""Digests that were recorded on x86-64 Linux, and that every platform has to match.

A release may change them. After a change that is meant to, run the tests there on one process with
TWODELTA_RECORD_DIGESTS=1, and check that only the expected lines differ.
"""

import hashlib
import json
import os
from pathlib import Path

import numpy as np


def of_numbers(values):
    """Their type, shape and bits. Processors differ in the sign that they give a NaN."""
    values = np.asarray(values)
    if values.dtype.kind == "f":
        values = np.where(np.isnan(values), np.nan, values)
    return f"{values.dtype.str} {values.shape}".encode() + values.tobytes()


class Digests:
    def __init__(self, file_name):
        self.path = Path(__file__).with_name(file_name)

    def check(self, name, content):
        found = hashlib.sha256(content).hexdigest()[:16]
        recorded = json.loads(self.path.read_text())
        if os.environ.get("TWODELTA_RECORD_DIGESTS"):
            recorded[name] = found
            self.path.write_text(json.dumps(recorded, indent=2, sort_keys=True) + "\n")
        expected = recorded[name]
        assert found == expected, f"{name} has the digest {found}, and not {expected}"
