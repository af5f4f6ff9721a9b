"""From a training checkpoint to the file that is read without PyTorch."""
