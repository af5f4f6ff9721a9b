"""The recogniser: its network, its training and its decoding."""
