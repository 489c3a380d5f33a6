from soba_agent.cli import script

script()
