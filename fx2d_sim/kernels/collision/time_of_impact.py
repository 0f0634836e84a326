"""The manifold of two moving shapes where they will meet, so that a near miss is a miss.

A manifold's row is a separating line. If the motion would cross it at time t, both shapes are advanced
to t and the manifold is found again:

    t ← t + g / -u          until the gap g closes, or the line is no longer crossed within the horizon

The distance between convex shapes is convex in t, so this is Newton's method from the safe side.
Source: Mirtich's conservative advancement (1996).
"""

from fx2d_sim.kernels.collision.narrow_phase import Manifold, choose_manifold, collide
from fx2d_sim.kernels.constants import ADVANCEMENTS, FAR, MANIFOLD_DRIFT
from fx2d_sim.kernels.data.kinematics import row_speeds
from fx2d_sim.kernels.data.state import Body
from fx2d_sim.kernels.data.world import World, scaled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, Triple, anywhere, uniform, where
from fx2d_sim.kernels.simd.trig import sin_cos
from fx2d_sim.kernels.simd.triples import rotate, unrotate


@kernel
def arms_of(manifold: Manifold, x: Lanes, y: Lanes) -> tuple[Triple, Triple]:
    """About the centres of a, which is at (x, y) from b's, and of b."""
    (nx, ny, _), (first, second, level), _ = manifold
    a_level, a_along = unrotate(nx, ny, x, y)
    return (a_along - first, a_along - second, level - a_level), (-first, -second, level)


@kernel
def _expected_velocity(w: World, index: int) -> Triple:
    body, load = w.bodies[index], w.loads[index]
    return body.vx + load.dvx, body.vy + load.dvy, body.spin


@kernel
def _turn(body: Body, cos: Lanes, sin: Lanes, angle: Lanes) -> None:
    turn_sin, turn_cos = sin_cos(angle, angle * 0.0)
    body.cos, body.sin = rotate(turn_cos, turn_sin, cos, sin)


@stage
def sweep_shapes(
    w: World, index: int, manifold: Manifold, place: Triple, wanted: Mask, travel: Lanes, horizon: float
) -> tuple[Manifold, Lanes, Lanes, Lanes]:
    """Return the manifold with its gaps as of now, the offset from b to a that it is for, and 1 if it lies ahead."""
    info, pair = w.pair_infos[index], w.pairs[index]
    a, b, moving_a, moving_b = (
        w.bodies[info.a],
        w.bodies[info.b],
        _expected_velocity(w, info.a),
        _expected_velocity(w, info.b),
    )
    cos_a, sin_a, cos_b, sin_b = a.cos, a.sin, b.cos, b.sin
    x, y, time = place[0], place[1], uniform(w, 0.0)
    spin, drift = abs(a.spin) + abs(b.spin), scaled(w, MANIFOLD_DRIFT)
    turning = (
        abs(a.spin) * w.shapes[w.shape_infos[info.shape_a].source].reach + abs(b.spin) * w.shapes[info.shape_b].reach
    )
    going = wanted & (pair.force[0] + pair.force[1] == 0.0)
    for iteration in range(ADVANCEMENTS + 1):
        (nx, ny, _), _, gaps = manifold
        speeds = row_speeds(nx, ny, *arms_of(manifold, x, y), moving_a, moving_b)
        first = where(speeds[0] < 0.0, gaps[0] / -speeds[0], FAR)
        second = where(speeds[1] < 0.0, gaps[1] / -speeds[1], FAR)
        wait, clearance = min(first, second), where((first - second) * (gaps[0] - gaps[1]) > 0.0, gaps[2], 0.0)
        sliding = abs(unrotate(nx, ny, moving_b[0] - moving_a[0], moving_b[1] - moving_a[1])[1]) + turning
        straying = max(sliding * wait - clearance, sliding * wait * spin * wait)
        going = going & (wait > 0.0) & (time + wait < horizon) & (straying > drift)
        if iteration == ADVANCEMENTS or not anywhere(going):
            break
        time += where(going, wait, 0.0)
        x = where(going, place[0] + (moving_a[0] - moving_b[0]) * time, x)
        y = where(going, place[1] + (moving_a[1] - moving_b[1]) * time, y)
        _turn(a, cos_a, sin_a, a.spin * time)
        _turn(b, cos_b, sin_b, b.spin * time)
        ahead = collide(w, info.shape_a, info.shape_b, (x, y, place[2]), travel)
        manifold = choose_manifold(going, ahead, manifold)
    a.cos, a.sin, b.cos, b.sin = cos_a, sin_a, cos_b, sin_b
    # A point that is already parting keeps the gap that it has then, as its line may lie across its path.
    gaps = gaps[0] - min(speeds[0], 0.0) * time, gaps[1] - min(speeds[1], 0.0) * time, gaps[2]
    return (manifold[0], manifold[1], gaps), x, y, where((time > 0.0) & (time + wait < horizon), 1.0, 0.0)
