"""`python -m actrec_ros` is the `actrec` command."""

from actrec_ros.programs import actrec

actrec()
