"""Training and ONNX export of trackers. Needs PyTorch."""
