"""Short scripts to copy and change. Each runs as a plain file."""
