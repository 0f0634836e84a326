"""Long contact-rich rollouts have the same bits on every processor.

The checksums say nothing of whether the physics is right. One that changes on purpose is replaced.
"""

import zlib

import numpy as np
import pytest

import fx2d_gym

CONDITIONS = {"mass": (0.8, 1.2), "observation_noise": 0.01, "push": 0.5}
SOFT = ("Walker2d", "Drag")
CHECKSUMS = {"Walker2d": 3173132742, "HalfCheetah": 2160773676, "Truck": 2695675687, "Drag": 342271116}


@pytest.mark.parametrize("task", CHECKSUMS)
def test_a_long_rollout_has_the_same_bits_on_every_machine(task):
    envs = fx2d_gym.make_vec(task, 16, **CONDITIONS, softness=(0.0, 0.01) if task in SOFT else None)
    checksum = zlib.crc32(envs.reset(seed=0)[0])
    actions = np.random.default_rng(0).integers(-128, 129, (1000, *envs.action_space.shape)) / 128
    for action in actions:
        observations, rewards, *_ = envs.step(action)
        checksum = zlib.crc32(observations.tobytes() + rewards.tobytes(), checksum)
    assert checksum == CHECKSUMS[task]
