"""The benchmark of reward poisoning against neural offline learners: its tasks, its summary and examples."""
