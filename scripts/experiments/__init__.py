"""The experiments of the two papers, and one on online learners inside the poisoning wrapper."""
