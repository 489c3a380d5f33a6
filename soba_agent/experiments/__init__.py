"""Each experiment generates scenarios and declares metrics. Nothing else knows their shape.

A package in this folder that defines `EXPERIMENT` is bundled under the package's name.
"""

from soba_agent.experiments.catalogue import SUITE
from soba_agent.experiments.experiment import Experiment, TrialSettings
from soba_agent.experiments.quartets import Quartets
from soba_agent.experiments.registry import bundled_experiments, find_experiment, register
