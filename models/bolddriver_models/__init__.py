import os

# ONNX Runtime reads this as it is imported. Without it, it keeps a device id and reports to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
