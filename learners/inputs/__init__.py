"""What learners, scores and attacks all read: logs as records, steps in batches, and targets."""
