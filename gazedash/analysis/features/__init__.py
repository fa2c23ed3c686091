"""The pooled model's feature families: one protocol, and one module per family."""
