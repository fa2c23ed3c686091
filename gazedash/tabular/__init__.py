"""Text files, workbooks and headers parsed into tables."""
