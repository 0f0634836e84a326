"""Every tuning constant of the engine, each with its unit and the reason for its value.

"m/s or rad/s" follows the row: a slider's or a contact's is linear, and a hinge's angular.
"""

# Time stepping

LONGEST_SUBSTEP = 1e-3
"""s: the default substep. It resolves vibrations up to about 30 Hz."""

# Projected Gauss-Seidel

SWEEPS = 64
"""Sweeps: the most over a mechanism's rows. It bounds the time of a step that cannot converge."""
PILE_SWEEPS = 8
"""Sweeps: the most over contacts between free bodies. These are many, and the warm start carries on the work."""
SPEED_TOLERANCE = 0.02
"""m/s or rad/s: a sweep that changes no row by more is the last. In 1 ms that is a tenth of `SLOP`."""
ACCELERATION_TOLERANCE = 4.0
"""m/s² or rad/s²: the same for substeps over 5 ms, whose own error grows with their length."""
PILE_WEIGHT = 0.2
"""Ratio: how much a change between free bodies counts. A pile's many rows seldom all rest at once."""
QUIET_SHARE = 1e-3
"""Ratio to the tolerance: a first sweep that changes less is also the last, as in a world at rest."""
ACTIVATION_SPEED = 0.1
"""m/s or rad/s: an unloaded row starts in the active set if this speed would close it within the substep."""
IMPACT_SPEED = 0.25
"""m/s or rad/s: a loaded row that closes faster has an impact to finish. Slower ones are not worth a pass."""
MIN_INVERSE_MASS = 2e-5
"""Ratio to the free bodies' inverse mass: the least of a row that the joints leave no room, above rounding error."""

# Joints

TREE_COMPLIANCE = 1e-7
"""Ratio to a row's inverse mass: added to each pivot, at the size of float32's rounding, so that none is zero."""
LOOP_COMPLIANCE = 5e-4
"""Ratio to a row's inverse mass: the same in a closed loop, whose rows may be redundant."""
FREE_COMPLIANCE = 1e12
"""1/kg: of an axis that is free, so large that its row gives no impulse."""
CLOSING_SPEED = 4.0
"""m/s or rad/s: the fastest that a joint closes if it starts apart. Faster would throw its bodies."""
STABILITY_MARGIN = 2.0
"""1/rad²: inertia is added to keep (ωh)² of a link under tension below the inverse of this. The limit is 4."""
STIFF_PHASE = 0.02
"""rad²: above this (ωh)², a lagging curvature term would feed an undamped link's vibration."""

# Motors and springs

UNCAPPED = 1e30
"""Any unit: stands for infinity, so that no product in a kernel is 0 times infinity."""
MAX_IMPEDANCE = 1e5
"""Ratio to the bodies' inertia: a motor's impedance stops here, where float32 runs out."""
SERVO_SPEED = 20.0
"""m/s or rad/s: how fast a rigid servo closes on its target. The other joints cannot follow a faster one."""
MOTOR_HEADROOM = 0.8
"""Ratio to the cap: a motor expected to need more is iterated, since a wrong guess repeats the substep."""

# Contacts

SLIP_SPEED = 0.01
"""m/s: dynamic friction takes over above this, which is more than a sticking contact's residual speed."""
RESTITUTION_SPEED = 0.25
"""m/s: a slower impact does not bounce, so that a ball comes to rest."""
SOFT_COMPLIANCE = 0.11
"""Ratio to a row's inverse mass: of a soft row with no mass of its own. It is (1 - d)/d at MuJoCo's d = 0.9."""
MAX_SOFT_OVERLAP = 0.02
"""m: between sharp shapes. Past it a soft contact is rigid, before the normal can turn to another face."""
TOUCHING_GAP = 5e-4
"""m: shapes this close are reported as touching, so that a resting contact's events do not flicker."""

# Position correction

SLOP = 2e-4
"""m or rad: overlap that is left alone, so that resting contacts stay closed."""
CORRECTION_INTERVAL = 0.0101
"""s: between corrections, but at least three substeps. Overlap grows slowly, and a correction costs a solve."""
CORRECTION_SHARE = 0.8
"""Ratio: the part of an overlap that one correction removes. All of it could overshoot, as rows are linearised."""
MAX_CORRECTION = 0.02
"""m or rad: the longest move of one correction, over which the manifold still holds."""
CORRECTION_TOLERANCE = 5e-5
"""m or rad: where a correction's sweeps stop, well inside `SLOP`."""

# Collision detection

FAR = 1e6
"""m: the gap of a point that does not exist, beyond any scene."""
SPECULATIVE_SPEED = 5.0
"""m/s: a pair gets its rows early enough for an impact to raise its closing speed by this within the substep."""
MANIFOLD_DRIFT = 3e-4
"""m: how far two near shapes move before their manifold is computed again. A resting pile then skips the work."""
FACE_TOLERANCE = 1e-4
"""m: how much better b's face must be to become the reference face, so that the choice does not flicker."""
CORNER_TOLERANCE = 1e-3
"""m: sharp corners that overlap by less slide past each other, so that a box crosses a row of tiles."""
SEAM_TOLERANCE = 0.02
"""rad: how far a normal may lean over a chain's seam before the next segment takes over, with no gap between."""
BOX_HORIZON = 0.02
"""s: a broad-phase box holds its shape this long at the present speed, so that most steps list pairs once."""
BOX_MARGIN = 0.01
"""m: and this much further, for a shape that starts from rest."""
LARGE_BOX = 3.0
"""Ratio to the mean box: a larger one is tried against all others, so that it does not set the grid's cell size."""
PLANE_REACH = 100.0
"""m: how far along a turning plane its speed is allowed for. A plane has no size of its own."""
TERRAIN_MARGIN = 0.02
"""m: how far beyond a shape the terrain's segments are tried, to cover its travel in a substep."""
MOST_FIXED_PAIRS = 160
"""Pairs: up to this many possible ones, trying all in 16 worlds at once beats a broad phase in one."""
MOST_PAIRS_TRIED = 20_000
"""Pairs: past this many before filtering, listing them in Python would slow the building of a model."""
PAIRS_PER_SHAPE = 8
"""Pairs: the first length of the broad phase's list. A dense pile of equal shapes needs about four."""

# Sleeping

RESTING_SPEED = 2e-3
"""m/s and rad/s, summed: a body under it is at rest. It would move by 1 mm before it sleeps."""
TIME_TO_SLEEP = 0.5
"""s: how long a whole island must rest, longer than a pendulum pauses at the end of its swing."""

# Assembly of closed loops

ASSEMBLY_ITERATIONS = 16
"""Newton steps: the most in a reset, enough for more than half a turn."""
ASSEMBLY_TURN = 0.25
"""rad: the longest Newton step, within which the linearisation stays on the same branch."""
ASSEMBLY_TOLERANCE = 2e-6
"""m or rad: where Newton's method stops, just above float32's rounding."""
ASSEMBLY_COMPLIANCE = 1e-5
"""Ratio to a row's inverse mass: as `LOOP_COMPLIANCE`, but smaller, so that Newton's method converges quickly."""
LOOP_STRIDE = 0.05
"""m or rad: a snap walks a closed loop along in steps this long, to stay on its branch and stop where it jams."""
