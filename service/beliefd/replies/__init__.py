"""What the agent says: an act put into words by an SC-LSTM, or a whole reply from Sequicity."""
