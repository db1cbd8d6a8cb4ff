"""Benchmarks. Each is a function from a seed to figures, and each figure is a ratio or a limit measured in one run."""

BENCHMARKS = {
    "literal": "attacks:against_literal",
    "compact": "attacks:against_compact",
    "shapes": "attacks:other_shapes",
    "logs": "shapes:tuned_logs",
    "other-logs": "shapes:untuned_logs",
    "log-growth": "shapes:growth",
    "variations": "attacks:variations",
    "memory": "attacks:exact_memory",
    "xl": "attacks:million_cells",
    "foraging": "victims:foraging",
    "million-steps": "victims:million_steps",
    "sabotage": "budgets:sabotage_speed",
    "learners": "learning:learners",
    "growth": "learning:growth",
    "steps": "rollouts:env_steps",
    "particle-wrapper": "rollouts:particle_wrapper",
    "collect": "rollouts:batched_collection",
    "collect-foreign": "rollouts:foreign_collection",
    "log": "tables:large_log",
    "duels": "online:online_duels",
    "online-steps": "online:online_steps",
    "threat-steps": "online:threat_env_steps",
    "commands": "startup:commands",
    "false-alarms": "auditing:false_alarms",
    "detections": "auditing:detections",
}
"""Where in this package each one is. They are imported only when they run."""

NEEDS = {
    "foraging": "lbforaging",
    "learners": "quantecon",
    "steps": "pygame",
    "particle-wrapper": "mpe2",
    "collect-foreign": "pygame",
    "threat-steps": "pygame",
}
"""The module of the bench extra that a benchmark needs, if it needs one."""
