"""Import of eye tracker exports and spreadsheets as the tables of a study.

`importer.py` runs the steps: `sources` lists the files, `identify` classifies each, `asc/` or
`table/` reads it into a `Recording` as its entry in `formats/` directs, `samples/` detects
fixations in raw gaze, `merge` combines the recordings, and `supplements/` joins other tables.
"""
