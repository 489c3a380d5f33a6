"""Reports as HTML, with the transcript browser."""
