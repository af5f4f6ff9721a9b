"""The effects of `degradation`, in PyTorch. Nothing that reads music imports them."""
