"""What training and reading share: the inputs, the network and its file."""
