"""`python -m kilter` runs kilter on the environment of that Python, unless `--python` names another."""

import os
import sys

from kilter import executable

if __name__ == "__main__":
    try:
        os.execve(executable(), ["kilter", *sys.argv[1:]], {**os.environ, "KILTER_PYTHON": sys.executable})
    except (ImportError, OSError) as error:
        print(f"kilter: {error}", file=sys.stderr)
        sys.exit(2)
