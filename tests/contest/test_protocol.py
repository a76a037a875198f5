import json
import random
import socket
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

import gym_remote.exceptions as gre
from gym_remote.client import RemoteEnv
from playfield import PlayfieldError
from playfield.contest.channels import Channel, describe
from playfield.contest.errors import ProtocolError
from playfield.core import limits
from tests.contest.peers import FOLDER, ORIGINAL, Raw, Toy, original, pretending, serving
from tests.runs.test_stored_files import scramble

NOTHING = [0] * 12


def update(reward, done, **echo):
    return "update", {"ob": True, "reward": reward, "done": done, "reset": False, **echo}


def test_the_server_reproduces_the_originals_transcript():
    """Apart from its annotations, its echo of the action, and its not counting resets."""
    with serving(env := Toy(), steps=3) as ending:
        kind, described = (raw := Raw()).read()
        assert described["reset"][2].pop("lone_exception") == "1"
        assert [described["ob"][2].pop(end) for end in ("low", "high")] == ["0", "255"]
        assert (kind, json.dumps(described)) == ("description", json.dumps(ORIGINAL))
        for size in (0, 12):  # as the original client does
            with (FOLDER / "ob").open("r+b") as file:
                file.truncate(size)
        for request, reply, shade in [
            ({"reset": True}, update(0.0, False), 0),
            ({"ac": 129}, update(1.5, False, ac=129), 1),
            ({"ac": 0}, update(1.5, True, ac=0), 2),
            ({"ac": 0, "reset": True}, update(0.0, False, ac=0), 0),
        ]:
            assert raw.ask(**request) == reply
            assert (FOLDER / "ob").read_bytes() == bytes([shade] * 12)
        assert raw.ask(ac=0) == update(1.5, False, ac=0)
        assert raw.read() == ("close", {"reason": None, "exception": 1})
    assert (ending.result(), list(FOLDER.iterdir())) == ("steps", [])
    assert np.flatnonzero(env.actions[0]).tolist() == [0, 7]


def test_the_original_client_recovers_from_a_refusal():
    refusal = "exception", {"reason": None, "exception": 5}
    with serving(Toy()) as ending:
        (raw := Raw()).read()
        assert raw.ask(ac=1) == refusal
        assert raw.ask(ac=1, reset=True) == update(0.0, False, ac=1)
        assert raw.ask(reset=True) == refusal
        assert raw.ask(ac=2, reset=True) == update(1.5, False, ac=2)  # its reset is still set
        raw.socket.close()
    assert ending.result() == "disconnect"


@pytest.mark.parametrize("server", [lambda: pretending(original), lambda: serving(Toy(), steps=4)])
def test_the_client_plays_both_servers_through_refusals_to_the_limit(server):
    with server():
        env = RemoteEnv(FOLDER)
        assert (env.action_space, env.observation_space) == (
            Toy().action_space,
            Toy().observation_space,
        )
        for _ in range(2):
            with pytest.raises(gre.ResetError):
                env.step(NOTHING)
            frames = [env.reset()]
            with pytest.raises(gre.ResetError):
                env.reset()
            for done in (False, True):
                frame, *rest = env.step(np.zeros(12, bool))
                assert rest == [1.5, done, {}]
                frames.append(frame)
            assert [frame.max() for frame in frames] == [0, 1, 2]
        for _ in range(2):
            with pytest.raises(gre.TimestepTimeoutError) as raised:
                env.reset()
        assert isinstance(raised.value, TimeoutError)


def test_the_clock_ends_a_server_with_an_idle_client_or_none():
    with serving(Toy(), seconds=0.1) as ending:
        assert ending.result() == "time"
    with serving(Toy(), seconds=1) as ending:
        env = RemoteEnv(FOLDER)
        assert ending.result() == "time"
    with pytest.raises(gre.WallClockTimeoutError):
        env.reset()


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(5, start=-2),
        spaces.MultiBinary(70),
        spaces.MultiBinary((2, 3)),
        spaces.MultiDiscrete([3, 4]),
        spaces.Box(np.float32([-1, -np.inf]), np.float32([2, np.inf])),
        spaces.Box(-1, 1, ()),
    ],
)
def test_spaces_and_their_members_arrive_whole(space):
    with serving(toy := Toy(space)):
        env = RemoteEnv(FOLDER)
        env.reset()
        env.step(action := space.sample())
        env.close()
    assert env.action_space == space
    assert np.array_equal(toy.actions[0], action)


