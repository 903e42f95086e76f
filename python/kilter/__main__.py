"""`python -m kilter` runs kilter on the environment of that Python, unless `--python` names another."""

import os
import sys

from kilter import _recorded_executable

if __name__ == "__main__":
    try:
        os.execve(_recorded_executable(), ["kilter", *sys.argv[1:]], {**os.environ, "KILTER_PYTHON": sys.executable})
    except OSError as error:
        print(f"kilter: {error}", file=sys.stderr)
        sys.exit(2)
