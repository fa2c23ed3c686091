"""The pooled model and the elastic nets."""