@pytest.mark.parametrize(
    "shape",
    [
        '__import__("os").mkdir("ran")',
        '(999999, 999999), dtype("|u1")',
        '(2,), dtype("|O8")',
        "(2,)",
    ],
)
def test_shapes_are_parsed_and_limited(shape):
    with pytest.raises(ProtocolError, match="described wrongly"):
        Channel("ob", ["np", shape, describe(Toy().observation_space)[2]])
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"hello\f", "not a message"),
        (b'{"type": "update", "content": {"cheat": 1}}\f', "update of ac or reset"),
        (b'{"type": "update", "content": {"ac": "left"}}\f', "ac cannot be"),
        (b"[" * 100_000 + b"\f", "not a message"),
        (b"x" * (limits.MESSAGE_BYTES + 1), "over the limit"),
        (b'{"type": ', "never came"),
    ],
    ids=range(6),
)
def test_a_malformed_request_is_explained_to_both_sides(data, cause, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_SECONDS", 0.5)
    with serving(Toy()) as ending:
        (raw := Raw()).read()
        raw.socket.sendall(data)
        assert cause in raw.read()[1]["reason"]
    assert cause in str(ending.exception())


def spoilt(messages, rng):
    """Either its bytes are scrambled, or one of its values is replaced."""
    parts = json.dumps(messages)[1:-1].replace('}}, {"type"', '}}\f{"type"').split(": ")
    if rng.random() < 0.4:
        return scramble(": ".join(parts).encode() + b"\f", rng)
    junk = rng.choice(["null", "-1", "1e999", "9" * 400, '"x"', "[]", "{}", "[[1], {}]", "true"])
    at = rng.randrange(1, len(parts))
    with suppress(ValueError):
        parts[at] = junk + parts[at][json.JSONDecoder().raw_decode(": ".join(parts[at:]))[1] :]
    return ": ".join(parts).encode() + b"\f"


def test_fuzzed_requests_never_crash_or_hang_the_server():
    requests = [
        {"type": "update", "content": c} for c in ({"reset": True}, {"ac": 3, "reset": False})
    ]
    refused = 0
    for seed in range(150):
        with serving(Toy()) as ending:
            (raw := Raw()).socket.sendall(spoilt(requests, random.Random(seed)))
            raw.socket.shutdown(socket.SHUT_WR)
            refused += (
                isinstance(ending.exception(30), ProtocolError) or ending.result() != "disconnect"
            )
            raw.socket.close()
    assert 60 < refused < 150


def test_fuzzed_replies_never_crash_or_hang_the_client():
    replies = [("description", ORIGINAL), update(0.0, False), update(1.0, True)]
    messages = [{"type": kind, "content": content} for kind, content in replies]
    refused = 0
    for seed in range(400):
        data = spoilt(messages, random.Random(seed))
        with pretending(lambda raw, data=data: raw.socket.sendall(data)):
            try:
                env = RemoteEnv(FOLDER)
                env.reset()
                env.step(NOTHING)
                env.close()
            except PlayfieldError:
                refused += 1
    assert 150 < refused < 400


def test_the_folder_is_private_and_a_live_server_is_not_displaced():
    with serving(Toy()):
        assert [path.stat().st_mode & 0o077 for path in (FOLDER, *FOLDER.iterdir())] == [0] * 3
        with serving(Toy()) as second:
            assert "Another server" in str(second.exception())
        RemoteEnv(FOLDER).close()


def test_a_killed_servers_files_are_replaced_and_nobody_elses_are():
    FOLDER.mkdir(parents=True)
    (FOLDER / "ob").write_text("mine")
    with serving(Toy()) as ending:
        assert "in the server's way" in str(ending.exception())
    assert (FOLDER / "ob").read_text() == "mine"
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(FOLDER / "sock"))
    with serving(Toy(), seconds=0.1) as ending:
        assert ending.result() == "time"
