"""Games as a user would write them."""

import gymnasium
import numpy as np
from gymnasium import spaces

_SIZE, _WAYS = 10, [(1, 0), (0, 1), (-1, 0), (0, -1)]


def cartpole(render_mode=None):
    return gymnasium.make("CartPole-v1", render_mode=render_mode)


class SnakeEnv(gymnasium.Env):
    """It sees dangers, its heading and the apple's side. An apple pays 10 and a crash costs 10."""

    observation_space, action_space = spaces.Box(0, 1, (11,), np.float32), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.body = [(_SIZE // 2 - back, _SIZE // 2) for back in range(3)]
        self.way = self.apples = 0
        self.drop_apple()
        return self.see(), {}

    def drop_apple(self):
        cells = ((x, y) for x in range(_SIZE) for y in range(_SIZE))
        free = [cell for cell in cells if cell not in self.body]
        self.apple, self.hunger = free[self.np_random.integers(len(free))], 0

    def ahead(self, way):
        return self.body[0][0] + _WAYS[way % 4][0], self.body[0][1] + _WAYS[way % 4][1]

    def kills(self, cell):
        return not (0 <= cell[0] < _SIZE and 0 <= cell[1] < _SIZE) or cell in self.body

    def turn(self, action):
        return (self.way + (0, 1, -1)[action]) % 4

    def see(self):
        (x, y), (apple_x, apple_y) = self.body[0], self.apple
        dangers = [self.kills(self.ahead(self.way + turn)) for turn in (0, 1, -1)]
        sides = [apple_x < x, apple_x > x, apple_y < y, apple_y > y]
        return np.array(dangers + [self.way == way for way in range(4)] + sides, np.float32)

    def step(self, action):
        self.way, self.hunger = self.turn(int(action)), self.hunger + 1
        if self.kills(head := self.ahead(self.way)):
            return self.see(), -10.0, True, False, {"apples": self.apples}
        self.body.insert(0, head)
        if ate := head == self.apple:
            self.apples += 1
            self.drop_apple()
        else:
            self.body.pop()
        return self.see(), 10.0 * ate, False, self.hunger > 200, {"apples": self.apples}


class SnakeGrid(SnakeEnv):
    """It sees a grid of codes, and chooses among the four directions."""

    observation_space, action_space = spaces.Box(0, 3, (_SIZE, _SIZE), np.uint8), spaces.Discrete(4)

    def turn(self, action):
        return self.way if (action - self.way) % 4 == 2 else action

    def see(self):
        grid = np.zeros((_SIZE, _SIZE), np.uint8)
        for x, y in self.body:
            grid[y, x] = 1
        grid[self.body[0][::-1]], grid[self.apple[::-1]] = 2, 3
        return grid
