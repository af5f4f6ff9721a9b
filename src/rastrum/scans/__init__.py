"""Real pictures of music, paired with their scores, as a corpus."""
