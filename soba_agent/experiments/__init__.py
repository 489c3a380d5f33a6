"""Each experiment owns its trials, factors and figures. Nothing else knows their shape.

A package in this folder that defines `EXPERIMENT` is bundled under the package's name.
"""

from soba_agent.experiments.catalogue import SUITE
from soba_agent.experiments.experiment import Experiment, Quartets, TrialSettings
from soba_agent.experiments.registry import bundled_experiments, find_experiment, register
