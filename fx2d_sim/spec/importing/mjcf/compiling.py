"""A screened file to MuJoCo's model, with the user's joints locked and its free joints held to the plane."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mujoco

from fx2d_sim.spec.importing.mechanism import unused
from fx2d_sim.spec.importing.mjcf.screening import Screened
from fx2d_sim.spec.importing.options import Options, check_names, plane_axes
from fx2d_sim.spec.values import SceneError

FREE, BALL, SLIDE, HINGE = (getattr(mujoco.mjtJoint, f"mjJNT_{kind}") for kind in ("FREE", "BALL", "SLIDE", "HINGE"))
PASSIVE = ("armature", "damping", "stiffness", "frictionloss")


@contextmanager
def quietly() -> Iterator[None]:
    """MuJoCo's warnings concern its own simulation or its next release, and it logs them in the working folder."""
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda text: None)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except SceneError:
        raise
    except (ValueError, mujoco.FatalError) as error:
        # Its line numbers are those of the screened text.
        words = [line.split(", line ")[0].strip() for line in str(error).splitlines() if line.strip()]
        raise SceneError("MuJoCo cannot compile it: " + "; ".join(words)) from None
    finally:
        mujoco.set_mju_user_warning(handler)


def joint_names(model: Any) -> list[str]:
    """One that has none is named after its body."""
    names = [model.joint(index).name for index in range(model.njnt)]
    for index, body in enumerate(model.jnt_bodyid.tolist()):
        if not names[index]:
            kind = mujoco.mjtJoint(model.jnt_type[index]).name.removeprefix("mjJNT_").lower()
            names[index] = unused(f"{model.body(body).name or f'body{body}'}_{kind}", names)
    return names


def compile_model(screened: Screened, options: Options) -> tuple[Any, dict[str, list[str]]]:
    """The model, and the joints that stand for each free or ball joint."""
    with quietly():
        spec = mujoco.MjSpec.from_string(screened.text, screened.models, screened.files)
        spec.assets = screened.files
        model = spec.compile()
        names, flattened = joint_names(model), {}
        check_names("lock", options.lock, names)
        if not (options.lock or {FREE.value, BALL.value} & {*model.jnt_type.tolist()}):
            return model, {}
        mujoco.mj_kinematics(model, data := mujoco.MjData(model))
        for joint, index in [(joint, joint.id) for joint in spec.joints]:
            joint.name, body = names[index], data.body(model.jnt_bodyid[index])
            if joint.name in options.lock:
                _lock(spec, joint)
            elif joint.type in (FREE, BALL):
                flattened[names[index]] = _flatten(spec, joint, body, options, names)
        return spec.compile(), flattened


def _actuators_on(spec: Any, joint: Any) -> list[Any]:
    kinds = mujoco.mjtTrn.mjTRN_JOINT, mujoco.mjtTrn.mjTRN_JOINTINPARENT
    return [each for each in spec.actuators if each.trntype in kinds and each.target == joint.name]


def _lock(spec: Any, joint: Any) -> None:
    """Its actuators go with it, and a joint that an equality ties to it is held still."""
    for actuator in _actuators_on(spec, joint):
        spec.delete(actuator)
    for equality in [each for each in spec.equalities if each.type == mujoco.mjtEq.mjEQ_JOINT]:
        offset, ratio = equality.data[:2]
        if equality.name2 == joint.name:
            equality.name2 = ""
        elif equality.name1 == joint.name and equality.name2 and ratio:
            equality.name1, equality.name2, equality.data[0] = equality.name2, "", -offset / ratio
        elif equality.name1 == joint.name:
            spec.delete(equality)
    for tendon in spec.tendons:
        if any(step.type == mujoco.mjtWrap.mjWRAP_JOINT and step.target.name == joint.name for step in tendon.path):
            raise SceneError(f"'{joint.name}' is part of tendon '{tendon.name}'; take it out of that first", "lock")
    spec.delete(joint)


def _flatten(spec: Any, joint: Any, placed: Any, options: Options, taken: list[str]) -> list[str]:
    """A ball joint becomes a hinge. A free joint becomes three, whose slides read the body's place in the world."""
    for actuator in _actuators_on(spec, joint):
        raise SceneError(f"actuator '{actuator.name}' drives '{joint.name}', which is not planar; remove it")
    axes, turn = plane_axes(options.plane), placed.xmat.reshape(3, 3).T
    if joint.type == BALL:
        joint.type, joint.axis, joint.range = HINGE, turn @ axes["angle"], (-joint.range[1], joint.range[1])
        joint.ref = joint.springref = 0
        return [joint.name]
    names = []
    for key, axis in axes.items():
        names.append(unused(f"{joint.name}_{key}", taken))
        slides, start = key != "angle", placed.xpos @ axis
        own = joint.parent.add_joint(name=names[-1], type=SLIDE if slides else HINGE, axis=turn @ axis, pos=(0, 0, 0))
        own.limited, own.ref, own.springref = False, start * slides, start * slides
        for name in PASSIVE:
            setattr(own, name, getattr(joint, name))
    spec.delete(joint)
    return names
