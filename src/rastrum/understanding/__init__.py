"""Questions about a score, put to a vision-language model."""
