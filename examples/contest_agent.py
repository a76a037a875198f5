"""A contest agent that runs right, and jumps whenever it stops gaining.

retro-contest-remote run runner test-01 -s tmp/sock -m results -T 20000 &
python examples/contest_agent.py tmp/sock
"""

import random
import sys

import gym_remote.client as grc
import gym_remote.exceptions as gre

JUMP, RIGHT = 0, 7


def play(env: grc.RemoteEnv) -> None:
    env.reset()
    reward, jumping = 1.0, 0
    while True:
        if jumping <= -1 and (reward <= 0 or random.random() < 0.1):
            jumping = 5
        action = [False] * 12
        action[RIGHT], action[JUMP] = True, jumping > 0
        jumping -= 1
        _, reward, done, _ = env.step(action)
        if done:
            env.reset()


if __name__ == "__main__":
    try:
        play(grc.RemoteEnv(sys.argv[1] if len(sys.argv) > 1 else "tmp/sock"))
    except gre.GymRemoteError as ending:
        print(ending)
