"""Every tuning constant of the engine, each with its unit and the reason for its value.

"m/s or rad/s" follows the row: a slider's or a contact's is linear, and a hinge's angular. A constant marked
"scaled" holds for bodies of REFERENCE_SIZE and up, and shrinks with the scene's smallest moving body.
"""

REFERENCE_SIZE = 0.1
"""m: the width of body for which the scaled constants were chosen."""

# Time stepping

LONGEST_SUBSTEP = 1e-3
"""s: the default substep. It resolves vibrations up to about 25 Hz, and faster ones refine it."""
ENERGY_TOLERANCE = 0.005
"""Ratio to the energy at stake: the estimated error above which a substep is halved. It leaves room under 1%."""
ENERGY_MEMORY = 1.0
"""s: the time constant with which a peak of kinetic energy is forgotten. It outlasts a swing's or a jump's pause."""
ENERGY_LEAP = 10.0
"""Ratio to the energy at stake: a world that has more after a substep that it cannot resolve has failed."""
MOTOR_REACH = 0.05
"""rad, or that share of REFERENCE_SIZE: the move whose work is at stake as soon as a motor pushes, even from rest."""
BOUNCE_STRICTNESS = 16.0
"""Ratio: how much tighter that is in a mechanism's elastic bounce, which keeps the error of its instant for good."""
DISSIPATION_TIME = 0.1
"""s: an error in energy that dampers remove within this time is no reason to refine."""
DRAIN_TIME = 10.0
"""s: numerical damping counts as the energy that it would remove in this time, since it adds up."""
STILL_TURN = 1e-3
"""rad: a link that turns by less in a substep is not refined for, so that rounding error at rest costs nothing."""
LONGEST_TURN = 1.0
"""rad: a link that turns by more in a substep is refined for, however little energy it has."""
SHORTEST_SUBSTEP = 3e-6
"""s: a substep is not halved below this, where float32's rounding of poses shows as speed. It bounds a step's cost."""
CALM_TIME = 2.0
"""s: how long motion must be slow before the substep doubles again. Each change of substep shifts the energy."""
CALM_ERROR = 8.0
"""Ratio: motion is slow if this many times its error would pass. A doubling quadruples it, and this leaves room."""
CALM_TURN = 3.0
"""Ratio: the same for a link's turn in a substep, which a doubling doubles."""
CALM_KEPT = 0.9
"""Ratio to `CALM_TIME`: how much of it still counts after a doubling, so that further ones follow soon."""
CALM_SUBSTEPS = 20_000
"""Substeps: the same, if they pass sooner. Very short ones are costly, and their rounding errors add up."""

# Projected Gauss-Seidel

SWEEPS = 64
"""Sweeps: the most in a solve. It bounds the time of a step that cannot converge."""
PLAIN_SWEEPS = 3
"""Sweeps: before the conjugate gradient starts. Most solves end by then, and the active rows have settled."""
PLAIN_JOINTED_SWEEPS = 10
"""Sweeps: the same where every body has joints. Only a light link between heavy things needs so many."""
FINAL_SWEEPS = 4
"""Sweeps: the last of `SWEEPS`, which visit only contacts with static shapes. A corner has two or three."""
EASY_MASS_RATIO = 10.0
"""Ratio: above it, the tolerance between free bodies tightens in proportion, as the sweeps slow down."""
SLOW_SWEEP = 0.8
"""Ratio to the last sweep's change: in a mechanism, a sweep that changes more has the tighter tolerance too."""
HEAVIEST_WEIGHT = 100.0
"""Ratio: the most by which that tightens it, so that it stays above rounding error."""
SPEED_TOLERANCE = 0.02
"""m/s or rad/s, scaled: a sweep that changes no row by more is the last. In 1 ms that is a tenth of `SLOP`."""
ACCELERATION_TOLERANCE = 4.0
"""m/s² or rad/s², scaled: the same for substeps over 5 ms, whose own error grows with their length."""
PINNED_TOLERANCE = 1e-4
"""Ratio: the factor on the tolerances of a world whose differences give derivatives. Float32 resolves no less."""
PILE_WEIGHT = 0.2
"""Ratio: how much a change between free bodies counts. A pile's many rows seldom all rest at once."""
QUIET_SHARE = 1e-3
"""Ratio to the tolerance: a first sweep that changes less is also the last, as in a world at rest."""
ACTIVATION_SPEED = 0.1
"""m/s or rad/s, scaled: an unloaded row starts in the active set if this speed would close it within the substep."""
IMPACT_SPEED = 0.05
"""m/s or rad/s, scaled: a loaded row that closes faster has an impact to finish. It is above the sweeps' residual."""
IMPACT_RESIDUAL = 0.25
"""m/s or rad/s, scaled: where the sweeps that finish an impact stop, since the main solve follows."""
MIN_INVERSE_MASS = 2e-5
"""Ratio to the free bodies' inverse mass: the least of a row that the joints leave no room, above rounding error."""
NO_INVERSE_MASS = 3e-6
"""The same: below it a contact cannot move its point, and gives no force. A rigid servo leaves it more."""

# Joints

