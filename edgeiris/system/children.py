"""What a child process of ours needs."""

import os
import sys


def python_environment() -> dict[str, str]:
    """With it, another Python imports the same modules as this one, from whatever folder it runs in."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
