"""The solvers behind `attack`. They only propose: the certificate gives the verdict."""
