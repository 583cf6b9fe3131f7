"""Statistics of rows that come a batch at a time, with the same bits however they are split."""
