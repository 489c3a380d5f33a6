"""Facts, factors and wording become trials. Nothing here knows a model."""

from soba_agent.trials.catalogue import SUITE, Catalogue
from soba_agent.trials.quartets import Quartets
from soba_agent.trials.wording import Wording, read_wording

__all__ = ["SUITE", "Catalogue", "Quartets", "Wording", "read_wording"]
