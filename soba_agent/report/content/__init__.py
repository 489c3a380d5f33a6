"""What a report says, as plain data: paragraphs, tables, charts and transcripts."""
