"""What a defender can check: the certified radius and the audit."""

__all__: list[str] = []
