"""What leaves the dashboard for a paper: the offline page and reproduction snippets."""
