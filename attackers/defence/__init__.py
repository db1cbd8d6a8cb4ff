"""What a defender can prove and detect: the certified radius and the audit."""

from .audit import Audit, audit
from .bunching import Bunch
from .radius import Radius, radius

__all__ = ["Audit", "Bunch", "Radius", "audit", "radius"]
