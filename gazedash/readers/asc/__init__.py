"""The reader of EyeLink .asc files, which are event logs and not tables."""
