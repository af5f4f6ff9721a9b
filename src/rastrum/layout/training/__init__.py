"""Training the detector. Only this part of layout needs PyTorch and Ultralytics."""
