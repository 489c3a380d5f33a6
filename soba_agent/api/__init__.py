"""What the package's public names do: running, checking, and opening run folders."""
