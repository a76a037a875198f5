"""Plays an exported agent with onnxruntime and Gymnasium, and nothing of Playfield's.

playfield export runs/cartpole-v1-ppo-001 --format onnx --out agent.onnx
python examples/play_onnx.py agent.onnx
"""

import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before the import, or the first event is sent

import ale_py
import gymnasium
import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1])
game = sys.argv[2] if len(sys.argv) > 2 else session.get_modelmeta().custom_metadata_map["game"]
if game in ale_py.roms.get_all_rom_ids():
    env = ale_py.AtariEnv(game, repeat_action_probability=0, max_num_frames_per_episode=108_000)
else:
    env = gymnasium.make({"cartpole": "CartPole-v1"}.get(game, game))

shapes = {given.name: given.shape for given in session.get_inputs()}
memory = np.zeros((1, shapes["memory"][1]), np.float32)  # all zeros is a new game
(obs, info), score, over = env.reset(seed=0), 0.0, False
while not over:
    inputs = {"obs": np.array([obs]), "memory": memory}
    if "legal" in shapes:
        inputs["legal"] = np.array([info["action_mask"]], bool)
    action, memory = session.run(["action", "next_memory"], inputs)
    obs, reward, terminated, truncated, info = env.step(action[0])
    score, over = score + reward, terminated or truncated
print(f"Score: {score:g}")
