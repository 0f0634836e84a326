"""A whole scene, with every name checked."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from fx2d_sim.spec.connections import AXIS_NAMES, ConnectionSpec
from fx2d_sim.spec.constraints import CONSTRAINT_TYPES, ConstraintSpec
from fx2d_sim.spec.couplings import CouplingSpec
from fx2d_sim.spec.entities import EntitySpec
from fx2d_sim.spec.fluid import Fluid
from fx2d_sim.spec.joints import JOINT_TYPES, JointSpec
from fx2d_sim.spec.migration import entity_from_version_1, joint_from_version_1
from fx2d_sim.spec.parts import Pose
from fx2d_sim.spec.planar import ORIGIN
from fx2d_sim.spec.values import (
    WORLD_NAME,
    Checker,
    Name,
    Paint,
    Point,
    Positive,
    SceneError,
    Spec,
    one_of,
    suggestion,
)

FORMAT_VERSION = 2
MAX_SUBSTEPS = 100_000
LONGEST_LAG = 0.01
"""In s. The lag is a first-order term, so it holds only while a link turns little in that time."""

_version = Checker(int)


def _by_type(types: Mapping[str, type[ConnectionSpec]]) -> BeforeValidator:
    names = {name: name for name in types}

    def validate(data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if "type" not in data:
            raise SceneError("is missing; use one of " + ", ".join(types), "type")
        name = one_of(data["type"], names, "type")
        return types[name].of(data | {"type": name})

    return BeforeValidator(validate)


def check_entity_name(name: str) -> None:
    if name == WORLD_NAME:
        raise SceneError("this name stands for the world itself in joints; choose another", "entities", name)


class SceneSettings(Spec):
    size: tuple[Positive, Positive] | None = None
    gravity: Point = (0.0, -9.81)
    fluid: Fluid = Fluid()
    integrator: Literal["leapfrog", "mujoco_euler"] = "leapfrog"
    soft_law: Literal["exact", "mujoco", "mujoco_euler"] = "exact"
    centripetal_lag: Annotated[float, Field(ge=0, le=LONGEST_LAG)] = 0.0
    background: Paint | None = None
    mouse_drag: bool = False
    sleeping: bool = True
    substeps: Annotated[int, Field(ge=1, le=MAX_SUBSTEPS)] | None = None
    """Per step. None takes as many as make each last a millisecond."""

    @model_validator(mode="after")
    def _check_approximations(self) -> Self:
        if self.integrator != "leapfrog" and (self.soft_law != "exact" or self.centripetal_lag):
            key = "centripetal_lag" if self.centripetal_lag else "soft_law"
            raise SceneError(f"is for the leapfrog integrator, since {self.integrator} has its own; leave it out", key)
        return self


class SceneSpec(Spec):
    version: Annotated[int, Field(ge=1)] = FORMAT_VERSION
    scene: SceneSettings = SceneSettings()
    entities: dict[Name, EntitySpec] = Field(default_factory=dict)
    joints: dict[Name, Annotated[SerializeAsAny[JointSpec], _by_type(JOINT_TYPES)]] = Field(default_factory=dict)
    couplings: dict[Name, CouplingSpec] = Field(default_factory=dict)
    constraints: tuple[Annotated[SerializeAsAny[ConstraintSpec], _by_type(CONSTRAINT_TYPES)], ...] = ()
    no_collision: tuple[tuple[Name, Name], ...] = ()

    @classmethod
    def _expand(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        # Before anything else, since a newer format may have keys that are unknown here.
        version = _version(data.get("version") or FORMAT_VERSION, "version")
        if version > FORMAT_VERSION:
            problem = f"the file has format {version} and this release reads up to {FORMAT_VERSION}; upgrade fx2d-gym"
            raise SceneError(problem, "version")
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        for name in self.entities:
            check_entity_name(name)
        for number, pair in enumerate(self.no_collision):
            for side, name in enumerate(pair):
                self._check_entity(name, "no_collision", number, side)
            if pair[0] == pair[1]:
                raise SceneError(f"a pair needs two entities; got '{pair[0]}' twice", "no_collision", number)
        self._check_axis_names()
        taken: set[str] = set()
        for name, joint in self.joints.items():
            self._check_connection(joint, [own for own, _ in joint.constraint_names(name)], taken, "joints", name)
        for number, constraint in enumerate(self.constraints):
            self._check_connection(constraint, [constraint.registered_name], taken, "constraints", number)
        return self

    @model_validator(mode="after")
    def _migrated(self) -> Self:
        if self.version == FORMAT_VERSION:
            return self
        entities = {name: entity_from_version_1(entity) for name, entity in self.entities.items()}
        joints = {name: joint_from_version_1(joint, entities) for name, joint in self.joints.items()}
        return self.model_copy(update={"version": FORMAT_VERSION, "entities": entities, "joints": joints})

    def _check_axis_names(self) -> None:
        taken = set(self.joints)
        for name, joint in self.joints.items():
            for axis, own in joint.axis_names(name).items():
                if own in taken and axis != joint.main_axis:
                    keys = "joints", name, AXIS_NAMES[axis], "name"
                    raise SceneError(f"another joint or axis is named '{own}'; rename one", *keys)
                taken.add(own)
        axes = self.axes() if self.couplings else {}
        for name, coupling in self.couplings.items():
            if name in taken:
                raise SceneError("a joint has this name too; rename one", "couplings", name)
            for own in coupling.joints.keys() - axes.keys():
                problem = f"no joint has a free axis named '{own}'; {suggestion(own, axes)}"
                raise SceneError(problem, "couplings", name, "joints", own)

    def axes(self) -> dict[str, tuple[str, int]]:
        """The joint and the axis that each name of a free axis stands for."""
        return {
            own: (name, axis) for name, joint in self.joints.items() for axis, own in joint.axis_names(name).items()
        }

    def _check_entity(self, name: str, *keys: str | int) -> None:
        if name not in self.entities:
            raise SceneError(f"there is no entity '{name}'; {suggestion(name, [*self.entities, WORLD_NAME])}", *keys)

    def _check_connection(
        self, connection: ConnectionSpec, constraint_names: list[str], taken: set[str], *keys: str | int
    ) -> None:
        for key, name in (("parent", connection.parent), ("child", connection.child)):
            if name != WORLD_NAME:
                self._check_entity(name, *keys, key)
        for name in constraint_names:
            if name in taken:
                raise SceneError(f"makes a second constraint named '{name}'; remove or rename one", *keys)
            taken.add(name)
        try:
            if self.version == FORMAT_VERSION:
                connection.check_compliance()
            connection.resolved(*self.poses_of(connection))
        except SceneError as error:
            raise SceneError(error.problem, *keys, *error.keys) from None

    def poses_of(self, connection: ConnectionSpec) -> tuple[Pose, Pose]:
        parent, child = (
            ORIGIN if name == WORLD_NAME else self.entities[name].pose for name in (connection.parent, connection.child)
        )
        return parent, child
