import subprocess
import sys
from pathlib import Path


def test_the_learners_keep_their_tensors_on_the_device_and_their_agents_play_on_the_cpu():
    script = Path(__file__).with_name("stand_in_device.py")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.stdout.endswith("tictactoe alphazero\n"), done.stderr
