"""Sessions: their stored records, history and snapshots, over one store interface."""
