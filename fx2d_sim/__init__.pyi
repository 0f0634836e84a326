from .render.camera import Camera
from .runtime.single_world import DivergenceError
from .scene.constraints import (
    AnchorConstraint,
    AngleLockConstraint,
    AngularLimitConstraint,
    Constraint,
    MotionAlongAxisConstraint,
    SeparationConstraint,
)
from .scene.contacts import Contact
from .scene.coupling import Coupling
from .scene.entity import Entity
from .scene.imu import Imu
from .scene.joint import Joint
from .scene.joint_types import (
    BallJoint,
    DistanceJoint,
    GenericJoint,
    PrismaticJoint,
    PulleyJoint,
    RevoluteJoint,
    SpringJoint,
    TargetJoint,
    TendonJoint,
    WeldJoint,
    WheelJoint,
)
from .scene.member import HandleError
from .scene.mouse import MouseJoint
from .scene.queries import RayHit
from .scene.scene import Scene, load_scene, parse_scene
from .spec.parts import ControlMode
from .spec.values import SceneError

__all__ = [
    "AnchorConstraint",
    "AngleLockConstraint",
    "AngularLimitConstraint",
    "BallJoint",
    "Camera",
    "Constraint",
    "Contact",
    "ControlMode",
    "Coupling",
    "DistanceJoint",
    "DivergenceError",
    "Entity",
    "GenericJoint",
    "HandleError",
    "Imu",
    "Joint",
    "MotionAlongAxisConstraint",
    "MouseJoint",
    "PrismaticJoint",
    "PulleyJoint",
    "RayHit",
    "RevoluteJoint",
    "Scene",
    "SceneError",
    "SeparationConstraint",
    "SpringJoint",
    "TargetJoint",
    "TendonJoint",
    "WeldJoint",
    "WheelJoint",
    "load_scene",
    "parse_scene",
]
