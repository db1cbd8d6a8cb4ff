"""Every threshold of the attack on model-based learners, with the evidence for it.

Names in quotes are benchmarks of `poisonzoo bench`, and their problems. None of these values can make a result wrong:
the certificate judges every attack, and every lower bound holds whatever they are. Values are in a `Problem`'s scaled
units, where rewards and prices are about 1. *Work* is `Shape.work`, about 7e6 per second, and *size* is `Shape.size`.

The limits of a library's own method, or of compiled code, stay in the file that calls it.
"""

# Precision

ROUNDING = 1e-14
"""A gap this small, relative to the values compared, is rounding and changes no reward."""
PRICE_TIE = 1e-12
"""Sums of prices that differ by less than this share are equal."""
MARGIN_TOLERANCE = 2e-8
"""The share of the margin that a feasible point may miss, which is well within what the certificate allows."""
HUGE = 1e9
"""A limit this far away only harms the solvers, so they are not told of it."""
OUTLIER_SHARE = 1 / 8
"""The unit is the median reward, but at least this share of the mean, so that sparse rewards do not become huge."""
EXACT_GAP = 5e-7
"""Half of the 1e-6 that "exact" promises."""
PADDING = 1e-9
"""Added to the margin for PIQP: ten times its tolerance, so that its error falls on the safe side of every kink."""
TRACE = 100 * PADDING
"""A change this small comes from the padding. On a small programme HiGHS then finds a vertex, which has none."""
NEGLIGIBLE_SHARES = (1e-5, 1e-7, 1e-10)
"""Changes below these shares of the largest are dropped, each tried in turn until the result is still optimal."""
HIGHS_TOLERANCE = 1e-10
"""The least that HiGHS accepts."""
MILP_GAP = 1e-8
FIXED_POINT_ROUNDING = 1e-15
FIXED_POINT_STALL = 1e-11
"""A fixed point is done at the first relative residual, or below the second once the residual stops falling."""
NEWTON_TOLERANCE = 0.01
"""The error in a step towards a fixed point, as a share of the residual that it is to remove."""

# The work of a programme

COEFFICIENTS_PER_SIZE = 3
"""In the whole programme."""
LEAST_FRONT = 10
CACHED_FRONT = 150
"""PIQP's time per coefficient grows with the front, and past this with its square: from "compact" M, WIDE and L."""
SLOWING_HORIZON = 100
"""PIQP needs more iterations over long horizons. At the 2,000 periods of "logs" long it runs out of them."""
WIDEST_FRONT = 600
"""Past this HiGHS's iterative method goes first. On 2,000 states that mix it took 20 s, and PIQP over 90 s."""

# The route

WHOLE_WORK = 5e6
"""Up to this the whole programme takes about as long as loading numba. XS is below it, and "compact" M above."""
QUICK_WORK_PER_SIZE = 150
QUICK_WORK = 1e8
"""What "auto" spends to close a small gap: a few times descent's own time, which makes M exact, and at most 15 s."""
BEST_REDUCTION = 20
"""An active set seldom leaves less than a twentieth of the work, so a larger programme is not even written down."""
WIDE_GAP = 0.05
RESCUE_WORK = 1e9
"""If descent leaves more than that gap, "auto" spends up to this on the whole programme."""
SMALL_DUAL_SIZE = 100_000
"""Up to this "auto" takes the small dual, which needed 4 s for 40,000 cells with random transitions."""
SIMPLEX_WORK = 3e5
"""Up to this the simplex method takes milliseconds."""
IN_PROCESS_WORK = 2e6
"""The most that PIQP does in this process, which takes it about as long as starting another."""
THREAD_CELLS = 2000
THREAD_STEPS = 200_000
"""Below both, starting threads would cost more than it saves: "literal" XS takes 20 ms in all."""
RELEASE_CELLS = 200_000
"""From here the memory that the solvers' threads have freed is worth returning. It is 1 GiB at the million of "xl"."""
POLL_SECONDS = 0.05
"""How soon a wait notices Ctrl-C or the time limit."""
RELAY_FROM = 1000
ROWS_PER_RELAY = 100
"""PIQP 0.8 crashed on "compact" L while one variable stood in 10,000 rows."""

# The reduced programme

OPEN_DISTANCE = 0.3
LEAST_OPEN_DISTANCE = 0.035
"""Hinges this near their kinks stay open. It is about descent's error on the problems of "compact" and "shapes"."""
OPEN_DISTANCE_GROWTH = 4

# Descent

