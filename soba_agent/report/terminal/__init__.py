"""Reports and transcripts in a terminal."""
