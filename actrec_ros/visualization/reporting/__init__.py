"""The report of an evaluation: its page, charts, timelines and images of clips."""
