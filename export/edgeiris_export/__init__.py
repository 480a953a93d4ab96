"""Offline work: train the networks, convert them to ONNX and build engines."""
