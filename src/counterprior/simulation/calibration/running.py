"""Cut a calibration into blocks, and run them."""

from collections.abc import Sequence
from itertools import accumulate

from counterprior.simulation.calibration.scenario import Block, Scenario, Scoring, simulate
from counterprior.simulation.calibration.tally import Tally
from counterprior.simulation.running import Checkpoints, Workers, run_blocks

_LARGEST_BLOCK, _BLOCK_VALUES = 2000, 8000
_ONE_BY_ONE_BLOCK = 5


def blocks_of(scenarios: Sequence[Scenario], replicates: int, scoring: Scoring) -> list[Block]:
    blocks = []
    for index, scenario in enumerate(scenarios):
        size = max(1, min(_LARGEST_BLOCK, _BLOCK_VALUES // len(scenario.quantities)))
        size = _ONE_BY_ONE_BLOCK if scenario.one_by_one else size
        blocks += [
            Block(scenario, index, at, min(size, replicates - at), scoring)
            for at in range(0, replicates, size)
        ]
    return blocks


def run_study(
    scenarios: Sequence[Scenario],
    replicates: int,
    scoring: Scoring,
    workers: Workers,
    checkpoints: Checkpoints,
) -> Tally:
    blocks = blocks_of(scenarios, replicates, scoring)
    first_rows = [0, *accumulate(len(scenario.quantities) for scenario in scenarios)]
    return run_blocks(
        blocks,
        simulate,
        lambda: Tally.empty(scenarios),
        lambda tally, block, found: tally.add(block, first_rows[block.index], found),
        lambda first: checkpoints.place("calibration", first.statistics.tobytes() + first.width.tobytes()),
        workers,
        checkpoints,
    )
