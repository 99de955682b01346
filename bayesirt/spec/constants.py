"""Numbers that the parameter table shares with compiled code."""

A, C, D_ASYMPTOTE, FIRST_B = range(4)  # an item's rows, after which come its offsets, if any
LOGISTIC_VARIANCE = 2.89  # of the normal curve that is closest to the logistic one
USUAL_VARIANCE = 4.0  # of t, under its default prior
SHEAR, SHEAR_END = 0.7, 0.02  # how a log slope follows c when sampled; they change only the speed
