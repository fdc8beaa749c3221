"""The gRPC API, generated from protos/beliefd/v1 by protos/generate.py."""
