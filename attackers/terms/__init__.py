"""What an attack is asked for, in terms that solvers, proofs and victims share."""
