"""Users' files: read as people save them, checked, and refused with the place and the cause."""

from soba_agent.inputs.template import Template
from soba_agent.inputs.text import read_text
from soba_agent.inputs.validation import validated
from soba_agent.inputs.yaml_file import read_yaml
