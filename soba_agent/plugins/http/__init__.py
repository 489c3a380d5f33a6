"""An agent behind HTTP, described by a YAML file."""
