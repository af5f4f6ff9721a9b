"""Labels to tokens and back."""
