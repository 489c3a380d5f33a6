"""Studies, their scheduling, and the run folder."""
