"""What a task's training.yaml may say, and the defaults for a task that has none."""

import math
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PlainValidator,
    PositiveFloat,
    model_validator,
)

# YAML reads 2e6 as text.
Count = Annotated[int, BeforeValidator(lambda value: float(value) if isinstance(value, str) else value), Field(gt=0)]
Layers = Annotated[tuple[Count, ...], BeforeValidator(lambda value: (value,) if isinstance(value, int) else value)]
Terms = Annotated[tuple[str, ...], BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value)]
Share = Annotated[float, Field(gt=0.0, le=1.0)]
Restarts = Annotated[float, Field(ge=0.0, le=0.25)]
SAC_ROUND = 8


def _entropy_weight(value: Any) -> float | str:
    learned = str(value).startswith("auto")
    with suppress(ValueError, TypeError):
        number = float(1 if value == "auto" else value.removeprefix("auto_") if learned else value)
        if 0 < number < math.inf or (number == 0 and not learned):
            return value if learned else number
    raise ValueError('give a number from 0 up, "auto", or "auto_0.1" to learn it from 0.1')


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class DeepRL(Section):
    """`layers` and `activation` shape the networks. Most other names are Stable-Baselines3's."""

    steps: Count
    n_envs: Count
    stagger: bool = True
    layers: Layers = (64, 64)
    # On a CPU, tanh costs more than the layer's matrix product.
    activation: Literal["relu", "tanh"] = "relu"
    gamma: Share = 0.98
    """For `ppo` and `sac`, a recipe that leaves it out derives it from the episode's length."""


class SB3PPO(DeepRL):
    """Many worlds and large minibatches: in torch, an update has a fixed cost equal to that of some 500 samples."""

    steps: Count = 1_500_000
    n_envs: Count = 256
    n_steps: Count = 32
    batch_size: Count = 1024
    n_epochs: Count = 3
    learning_rate: PositiveFloat = 3e-3
    gae_lambda: Share = 0.9
    clip_range: PositiveFloat = 0.2
    ent_coef: NonNegativeFloat = 0.0
    log_std_init: float = -0.7
    max_grad_norm: PositiveFloat = 0.5
    target_kl: PositiveFloat | None = None


class SB3SAC(DeepRL):
    steps: Count = 200_000
    n_envs: Count = 32
    batch_size: Count = 256
    gradient_steps: Count = 1
    """For each step of all the worlds."""
    learning_rate: PositiveFloat = 3e-3
    n_steps: Count = 1
    """The most rewards that a target sums before it asks the critics."""
    learning_starts: Count = 4096
    buffer_size: Count = 1_000_000
    tau: Share = 0.02
    ent_coef: Annotated[float | str, PlainValidator(_entropy_weight)] = "auto_0.1"


class PPO(SB3PPO):
    """Steps are cheap and so are updates, so small networks on small batches learn the most in a second.

    A larger budget replaces these defaults: see runs/sizing.py.
    """

    steps: Count = 800_000
    n_envs: Count = 64
    layers: Layers = (32, 32)
    critic_layers: Layers | None = None
    """By default, `layers`."""
    batch_size: Count = 256
    n_epochs: Count = 2
    optimizer: Literal["soap", "adam"] = "soap"
    learning_rate: PositiveFloat = 5e-3
    gae_lambda: Share = 0.95
    log_std_init: float = -0.5
    std_floor: bool = True
    """The noise's standard deviation stays above a line that falls from its first value to zero over the budget."""
    target_kl: PositiveFloat | None = 0.05
    bound_coef: NonNegativeFloat = 0.1
    """The weight of the loss on a mean action outside ±1."""
    population: Annotated[Count, Field(le=32)] = 1
    """How many agents start. The worse half is dropped again and again, early in the budget."""
    angles: Terms = ()
    """The observations whose whole turns do not matter, which the networks get within ±π."""
    action_repeat: Annotated[Count, Field(le=64)] = 1
    """The steps for which an action is held while learning. `n_steps` counts actions."""
    episode_steps: Count | None = None
    """Three worlds in four cut their episodes here, and so meet more starts."""
    promising_restarts: Restarts = 0.0
    """The share of the worlds that, after each round, go on from the states that the critic values most."""
    lucky_restarts: Restarts = 0.0
    """The share that go back to states from which the round went far better than the critic expected."""
    rare_restarts: Restarts = 0.06
    """The share that go on from the states that are least like the others, while the reward hardly ever changes."""


class SAC(SB3SAC):
    train_freq: Count | None = None
    """Each world's steps in a round, whose end cuts a target's sum short. By default the more of 8 and `n_steps`."""
    critic_layers: Layers | None = None
    """By default, `layers`."""
    batch_size: Count = 128
    gradient_steps: Count = 2
    tau: Share = 0.05

    @model_validator(mode="before")
    @classmethod
    def _name_the_successor(cls, given: Any) -> Any:
        if isinstance(given, dict) and "look_ahead" in given:
            raise ValueError("look_ahead is now n_steps, as in SB3, and what n_steps was is now train_freq")
        return given

    @model_validator(mode="after")
    def _fit_the_round(self) -> Self:
        if self.round < self.n_steps:
            raise ValueError(f"n_steps={self.n_steps} does not fit in a round of train_freq={self.round} steps")
        return self

    @property
    def round(self) -> int:
        return self.train_freq or max(SAC_ROUND, self.n_steps)

    @property
    def temperature(self) -> float:
        """The entropy's weight at the start."""
        return float(self.ent_coef.partition("_")[2] or 1) if isinstance(self.ent_coef, str) else self.ent_coef


class BC(Section):
    steps: Count = 1_500_000
    """The samples that are drawn from the dataset."""
    layers: Layers = (64, 64)
    activation: Literal["relu", "tanh"] = "relu"
    batch_size: Count = 256
    learning_rate: PositiveFloat = 3e-3


class ARS(Section):
    steps: Count = 20_000_000
    directions: Count = 64
    elite: Count = 16
    noise: PositiveFloat = 0.03
    step_size: PositiveFloat = 0.02
    horizon: Count | None = None
    """Search on episodes cut to this many steps."""
    ignored_terms: Terms = ()
    """Reward terms that the search leaves out. With a survival bonus, standing still is a trap."""


class CMA(Section):
    steps: Count = 6_000_000
    population: Annotated[int, Field(ge=4)] = 32
    episodes: Count = 8
    """For each candidate. All candidates of a generation get the same ones."""
    spread: Share = 0.2
    """The first generation's standard deviation, as a share of each gain's range."""
    ignored_terms: Terms = ()


class Recipe(Section):
    algo: Literal["ppo", "sac", "ars", "sb3-ppo", "sb3-sac"] = "ppo"
    """The task's default agent."""
    training_options: dict[str, Any] = {}
    """Conditions, ranges, the step and the time limit of the episodes that an agent learns from, not of validation."""
    ppo: PPO = PPO()
    sac: SAC = SAC()
    sb3_ppo: SB3PPO = Field(SB3PPO(), alias="sb3-ppo")
    sb3_sac: SB3SAC = Field(SB3SAC(), alias="sb3-sac")
    ars: ARS = ARS()
    bc: BC = BC()
    cma: CMA = CMA()
    mpc: dict[Literal["samples", "rounds", "horizon", "knots"], Count] = {}
    """Arguments of `MPC`, for a comparison that includes it."""
    robustness: dict[str, tuple[float, ...]] = {}
    """Levels of each condition, in place of the default ones. An empty list drops its curve."""
