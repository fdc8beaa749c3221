"""What ships inside the wheel: the default model and the sample tables."""

from pathlib import Path

DEFAULT_MODEL = Path(__file__).parent / "model"
SAMPLE_TABLES = Path(__file__).parent / "tables"
