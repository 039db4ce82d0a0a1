"""`--help` and `status` against importing torch.

python -m benchmarks.start_up WORKSPACE
"""

import subprocess
import sys
from functools import partial

from benchmarks.timing import REELPROOF, race

if __name__ == "__main__":
    run = partial(subprocess.run, check=True, capture_output=True)
    for arguments in (["--help"], ["status", "--workspace", sys.argv[1]]):
        torch = {"import torch": partial(run, [sys.executable, "-c", "import torch"])}
        race(arguments[0], partial(run, [REELPROOF, *arguments]), torch, rounds=9)
