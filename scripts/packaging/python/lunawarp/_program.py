"""Finds the native program."""

import os
from pathlib import Path


def program() -> Path:
    """The executable that the wheel installed or, in a checkout, the one that LUNAWARP_PROGRAM names."""
    packages = Path(__file__).absolute().parent.parent
    # The packages are in PREFIX/lib/pythonX.Y/site-packages, or with pip's --target in the prefix itself.
    for prefix in (packages, packages.parent.parent.parent):
        if (prefix / "share" / "lunawarp" / "from-wheel.txt").exists():
            return prefix / "bin" / "lunawarp"
    named = os.environ.get("LUNAWARP_PROGRAM")
    if not named:
        raise FileNotFoundError(
            f"no program was installed with {packages / 'lunawarp'}; "
            "install the wheel, or set LUNAWARP_PROGRAM to a built lunawarp"
        )
    return Path(named).absolute()
