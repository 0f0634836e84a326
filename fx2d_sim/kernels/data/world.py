"""Every table that a kernel can reach, and the memory it lies in."""

from fx2d_sim.kernels.constants import PINNED_TOLERANCE
from fx2d_sim.kernels.data import scratch, state, tables
from fx2d_sim.kernels.simd.compiling import kernel
from fx2d_sim.kernels.simd.lanes import Lanes, where
from fx2d_sim.kernels.simd.records import Memory, Sections, Table, section


class World(Sections):
    """A block of worlds, one to a lane."""

    memory: Table[Lanes] = section(Memory.STATE)
    """The whole state, by slot number."""
    settings: Table[state.Settings] = section(Memory.STATE)
    bodies: Table[state.Body] = section(Memory.STATE)
    joints: Table[state.Joint] = section(Memory.STATE)
    axes: Table[state.Axis] = section(Memory.STATE)
    drivetrains: Table[state.Drivetrain] = section(Memory.STATE)
    weights: Table[Lanes] = section(Memory.STATE)
    drags: Table[state.Drag] = section(Memory.STATE)
    """One for each of `movers` in a scene with a fluid, else none."""
    shapes: Table[state.Shape] = section(Memory.STATE)
    vertices: Table[state.Vertex] = section(Memory.STATE)
    heights: Table[Lanes] = section(Memory.STATE)
    impedances: Table[state.Impedance] = section(Memory.STATE)
    table_frictions: Table[state.TableFriction] = section(Memory.STATE)
    """One for each body if any has it, else none."""
    centripetal_lags: Table[state.CentripetalLag] = section(Memory.STATE)
    """One for each body in a scene with that setting, else none."""
    frames: Table[state.Frame] = section(Memory.STATE)
    pairs: Table[state.Pair] = section(Memory.STATE)
    extra: Table[Lanes] = section(Memory.STATE)
    """Whatever the owner of the state keeps after the model's slots."""

    progress: Table[scratch.Progress] = section(Memory.SCRATCH)
    motions: Table[scratch.Motion] = section(Memory.SCRATCH)
    attempts: Table[scratch.Attempt] = section(Memory.SCRATCH)
    trials: Table[scratch.Motion] = section(Memory.SCRATCH)
    motions_before: Table[scratch.Motion] = section(Memory.SCRATCH)
    motions_after: Table[scratch.Motion] = section(Memory.SCRATCH)
    """Before and after the substep's forces, along the joints."""
    shifts: Table[scratch.Shift] = section(Memory.SCRATCH)
    loads: Table[scratch.Load] = section(Memory.SCRATCH)
    refinements: Table[scratch.Refinement] = section(Memory.SCRATCH)
    """One for each body if islands may take substeps of their own, else none."""
    jacobians: Table[scratch.Jacobian] = section(Memory.SCRATCH)
    joint_rows: Table[scratch.JointRow] = section(Memory.SCRATCH)
    pivots: Table[scratch.Pivot] = section(Memory.SCRATCH)
    blocks: Table[scratch.Block] = section(Memory.SCRATCH)
    limits: Table[scratch.Limit] = section(Memory.SCRATCH)
    rotors: Table[scratch.JointRow] = section(Memory.SCRATCH)
    """Each drivetrain's axis as its motor feels it."""
    drivetrain_rows: Table[scratch.DrivetrainRow] = section(Memory.SCRATCH)
    drag_changes: Table[scratch.Motion] = section(Memory.SCRATCH)
    drag_lags: Table[scratch.DragLag] = section(Memory.SCRATCH)
    contacts: Table[scratch.Contact] = section(Memory.SCRATCH)
    bias_accelerations: Table[state.Vertex] = section(Memory.SCRATCH)
    """One for each body in a scene with one of MuJoCo's soft laws or its Euler step, else none."""
    lagged_accelerations: Table[state.Vertex] = section(Memory.SCRATCH)
    arcs: Table[scratch.Arc] = section(Memory.SCRATCH)
    rubbing: Table[scratch.Rubbing] = section(Memory.SCRATCH)
    corners: Table[state.Vertex] = section(Memory.SCRATCH)
    probe: Table[state.Vertex] = section(Memory.SCRATCH)
    boxes: Table[scratch.Box] = section(Memory.SCRATCH)
    old_bodies: Table[state.Body] = section(Memory.SCRATCH)
    old_pairs: Table[state.Pair] = section(Memory.SCRATCH)
    earlier_pairs: Table[state.Pair] = section(Memory.SCRATCH)
    """The reports so far, of a step that is taken in slices."""
    touches: Table[scratch.Touch] = section(Memory.SCRATCH)
    responses: Table[scratch.Response] = section(Memory.SCRATCH)
    checkpoint: Table[Lanes] = section(Memory.SCRATCH)
    saved_pairs: Table[state.Pair] = section(Memory.SCRATCH)
    """What a failed try at a step goes back to."""
    backup: Table[Lanes] = section(Memory.SCRATCH)
    """The solver's whole state, for the worlds of a block that sit out a try."""
    registers: Table[Lanes] = section(Memory.SCRATCH)
    """Whatever the caller keeps after the solver's scratch."""

    options: Table[tables.Options] = section(Memory.MODEL)
    body_infos: Table[tables.BodyInfo] = section(Memory.MODEL)
    movers: Table[int] = section(Memory.MODEL)
    body_ends: Table[int] = section(Memory.MODEL)
    nodes: Table[tables.Node] = section(Memory.MODEL)
    terms: Table[tables.Term] = section(Memory.MODEL)
    axis_infos: Table[tables.AxisInfo] = section(Memory.MODEL)
    entries: Table[tables.Entry] = section(Memory.MODEL)
    shared_bodies: Table[tables.SharedBody] = section(Memory.MODEL)
    updates: Table[tables.Update] = section(Memory.MODEL)
    tree: Table[tables.Branch] = section(Memory.MODEL)
    shape_infos: Table[tables.ShapeInfo] = section(Memory.MODEL)
    exclusions: Table[tables.Exclusion] = section(Memory.MODEL)
    fixed_pairs: Table[tables.PairInfo] = section(Memory.MODEL)
    saved_slots: Table[int] = section(Memory.MODEL)
    forgotten_slots: Table[int] = section(Memory.MODEL)
    """Those of the state's fields that have each of the `Changes`."""

    counts: Table[scratch.Counts] = section(Memory.LISTS)
    live: Table[int] = section(Memory.LISTS)
    """Whether each body is enabled in any lane. It is empty in a model that switches none."""
    live_movers: Table[int] = section(Memory.LISTS)
    live_pairs: Table[int] = section(Memory.LISTS)
    live_nodes: Table[int] = section(Memory.LISTS)
    """The rows of `movers`, of a fixed list of pairs and of `nodes` that this step, or this part of it, visits."""
    pair_infos: Table[tables.PairInfo] = section(Memory.LISTS)
    contact_rows: Table[scratch.Row] = section(Memory.LISTS)
    limit_rows: Table[scratch.Row] = section(Memory.LISTS)
    rubbing_rows: Table[scratch.Row] = section(Memory.LISTS)
    cells: Table[int] = section(Memory.LISTS)
    next_in_cell: Table[int] = section(Memory.LISTS)
    neighbours: Table[int] = section(Memory.LISTS)
    grown: Table[int] = section(Memory.LISTS)
    """Whether each box has just been grown in any lane."""
    islands: Table[int] = section(Memory.LISTS)
    paths: Table[int] = section(Memory.LISTS)
    links: Table[scratch.Link] = section(Memory.LISTS)
    first_links: Table[int] = section(Memory.LISTS)


@kernel
def enabled(w: World, stage: int) -> bool:
    """Whether a `Stage` runs."""
    return not w.options[0].disabled & stage


@kernel
def is_live(w: World, body: int) -> bool:
    return len(w.live) == 0 or w.live[body] != 0


@kernel
def pair_at(w: World, number: int) -> int:
    """The row of one of the step's `counts.pairs` pairs."""
    return w.live_pairs[number] if len(w.live_pairs) else number


@kernel
def node_at(w: World, number: int) -> int:
    """One of the step's `counts.nodes` nodes, which are in elimination order."""
    return w.live_nodes[number] if len(w.live_nodes) else number


@kernel
def axis_at(w: World, number: int) -> int:
    """The row of `axis_infos` of one of those nodes' axes."""
    return 3 * w.live_nodes[number // 3] + number % 3 if len(w.live_nodes) else number


@kernel
def tightened(w: World, tolerance: Lanes) -> Lanes:
    return where(w.settings[0].pinned > 0.0, tolerance * PINNED_TOLERANCE, tolerance)


@kernel
def scaled(w: World, tolerance: float) -> Lanes:
    """A length or speed from constants.py, for the size of this scene's bodies."""
    return w.settings[0].scale * tolerance