TREE_COMPLIANCE = 1e-7
"""Ratio to a row's inverse mass: added to each pivot, at the size of float32's rounding, so that none is zero."""
LIGHTEST_LINK = 3e-4
"""Ratio to its joints' armatures and dampers: a body's least inertia. A lighter one would round them away."""
LOOP_COMPLIANCE = 5e-4
"""Ratio to a row's inverse mass: the same for a redundant row of a closed loop, whose force it bounds."""
REDUNDANT_PIVOT = 1e-4
"""Ratio to a row's inverse mass: a smaller pivot in a loop is redundant. A mass ratio of 1,000 gives more."""
FREE_COMPLIANCE = 1e12
"""Ratio to a row's inverse mass: of an axis that is free, so large that its row gives no impulse."""
CLOSING_SPEED = 4.0
"""m/s or rad/s: the fastest that a joint takes back a gap that the solver has left. Faster would throw its bodies."""
OPEN_GAP = 1e-3
"""m or rad, scaled: a joint that is found wider apart after an edit or a reset is closed without giving it speed."""
PINNED_SLOP = 3e-5
"""m or rad, scaled: the gap that a pinned world leaves in a joint. Closing it would turn rounding error into speed."""
SHORTEST_ROPE = 0.1
"""Ratio to its bodies' size, up to REFERENCE_SIZE: where a rope stops at its pulley. At 0 it has no direction."""
STABILITY_MARGIN = 2.0
"""1/rad²: inertia is added to keep (ωh)² of a link under tension below the inverse of this. The limit is 4."""
DRIFT_PHASE = 2e-4
"""rad²: above this (ωh)², a lagging curvature term would let an undamped mechanism's energy drift."""
STIFF_PHASE = 0.02
"""rad²: above this (ωh)², it would feed the vibration of a link under tension, even through light dampers."""
ARMATURE_CURVATURE = 2e-5
"""m/s, scaled: an armature that feels more of a curvature term has it corrected, since its lag would add up."""
CURVATURE_TOLERANCE = 0.01
"""Ratio to the curvature terms: a correction that changes them by less is the last."""
CURVATURE_GAIN = 3.0
"""Ratio: each correction lets (ωh)² be this much larger. It cuts the drift, which goes as the square, by about 9."""
CURVATURE_ITERATIONS = 8
"""Corrections: the most in a substep. A resolved substep needs one to three."""
UNDAMPED_PHASE = 0.1
"""rad²: above this (ωh)², a spring is damped numerically, since it could gain energy if it cannot be refined."""

# Motors and springs

UNCAPPED = 1e30
"""Any unit: stands for infinity, so that no product in a kernel is 0 times infinity."""
MAX_IMPEDANCE = 1e5
"""Ratio to the bodies' inertia: a motor's impedance stops here, where float32 runs out."""
SERVO_SPEED = 20.0
"""m/s or rad/s: how fast a rigid servo closes on its target. The other joints cannot follow a faster one."""
MOTOR_HEADROOM = 0.8
"""Ratio to the cap: a motor expected to need more is iterated, since a wrong guess repeats the substep."""
STRAIN_MEMORY = 0.1
"""s: so is a motor for this long after it was at its cap, as a leg's soon is again. Less slows a walker."""
SHORTEST_EULER_SOFTNESS = 1.5
"""Substeps. An explicit damper with a time constant under one substep would be unstable."""
SHORTEST_SOFTNESS = 1e-5
"""Substeps: a soft row's time constant stops here, where its inverse to the sixth still fits in a float32."""
LONGEST_LAG = 1e12
"""Substeps: a time constant stops here, where its cube still fits in a float32."""
STICKING_WEIGHT = 20.0
"""Ratio: how much more a change in a drivetrain counts in the sweeps. What they leave would show as creep."""
LIGHTEST_ROTOR = 1e-4
"""Ratio to the free bodies' inertia: the least of a rotor behind backlash, whose speed would otherwise be infinite."""

# Contacts

TABLE_GRAVITY = 9.81
"""m/s²: what presses bodies onto the table of a scene that is seen from above."""
MEAN_RADIUS = 0.9428
"""Ratio to the radius of gyration: the mean lever of a table's friction. It is a disc's. A square's is 0.937."""
TABLE_ITERATIONS = 4
"""Iterations: in each visit of a body's friction with the table. On a free body each leaves a ninth of the error."""
SLIP_SPEED = 0.01
"""m/s, scaled: dynamic friction takes over above this, which is more than a sticking contact's residual speed."""
RESTITUTION_SPEED = 1e-4
"""m/s, scaled: a slower rebound is rounding error, even where no force presses the shapes together."""
IMPACT_ROUNDS = 256
"""Rounds: the most impacts in a row that one island has in a substep. Any further ones are inelastic."""
DULL_ROUNDS = 2
"""Rounds: an impact with restitution e bounces in this many, over (1 - e)². Later rebounds are tiny and endless."""
IMPACT_TOLERANCE = 1e-4
"""Ratio to an elastic impact's speed: where its sweeps stop. Errors add up over many bounces."""
SIMULTANEOUS_GAP = 1e-5
"""m, scaled: points this near when another lands strike together, so that a box that falls flat stays level."""
MAX_SINKING = 0.25
"""Ratio to the thinnest body: a substep that leaves more new overlap is taken again, before the core can cross."""
SOFT_COMPLIANCE = 0.11
"""Ratio to a row's inverse mass: of a soft row with no mass of its own. It is (1 - d)/d at MuJoCo's d = 0.9."""
MAX_SOFT_OVERLAP = 0.02
"""m, scaled: between sharp shapes. Past it a soft contact is rigid, before the normal can turn to another face."""
TOUCHING_GAP = 5e-4
"""m, scaled: shapes this close are reported as touching, so that a resting contact's events do not flicker."""

