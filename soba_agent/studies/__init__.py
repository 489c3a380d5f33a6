"""What to run: a study is read, merged and validated once, into a frozen plan."""
