"""Every benchmark whose figures are published, and the code and settings that those depend on."""

from typing import NamedTuple

PARTS = {
    "engine": ["fx2d_sim/kernels", "fx2d_sim/model", "fx2d_sim/parameters", "fx2d_sim/runtime", "fx2d_sim/spec/*.py"],
    "scenes": ["fx2d_sim/scene"],
    "rendering": ["fx2d_sim/render"],
    "importer": ["fx2d_sim/spec/importing", "fx2d_sim/loading"],
    "tasks": ["envs", "fx2d_sim/trace", "fx2d_gym/task", "fx2d_gym/episode", "fx2d_gym/api", "fx2d_gym/rollouts"],
    "training": ["fx2d_gym/learners", "fx2d_gym/runs", "fx2d_gym/policies", "configs/**/training.yaml"],
    "stored controllers": ["configs/**/policy.npz", "configs/**/gains.json"],
    "comparison": ["fx2d_gym/comparison", "fx2d_gym/control"],
    "sweeps": ["fx2d_gym/sweeps"],
    "statistics": ["fx2d_gym/comparison/statistics.py"],
    "fitting": ["fx2d_gym/fitting", "fx2d_gym/derivatives", "tests/support/machines.py"],
    "planning": ["fx2d_gym/planning", "fx2d_gym/derivatives", "tests/support/optimal.py"],
    "exporting": ["fx2d_gym/exporting", "fx2d_gym/policies/bad_readings.py"],
    "datasets": ["fx2d_gym/datasets"],
    "originals": ["benchmarks/standard/*original*.py"],
    "gym-pusht": ["benchmarks/standard/pusht_server.py"],
    "leaderboards": ["benchmarks/real_ai", "benchmarks/real_ai_judge.py"],
    "RealAIGym": ["envs/real_ai_gym", "configs/real_ai_gym"],
}
"""Folders and globs, from the top of the repository."""
APART = "RealAIGym"
"""Its files count in no other part, since few benchmarks run its tasks."""


class Benchmark(NamedTuple):
    function: str
    """As module:name. It yields rows, and may take `tasks`, `logs` and a `folder` for its runs."""
    parts: tuple[str, ...]

    @property
    def sources(self) -> dict[str, list[str]]:
        file = f"benchmarks/{self.function.partition(':')[0].replace('.', '/')}.py"
        return {part: PARTS[part] for part in self.parts} | {"benchmark": [file]}


SCENE, STEPPING = ("engine", "scenes"), ("engine", "tasks")
TRAINING, FITTING = (*STEPPING, "training"), ("engine", "fitting")
COMPARING, PLANNING = (*TRAINING, "comparison"), (*STEPPING, "planning")

SPEED = {
    "batches": Benchmark("environments:batches", STEPPING),
    "gaits": Benchmark("environments:gaits", (*STEPPING, "stored controllers")),
    "singles": Benchmark("environments:singles", STEPPING),
    "scaling": Benchmark("environments:scaling", STEPPING),
    "drives": Benchmark("drives:drives", (*STEPPING, "scenes", "importer")),
    "piles": Benchmark("scenes:piles", SCENE),
    "clutter": Benchmark("clutter:clutter", STEPPING),
    "growth": Benchmark("scenes:growth", SCENE),
    "islands": Benchmark("scenes:islands", SCENE),
    "start_up": Benchmark("operations:start_up", STEPPING),
    "calls": Benchmark("operations:calls", (*STEPPING, "scenes", "rendering")),
    "updates": Benchmark("learning:updates", TRAINING),
}
"""What `make bench` runs."""

BENCHMARKS = SPEED | {
    "learning": Benchmark("learning:learning", TRAINING),
    "policy_search": Benchmark("learning:policy_search", TRAINING),
    "research": Benchmark("research:speed", (*TRAINING, "datasets")),
    "constrained": Benchmark("research:constrained", COMPARING),
    "pixels": Benchmark("pixels:pixels", (*STEPPING, "rendering")),
    "widths": Benchmark("processors:widths", STEPPING),
    "gpu": Benchmark("processors:gpu", STEPPING),
    "endurance": Benchmark("endurance:endurance", (*STEPPING, APART)),
    "adversary": Benchmark("adversary:adversary", STEPPING),
    "flight": Benchmark("fidelity:flight", STEPPING),
    "contacts": Benchmark("fidelity:contacts", STEPPING),
    "substeps": Benchmark("fidelity:substeps", TRAINING),
    "standard_substeps": Benchmark("fidelity:standard_substeps", (*STEPPING, "stored controllers")),
    "transfer": Benchmark("fidelity:transfer", TRAINING),
    "standard_parity": Benchmark("standard.accuracy:parity", (*STEPPING, "stored controllers", "originals")),
    "standard_transfer": Benchmark("standard.accuracy:transfer", (*STEPPING, "stored controllers", "originals")),
    "records": Benchmark("standard.records:leapfrog", (*TRAINING, "originals")),
    "euler_records": Benchmark("standard.records:euler", (*TRAINING, "originals")),
    "leaderboards": Benchmark("real_ai.scores:leaderboards", (*STEPPING, APART, "exporting", "leaderboards")),
    "pusht_agents": Benchmark("standard.pusht:agents", (*TRAINING, "stored controllers", "gym-pusht")),
    "pusht_parity": Benchmark("standard.pusht:parity", (*STEPPING, "stored controllers", "gym-pusht")),
    "pusht_speed": Benchmark("standard.pusht:speed", (*STEPPING, "gym-pusht")),
    "standard_speed": Benchmark("standard.speed:rates", STEPPING),
    "demo": Benchmark("rl_versus_pid:demo", COMPARING),
    "suite": Benchmark("rl_versus_pid:suite", COMPARING),
    "longer": Benchmark("rl_versus_pid:longer", COMPARING),
    "realistic": Benchmark("rl_versus_pid:realistic", COMPARING),
    "requirements_pid": Benchmark("meeting_requirements:pid", COMPARING),
    "requirements_agent": Benchmark("meeting_requirements:agent", COMPARING),
    "sweep_overhead": Benchmark("sweeping:overhead", (*COMPARING, "sweeps")),
    "sweep_coverage": Benchmark("sweeping:coverage", ("statistics", "sweeps")),
    "intervals": Benchmark("intervals:intervals", ("statistics",)),
    "verdicts": Benchmark("intervals:verdicts", ("statistics",)),
    "best": Benchmark("planning:best", (*PLANNING, "stored controllers")),
    "mpc": Benchmark("planning:mpc", (*PLANNING, "stored controllers")),
    "known_optima": Benchmark("planning:known", PLANNING),
    "planned_acrobot": Benchmark("real_ai.scores:planned_acrobot", (*PLANNING, APART, "leaderboards")),
    "design": Benchmark("planning:design", (*TRAINING, "planning")),
    "ilqr": Benchmark("ilqr:iteration", (*PLANNING, APART)),
    "fit_rig": Benchmark("fitting:rig", FITTING),
    "fit_speed": Benchmark("fitting:speed", FITTING),
    "fit_recovery": Benchmark("fitting:recovery", FITTING),
    "fit_coverage": Benchmark("fitting:coverage", FITTING),
    "fit_hour": Benchmark("fitting:hour", FITTING),
    "import_accuracy": Benchmark("importing:accuracy", (*SCENE, "importer")),
    "import_speed": Benchmark("importing:speed", ("scenes", "importer")),
    "export": Benchmark("export:export", (*STEPPING, "exporting", "stored controllers", APART)),
    "export_cycles": Benchmark("export:cycles", (*STEPPING, "exporting", "stored controllers")),
}
