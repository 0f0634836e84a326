"""A 2D rigid-body engine: scenes, bodies, joints, constraints and motors."""

from fx2d_sim.render.camera import Camera
from fx2d_sim.scene.constraints import (
    AnchorConstraint,
    AngleLockConstraint,
    AngularLimitConstraint,
    Constraint,
    MotionAlongAxisConstraint,
    SeparationConstraint,
)
from fx2d_sim.scene.contacts import Contact
from fx2d_sim.scene.entity import Entity
from fx2d_sim.scene.joint import Joint
from fx2d_sim.scene.joint_types import (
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
from fx2d_sim.scene.member import HandleError
from fx2d_sim.scene.mouse import MouseJoint
from fx2d_sim.scene.queries import RayHit
from fx2d_sim.scene.scene import Scene, load_scene, parse_scene
from fx2d_sim.spec.parts import ControlMode
from fx2d_sim.spec.values import SceneError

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
