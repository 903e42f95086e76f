"""Runs `time|memory COMMAND...` and prints its exit status, then its seconds or its peak anonymous bytes.

It runs inside the sandbox, so that setting the sandbox up is in nobody's time.
"""

import re
import subprocess
import sys
import time
from pathlib import Path


def peak_anonymous_bytes(process: subprocess.Popen[bytes]) -> int:
    """The kernel's own peak includes mapped files, so this samples."""
    peak = 0
    while process.poll() is None:
        if found := re.search(r"RssAnon:\s*(\d+) kB", Path(f"/proc/{process.pid}/status").read_text()):
            peak = max(peak, int(found[1]) * 1024)
        time.sleep(0.001)
    return peak


def main() -> None:
    quantity, *command = sys.argv[1:]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        peak = peak_anonymous_bytes(process) if quantity == "memory" else None
    print(process.returncode, time.perf_counter() - start if peak is None else peak)


if __name__ == "__main__":
    main()
