"""Going back to the start of a step, for the worlds whose try at it failed or that took no part in it."""

from fx2d_sim.kernels.collision.broad_phase import pairs_in_use
from fx2d_sim.kernels.data.world import World, pair_at
from fx2d_sim.kernels.simd.compiling import stage
from fx2d_sim.kernels.simd.lanes import Mask, where
from fx2d_sim.kernels.simd.triples import choose
from fx2d_sim.kernels.solver.stepping.reset import clear_pairs


@stage
def save_checkpoint(w: World) -> None:
    """Only what a step changes and the next try would read, since every step pays for this."""
    for index in range(len(w.saved_slots)):
        w.checkpoint[index] = w.memory[w.saved_slots[index]]
    if w.options[0].broad_phase:
        for index in range(pairs_in_use(w)):
            w.saved_pairs[index] = w.pairs[index]
    else:
        for number in range(w.counts[0].pairs):
            w.saved_pairs[number].force = w.pairs[pair_at(w, number)].force


@stage
def roll_back(w: World, mask: Mask) -> None:
    for index in range(len(w.saved_slots)):
        w.memory[w.saved_slots[index]] = where(mask, w.checkpoint[index], w.memory[w.saved_slots[index]])
    if w.options[0].broad_phase:  # one world at a time
        for index in range(pairs_in_use(w)):
            w.pairs[index] = w.saved_pairs[index]
    else:
        clear_pairs(w, mask)
        for number in range(w.counts[0].pairs):
            pair = w.pairs[pair_at(w, number)]
            pair.force = choose(mask, w.saved_pairs[number].force, pair.force)


@stage
def back_up(w: World) -> None:
    for slot in range(len(w.backup)):
        w.backup[slot] = w.memory[slot]


@stage
def restore(w: World, mask: Mask) -> None:
    for slot in range(len(w.backup)):
        w.memory[slot] = where(mask, w.backup[slot], w.memory[slot])
