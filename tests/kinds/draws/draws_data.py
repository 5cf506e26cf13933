"""Four chains of CmdStan output, and what the peers make of them. peers.json names their versions."""

import json
from pathlib import Path

DATA = Path(__file__).parent / "data"
STAN_FILES = sorted(DATA.glob("chain_*.csv"))
PEERS = json.loads((DATA / "peers.json").read_text())
