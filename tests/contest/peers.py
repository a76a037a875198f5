"""The other end of a socket, for the protocol's tests."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from gymnasium import spaces

from playfield.contest.server import Server, Terms
from tests.helpers import wait_until

FOLDER = Path("tmp/sock")
ORIGINAL = {
    "ac": ["int_fold", "[2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2],", {"n": "12", "type": "MultiBinary"}],
    "ob": ["np", '(2, 2, 3), dtype("|u1")', {"type": "Box", "shape": "(2, 2, 3)"}],
    "reward": ["float", None, {}],
    "done": ["bool", None, {}],
    "reset": ["bool", None, {}],
}


class Toy:
    """Two steps an episode. The frame is filled with the number of the step."""

    def __init__(self, action_space=None):
        self.action_space = action_space or spaces.MultiBinary(12)
        self.observation_space, self.actions = spaces.Box(0, 255, (2, 2, 3), np.uint8), []

    def reset(self):
        self.count = 0
        return np.zeros((2, 2, 3), np.uint8)

    def step(self, action):
        self.actions.append(action)
        self.count += 1
        return np.full((2, 2, 3), self.count, np.uint8), 1.5, self.count == 2, {}


class Raw:
    def __init__(self, connection=None):
        self.socket = connection or socket.socket(socket.AF_UNIX)
        self.socket.settimeout(30)
        if connection is None:
            self.socket.connect(str(FOLDER / "sock"))

    def send(self, kind, **content):
        self.socket.sendall(json.dumps({"type": kind, "content": content}).encode() + b"\f")

    def read(self):
        text = b""
        while (byte := self.socket.recv(1)) not in (b"\f", b""):
            text += byte
        return tuple(json.loads(text).values()) if text else None

    def ask(self, **content):
        self.send("update", **content)
        return self.read()


@contextmanager
def serving(env, folder=FOLDER, **terms):
    """Our server, on a thread. Gives the future of why it ended."""
    with ThreadPoolExecutor(1) as thread:
        ending = thread.submit(Server(env, Terms(**{"seconds": 60, **terms})).serve, Path(folder))
        wait_until(lambda: (Path(folder) / "sock").is_socket() or ending.done())
        yield ending


@contextmanager
def pretending(script):
    """A server that does whatever `script(raw)` says."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "sock").unlink(missing_ok=True)
    (FOLDER / "ob").write_bytes(bytes(12))

    def run():
        with listener.accept()[0] as connection:
            script(Raw(connection))

    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor(1) as thread:
        listener.bind(str(FOLDER / "sock"))
        listener.listen()
        thread.submit(run)
        yield


def original(raw, limit=6):
    """With its faults: values stick, a refusal brings a surplus update, and resets are counted."""
    raw.send("description", **ORIGINAL)
    env, values, done, steps = Toy(), {"reset": False}, True, 0
    while steps < limit and (message := raw.read()) and message[0] == "update":
        values |= message[1]
        if values["reset"] != done:
            raw.send("exception", reason=None, exception=5)
            raw.send("update")
            continue
        obs, reward, done, _ = (env.reset(), 0.0, False, 0) if done else env.step(values["ac"])
        (FOLDER / "ob").write_bytes(obs.tobytes())
        raw.send("update", ob=True, reward=reward, done=done, reset=False)
        values["reset"], steps = False, steps + 1
    raw.send("close", reason=None, exception=1)
