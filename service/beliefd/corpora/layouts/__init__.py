"""One module for each file layout. Each has `split_files`, which recognises it, and `read`."""
