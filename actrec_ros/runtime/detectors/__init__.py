"""The independent detectors that are run on each person, and the pipeline that combines them."""
