"""Prediction from the participants with the most similar scanpaths (Bardach et al., 2024)."""
