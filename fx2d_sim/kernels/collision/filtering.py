"""Which shapes may ever meet."""

from fx2d_sim.kernels.data.tables import DYNAMIC, HULL, STATIC, TERRAIN, PairInfo
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel


def describe_pair(w: World, first: int, second: int, pair: PairInfo) -> bool:
    """Fill in `pair` if the two shapes may meet. Plain Python, so that fixed lists are made by the same rule."""
    if w.shape_infos[second].leads > w.shape_infos[first].leads:
        first, second = second, first
    a, b = w.shape_infos[first], w.shape_infos[second]
    if a.body == b.body or not (a.category & b.mask and b.category & a.mask) or (a.group and a.group == b.group):
        return False
    if b.kind != HULL or not (a.has_area or b.has_area) or (a.kind == TERRAIN and a.piece >= b.span):
        return False
    body_a, body_b, sensor = w.body_infos[a.body], w.body_infos[b.body], a.sensor | b.sensor
    liveliest = max(body_a.kind, body_b.kind)
    if liveliest == STATIC or (liveliest != DYNAMIC and not sensor):
        return False
    start, end, other = body_a.first_exclusion, body_a.last_exclusion, b.body
    if body_b.last_exclusion - body_b.first_exclusion < end - start:
        start, end, other = body_b.first_exclusion, body_b.last_exclusion, a.body
    while start < end and w.exclusions[start].other != other:
        start += 1
    while start < end and w.exclusions[end - 1].other != other:
        end -= 1
    pair.shape_a, pair.shape_b, pair.a, pair.b = first, second, a.body, b.body
    pair.sensor, pair.first_exclusion, pair.last_exclusion, pair.dormant, pair.plain = sensor, start, end, 0, 0
    return True


describe_pair_kernel = kernel(describe_pair)
