"""The service: a protobuf-free engine, and the gRPC server around it."""
