"""Finds the native program."""

import os
from pathlib import Path


def program() -> Path:
    """The executable inside the wheel or, in a checkout, the one that LUNAWARP_PROGRAM names."""
    bundled = Path(__file__).parent / "tree" / "bin" / "lunawarp"
    if bundled.exists():
        return bundled
    named = os.environ.get("LUNAWARP_PROGRAM")
    if not named:
        raise FileNotFoundError(f"{bundled} is missing: install the wheel, or set LUNAWARP_PROGRAM to a built lunawarp")
    return Path(named).absolute()
