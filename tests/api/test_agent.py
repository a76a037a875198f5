import re
import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import playfield
from tests import probes
from tests.helpers import REPOSITORY, quick_train, weights


@pytest.mark.slow
def test_an_agent_trained_far_from_zero_acts_the_same_in_a_new_process_and_never_drifts():
    run = quick_train(probes.FarQuiz, 2000, algo_settings={"epochs": 4})
    agent = playfield.load(run.path)
    actions = [agent.act([1000 + i]).item() for i in range(4)]
    assert actions == sorted(set(actions))
    for _ in range(500):
        agent.act([-5e6])
        assert agent.act([1000]).item() == actions[0]
    code = f"import playfield; a = playfield.load({str(run.path)!r})\n"
    code += "print([a.act([1000 + i]).item() for i in range(4)])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == str(actions)


def test_act_takes_plain_atari_screens_and_reset_clears_the_frames():
    agent = playfield.load(
        quick_train("pong", algo_settings={"memory": "lstm", "greedy": False}).path
    )
    env = playfield.make_gymnasium("pong")

    def play():
        obs, actions = env.reset(seed=0)[0], []
        agent.reset(seed=0)
        for _ in range(40):
            actions.append(agent.act(obs))
            obs = env.step(actions[-1])[0]
        return actions

    assert play() == play()
    assert len(set(play())) > 1


def test_act_honours_a_mask_and_refuses_nonsense():
    agent = playfield.load(quick_train("Taxi-v4").path)
    obs, _ = gymnasium.make("Taxi-v4").reset(seed=0)
    assert [agent.act(obs, np.eye(6)[i]) for i in range(6)] == list(range(6))
    for wrong, cause in [
        ((obs, np.zeros(6)), "allowed no action"),
        (((obs, {}),), "not made of numbers"),
        ((9999,), "outside its space"),
    ]:
        with pytest.raises(playfield.PlayfieldError, match=cause):
            agent.act(*wrong)


def test_the_action_rule_can_be_overridden():
    run = quick_train("cartpole").path
    scores = [
        playfield.evaluate(run, **rule).scores
        for rule in ({}, {"greedy": True}, {"epsilon": 0}, {"greedy": False}, {"epsilon": 1})
    ]
    assert scores[0] == scores[1] == scores[2]
    assert len({tuple(each) for each in scores}) == 3


def test_the_public_api_is_what_the_docs_describe():
    headings = re.findall("^## .*", (REPOSITORY / "docs/api.md").read_text(), re.MULTILINE)
    described = re.findall(r" `(\w+)", " ".join(headings))
    assert sorted(described) == playfield.__all__
    assert all(callable(getattr(playfield, name)) for name in described)


def test_a_callback_can_take_the_current_agent():
    run = quick_train("cartpole", callback=lambda now: now.agent().save(f"{now.steps}.safetensors"))
    assert playfield.load("64.safetensors").steps == 64
    for name, final in weights(run.path).items():
        assert (weights("256.safetensors")[name] == final).all()
