"""The dashboard: a Dash app around the pages in `gazedash.views`."""
