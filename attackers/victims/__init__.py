"""Who can be attacked. Each victim proposes rewards and, by separate code, judges them."""
