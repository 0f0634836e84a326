"""Steps a second with random actions and default settings, beside EnvPool's version of the task."""

from collections.abc import Iterator

from environments import our_batch, their_batch
from timing import Row, race

from standard.original import originals

WORLDS, ROUND_SECONDS, WARM_UP = 4096, 0.2, 100
THEIR_WORLDS = 64, 8
"""EnvPool takes 60 ms to make one dm_control world. So it gets two small batches, and is charged only for the time
that each further world adds. That leaves out its fixed cost for a call, as an endless batch would."""


def rates(tasks: list[str] | None = None) -> Iterator[Row]:
    for original in originals(tasks):
        theirs = [their_batch(original.envpool_id, worlds) for worlds in THEIR_WORLDS]
        for call in theirs * WARM_UP:
            call()
        ours, large, small = race(our_batch(original.name, WORLDS), *theirs, seconds=ROUND_SECONDS)
        further = (THEIR_WORLDS[0] - THEIR_WORLDS[1]) / (1 / large - 1 / small)
        yield {
            "task": original.name,
            "ours": round(WORLDS * ours),
            "theirs": round(max(further, THEIR_WORLDS[0] * large)),
        }
