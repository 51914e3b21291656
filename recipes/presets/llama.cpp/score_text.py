"""Usage: score_text.py PERPLEXITY [ARGUMENT...]

Runs llama-perplexity and prints its output. Upstream exits without flushing its log, so on a busy
machine a run can succeed and lose its last lines. Such a run is repeated.
"""

import subprocess
import sys

ATTEMPTS = 5

for _ in range(ATTEMPTS):
    done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    if done.returncode or b"Final estimate" in done.stdout:
        break
sys.stdout.buffer.write(done.stdout)
sys.exit(done.returncode)
