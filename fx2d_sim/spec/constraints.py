"""The five direct constraints. Each holds one thing and leaves the rest free."""

from math import inf
from typing import Any, ClassVar, Self

from pydantic import model_validator

from fx2d_sim.spec.connections import ConnectionSpec, End
from fx2d_sim.spec.parts import FREE, AxisPart, FrameKind
from fx2d_sim.spec.values import Checker, Direction, Limit, Name, Number, Point, SceneError, in_order

_stiffness = Checker(Limit)


def compliance_of(stiffness: Any) -> float:
    stiffness = _stiffness(stiffness, "stiffness")
    if stiffness <= 0:
        raise SceneError(f"should be greater than 0; got {stiffness:g}", "stiffness")
    return 1 / stiffness


class ConstraintSpec(ConnectionSpec):
    spellings: ClassVar = {"entity1": "parent", "entity2": "child"}
    label: ClassVar[str]
    name: Name | None = None

    @classmethod
    def _expand(cls, data: Any) -> Any:
        if not isinstance(data, dict) or "stiffness" not in data:
            return data
        if "compliance" in data:
            raise SceneError("is the inverse of 'compliance', which is given too; keep one", "stiffness")
        rest = {key: value for key, value in data.items() if key != "stiffness"}
        return rest | {"compliance": compliance_of(data["stiffness"])}

    @property
    def registered_name(self) -> str:
        return self.name or f"{self.parent}_{self.child}_{self.label}"


class LimitedSpec(ConstraintSpec):
    lower_limit: Limit = -inf
    upper_limit: Limit = inf

    @model_validator(mode="after")
    def _limits_are_in_order(self) -> Self:
        in_order(self.lower_limit, self.upper_limit, "lower_limit", "upper_limit")
        return self

    def _limited_axis(self) -> AxisPart:
        return AxisPart(lower=self.lower_limit, upper=self.upper_limit, limit_compliance=self.compliance)


class AxialSpec(ConstraintSpec):
    axis: Direction = (1.0, 0.0)
    axis_is_local: bool = True

    def _frame(self) -> dict[str, Any]:
        return {"direction": self.axis, "frame": FrameKind.TURNING if self.axis_is_local else FrameKind.FIXED}


class AnchorSpec(ConstraintSpec):
    label: ClassVar = "Anchor"
    anchor: Point | None = (0.0, 0.0)

    def _preset(self, a: End, b: End) -> dict[str, Any]:
        return {"axes": (self._lock(), self._lock(), FREE)}


class AngleLockSpec(ConstraintSpec):
    label: ClassVar = "AngleLock"
    angle: Number = 0.0

    def _preset(self, a: End, b: End) -> dict[str, Any]:
        return {"axes": (FREE, FREE, self._lock()), "reference_angle": self.angle}


class AngularLimitSpec(LimitedSpec):
    label: ClassVar = "AngleLmt"

    def _preset(self, a: End, b: End) -> dict[str, Any]:
        return {"axes": (FREE, FREE, self._limited_axis())}


class SeparationSpec(LimitedSpec, AxialSpec):
    label: ClassVar = "LinearLmt"

    def _preset(self, a: End, b: End) -> dict[str, Any]:
        return {"axes": (self._limited_axis(), FREE, FREE), **self._frame()}


class MotionAlongAxisSpec(AxialSpec):
    label: ClassVar = "MotionAlongAxis"

    def _preset(self, a: End, b: End) -> dict[str, Any]:
        return {"axes": (FREE, self._lock(), FREE), **self._frame()}


CONSTRAINT_TYPES: dict[str, type[ConstraintSpec]] = {
    "anchor": AnchorSpec,
    "angle_lock": AngleLockSpec,
    "angular_limit": AngularLimitSpec,
    "separation": SeparationSpec,
    "motion_along_axis": MotionAlongAxisSpec,
}
