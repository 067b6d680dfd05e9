"""The HTTP API. It never imports TensorFlow: workers train, and ONNX Runtime predicts."""
