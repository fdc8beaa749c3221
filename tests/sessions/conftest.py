from tests.support.stores import backend, connect, redis_process  # noqa: F401
