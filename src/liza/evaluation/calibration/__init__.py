"""`liza calibrate`: a reviewer, scored on twin changes of which one has a planted defect."""
