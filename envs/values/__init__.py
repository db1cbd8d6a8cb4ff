"""Labels, steps and checks on arrays: the plain values that datasets and files are both made of."""
