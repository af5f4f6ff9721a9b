"""From pictures of systems to their labels."""
