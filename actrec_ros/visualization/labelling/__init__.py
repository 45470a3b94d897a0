"""The labelling page: its proposals, its rows of the labels file, and its draft."""