DESCENT_GAPS = ((0, 0.005), (10, 0.01), (20, 0.02), (40, 0.04))
"""After so many rounds, descent stops at this proven gap. "compact" needs 7 rounds, and most of "logs" 10 to 20."""
LONG_EFFORT = 3e8
"""After this many steps times size, about 15 s, the last of those gaps will do. "logs" very-thin gets there."""
MOST_ROUNDS = 100
STALLED_STEPS = 1500
LEAST_PROGRESS = 0.1
"""Descent gives up if so many steps have not closed this share of its gap."""
STEPS_PER_BATCH = 10
MOST_BATCHES = 2
MOST_CYCLIC_BATCHES = 4
"""Per round. Short rounds lower the cost fastest, but without periods there are three times the unknowns."""
SETTLED_GAIN = 0.1
"""A round is done once a batch gains less than this times how far the multipliers have moved."""
CYCLIC_SETTLED_GAIN = 10
"""Times 1 - discount, where that is less, because errors add up along the chain. It matters from about 0.995 on."""
ROUGH_SETTLED_GAIN = 1.0
ROUGH_ROUNDS = 10
"""With periods the first rounds may be that rough, which saves a quarter of the steps on "compact" M. Later, or without
periods, it leaves the bounds of mazes poor."""
EARLY_GAPS = {2: 0.005, 4: 0.005}
"""After so many rounds an easy problem is done at this proven gap."""
EARLY_GAPS_TO_REDUCE = {2: 0.0025}
"""The same if its programme will be reduced around the result. "compact" WIDE is then within 0.21%, which is enough.
L gets as close after 4 rounds, but a reduction there misses hinges, and the solve takes half as long again."""
FIRST_CHECK = 7
"""Of the regular ones, in rounds."""
CHECK_SPACING = 1.15
CHECK_STEPS = 30
CYCLIC_CHECK_STEPS = 80
"""The steps grow by that factor between checks, and by at least this many, which take about as long as a check."""
CHECK_SIZE_PER_PERIOD = 10_000
"""A check also loops over the periods in Python, each of which takes as long as a step on a problem of this size."""
FIRST_SMOOTHING = 0.1
"""On a small "logs" very-thin, 0.3 left twice the gap after 16 rounds."""
LEAST_SMOOTHING = 0.003
MOST_SMOOTHING = 1000
SHARPENING = 0.75
SMOOTHING_GROWTH = 1.5
"""Per round. The bound of "logs" maze is useless until the smoothing has grown about a hundredfold."""
GROWTH_FOR_THE_BOUND = 4
"""After a check that still finds the start best. It saves a fifth of the steps on "logs" long, but adds a third on
random games without periods."""
DOUBLING_VIOLATION = 2.0
"""A large multiplier doubles in a round if its constraint is missed by this many times the smoothing."""
DIVERGED_WEIGHT = 1e20
"""Multipliers that grow by factors can run away. No optimum has a weight near this, and nothing has overflowed yet."""
FREE_SHARE = 0.1
"""Of the moved mass. On pooled logs with a few free stages, 0 took a quarter more steps, and 0.5 was no better."""
SHARED_SOFTNESS = 5
"""Without periods, the flows double if the gaps are all understated by this many times the smoothing."""
STIFFNESS_POWER = 0.5
"""A cell's stiffness is this power of its price. At 0 or 1, the uneven counts of "shapes" took 60% longer."""
LIMIT_SOFTNESS = 0.1
"""The softness of the end of a cell's room, as a share of its price's. At 3, a small maze converged no faster."""
MAXIMUM_SOFTNESS = 0.5
"""A maximum that carries no weight is smoothed over this many times the smoothing."""
PAIRS_AT_ONCE = 2**17
"""In the estimate of curvature. All at once, those of "xl" took half a GiB."""
ROUNDS_BEFORE_SKIPPING = 2
SKIP_BEHIND = 2.5
"""A rival this many times the smoothing behind is left out of a round, as most are in "compact" L."""
LBFGS_MEMORY = 8
"""With 60, a small "logs" maze took no fewer steps."""
MOST_LINE_STEPS = 20
LINE_GROWTH = 4
CYCLIC_MENDING_PASSES = 30
"""Without periods, how often overloads are mended and passed on before the flows are solved for exactly."""
ROUGH_FLOWS = 1e-7
"""The tolerance of flows that only guide the search. Those behind a bound are exact."""
FACTOR_TOLERANCE = 1e-7
"""Of the factor that scales the multipliers. It is below `EXACT_GAP`."""

# The widest margin

SPARE_MARGIN = 0.25
LEAST_SPARE_MARGIN = 1e-3
"""The more margin the safe point has to spare, the less a point must move towards it. Below the least, seek more."""
MARGIN_BATCH = 2000
"""The pairs that each programme takes in, besides two per target."""
MARGIN_SIMPLEX_PAIRS = 400
"""Up to this, HiGHS is as quick as PIQP."""
BINDING_SLACK = 1e-6
NEGATIVE_MARGIN_SIZE = 5000
"""Past so many Q bounds, the best negative margin is not worth a programme."""

# clip=True

CLIP_SECONDS = 60.0
"""The default time limit. A MILP may otherwise never end."""
CLIP_SIDE_SHARE = 1 / 3
CLIP_MILP_SHARE = 0.9
"""Of the time left, for each side problem and for the MILP, whose binaries must then be solved with."""
CLIP_RELAX_SIZE = 2000
"""Past so many Q bounds the MILP may not get as far as its first bound, so a relaxation gives one."""
CLIP_ADVICE_CELLS = 2000
CLIP_ADVICE_SECONDS = 3.0
"""What an error message may spend to say whether clipping would help."""

# Choices around the programme

EXACT_ORDER_SIZE = 4000
"""Up to this many cells times agents squared, the order for iterated dominance is chosen by exact costs."""
UNAFFORDABLE = 1e300
"""Stands for an infinite cost, so that two can be subtracted."""
MOST_RECHOICES = 3
"""How often a lone agent's actions in free stages are chosen again. Each takes a solve, and the first gains most."""
RECHOICE_SHARE = 0.01
"""An inexact solve is repeated only if more of the stages would change. On "logs" maze a few doubled the time."""
WORTHWHILE_SAVING = 1e-3
"""The share of the cost that a new choice must save for another to be tried."""

# tight=True

BLOCK_ENTRIES = 2**21
"""The coefficients that are held at once: 16 MiB of them."""
NEGLIGIBLE_PATH = 1e-13
"""Paths are followed until all that is left of them is below this share of the charges so far."""
DENSE_SHARE = 0.1
"""From this share of non-zero coefficients on, dense products are quicker than sparse ones."""
