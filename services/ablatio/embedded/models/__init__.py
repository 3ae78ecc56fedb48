"""The local chat and embedding models: download, conversion to ONNX, and inference."""
