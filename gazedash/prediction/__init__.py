"""Models that are fitted on one study, saved as one file, and applied to new participants."""
