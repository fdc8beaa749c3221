"""Schema, belief state, frames and value spellings: plain data, no I/O."""
