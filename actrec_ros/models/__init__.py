"""Networks, classifiers, the model file and the shipped weights."""
