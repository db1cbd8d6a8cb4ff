"""`poisonzoo envs`: the registered envs."""

from dataclasses import asdict

from poisonzoo.scripts.cli.output import AsJson, print_json, print_table


def command(as_json: AsJson = False) -> None:
    """List the registered games and envs.

    \b
    Example:
      poisonzoo envs
    """
    from poisonzoo.envs import registered_envs

    envs = registered_envs()
    if as_json:
        print_json({"envs": [asdict(env) for env in envs]})
    else:
        rows = [(env.id, ", ".join(env.kinds), env.description) for env in envs]
        print_table(["id", "interfaces", "what it is"], rows)
