import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scenes import add, awake_scene, join, rotor, run, weightless

from fx2d_sim import ControlMode, PrismaticJoint, Scene, load_scene, parse_scene
from fx2d_sim.spec.lowering import lower
from fx2d_sim.spec.scene import SceneSpec

number, size = st.floats(-3, 3), st.floats(0.1, 2)
point = st.tuples(number, number)
direction = st.tuples(size, number)
awkward_names = st.sampled_from(["on", "1", "null", "~", "1e3", ".inf", "<<", "a: b", "é", " x", "#", "[", "a\nb"])


def some_of(required=None, **optional):
    return st.fixed_dictionaries(required or {}, optional=optional)


geometry = st.one_of(
    some_of({"circle": size}),
    some_of({"rectangle": st.tuples(size, size)}, radius=size),
    some_of({"capsule": st.tuples(size, size) | some_of({"from": point, "to": point, "radius": size})}),
    st.just({"polygon": [[0, 0], [0, 1], [2, 0]]}),
    st.just({"polygon": [[0, 0], [3, 0], [3, 1], [1, 1], [1, 2], [0, 2]]}),
    st.just({"chain": [[0, 0], [1, 1], [2, 0]]}),
)
entity = some_of(
    pose=st.tuples(number, number, number),
    init_velocity=st.tuples(number, number, number),
    enabled=st.booleans(),
    physics=some_of(
        mass=size | st.just(0),
        inertia=size,
        center_of_mass=point | st.none(),
        dynamic_friction=size,
        sensor=st.booleans(),
        mask=st.integers(0, 255),
    ),
    collision=st.lists(some_of({"geometry": geometry}, static_friction=size, group=st.integers(-2, 2)), max_size=2),
    visual=some_of(geometry=geometry, texture=st.just([1, 2, 3]) | st.just("art/a.png"), border_thickness=size),
)
drive = {
    "pid": st.tuples(size | st.just(np.inf), size, size),
    "target": st.none() | number,
    "control_mode": st.sampled_from(ControlMode),
    "max_effort": size,
    "damping": size,
    "enabled": st.booleans(),
}
rule = st.sampled_from(["locked", "free"]) | some_of(min=number, **drive)
anchors = {"world_anchor": point, "child_anchor": point, "compliance": size, "active": st.booleans()}
joint = st.one_of(
    some_of({"type": st.sampled_from(["revolute", "ball"])}, reference_angle=st.none(), angle_min=number, **drive),
    some_of({"type": st.sampled_from(["prismatic", "wheel"])}, axis=direction, position_max=size, **anchors, **drive),
    some_of({"type": st.just("weld")}, break_force=size, **anchors),
    some_of({"type": st.just("distance"), "length": size}, **anchors),
    some_of({"type": st.just("spring"), "length": size}, **anchors | {"compliance": st.just(0)}),
    some_of({"type": st.just("generic")}, x=rule, y=rule, angle=rule, axis_is_local=st.booleans(), **anchors),
)
constraint = st.one_of(
    some_of({"type": st.sampled_from(["anchor", "angle_lock", "angular_limit"])}, stiffness=size),
    some_of({"type": st.sampled_from(["separation", "motion_along_axis"])}, axis=direction),
)


@st.composite
def scenes(draw):
    entities = draw(st.dictionaries(awkward_names, entity, min_size=2, max_size=4))
    first, second, *_ = entities

    def ends():
        return dict(zip(("parent", "child"), draw(st.permutations([*entities, "world"])), strict=False))

    joints = {name: keys | ends() for name, keys in draw(st.dictionaries(awkward_names, joint, max_size=3)).items()}
    return {
        "scene": draw(some_of(size=st.tuples(size, size), gravity=point, sleeping=st.booleans())),
        "entities": entities,
        "joints": joints | {"aim": {"type": "target", "child": first, **draw(some_of(target=point))}},
        "constraints": [keys | ends() for keys in draw(st.lists(constraint, max_size=1))],
        "no_collision": draw(st.sampled_from([[], [(second, first)]])),
    }


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(scenes())
def test_any_scene_saves_and_loads_to_the_same_parts(data):
    spec = SceneSpec.of(data)
    scene = Scene.from_spec(spec)
    loaded = parse_scene(scene.to_yaml())
    assert loaded.describe() == scene.describe()
    assert lower(loaded.describe()).blueprint == lower(spec).blueprint


def test_a_running_scene_carries_on_from_its_file(tmp_path):
    scene = awake_scene()
    slider = join(scene, PrismaticJoint("slider", add(scene, "rail", angle=0.3, mass=0), add(scene, "cart", 1, 2, 1)))
    slider.set_pid((9, 0, 1))
    slider.set_position(2, instant=False)
    run(scene, 0.5)
    scene.save(tmp_path / "scene.yml")
    loaded = load_scene(tmp_path / "scene.yml")
    run(scene, 0.5)
    run(loaded, 0.5)
    assert loaded.get_joint("slider").get_position() == approx(slider.get_position(), abs=1e-4)
    assert loaded.get_entity("cart").pose == approx(scene.get_entity("cart").pose, abs=1e-4)
    assert [path.name for path in tmp_path.iterdir()] == ["scene.yml"]


def test_a_passive_joint_with_gains_stays_passive():
    scene = weightless()
    rotor(scene).set_pid((5, 0, 1))
    hinge = parse_scene(scene.to_yaml()).get_joint("hinge")
    assert (hinge.get_pid(), hinge.get_target()) == ((5, 0, 1), None)
