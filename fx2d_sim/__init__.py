"""A 2D rigid-body engine: scenes, bodies, joints, constraints and motors."""

from fx2d_sim.description.parts import ControlMode
from fx2d_sim.description.values import SceneError
from fx2d_sim.handles.constraints import (
    AnchorConstraint,
    AngleLockConstraint,
    AngularLimitConstraint,
    Constraint,
    MotionAlongAxisConstraint,
    SeparationConstraint,
)
from fx2d_sim.handles.contacts import Contact
from fx2d_sim.handles.entity import Entity
from fx2d_sim.handles.joint import Joint
from fx2d_sim.handles.joint_types import (
    BallJoint,
    DistanceJoint,
    GenericJoint,
    PrismaticJoint,
    RevoluteJoint,
    SpringJoint,
    TargetJoint,
    WeldJoint,
    WheelJoint,
)
from fx2d_sim.handles.member import HandleError
from fx2d_sim.handles.mouse import MouseJoint
from fx2d_sim.handles.queries import RayHit
from fx2d_sim.handles.scene import Scene, load_scene, parse_scene
from fx2d_sim.render.camera import Camera

__all__ = [
    "AnchorConstraint",
    "AngleLockConstraint",
    "AngularLimitConstraint",
    "BallJoint",
    "Camera",
    "Constraint",
    "Contact",
    "ControlMode",
    "DistanceJoint",
    "Entity",
    "GenericJoint",
    "HandleError",
    "Joint",
    "MotionAlongAxisConstraint",
    "MouseJoint",
    "PrismaticJoint",
    "RayHit",
    "RevoluteJoint",
    "Scene",
    "SceneError",
    "SeparationConstraint",
    "SpringJoint",
    "TargetJoint",
    "WeldJoint",
    "WheelJoint",
    "load_scene",
    "parse_scene",
]