# Position correction

SLOP = 2e-4
"""m or rad, scaled: overlap that is left alone, so that resting contacts stay closed."""
CORRECTION_INTERVAL = 0.0101
"""s: between corrections, but at least three substeps. Overlap grows slowly, and a correction costs a solve."""
CORRECTION_SHARE = 0.8
"""Ratio: the part of an overlap that one correction removes. All of it could overshoot, as rows are linearised."""
MAX_CORRECTION = 0.02
"""m or rad, scaled: the longest move of one correction, over which the manifold still holds."""
MAX_CORRECTION_TURN = 0.1
"""rad: the same for a body's turning."""
CORRECTION_TOLERANCE = 5e-5
"""m or rad, scaled: where a correction's sweeps stop, well inside `SLOP`."""

# Collision detection

FAR = 1e6
"""m: the gap of a point that does not exist, beyond any scene."""
SPECULATIVE_SPEED = 5.0
"""m/s, scaled: a pair gets its rows early enough for an impact within the substep to speed it up by this."""
JOLT_HEADROOM = 2.0
"""Ratio to the greatest such change of late: what is allowed for instead, since a surprise repeats the step."""
JOLT_MEMORY = 5.0
"""s: the time constant with which that is forgotten. A gait's hardest landings are several strides apart."""
LARGEST_JOLT = 50.0
"""m/s, scaled: the most that is allowed for ahead, so that one blow does not make neighbours of all shapes."""
MANIFOLD_DRIFT = 3e-4
"""m, scaled: how far two near shapes move before their manifold is found again, so that a resting pile skips it."""
ADVANCEMENTS = 12
"""Iterations: the most in finding a time of impact. A grazing pass halves its distance in each."""
COINCIDENT_SPAN = 1e-5
"""m, scaled: two points of a manifold that are closer count as one, since their rows would be the same."""
FACE_TOLERANCE = 1e-4
"""m, scaled: how much better b's face must be to become the reference face, so that the choice does not flicker."""
CORNER_TOLERANCE = 1e-3
"""m, scaled: sharp corners that overlap by less slide past each other, so that a box crosses a row of tiles."""
SEAM_TOLERANCE = 0.02
"""rad: how far a normal may lean over a chain's seam before the next segment takes over, with no gap between."""
BOX_HORIZON = 0.02
"""s: a broad-phase box holds its shape this long at the present speed, so that most steps list pairs once."""
BOX_MARGIN = 0.01
"""m, scaled: and this much further, for a shape that starts from rest."""
LARGE_BOX = 3.0
"""Ratio to the mean box: a larger one is tried against all others, so that it does not set the grid's cell size."""
PLANE_REACH = 100.0
"""m: how far along a turning plane its speed is allowed for. A plane has no size of its own."""
TERRAIN_MARGIN = 0.02
"""m: how far beyond a shape the terrain's segments are tried, to cover its travel in a substep."""
MOST_GROWTH = 2.0
"""Ratio: how much larger a task may make a body that meets terrain, for which it gets that many more segments."""
TERRAIN_SLOPE = 8.0
"""Ratio: the steepest ground for which a shape that outruns its segments is noticed in time to refine."""
MOST_UNCULLED_PAIRS = 64
"""Pairs: up to this many in a fixed list, boxes would cost about as much as they save."""
CULLING_HORIZON = 0.04
"""s: as `BOX_HORIZON`, for a fixed list. It is longer, since a box that grows in one world costs its whole block."""
CULLING_MARGIN = 0.05
"""m, scaled: as `BOX_MARGIN`, and larger for the same reason."""
MOST_FIXED_PAIRS = 2048
"""Pairs: at 76 bytes each, a longer fixed list would take a world several times the memory of a broad phase."""
MOST_LOOSE_PAIRS = 160
"""Pairs of loose bodies: past this many, worlds share too few contacts for a block to beat a broad phase in one."""
FEW_LOOSE_PAIRS = 2
"""Pairs of loose bodies: past this many, a small block is quicker, as it waits for fewer worlds' collisions."""
MOST_PAIRS_TRIED = 20_000
"""Pairs: past this many before filtering, listing them in Python would slow the building of a model."""
PAIRS_PER_SHAPE = 8
"""Pairs: the first length of the broad phase's list. A dense pile of equal shapes needs about four."""

# Sleeping

RESTING_SPEED = 2e-3
"""m/s and rad/s, summed, scaled: a body under it is at rest. It would move by 1 mm before it sleeps."""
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
